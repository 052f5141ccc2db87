package proxy_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const agentHeader, contextHeader = "X-Backstop-Agent", "X-Backstop-Context"

func TestOneAgentCanRunInShadow(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), gt.Files("policy.yaml", "agents: {trial: {mode: shadow}}"))
	assert.NotEmpty(t, g.Chat(gt.Body(unverified), agentHeader, "trial").Reply(t).ToolCalls)
	require.Eventually(t, func() bool { return len(g.Penalties()) == 1 }, 10*time.Second, 10*time.Millisecond)
	assert.False(t, g.Penalties()[0].Enforced)
	assert.Equal(t, "block", g.Chat(gt.Body(unverified)).Decision())
	assert.Contains(t, g.Admin("/v1/policy?agent=trial"), `"mode":"shadow"`)
}

func TestATeamSharesItsVerificationAndItsRefunds(t *testing.T) {
	t.Parallel()
	keys := map[string]string{"triage": "triages-own-key-1", "billing": "billings-own-key", "sales": "sales-own-key-123"}
	g := gt.Start(t, nil, remembering, gt.Files("policy.yaml", "agents: {triage: {team: support}, billing: {team: support}}"), gt.With(func(c *proxy.Config) {
		c.UpstreamKey, c.AgentKeys = providersKey, map[string]string{}
		for agent, key := range keys {
			c.AgentKeys[key] = agent
		}
	}))
	as := func(agent string, history []gt.Message, reply gt.Message) string {
		return try(g, history, reply, conversation, "one", "Authorization", "Bearer "+keys[agent])
	}
	stripped := verified[:1]
	require.Empty(t, as("triage", verified, gt.Calls("transfer_to_billing_agent", "{}")))
	assert.Contains(t, as("sales", stripped, refund), "refund_unverified")
	assert.Empty(t, as("billing", stripped, refund))
	assert.Contains(t, as("triage", verified, refund), "refund_duplicate")
}

func TestTheContextIsCheckedRecordedAndNeverForwarded(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "recording.jsonl")
	g := gt.Start(t, gt.Model(refund), gt.With(func(c *proxy.Config) { c.RecordFile = path }))
	send := func(context string) gt.Response {
		return g.Chat(gt.Body(greeting), "X-Backstop-Customer", "Zoë", contextHeader, context)
	}
	assert.Equal(t, "allow", send(`{"name": "Zoë", "orders": [{"order_id": "A1", "total": 120}]}`).Decision())
	assert.Empty(t, g.Received()[0].Header.Get(contextHeader))
	for context, cause := range map[string]string{
		"tier=gold": "one JSON object", "[]": "one JSON object", `{"a":1,"a":2}`: "each key once", `{"customer_ids":"cus_1"}`: "a list of ids",
		`{"orders":"A1"}`: "a list of orders", `{"a":"` + strings.Repeat("x", 8<<10) + `"}`: "over 8 KB",
	} {
		requireError(t, send(context), http.StatusBadRequest, cause)
	}

	g.Stop()
	bundled, err := rules.Load("")
	require.NoError(t, err)
	var verdicts []guard.Verdict
	for entry := range (recording.Files{Paths: []string{path}}).Entries() {
		recorded, err := recording.NewDecoder(recording.Defaults{}).Decode(entry)
		require.NoError(t, err)
		verdicts = append(verdicts, guard.New(nil, nil).Decide(t.Context(), guard.Case{Policy: bundled.For(""), Turn: &recorded.Turns[0].Turn}).Verdict)
	}
	assert.Equal(t, []guard.Verdict{guard.Allow}, verdicts)
}

func TestLimitsAndRecordsSeeTheCallBehindADispatcher(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "limits: [{name: coupons, tool: PostCoupons, window: 1d, max_calls: 1}]"))
	coupon := gt.Calls("stripe_api_write", `{"stripe_api_operation_id":"PostCoupons","parameters":{"percent_off":5}}`)
	assert.Empty(t, try(g, verified, coupon))
	assert.Equal(t, "refund_duplicate", try(g, verified, coupon))
	assert.Empty(t, g.Penalties(), "that was a repeat of the first request")
	another := gt.Calls("stripe_api_write", `{"stripe_api_operation_id":"PostCoupons","parameters":{"percent_off":7}}`)
	assert.Equal(t, "coupons", try(g, chatOf("C1", "A2", ""), another))
	assert.Equal(t, []feedback.Function{{Name: "PostCoupons", Arguments: `{"percent_off":7}`}}, g.Penalties()[0].Dispatched)
}

func TestAPatternInALimitCountsEveryToolThatFits(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "limits: [{name: gifts, tool: 'gift_*', window: 1d, max_calls: 1}]"))
	assert.Empty(t, try(g, verified, gt.Calls("gift_points", "{}")))
	assert.Equal(t, "gifts", try(g, verified, gt.Calls("giftMiles", "{}")))
	assert.Empty(t, try(g, verified, gt.Calls("giftwrap_order", "{}")))
}

func TestTheOperatorSeesWarningsAndWhatToolsSay(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hi")), gt.Files("policy.yaml.txt", "refunds: {cap: 1}"))
	g.Chat(gt.Body(greeting, offering("send_email", needing("to", "body"))))
	view := g.Admin("/v1/policy")
	assert.JSONEq(t, `[["body"],true]`, gjson.Get(view, "[tools.0.says,tools.0.says_guessed]").Raw)
	assert.Contains(t, gjson.Get(view, "warnings.0").Str, "policy.yaml.txt is ignored")
	assert.Contains(t, g.Log(), "policy.yaml.txt is ignored")
}
