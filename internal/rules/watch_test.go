package rules_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func watch(t *testing.T, dir string) *rules.Watcher {
	t.Helper()
	watcher, err := rules.NewWatcher(dir, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	go watcher.Run(t.Context())
	return watcher
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 10*time.Second, 10*time.Millisecond)
}

func hasCap(watcher *rules.Watcher, want string) func() bool {
	return func() bool { return capOf(watcher.Current().For("").Settings) == want }
}

func TestAnAtomicSaveGoesLiveAndABrokenOneDoesNot(t *testing.T) {
	t.Parallel()
	dir := testkit.WriteFiles(t, t.TempDir(), "policy.yaml", "refunds: {cap: 1}")
	watcher := watch(t, dir)
	save := func(content string) {
		testkit.WriteFiles(t, dir, "policy.yaml.tmp", content)
		require.NoError(t, os.Rename(filepath.Join(dir, "policy.yaml.tmp"), filepath.Join(dir, "policy.yaml")))
	}
	first := watcher.Current()
	check(t, first, example{output: calls("get_order", "{}")})

	save("refunds: {cap: 2}")
	eventually(t, hasCap(watcher, "2"))
	assert.NotEqual(t, first.Version, watcher.Current().Version)
	assert.Equal(t, rules.ToolRole{Name: "get_order", Role: "read", Guessed: true}, watcher.Current().Tools()[0].ToolRole)

	save("refunds: {cpa: 3}")
	eventually(t, func() bool { return watcher.Status().Err != nil })
	require.ErrorContains(t, watcher.Status().Err, "policy.yaml:1")
	assert.True(t, hasCap(watcher, "2")())

	save("refunds: {cap: 2}")
	eventually(t, func() bool { return watcher.Status().Err == nil })

	require.NoError(t, os.RemoveAll(dir))
	eventually(t, func() bool { return watcher.Status().Err != nil })
	assert.True(t, hasCap(watcher, "2")())
}

func TestAConfigMapSwapGoesLive(t *testing.T) {
	t.Parallel()
	rule := header + "default deny := false"
	dir := testkit.WriteFiles(t, t.TempDir(),
		"..1/policy.yaml", "refunds: {cap: 1}", "..1/mine.rego", rule, "..2/policy.yaml", "refunds: {cap: 2}", "..2/mine.rego", rule)
	for link, target := range map[string]string{"..data": "..1", "..next": "..2", "policy.yaml": "..data/policy.yaml", "mine.rego": "..data/mine.rego"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	watcher := watch(t, dir)
	require.True(t, hasCap(watcher, "1")())

	require.NoError(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	eventually(t, hasCap(watcher, "2"))
}

func TestReloadNeedsNoChange(t *testing.T) {
	t.Parallel()
	watcher := watch(t, t.TempDir())
	require.NoError(t, watcher.Reload())
	assert.Equal(t, 1, watcher.Status().Reloads)
}

func TestAMisspeltToolIsPointedOut(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	dir := testkit.WriteFiles(t, t.TempDir(), "policy.yaml", "tools: {apply_credt: {role: refund}, get_bill: {role: read}, close_ticket: {role: write}}")
	watcher, err := rules.NewWatcher(dir, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	require.NoError(t, err)
	check(t, watcher.Current(), example{tools: []turn.ToolSpec{{Name: "applyCredit"}, {Name: "get_bill"}, {Name: "get_bills"}}, output: says("Hi")})
	assert.Equal(t, 1, strings.Count(log.String(), "\n"), log.String())
	assert.Contains(t, log.String(), "named=apply_credt offered=applyCredit")
}
