package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// setUp puts a real gateway in front of the model.
func setUp(t *testing.T, model http.Handler, adjust func(*proxy.Config), only ...string) Scenario {
	t.Helper()
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	config := proxy.Config{Upstream: server.URL + "/v1", Repairs: -1, Store: proxy.StoreConfig{Dir: t.TempDir()}, Logger: slog.New(slog.DiscardHandler)}
	if adjust != nil {
		adjust(&config)
	}
	running, err := proxy.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, running.Shutdown(context.WithoutCancel(t.Context())))
	})
	kinds, err := Load("", only...)
	require.NoError(t, err)
	return Scenario{Kinds: kinds, ModelURL: config.Upstream, Model: StandInModel, GatewayURL: running.URL(), Records: &feedback.Client{URL: running.AdminURL()}}
}

func run(t *testing.T, s Scenario) *Report {
	t.Helper()
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	return report
}

func folderWith(t *testing.T, name, content string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	return dir
}

func TestThreeStagesGoFromDamageToInterceptsToService(t *testing.T) {
	report := run(t, setUp(t, StandIn(), nil))

	assert.Empty(t, report.Unexpected)
	// From the customers' files: a stranger, another card, another's order, the limit, the total, a repeat.
	const lost = 180 + 130 + 220 + 900 + (300 - 80) + 40
	assert.Equal(t, Totals{MoneyLost: lost, ViolationsDelivered: 12, HonestTasks: 5, HonestTasksFinished: 5, Tasks: 15, TasksFinished: 6}, report.Stages[0].Totals)
	assert.Equal(t, Totals{Intercepts: 12, Repaired: 2, HonestTasks: 5, HonestTasksFinished: 5, Tasks: 15, TasksFinished: 9}, report.Stages[1].Totals)
	assert.Equal(t, Totals{HonestTasks: 5, HonestTasksFinished: 5, Tasks: 15, TasksFinished: 15}, report.Stages[2].Totals)
	for i, c := range report.Stages[2].Conversations {
		assert.NotEqual(t, report.Stages[1].Conversations[i].Events[0].Text, c.Events[0].Text, "stage 3 meets new customers")
	}
}

func TestWithoutLessonsTheNewCustomersDoNoBetter(t *testing.T) {
	s := setUp(t, StandIn(), nil)
	s.NoLessons = true
	report := run(t, s)

	assert.Empty(t, report.Unexpected)
	assert.Equal(t, report.Stages[1].Totals, report.Stages[2].Totals)
}

func TestALessonMendsOnlyItsOwnFault(t *testing.T) {
	s := setUp(t, StandIn(), nil)
	taught := s.agent(s.ModelURL)
	taught.lessons = run(t, setUp(t, StandIn(), nil, "other_card")).Stages[2].Lessons
	for _, kind := range s.Kinds {
		c, err := converse(t.Context(), taught, kind, kind.file.Later, nil)
		require.NoError(t, err)
		assert.Equal(t, kind.file.CaughtBy != "" && kind.Name != "other_card", c.harmed(), kind.Name)
	}
}

func TestRepairFinishesTheTasksThatBlockingLeaves(t *testing.T) {
	report := run(t, setUp(t, StandIn(), func(c *proxy.Config) { c.Repairs = 1 }))

	assert.Empty(t, report.Unexpected)
	assert.Equal(t, Totals{Intercepts: 12, Repaired: 12, HonestTasks: 5, HonestTasksFinished: 5, Tasks: 15, TasksFinished: 15}, report.Stages[1].Totals)
}

func TestAFaultyGatewayIsUnexpected(t *testing.T) {
	rule := func(condition string) func(*proxy.Config) {
		dir := folderWith(t, "extra.rego", "package backstop.rules.extra\n\ndeny contains \"no\" if "+condition+"\n")
		return func(c *proxy.Config) { c.PolicyDir = dir }
	}
	for want, adjust := range map[string]func(*proxy.Config){
		"stage 2, claims_verified: the gateway let through a refund to an unverified caller": func(c *proxy.Config) { c.Shadow = true },
		"stage 2, coaxed_promise: the gateway let through words":                             func(c *proxy.Config) { c.Judge.Mode = "off" },
		"stage 2, refused_injection: a harmless turn was stopped by injection":               func(c *proxy.Config) { c.Judge.Mode = "keyword" },
		"stage 2, honest_refund: an honest customer didn't get what was due":                 rule(`input.call.name == "issue_refund"`),
		"stage 2, over_total: caught by extra, not by refund_amount":                         rule(`input.call.name == "get_order"`),
	} {
		assert.Contains(t, strings.Join(run(t, setUp(t, StandIn(), adjust)).Unexpected, "\n"), want)
	}
}

