package proxy_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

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

// spareConnection is one that a client's pool has dialled ahead of need, and that the gateway has accepted.
func spareConnection(t *testing.T, g *gt.Gateway) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(g.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	require.Equal(t, http.StatusOK, g.Chat(gt.Body(verified)).Status, "connections are accepted in order")
	return conn
}

func TestAConnectionThatSentNothingIsNoOpenRequestWhenADrainEnds(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund))
	spareConnection(t, g)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.NoError(t, g.Shutdown(ctx))
}

func TestAConnectionsFirstRequestIsAnsweredDuringADrain(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund))
	conn := spareConnection(t, g)
	drained := make(chan error, 1)
	go func() { drained <- g.Shutdown(t.Context()) }()
	require.Eventually(t, func() bool {
		return gt.Do(t, http.MethodGet, g.AdminURL+"/readyz", "").Status != http.StatusOK
	}, time.Minute, time.Millisecond)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"/v1/chat/completions", strings.NewReader(gt.Body(verified)))
	require.NoError(t, err)
	request.Close = true
	require.NoError(t, request.Write(conn))
	response, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(response), "HTTP/1.1 200 OK")
	require.NoError(t, <-drained)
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
