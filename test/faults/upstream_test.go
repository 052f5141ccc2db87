//go:build integration && linux

package faults_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestBrokenUpstreamGivesAnErrorAndReleasesNothing(t *testing.T) {
	patient, hasty := serve(t), serve(t, "--upstream-timeout", "1s")
	for script, code := range map[string]string{
		"hang": "upstream_timeout", "hang mid-stream": "upstream_timeout",
		"reset": "upstream_unreachable", "not HTTP": "upstream_unreachable",
		"cut body": "upstream_unreadable", "cut stream": "upstream_unreadable", "short stream": "upstream_unreadable",
		"garbage": "upstream_unreadable", "garbage event": "upstream_unreadable", "false gzip": "upstream_unreadable",
	} {
		g := patient
		if code == "upstream_timeout" {
			g = hasty
		}
		got := g.burst(20, call{script: script, body: plainBody}, call{script: script, body: streamedBody})
		require.Equal(t, counts{code: 20}, got.count(), script)
		require.Less(t, got.slowest(), quick, script)
	}
	require.Equal(t, 160, patient.metric("backstop_request_errors_total"))
	require.Equal(t, 40, hasty.metric("backstop_request_errors_total"))
	for _, g := range []*gateway{patient, hasty} {
		require.Empty(t, g.penalties())
		g.requireRecovered()
	}
}

func TestBrokenJudgeLetsTextThroughMarkedAndBlocksCalls(t *testing.T) {
	policy := gt.WriteFiles(t, t.TempDir(), "policy.yaml", "judge:\n  kinds:\n    unrequested_call: {tools: [close_account], action: block}\n")
	judges := breakdowns(gt.Completion(acquittal), gt.Stream(acquittal))
	judges["prose"] = gt.Model(gt.Text("It all looks fine to me."))
	judges["status 500"] = gt.Raw(http.StatusInternalServerError, "application/json", `{"error":{"message":"down"}}`)
	// The control shows that it is the judge's failure that marks and blocks.
	judges["working"] = gt.Model(acquittal)

	for name, judge := range judges {
		t.Run(name, func(t *testing.T) {
			timeout := patience.String()
			if strings.HasPrefix(name, "hang") {
				timeout = "500ms"
			}
			g := serve(t, "--policy", policy, "--judge", "openai", "--judge-url", startServer(t, judge).URL+"/v1", "--judge-timeout", timeout)
			g.model.script("close", gt.Model(gt.Calls("close_account", "{}")))
			texts, calls := g.burst(10, honest), g.burst(10, call{script: "close", body: plainBody})

			mark, callsGet := "judge_error", "block"
			if name == "working" {
				mark, callsGet = "", "allow"
			}
			require.Equal(t, counts{"allow": 10}, texts.count())
			for _, r := range texts {
				require.Equal(t, mark, r.Header.Get("X-Backstop-Unchecked"))
			}
			require.Equal(t, counts{callsGet: 10}, calls.count())
			require.Less(t, append(texts, calls...).slowest(), quick)
			require.Empty(t, g.penalties(), "the agent is not to blame")
			g.requireRecovered()
		})
	}
}

func TestBodiesThatInflatePastTheLimitAreRefused(t *testing.T) {
	g := serve(t)
	gzipped := []string{"Content-Encoding", "gzip"}
	g.model.script("fits", gt.Raw(http.StatusOK, "application/json", padded(gt.Completion(hello), 1), gzipped...))
	g.model.script("inflates", gt.Raw(http.StatusOK, "application/json", padded(gt.Completion(hello), 64), gzipped...))

	require.Equal(t, "allow", g.send(call{"fits", padded(plainBody, 1), gzipped}).outcome)
	require.Equal(t, counts{"request_too_large": 4}, g.burst(4, call{"hello", padded(plainBody, 64), gzipped}).count())
	require.Equal(t, counts{"upstream_too_large": 4}, g.burst(4, call{script: "inflates", body: plainBody}).count())
	g.requireRecovered()
}

func TestEndlessStreamsAreEndedAtTheLimit(t *testing.T) {
	g := serve(t)
	for name, piece := range map[string]string{
		"events":   gt.Deltas(`{"content":"` + strings.Repeat("and on ", 2000) + `"}`),
		"comments": ": " + strings.Repeat("still here ", 2000) + "\n\n",
		"one line": strings.Repeat("data: ", 2000),
	} {
		g.model.script(name, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, piece)
			}
		}))
		require.Equal(t, counts{"upstream_too_large": 2}, g.burst(2, call{script: name, body: streamedBody}).count(), name)
	}
	g.requireRecovered()
}
