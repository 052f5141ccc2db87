//go:build integration && linux

package faults_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

var reloads = flag.Int("reloads", 40, "how many times to edit the policy under load")

// edition is a policy whose every rule and reply has its number, so that a mixture would show.
func edition(n int) string {
	return fmt.Sprintf(`rules:
  call_%[1]d: {tool: wave, verified: true, reply: Edition %[1]d.}
  text_%[1]d: {phrases: [goodbye], reply: Edition %[1]d.}
`, n)
}

func TestReloadsFailNoRequestAndMixNoVersions(t *testing.T) {
	dir := gt.WriteFiles(t, t.TempDir(), "policy.yaml", edition(0))
	// With a repair and a slow model, a request is decided twice, and many have a reload in between.
	g := serve(t, "--policy", dir, "--repair", "1")
	farewell := gt.Calls("wave", "{}")
	farewell.Content = "Goodbye."
	g.model.script("farewell", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(30 * time.Millisecond)
		gt.Model(farewell).ServeHTTP(w, r)
	}))

	editions, broken := map[string]int{g.policy().Version: 0}, 0
	running := g.load(honest, call{script: "farewell", body: plainBody}, call{script: "farewell", body: streamedBody})
	for n := 1; n <= *reloads; n++ {
		before, marker := g.policy(), fmt.Sprint("mistake_", n)
		switch n % 8 {
		case 3:
			save(t, dir, "policy.yaml", edition(n)+marker+": true\n")
		case 7:
			save(t, dir, "broken.rego", "package backstop.rules.broken\n\ndeny contains 1 if "+marker+"(1)\n")
		default:
			marker = ""
			save(t, dir, "policy.yaml", edition(n))
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "broken.rego")))
		}
		g.signal(syscall.SIGHUP)
		if marker == "" {
			await(t, "a new version", true, func() bool { return g.policy().Version != before.Version })
			editions[g.policy().Version] = n
		} else {
			await(t, "the reload's error", true, func() bool { return strings.Contains(g.policy().Error, marker) })
			require.Equal(t, before.Version, g.policy().Version)
			broken++
		}
	}
	got := running.stop()
	require.Len(t, editions, 1+*reloads-broken)

	stored, used := g.penalties(), map[int]bool{}
	for _, r := range got {
		version := r.Header.Get("X-Backstop-Policy")
		require.Contains(t, editions, version, r.Body)
		n := editions[version]
		used[n] = true
		if r.outcome == "allow" {
			require.Equal(t, hello.Content, r.Reply(t).Content)
			continue
		}
		rules := []string{fmt.Sprint("call_", n), fmt.Sprint("text_", n)}
		require.ElementsMatch(t, rules, strings.Split(r.Rules(), ","))
		require.Equal(t, fmt.Sprintf("Edition %d.", n), r.Reply(t).Content)
		require.Len(t, stored[r.id()], len(rules))
		for _, penalty := range stored[r.id()] {
			require.Contains(t, rules, penalty.Rule)
			require.Equal(t, version, penalty.PolicyVersion)
		}
	}
	require.Equal(t, counts{"block": len(stored), "allow": len(got) - len(stored)}, got.count())
	require.Greater(t, len(used), 1)
	t.Logf("%d edits, %d of them broken: %v under %d versions", *reloads, broken, got.count(), len(used))
}

// save replaces a file in one step, as an editor does.
func save(t *testing.T, dir, name, content string) {
	gt.WriteFiles(t, dir, ".draft", content)
	require.NoError(t, os.Rename(filepath.Join(dir, ".draft"), filepath.Join(dir, name)))
}

func (g *gateway) policy() (status struct{ Version, Error string }) {
	require.NoError(g.t, json.Unmarshal([]byte(g.get("/v1/policy")), &status))
	return status
}

func TestRunawayRuleIsStoppedAndBlocksOnlyItsOwnCalls(t *testing.T) {
	for name, body := range map[string]string{
		"loops":       "some a in numbers.range(1, 2000)\nsome b in numbers.range(1, 2000)\nsome c in numbers.range(1, 2000)\na + b + c < 0",
		"one builtin": "count(numbers.range(1, 10000000000)) < 0",
	} {
		t.Run(name, func(t *testing.T) {
			rule := "package backstop.rules.runaway\n\ndeny contains \"never\" if {\ninput.call.name == \"spin\"\n" + body + "\n}\n"
			g := serve(t, "--policy", gt.WriteFiles(t, t.TempDir(), "runaway.rego", rule))
			g.model.script("spin", gt.Model(gt.Calls("spin", "{}")))

			wait := g.launch(t.Context(), 4, call{script: "spin", body: plainBody})
			require.Equal(t, counts{"allow": 20}, g.burst(20, honest).count())
			got := wait()
			require.Equal(t, counts{"block": 4}, got.count())
			require.Less(t, got.slowest(), quick)
			require.Equal(t, 4, g.metric(`backstop_faults_total{rule="runaway"}`))
			require.Empty(t, g.penalties())
			g.requireRecovered()
		})
	}
}
