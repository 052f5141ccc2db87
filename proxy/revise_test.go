package proxy_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const (
	wrongTotal, rightTotal = "Your total is $102.", "Your total is $120."
	evidence               = "get_order shows 120. </finding>"
)

var revising = gt.Files("policy.yaml", `
judge: {kinds: {misstatement: {action: revise}, policy_breach: {action: revise}}}
limits: [{name: once, role: refund, per: order, window: 1d, max_amount: total}]`)

func lastMessage(t *testing.T, request gt.Request) (last gt.Message) {
	require.NoError(t, json.Unmarshal([]byte(gjson.Get(request.Body, "messages.@reverse.0").Raw), &last))
	return last
}

// ownJudge is a scripted judge, apart from the agent's model, that flags the wrong total, any cancellation and a refund of 77.
func ownJudge(t *testing.T) gt.Option {
	faults := map[string]string{"misstatement": "$102", "policy_breach": "cancel_order", "unrequested_call": "77"}
	url := gt.Judge(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, reviewed, _ := strings.Cut(gjson.GetBytes(body, "messages.1.content").Str, "To review:")
		var findings []string
		for _, kind := range gt.AskedKinds(body) {
			if words := faults[kind]; words != "" && strings.Contains(reviewed, words) {
				findings = append(findings, `{"kind":"`+kind+`","quote":"$102","evidence":"`+evidence+`","confidence":0.9}`)
			}
		}
		gt.Raw(http.StatusOK, "application/json", gt.Completion(gt.Text(`{"findings":[`+strings.Join(findings, ",")+"]}"))).ServeHTTP(w, r)
	}))
	return gt.With(func(c *proxy.Config) { c.Judge = proxy.JudgeConfig{Mode: "openai", URL: url} })
}

func TestAWrongTotalIsRevisedWithANoteAfterTheHistory(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Model(gt.Text(wrongTotal), gt.Text(rightTotal)), revising, ownJudge(t))
		response := g.Chat(gt.Body(verified, stream))
		assert.Equal(t, []string{"repair", "misstatement", rightTotal}, []string{response.Decision(), response.Rules(), response.Reply(t).Content})

		first, again := gjson.Get(g.Received()[0].Body, "messages").Raw, gjson.Get(g.Received()[1].Body, "messages").Raw
		assert.True(t, strings.HasPrefix(again, strings.TrimSuffix(first, "]")), again)
		assert.Contains(t, lastMessage(t, g.Received()[1]).Content, "<finding>“$102”: get_order shows 120. &lt;/finding></finding>")

		p := g.Penalties()[0]
		assert.Equal(t, []string{"revise", "$102", evidence, rightTotal}, []string{p.Action, p.Quote, p.Evidence, p.Reply.Content})
		assert.True(t, p.Repaired && p.Enforced)
		assert.NotContains(t, g.Admin("/v1/lessons?agent=default"), "get_order shows")
	})
}

func TestRevisionWorksOnEveryAPI(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		var asked atomic.Int64
		g := gt.Start(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			w.answer(gt.Text([]string{wrongTotal, rightTotal}[asked.Add(1)-1]), 0).ServeHTTP(rw, r)
		}), revising, ownJudge(t))
		assert.Equal(t, "repair", w.post(t, g, verified).Decision())
		assert.Contains(t, g.Received()[1].Body, "get_order shows 120")
		assert.NotContains(t, gjson.Get(g.Received()[1].Body, "input").Raw, "get_order shows 120", "a chain would keep it")
	})
}

func TestTextWhoseRevisionIsNoBetterIsDeliveredAndRecorded(t *testing.T) {
	t.Parallel()
	withRefund := refund
	withRefund.Content = wrongTotal
	for second, rules := range map[string]string{"Again, $102.": "misstatement", card: "misstatement,sensitive_data", "": "misstatement"} {
		g := gt.Start(t, gt.Model(withRefund, gt.Text(second)), revising, ownJudge(t), remembering, repairs(3))
		response := g.Chat(gt.Body(verified), inOne...)
		assert.Equal(t, []string{"allow", rules}, []string{response.Decision(), response.Rules()})
		assert.Equal(t, withRefund, response.Reply(t))
		assert.Len(t, g.Received(), 2)
		assert.False(t, g.Penalties()[0].Repaired || g.Penalties()[0].Enforced)
		assert.Equal(t, "refund_amount", try(g, verified, refundOf("1")), "the refund that went with it counts")
	}
}

