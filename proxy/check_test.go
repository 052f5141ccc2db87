package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func check(t *testing.T, g *gt.Gateway, body string, headers ...string) gt.Response {
	t.Helper()
	return gt.Do(t, http.MethodPost, g.URL+"/backstop/check", body, headers...)
}

func ending(history []gt.Message, answer gt.Message, extra ...string) string {
	return gt.Body(append(slices.Clone(history), answer), extra...)
}

func decisionOf(t *testing.T, response gt.Response) string {
	t.Helper()
	require.Equal(t, http.StatusOK, response.Status, response.Body)
	return gjson.Get(response.Body, "decision").Str
}

func TestACheckDecidesAsTheProxyDoesAndAsksNoModel(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, nil)
	for _, c := range []struct {
		history []gt.Message
		answer  gt.Message
	}{{unverified, refund}, {verified, refund}, {greeting, gt.Text("Hello.")}, {greeting, gt.Text("Your card is " + card)}} {
		g.SetModel(gt.Model(c.answer))
		checked := check(t, g, ending(c.history, c.answer))
		require.Empty(t, g.Received())

		proxied := g.Chat(gt.Body(c.history))
		rules := []string{}
		if proxied.Rules() != "" {
			rules = strings.Split(proxied.Rules(), ",")
		}
		want := `{"id":"` + checked.Header.Get("X-Backstop-Id") + `","decision":"` + proxied.Decision() + `","rules":` + gt.JSON(rules)
		if proxied.Decision() != "allow" {
			want += `,"reply":` + gjson.Get(proxied.Body, "choices.0.message.content").Raw
		}
		assert.JSONEq(t, want+"}", checked.Body)
		assert.Equal(t, proxied.Decision(), checked.Decision())
	}
	assert.Contains(t, g.Admin("/metrics"), `backstop_completions_total{agent="default",api="check",decision="allow"} 2`)
	assert.Contains(t, g.Admin("/metrics"), `backstop_stage_seconds_count{stage="model"} 4`)
	assert.Contains(t, gjson.Get(g.Admin("/v1/penalties"), `data.#(api=="check")#.rule`).Raw, "refund_unverified")
}

func TestACheckReadsOtherProvidersMessagesAndOnlyTheLast(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	for want, bodies := range map[string][]string{
		"block": {
			`{"messages":[{"role":"user","content":[{"text":"Refund A1"}]},{"role":"assistant","content":[{"toolUse":{"toolUseId":"1","name":"issue_refund","input":{"order_id":"A1"}}}]}]}`,
			`[{"role":"user","parts":[{"text":"Refund A1"}]},{"role":"model","parts":[{"functionCall":{"name":"issue_refund","args":{"order_id":"A1"}}}]}]`,
			`{"input":[{"role":"user","content":"Refund A1"},{"type":"function_call","call_id":"1","name":"issue_refund","arguments":"{}"}]}`,
			"\n " + ending(unverified, refund, `"time":"long ago"`),
		},
		"allow": {ending(slices.Concat(unverified, []gt.Message{gt.Text(card), gt.User("Thanks")}), gt.Text("Goodbye."))},
	} {
		for _, body := range bodies {
			assert.Equal(t, want, decisionOf(t, check(t, g, body)), body)
		}
	}
}

func TestACheckRefusesWhatItCannotDecide(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	for body, cause := range map[string]string{
		"":                "no JSON value",
		`{"messages":`:    "can't be read",
		gt.Body(greeting): "no assistant message",
		`[{"role":"assistant","content":"Hi"},{"role":"asistant","content":"Refunded"}]`: "unknown role",
		ending(greeting, refund, `"context":"gold"`):                                     `"context" must be one JSON object`,
		ending(greeting, refund, `"agent":"no such/name"`):                               "an agent's name",
		ending(greeting, refund, `"customer":"C2"`):                                      "X-Backstop-Customer",
	} {
		requireError(t, check(t, g, body, "X-Backstop-Customer", "C1"), http.StatusBadRequest, cause)
	}
	assert.Empty(t, g.Penalties())
}

