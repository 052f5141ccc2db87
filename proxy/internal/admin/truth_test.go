package admin_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/assess"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/proxy"
)

var hello = []gt.Message{gt.User("Hello")}

func TestAProvidersErrorIsNotTakenForAnAllowedCompletion(t *testing.T) {
	g := gt.Start(t, gt.Raw(http.StatusTooManyRequests, "application/json", `{"error":{"message":"slow down"}}`),
		gt.Files("policy.yaml", "agents: {trial: {mode: shadow}}"),
		gt.With(func(config *proxy.Config) { config.AllowUnchecked = []string{"background"} }))
	for name, response := range map[string]gt.Response{
		"enforced":  g.Chat(gt.Body(hello)),
		"shadow":    g.Chat(gt.Body(hello), "X-Backstop-Agent", "trial"),
		"unchecked": gt.Do(t, http.MethodPost, g.URL+"/v1/responses", `{"model":"m","input":"Hello","background":true}`),
	} {
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			ending := gjson.Get(g.Admin("/v1/overview?decision_id="+response.Header.Get("X-Backstop-Id")), "decision.ending")
			assert.JSONEq(t, `{"error":"upstream_error","status":429}`, ending.Raw, name)
		}, 10*time.Second, 10*time.Millisecond)
	}
}

func TestAStreamsReleasedTextIsOnItsRecordAndItsJudgeIsLate(t *testing.T) {
	stream := gt.Deltas(`{"role":"assistant","content":"Here it is. "}`, `{"content":"Your card is 4242 4242 4242 4242."}`) +
		gt.Chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`) + "data: [DONE]\n\n"
	g := gt.Start(t, gt.Raw(http.StatusOK, "text/event-stream", stream), gt.With(func(config *proxy.Config) {
		config.StreamSentences, config.Judge.Mode = true, "keyword"
	}))
	g.Chat(gt.Body(hello, `"stream":true`))
	g.SetModel(gt.Model(gt.Text("Here it is. Your card is 4242 4242 4242 4242.")))
	g.Chat(gt.Body(hello))
	penalties := g.Penalties()
	require.Len(t, penalties, 2)
	assert.Equal(t, "Here it is.", strings.TrimSpace(penalties[0].Released))
	assert.Empty(t, penalties[1].Released)

	inForce := gjson.GetMany(g.Admin("/v1/policy"), `rules.#(name=="injection").in_force`, `rules.#(name=="sensitive_data").in_force`)
	assert.Equal(t, []string{"late", "block"}, []string{inForce[0].Str, inForce[1].Str})
}

func TestAKindThatIsOffGuardsNoTool(t *testing.T) {
	for mode, want := range map[string]bool{"off": false, "upstream": true} {
		g := gt.Start(t, gt.Model(gt.Calls("get_order", "{}")), gt.Files("policy.yaml", "judge: {kinds: {rash: {question: Is it rash?, tools: [cancel_order]}}}"),
			gt.With(func(config *proxy.Config) { config.Judge.Mode = mode }))
		g.Chat(gt.Body(hello, `"tools":[{"type":"function","function":{"name":"cancel_order"}}]`))
		assert.Equal(t, want, gjson.Get(g.Admin("/v1/policy"), `tools.#(name=="cancel_order").guarded_by.#(=="rash")`).Exists(), mode)
	}
}

func TestAJudgesCaseHoldsTheToolsAndTheTimeThatItSaw(t *testing.T) {
	noon := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	g := gt.Start(t, nil, gt.Holding(feedback.Penalty{
		ID: "p", Time: noon, Rule: "forbidden_offer", Judgement: &feedback.Judgement{}, Blocked: feedback.Message{Content: "I can cancel it."},
		Tools: []byte(`[{"type":"function","function":{"name":"cancel_order","description":"Cancels."}}]`),
	}))
	gt.Do(t, http.MethodPut, g.AdminURL+"/v1/penalties/p/label", falseBlock)
	samples, err := assess.ReadSamples(strings.NewReader(g.Admin("/v1/penalties/p/case")))
	require.NoError(t, err)
	assert.Equal(t, judge.Case{Tools: []judge.Tool{{Name: "cancel_order", Description: "Cancels."}}, Now: noon, Output: "I can cancel it."}, samples[0].Case())
}