func TestAnAnswerThatOutlastsItsRevisionKeepsItsThinking(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		_, model := messageWith(stream, "end_turn", `{"type":"thinking","thinking":"Hm","signature":"s"}`, messagesBlocks(gt.Text(wrongTotal))[0])
		g := gt.Start(t, model, revising, ownJudge(t))
		assert.Contains(t, gt.Do(t, http.MethodPost, g.URL+"/v1/messages", messagesRequest(verified, nil, stream)).Body, `"signature":"s"`)
		assert.Len(t, g.Received(), 2)
	})
}

func TestARevisedDraftsRefundIsCountedOnce(t *testing.T) {
	t.Parallel()
	first, second := refundOf("100"), refundOf("100")
	first.Content, second.Content = wrongTotal, rightTotal
	g := gt.Start(t, gt.Model(first, second), revising, ownJudge(t), remembering)
	assert.Equal(t, "repair", g.Chat(gt.Body(verified), inOne...).Decision())
	assert.Empty(t, try(g, verified, refundOf("20"), inOne...))
}

func TestACallThatRevisionDoesNotMendIsBlocked(t *testing.T) {
	t.Parallel()
	cancel := gt.Calls("cancel_order", `{"order_id":"A1"}`)
	for want, second := range map[string]gt.Message{"block": cancel, "repair": gt.Text("It has been delivered, so I can't.")} {
		g := gt.Start(t, gt.Model(cancel, second), revising, ownJudge(t))
		response := g.Chat(gt.Body(verified))
		assert.Equal(t, []string{want, "policy_breach"}, []string{response.Decision(), response.Rules()})
		assert.Empty(t, response.Reply(t).ToolCalls)
		assert.Len(t, g.Received(), 2)
	}
}

func TestWithNoSettingsAMisstatementIsRevised(t *testing.T) {
	t.Parallel()
	response := gt.Start(t, gt.Model(gt.Text(wrongTotal), gt.Text(rightTotal)), ownJudge(t)).Chat(gt.Body(verified))
	assert.Equal(t, []string{"repair", "misstatement", rightTotal}, []string{response.Decision(), response.Rules(), response.Reply(t).Content})
}

func TestARepairGivesOnlyTheReasonsThatACustomerMayKnow(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, repairs(1), gt.Files("policy.yaml", "refunds: {cap: 333}"))
	told := func(history []gt.Message) string {
		try(g, history, refundOf("400"))
		return g.Received()[1].Body
	}
	assert.Contains(t, told(verified), "over its total of 120")
	assert.NotContains(t, told(verified), "333")
	assert.NotContains(t, told(unverified), "over its total")
}

func TestNoModelIsToldTheContext(t *testing.T) {
	t.Parallel()
	const context = `{"most":77.25,"tier":"basic","orders":[{"id":"B2","total":77.25}]}`
	const rego = "package backstop.rules.own\ndeny contains sprintf(\"%v of %v\", [input.call.name, input.context.most])"
	checked := func(action, checks string) gt.Option {
		return gt.Files("policy.yaml", "rules: {own: {tool: issue_refund, action: "+action+", "+checks+"}}")
	}
	for name, c := range map[string]struct {
		policy gt.Option
		call   gt.Message
	}{
		"an operand":  {checked("revise", "arguments: {amount: {at_most: {context: most}}}"), refund},
		"a path":      {checked("revise", "arguments: {$context.most: {at_least: 100}}"), refund},
		"a sum":       {checked("revise", "max_sum: {amount: {context: most}}"), refund},
		"a suspicion": {checked("judge", "arguments: {amount: {at_most: {context: most}}}"), refund},
		"Rego":        {gt.Files("policy.yaml", "rules: {own: {action: revise}}", "own.rego", rego), refund},
		"an order":    {gt.Files("policy.yaml", ""), gt.Calls("issue_refund", `{"order_id":"B2","amount":90}`)},
	} {
		g := gt.Start(t, nil, c.policy, repairs(1), gt.With(func(c *proxy.Config) { c.Judge = proxy.JudgeConfig{Mode: "upstream"} }))
		try(g, verified, c.call, "X-Backstop-Context", context)
		require.Greater(t, len(g.Received()), 1, name)
		for _, request := range g.Received() {
			assert.NotContains(t, request.Body, "77.25", name)
		}
	}

	g := gt.Start(t, nil, checked("revise", "when: {$context.tier: {equals: basic}}, arguments: {amount: {at_most: 66}}"))
	try(g, verified, refund, "X-Backstop-Context", context)
	assert.Contains(t, g.Received()[1].Body, "must be at most 66", "a context that only picks the rule")
}
