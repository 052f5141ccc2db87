package rules_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
)

func TestWhatWouldSilentlyProtectNothingIsAWarning(t *testing.T) {
	t.Parallel()
	const capped, rule = "refunds:\r\n  cap: 100", "package backstop.rules.g\ndeny := true"
	for want, files := range map[string][]string{
		"policy.yaml.txt is ignored":                    {"policy.yaml.txt", capped},
		"policy (1).yaml is ignored":                    {"policy (1).yaml", "cap: 100"},
		"sub/policy.yaml is ignored":                    {"sub/policy.yaml", capped},
		"settings.yml is ignored":                       {"settings.yml", "\ufeff" + capped},
		"g.rego.txt is ignored":                         {"g.rego.txt", rule},
		"g.txt is ignored":                              {"g.txt", rule},
		"write several as [issue_refund, grant_credit]": {"policy.yaml", "rules:\n  r:\n    tool: issue_refund, grant_credit\n    verified: true"},
		"write several as [a, b]":                       {"policy.yaml", "limits: [{name: l, tool: a b, window: 1d, max_calls: 1}]"},
		"is read as one tool's name":                    {"policy.yaml", "tools:\n  pay_back, grant_credit: {role: refund}"},
		"policy.yaml:3: rules.r.phrases":                {"policy.yaml", "rules:\n  r:\n    phrases: Falcon, Eagle"},
		"policy.yaml:2: refunds.cap: has no value":      {"policy.yaml", "refunds:\n  cap:"},
		"tools.t.role: has no value":                    {"policy.yaml", "tools:\n  t:\n    role:"},
		"rules.r.after: has no value":                   {"policy.yaml", "rules:\n  r:\n    tool: t\n    verified: true\n    after:"},
		"agents.a.private: has no value":                {"policy.yaml", "agents: {a: {private: []}}"},
	} {
		warnings := load(t, files...).Warnings
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings[0].String(), want)
	}
	assert.Empty(t, load(t,
		"policy.yaml", "tools:\n  t:\nlimits:\nrules:\n  r:\n    phrases: 'Sorry, no'\n    patterns: \\d{1,3}\n  s:\n    phrases: free refund",
		"tests/policy.yaml", "- conversation: []\n  tools: []", "notes.txt", "Ask about rules: later.", "policy.md", "# Ours", "policy.yaml~", capped,
	).Warnings)
}

func TestAReloadSaysWhatItRemoved(t *testing.T) {
	t.Parallel()
	const limits = "limits: [{name: a, tool: t, window: 1d, max_calls: 1}"
	dir := testkit.WriteFiles(t, t.TempDir(), "g.rego", "package backstop.rules.g\ndeny := false",
		"policy.yaml", "refunds: {cap: 100}\n"+limits+", {name: b, tool: t, window: 1d, max_calls: 1}]")
	var log strings.Builder
	watcher, err := rules.NewWatcher(dir, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	require.NoError(t, err)
	reloaded := func() string {
		require.NoError(t, watcher.Reload())
		return strings.Trim(fmt.Sprint(watcher.Warnings()), "[]")
	}
	testkit.WriteFiles(t, dir, "policy.yaml", "refunds: {cap: 50}\n"+limits+"]")
	assert.Equal(t, "a reload removed limits.b", reloaded())
	testkit.WriteFiles(t, dir, "policy.yaml", "refunds: {cap: 60}\n"+limits+"]")
	assert.Equal(t, "a reload removed limits.b", reloaded(), "the warning stays, and a changed value is no removal")
	watcher.DismissRemovals()
	assert.Empty(t, reloaded())

	require.NoError(t, errors.Join(os.Remove(filepath.Join(dir, "policy.yaml")), os.Remove(filepath.Join(dir, "g.rego"))))
	for range 2 {
		assert.Equal(t, "a reload removed limits.a, refunds.cap, the Rego rule g", reloaded())
	}
	assert.Contains(t, log.String(), "removed limits.a")
	testkit.WriteFiles(t, dir, "policy.yaml", "refunds: {cap: 70}\n"+limits+"]")
	assert.Equal(t, "a reload removed the Rego rule g", reloaded(), "what is restored is no longer listed")
}