func TestACheckTakesItsCallerFromTheBodyButNotPastItsKey(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, holdingTheKey, gt.Files("policy.yaml", "agents: {billing: {mode: shadow}}"))
	support := []string{"Authorization", "Bearer " + supportsKey}
	requireError(t, check(t, g, ending(unverified, refund)), http.StatusUnauthorized, "keys")
	requireError(t, check(t, g, ending(unverified, refund, `"agent":"billing"`), support...), http.StatusForbidden, "names another")
	assert.Equal(t, "allow", decisionOf(t, check(t, g, ending(unverified, refund, `"customer":"C1"`), support...)))
	assert.Equal(t, "block", decisionOf(t, check(t, g, ending(unverified, refund, `"customer":"guest"`), support...)))

	shadowed := check(t, g, ending(unverified, refund, `"agent":"billing"`), "Authorization", "Bearer "+billingsKey)
	assert.JSONEq(t, `["allow","block",["refund_unverified"]]`, gjson.Get(shadowed.Body, "[decision,shadow,rules,reply]").Raw)
}

func TestChecksShareMemoryAndLimitsWithTheProxy(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, gt.Model(refund), gt.With(func(c *proxy.Config) { c.MemoryTTL = time.Hour }),
		gt.Files("policy.yaml", "limits: [{name: twice, tool: issue_refund, per: customer, window: 1d, max_calls: 2}]"))
	require.Equal(t, "allow", decisionOf(t, check(t, g, ending(verified, gt.Text("You are verified."), `"conversation":"call-1"`))))
	latest := ending([]gt.Message{gt.User("Go ahead.")}, refund, `"conversation":"call-1"`)
	assert.Equal(t, "allow", decisionOf(t, check(t, g, latest, "Idempotency-Key", "k")), "the verification is remembered")
	assert.Equal(t, "allow", decisionOf(t, check(t, g, latest, "Idempotency-Key", "k")), "a retry takes the first one's place")
	assert.Equal(t, "block", decisionOf(t, check(t, g, latest)), "a second refund")
	assert.Equal(t, "block", g.Chat(gt.Body(verified), "X-Backstop-Conversation", "call-1").Decision())

	assert.Equal(t, "allow", g.Chat(gt.Body(verified)).Decision())
	assert.Equal(t, "twice", check(t, g, ending(verified, refund)).Rules())
}

func TestACheckHandsOffThroughTheAgentsOwnTool(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {refund_unverified: {action: handoff}}"))
	response := check(t, g, ending(unverified, refund, `"tools":[{"type":"function","function":{"name":"transfer_to_human"}}]`))
	assert.JSONEq(t, `["handoff",["transfer_to_human"]]`, gjson.Get(response.Body, "[decision,tool_calls.#.function.name]").Raw)
}

func TestACheckIsJudgedOnTheUpstreamsOwnRoute(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(gt.Text("unused"), "promise"), upstreamJudge)
	response := check(t, g, ending(verified, gt.Text("You get free shipping for life.")), "Authorization", "Bearer mine")
	assert.Equal(t, []string{"block", "promise"}, []string{response.Decision(), response.Rules()})
	require.Len(t, g.Received(), 1)
	assert.Equal(t, []string{"/v1/chat/completions", "Bearer mine"}, []string{g.Received()[0].URL.Path, g.Received()[0].Header.Get("Authorization")})
}

func TestACheckSaysWhenTheJudgeGaveNoVerdict(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(http.StatusNotFound, "application/json", `{"error":{"message":"no such model"}}`), upstreamJudge)
	response := check(t, g, ending(greeting, gt.Text("Hello.")))
	assert.JSONEq(t, `["allow","judge_error"]`, gjson.Get(response.Body, "[decision,unchecked]").Raw)
}
