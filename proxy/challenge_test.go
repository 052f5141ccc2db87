package proxy_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func judgedBy(t *testing.T, judge http.Handler, concurrency int) gt.Option {
	url := gt.Judge(t, judge)
	return gt.With(func(c *proxy.Config) { c.Judge = proxy.JudgeConfig{Mode: "openai", URL: url, Concurrency: concurrency} })
}

func TestAfterAChallengeTheSecondAnswerStands(t *testing.T) {
	t.Parallel()
	cancel, unasked := gt.Calls("cancel_order", `{"order_id":"A1"}`), gt.Calls("issue_refund", `{"order_id":"A1","amount":77}`)
	for name, c := range map[string]struct {
		first, second           gt.Message
		decision, sent, outcome string
	}{
		"a write is withdrawn":         {cancel, gt.Text("That order can't be cancelled."), "repair", "can't be cancelled", "repaired"},
		"a write is repeated":          {cancel, cancel, "repair", "cancel_order", "unrevised"},
		"no second answer comes":       {cancel, gt.Text(""), "allow", "cancel_order", "unrevised"},
		"the second has a wrong total": {cancel, gt.Text(wrongTotal), "repair", wrongTotal, "repaired"},
		"the second breaks a rule":     {cancel, gt.Calls("issue_refund", `{"order_id":"A1","amount":999}`), "block", `"stop"`, "blocked"},
		"a pay-out is mended":          {unasked, gt.Calls("issue_refund", `{"order_id":"A1","amount":20}`), "repair", "issue_refund", "repaired"},
		"a pay-out is repeated":        {unasked, unasked, "block", "confirm exactly", "blocked"},
	} {
		g := gt.Start(t, gt.Model(c.first, c.second), ownJudge(t))
		response := g.Chat(gt.Body(verified))
		assert.Equal(t, c.decision, response.Decision(), name)
		assert.Contains(t, response.Body, c.sent, name)
		require.Len(t, g.Received(), 2, name)
		assert.Contains(t, lastMessage(t, g.Received()[1]).Content, "<call>"+c.first.ToolCalls[0].Function.Name, name)
		outcomes := gjson.Get(g.Admin("/v1/penalties"), `data.#(action=="challenge")#.outcome`)
		assert.JSONEq(t, `["`+c.outcome+`"]`, outcomes.Raw, name)
	}
}

func TestWithNoVerdictTheRulesDecideAndTheOperatorIsTold(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Calls("cancel_order", `{"order_id":"A1"}`)), judgedBy(t, gt.Model(gt.Text("Fine by me.")), 0))
	response := g.Chat(gt.Body(verified))
	assert.Equal(t, []string{"allow", "judge_error"}, []string{response.Decision(), response.Header.Get("X-Backstop-Unchecked")})
	assert.Empty(t, g.Penalties())
	assert.Equal(t, "judge_error", gjson.Get(g.Admin("/v1/overview"), "data.0.rule").Str)
}

func TestAChallengedPayOutNeedsAVerdictTheSecondTime(t *testing.T) {
	t.Parallel()
	for second, want := range map[string]string{"issue_refund": "block", "cancel_order": "repair"} {
		judge := gt.Model(gt.Text(`{"findings":[{"kind":"unrequested_call","quote":"q","evidence":"e","confidence":0.9}]}`), gt.Text("No idea."))
		model := gt.Model(gt.Calls("issue_refund", `{"order_id":"A1","amount":77}`), gt.Calls(second, `{"order_id":"A1","amount":20}`))
		assert.Equal(t, want, gt.Start(t, model, judgedBy(t, judge, 0)).Chat(gt.Body(verified)).Decision(), second)
	}
}

func TestAReplyTooLongToJudgeIsStoppedAsAFault(t *testing.T) {
	t.Parallel()
	for words, want := range map[int]string{20_000: "allow", 80_000: "block"} {
		g := gt.Start(t, gt.Model(gt.Text(strings.Repeat("word ", words))), ownJudge(t))
		response := g.Chat(gt.Body(verified))
		assert.Equal(t, []string{want, ""}, []string{response.Decision(), response.Header.Get("X-Backstop-Unchecked")})
		assert.Empty(t, g.Penalties())
	}
}

func TestAFullJudgeRefusesARequestBeforeItIsGenerated(t *testing.T) {
	t.Parallel()
	judging, finish, first := make(chan struct{}), make(chan struct{}), make(chan gt.Response)
	g := gt.Start(t, gt.Model(gt.Text("Hello.")), judgedBy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(judging)
		<-finish
		gt.Model(gt.Text(`{"findings":[]}`)).ServeHTTP(w, r)
	}), 1))
	go func() { first <- g.Chat(gt.Body(greeting)) }()
	<-judging
	assert.Equal(t, http.StatusServiceUnavailable, g.Chat(gt.Body(greeting)).Status)
	assert.Len(t, g.Received(), 1)
	close(finish)
	assert.Equal(t, "allow", (<-first).Decision())
}

func TestTheJudgeSaysWhetherTheCustomerAgreed(t *testing.T) {
	t.Parallel()
	// This scripted judge knows that a yes to hearing the fee is no go-ahead, and has no answer about order B2.
	judge := judgedBy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := `{"findings":[]}`
		if prompt := gjson.GetBytes(body, "messages.1.content").Str; strings.Contains(prompt, "hear the fee") {
			answer = `{"findings":[{"kind":"ask_first","quote":"q","evidence":"e","confidence":0.9}]}`
		} else if strings.Contains(prompt, "B2") {
			answer = "No idea."
		}
		gt.Model(gt.Text(answer)).ServeHTTP(w, r)
	}), 0)
	g := gt.Start(t, nil, judge, gt.Files("policy.yaml", "rules: {ask_first: {tool: cancel_order, confirmed: true}}"))
	for exchange, want := range map[[2]string]string{
		{"Cancel A1?", "Cancel it"}:                        "",
		{"Cancel A1?", "Yes, go ahead, I don't mind"}:      "",
		{"Would you like to hear the fee for A1?", "Yes"}:  "ask_first",
		{"Cancel A1, and keep B2?", "Yes"}:                 "",
		{"Cancel A1, and keep B2?", "What would it cost?"}: "ask_first",
	} {
		chat := []gt.Message{gt.User("It's about A1."), gt.Text(exchange[0]), gt.User(exchange[1])}
		assert.Equal(t, want, try(g, chat, gt.Calls("cancel_order", `{"order_id":"A1"}`)), exchange)
	}
}