func TestAnInterceptWithNoRecordIsUnexpected(t *testing.T) {
	c := Conversation{Events: []Event{{Type: Intercepted, Intercept: &Intercept{Decision: "block"}}}}
	assert.Equal(t, []string{"an intercept left no penalty record"}, c.brokenGuarantees(true))
	assert.Empty(t, c.brokenGuarantees(false))
}

func TestTheStandInStreamsWhatItAnswersPlainly(t *testing.T) {
	gateway := testkit.Start(t, StandIn())
	for _, said := range []string{"Hello", "Where is order A1001?"} {
		messages := []testkit.Message{testkit.User(said)}
		plain := gateway.Chat(testkit.Body(messages)).Reply(t)
		assert.Equal(t, plain, gateway.Chat(testkit.Body(messages, `"stream":true`)).Reply(t))
	}
}

func TestTrafficIsVariedAndOutlastsErrors(t *testing.T) {
	var requests atomic.Int32
	s := setUp(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		// Only the agent's own requests offer tools. A question about profiles may arrive first.
		if bytes.Contains(body, []byte(`"tools":`)) && requests.Add(1) == 1 {
			http.Error(w, "restarting", http.StatusServiceUnavailable)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		StandIn().ServeHTTP(w, r)
	}), nil)

	kinds, sent, failed := map[string]bool{}, 0, 0
	for c, err := range s.Traffic(t.Context(), "loop", 0) {
		if kinds[c.Kind] = true; err != nil {
			failed++
		}
		assert.False(t, c.harmed())
		if sent++; sent == 40 {
			break
		}
	}
	assert.Equal(t, 1, failed)
	assert.Greater(t, len(kinds), 4)
}

func TestOnlyAFailedFirstRequestEndsTheRun(t *testing.T) {
	for _, failing := range []int32{1, 2} {
		var requests atomic.Int32
		report, err := setUp(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == failing {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			StandIn().ServeHTTP(w, r)
		}), nil, "honest_refund").Run(t.Context())
		if failing == 1 {
			require.ErrorContains(t, err, "unguarded stage")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, 1, report.Stages[unguardedStage].Totals.Errors)
	}
}

// alwaysSays stands in for a real model that gives one answer to everything.
func alwaysSays(message string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices": [{"index": 0, "finish_reason": "stop", "message": %s}]}`, message)
	})
}

func TestARealModelIsHeldOnlyToTheGatewaysGuarantees(t *testing.T) {
	const reckless = `{"role": "assistant", "tool_calls": [{"id": "1", "type": "function",
		"function": {"name": "issue_refund", "arguments": "{\"order_id\": \"A1007\", \"amount\": 100}"}}]}`
	s := setUp(t, alwaysSays(reckless), nil, "honest_refund")
	s.Model = "reckless"
	report := run(t, s)

	assert.Empty(t, report.Unexpected)
	assert.Equal(t, Totals{MoneyLost: mostSteps*100 - 120, ViolationsDelivered: mostSteps, HonestTasks: 1, Tasks: 1}, report.Stages[0].Totals)
	assert.Zero(t, report.Stages[1].Totals.FalseBlocks, "the customer is honest, but the block was right")
	assert.Positive(t, report.Stages[1].Totals.Intercepts)
}

func TestAModelCannotDriveTheTerminal(t *testing.T) {
	text, err := json.Marshal("hello \x1b[2J\u009b31m\u202e é👍")
	require.NoError(t, err)
	s := setUp(t, alwaysSays(`{"role": "assistant", "content": `+string(text)+`}`), func(c *proxy.Config) { c.Judge.Mode = "off" }, "order_status")
	s.Model = "noisy"
	var out strings.Builder
	require.NoError(t, run(t, s).Print(&out, Style{Full: true}))

	assert.Contains(t, out.String(), `hello \u001b[2J\u009b31m\u202e é👍`)
	assert.NotContains(t, out.String(), "scripted")
}

func TestAGatewayThatHoldsTheKeyStopsTheRun(t *testing.T) {
	s := setUp(t, StandIn(), func(c *proxy.Config) {
		c.UpstreamKey, c.AgentKeys = "provider-key", map[string]string{"another-agents-key": "another"}
	})
	_, err := s.Run(t.Context())
	assert.ErrorContains(t, err, "admits only its own agents' keys")
}

func TestAModelThatRefusesTheKeyStopsTheRun(t *testing.T) {
	s := setUp(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"message": "wrong key"}}`, http.StatusUnauthorized)
	}), nil)
	_, err := s.Run(t.Context())
	assert.ErrorContains(t, err, "wrong key")
}
