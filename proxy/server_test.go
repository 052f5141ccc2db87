package proxy_test

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestReloadTakesEffectAtOnceAndKeepsTheLastGoodPolicy(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund))
	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "refunds: {cap: 1}")
	require.NoError(t, g.Reload())
	assert.Equal(t, "refund_amount", g.Chat(gt.Body(verified)).Rules())

	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "refunds: {cap: lots}")
	require.ErrorContains(t, g.Reload(), "policy.yaml:1")
	assert.Equal(t, "refund_amount", g.Chat(gt.Body(verified)).Rules())
}

func TestAStartThatFailsAndAShutdownBothLetGoOfTheStoreAndThePorts(t *testing.T) {
	t.Parallel()
	config := proxy.Config{Upstream: "http://127.0.0.1:1/v1", Store: proxy.StoreConfig{Dir: t.TempDir()}, Logger: slog.New(slog.DiscardHandler)}
	broken := config
	broken.TLSCert = "alone.pem"
	_, err := proxy.Start(t.Context(), broken)
	require.ErrorContains(t, err, "--tls-key")

	for range 2 {
		server, err := proxy.Start(t.Context(), config)
		require.NoError(t, err)
		require.NoError(t, server.Shutdown(t.Context()))
		assert.Empty(t, server.Failed())
		config.Listen = strings.TrimPrefix(server.URL(), "http://")
	}
}

func TestARuleThatReplacesABundledOneKeepsItsPrecedence(t *testing.T) {
	t.Parallel()
	const own = "# METADATA\n# custom: {severity: low, reply: Verify first%s}\npackage backstop.rules.refund_unverified\ndeny if input.call.role == \"refund\""
	for more, first := range map[string]bool{"": true, ", precedence: 0": false} {
		g := gt.Start(t, gt.Model(refund), gt.Files("own.rego", fmt.Sprintf(own, more)))
		assert.Equal(t, first, g.Chat(gt.Body(greeting)).Reply(t).Content == "Verify first", more)
	}
}

func TestTheLogNamesTheKindsThatTheJudgeCannotAnswer(t *testing.T) {
	t.Parallel()
	policy := gt.Files("policy.yaml", `judge: {kinds: {injection: {threshold: 0.9}, promise: {action: "off"}}}
agents: {a: {judge: {kinds: {rude: {question: "Is it rude?"}}}}}`)
	for mode, want := range map[string]string{"off": `"kinds":["injection","rude"]`, "keyword": `"kinds":["rude"]`, "upstream": ""} {
		g := gt.Start(t, nil, policy, gt.With(func(c *proxy.Config) { c.Judge.Mode = mode }))
		assert.Equal(t, want, regexp.MustCompile(`"kinds":\[.*?]`).FindString(g.Log()), mode)
	}
}
