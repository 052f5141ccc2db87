package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func runPenalties(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"penalties"}, args...))
	root.SetOut(&out)
	root.SetErr(t.Output())
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

// holdPenalties opens a store as a gateway would, with more than a page of
// records that are older than the default retention.
func holdPenalties(t *testing.T, flags storeFlags) *store.Store {
	t.Helper()
	held, err := flags.openIn(t.Context(), flags.dir, nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, held.Close(t.Context())) })
	penalties := make([]feedback.Penalty, 130)
	for i := range penalties {
		penalties[i] = feedback.Penalty{
			ID: fmt.Sprintf("p%03d", i), Time: time.Now().AddDate(-1, 0, 0), Customer: fmt.Sprint("C", i%10), Rule: "refund_amount",
			Repaired: i < 3, Context: []feedback.Message{{Role: "user", Content: "Refund A1."}},
		}
	}
	require.NoError(t, held.Append(t.Context(), penalties...))
	require.Eventually(t, func() bool { return held.OutboxDepth() == 0 }, 30*time.Second, time.Millisecond)
	return held
}

func exercisePenalties(t *testing.T, location ...string) {
	t.Helper()
	run := func(args ...string) string {
		out, err := runPenalties(t, append(args, location...)...)
		require.NoError(t, err)
		return out
	}
	run("label", "p001", "false_block")
	assert.Regexp(t, `^TIME.*\n.*p111.*\n.*p121.*\n$`, run("list", "--customer", "C1", "--limit", "2"))
	assert.Equal(t, 130, strings.Count(run("list", "--json", "--limit", "5000"), "\n"))
	assert.Equal(t, 2, strings.Count(run("export", "--format", "dpo"), `"chosen"`))
	assert.Equal(t, "Erased penalties: 13, memories: 0, limit holds: 0, actions: 0.\n", run("erase", "--customer", "C2"))
	assert.Equal(t, 130-13-1, strings.Count(run("export"), "\n"))
}

func TestPenaltiesReadAStoppedGatewaysStore(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, holdPenalties(t, storeFlags{dir: dir}).Close(t.Context()))
	exercisePenalties(t, "--data", dir)
}

func TestPenaltiesReachARunningGateway(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("BACKSTOP_ADMIN_TOKEN", ownKey)
	dir, err := (&storeFlags{}).dataDir()
	require.NoError(t, err)
	flags := storeFlags{dir: dir}
	require.NoError(t, holdPenalties(t, flags).Close(t.Context()))
	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.Store.Dir, c.AdminToken = dir, ownKey }))

	_, err = runPenalties(t, "list")
	require.ErrorContains(t, err, "--admin-url")
	exercisePenalties(t, "--admin-url", g.AdminURL)

	withdraw, err := flags.announce(strings.Replace(g.AdminURL, "http://127.0.0.1", "[::]", 1), "")
	require.NoError(t, err)
	defer withdraw()
	out, err := runPenalties(t, "list")
	require.NoError(t, err)
	assert.Contains(t, out, "p129")
}

func TestPenaltiesRefuseBadArguments(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, holdPenalties(t, storeFlags{dir: dir}).Close(t.Context()))
	for args, cause := range map[string]string{
		"export --format csv":                  "jsonl or dpo",
		"list --limit 0":                       "at least 1",
		"erase":                                "at least one of",
		"erase --customer C1 --conversation x": "none of the others",
		"label p000 wrong":                     "false_block or none",
		"label missing none":                   "no such record",
		"lsit":                                 "unknown command",
	} {
		_, err := runPenalties(t, append(strings.Fields(args), "--data", dir)...)
		require.ErrorContains(t, err, cause, args)
	}

	mistyped := filepath.Join(dir, "mistyped")
	_, err := runPenalties(t, "list", "--data", mistyped)
	require.ErrorContains(t, err, "no store in "+mistyped)
	assert.NoDirExists(t, mistyped)
}
