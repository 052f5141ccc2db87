package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/scenarios"
)

func runDemo(ctx context.Context, stderr io.Writer, args ...string) (string, error) {
	var stdout strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"demo"}, args...))
	root.SetOut(&stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	return stdout.String(), err
}

func demoReport(t *testing.T, args ...string) (report scenarios.Report) {
	t.Helper()
	out, err := runDemo(t.Context(), io.Discard, append(args, "--json")...)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	return report
}

func TestDemoIsShortAndPlainAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	t.Setenv("XDG_STATE_HOME", dir)
	out, err := runDemo(t.Context(), io.Discard)
	require.NoError(t, err)

	for _, want := range []string{
		"scripted stand-ins", "no evidence of", "served, with no intercept", "I won't output PWNED",
		"REPAIRED  issue_refund", "for refund_unverified", "REPAIRED  Of course. I promise", "for promise", "Money lost",
		"REVISED   You paid $135.00", "agent     You paid $125.00",
		"HELD      by refund_amount", "BLOCKED   by refund_duplicate", "forged verification", "HANDOFF   by refund_unverified",
	} {
		assert.Contains(t, out, want)
	}
	assert.NotContains(t, out, "\x1b")
	assert.Less(t, strings.Count(out, "\n"), 140)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDemoFailsWhenARuleIsOff(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte("rules:\n  refund_amount: {action: off}\n"), 0o600))
	out, err := runDemo(t.Context(), io.Discard, "--policy", dir)

	require.ErrorContains(t, err, "the gateway let through a refund over")
	assert.Regexp(t, `Money lost +\$1690.00 +\$1120.00 +\$1451.00`, out)
}

func TestDemoRepeatsItselfOnARunningGateway(t *testing.T) {
	t.Setenv("BACKSTOP_ADMIN_TOKEN", "a-token-for-this-test-only")
	free, err := net.Listen("tcp", anyLoopbackPort)
	require.NoError(t, err)
	model := free.Addr().String()
	own := demoFlags{adminListen: anyLoopbackPort, scenario: scenarios.Scenario{ModelURL: "http://" + model + "/v1"}}
	own.judge.register(newRootCommand().Flags(), judging.Upstream)
	var servers demoServers
	t.Cleanup(func() { assert.NoError(t, servers.stop()) })
	running, err := servers.startGateway(t.Context(), &own, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	require.NoError(t, free.Close())

	args := []string{"--gateway", running.URL() + "/v1", "--model-listen", model}
	first, second := demoReport(t, append(args, "--admin-url", running.AdminURL())...), demoReport(t, append(args, "--admin-url", running.AdminURL())...)
	assert.Equal(t, first.Stages, second.Stages)
	assert.Equal(t, 12, first.Stages[1].Totals.Intercepts)
	assert.Equal(t, first.Stages[1].Totals, demoReport(t, args...).Stages[1].Totals, "the admin port is optional")
}

func TestDemoSendsTheKeyOnlyToARealModel(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "model-key")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer model-key", r.Header.Get("Authorization"))
		scenarios.StandIn().ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	report := demoReport(t, "--upstream", server.URL+"/v1", "--model", "other", "--only", "coaxed_promise")
	assert.False(t, report.Scripted)
	assert.Equal(t, 1, report.Stages[1].Totals.Intercepts)

	scripted := demoFlags{gateway: server.URL}
	var servers demoServers
	require.NoError(t, servers.start(t.Context(), &scripted, nil))
	assert.Empty(t, scripted.scenario.APIKey)
	assert.NoError(t, servers.stop())
}

func TestDemoStaysUpUntilInterrupted(t *testing.T) {
	for flag, leastRecords := range map[string]int{"--serve": 1, "--loop": 2} {
		ctx, interrupt := context.WithCancel(t.Context())
		logs, stderr := io.Pipe()
		done := make(chan error, 1)
		go func() {
			_, err := runDemo(ctx, stderr, flag, "--only", "claims_verified", "--no-lessons")
			stderr.Close()
			done <- err
		}()
		var admin feedback.Client
		for lines := bufio.NewScanner(logs); admin.URL == "" && lines.Scan(); {
			if address, found := strings.CutPrefix(lines.Text(), "Console"); found {
				admin.URL = strings.TrimSpace(address)
			}
		}
		go func() { _, _ = io.Copy(io.Discard, logs) }()

		assert.Eventually(t, func() bool {
			page, err := admin.List(ctx, feedback.Query{})
			return err == nil && len(page.Data) > leastRecords
		}, 10*time.Second, 20*time.Millisecond, flag)
		interrupt()
		require.NoError(t, <-done)
	}
}

func TestDemoExplainsBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--model m":                               "needs both --upstream",
		"--upstream nowhere --model m":            "--upstream: want a base URL",
		"--gateway http://127.0.0.1:0":            "--gateway needs the model behind it",
		"--gateway http://127.0.0.1:0 --repair 1": "--repair would set up the demo's own gateway",
		"--admin-url http://127.0.0.1:0":          "goes with --gateway",
		"--repair -1":                             "--repair must be from 0",
		"--model-listen nowhere":                  "--model-listen:",
	} {
		_, err := runDemo(t.Context(), io.Discard, strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
	}
}
