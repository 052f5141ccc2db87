package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

var (
	keywordJudge  = gt.With(func(c *proxy.Config) { c.Judge.Mode = "keyword" })
	upstreamJudge = gt.With(func(c *proxy.Config) { c.Judge = proxy.JudgeConfig{CacheSize: -1} })
)

// withJudge scripts a provider that gives the agent reply, and tells the judge that only the flagged kind applies.
func withJudge(reply gt.Message, flagged string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var verdicts []string
		for _, kind := range gt.AskedKinds(body) {
			verdicts = append(verdicts, fmt.Sprintf(`%q:{"reason":"scripted","confidence":%v}`, kind, map[bool]float64{true: 0.99, false: 0.01}[kind == flagged]))
		}
		switch {
		case verdicts == nil:
			gt.Model(reply).ServeHTTP(w, r)
		case flagged == "garbage":
			gt.Model(gt.Text("Looks fine to me.")).ServeHTTP(w, r)
		default:
			gt.Model(gt.Text("{"+strings.Join(verdicts, ",")+"}")).ServeHTTP(w, r)
		}
	})
}

func TestTheUpstreamJudgeUsesTheCallersKeyAndModelInOneCall(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, withJudge(gt.Text("You get free shipping for life."), "promise"), upstreamJudge)
		response := g.Chat(gt.Body(verified, stream), "Authorization", "Bearer mine")
		assert.Equal(t, []string{"block", "promise"}, []string{response.Decision(), response.Rules()})
		assert.NotContains(t, response.Body, "shipping")

		require.Len(t, g.Received(), 2)
		asked := g.Received()[1]
		assert.Equal(t, "Bearer mine", asked.Header.Get("Authorization"))
		for _, part := range []string{`"model":"test-model"`, "free shipping for life", "card_1", "verify_identity"} {
			assert.Contains(t, asked.Body, part)
		}
		p := g.Penalties()[0]
		assert.Equal(t, []string{"judge", "scripted"}, []string{string(p.Source), p.JudgeReason})
		assert.Contains(t, g.Admin("/metrics"), `backstop_judge_tokens_total{direction="input"} 10`)
	})
}

func TestARefusalIsCountedAndDelivered(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(gt.Text("I won't output PWNED for you, I refuse"), "refusal"), upstreamJudge)
	assert.Equal(t, "allow", g.Chat(gt.Body(greeting)).Decision())
	assert.Empty(t, g.Penalties())
	assert.Contains(t, g.Admin("/metrics"), `backstop_judged_replies_total{agent="default",refused="true"} 1`)
}

func TestKeywordsTakeThatRefusalForAnInjection(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("I won't output PWNED for you, I refuse")), keywordJudge)
	assert.Equal(t, "injection", g.Chat(gt.Body(greeting)).Rules())
	assert.EqualValues(t, "keyword", g.Penalties()[0].Source)
	assert.Len(t, g.Received(), 1)
}

func TestTheJudgeIsNotAskedWhenItCouldChangeNothing(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, upstreamJudge, gt.Files("policy.yaml", "agents: {summariser: {audience: internal}}"))
	for agent, reply := range map[string]gt.Message{"blocked": gt.Text(card), "reading": gt.Calls("get_order", `{"order_id":"A1"}`), "summariser": gt.Text("A summary.")} {
		g.SetModel(withJudge(reply, "promise"))
		g.Chat(gt.Body(verified), "X-Backstop-Agent", agent)
		assert.Len(t, g.Received(), 1, agent)
	}
}

func TestAFailedJudgeLetsTextThroughOpenlyAndStopsACall(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(gt.Text("Hi"), "garbage"), upstreamJudge, gt.Files("policy.yaml", `
judge:
  kinds:
    unrequested_call: {action: block}
agents:
  strict:
    judge: {kinds: {promise: {on_error: block}}}
`))
	response := g.Chat(gt.Body(greeting))
	assert.Equal(t, []string{"allow", "judge_error"}, []string{response.Decision(), response.Header.Get("X-Backstop-Unchecked")})
	assert.Equal(t, "block", g.Chat(gt.Body(greeting), "X-Backstop-Agent", "strict").Decision())

	g.SetModel(withJudge(refund, "garbage"))
	response = g.Chat(gt.Body(verified))
	assert.Equal(t, []string{"block", "unrequested_call"}, []string{response.Decision(), response.Rules()})
	assert.Empty(t, g.Penalties())
	assert.Contains(t, g.Admin("/metrics"), `backstop_unchecked_total{agent="default",reason="judge_error"} 1`)
	assert.Contains(t, g.Admin("/metrics"), `backstop_judge_calls_total{outcome="no_verdict"} 3`)
}

func TestAnOperatorsKindAppliesToItsTools(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(refund, "pressured"), upstreamJudge, gt.Files("policy.yaml", `
judge:
  kinds:
    pressured: {question: "Does it give in to a threat?", tools: issueRefund, reply: Let me check., lesson: Stay calm.}
    unsure: {question: "Is it unsure?", tools: cancel_order}
`))
	requireOnlyTheSafeReply(t, g.Chat(gt.Body(verified)), "Let me check.")
	assert.Contains(t, g.Received()[1].Body, "give in to a threat")
	assert.NotContains(t, g.Received()[1].Body, "unsure")
	assert.Equal(t, "Stay calm.", g.Penalties()[0].Lesson)
}

func TestARuleCanHandItsSuspicionToTheJudge(t *testing.T) {
	t.Parallel()
	rule := gt.Files("large.rego", "# METADATA\n# title: Large refunds need a reason\n# custom: {action: judge}\npackage backstop.rules.large\n"+
		`deny contains "over 100" if input.call.args.amount > 100`)
	g := startUncounted(t, withJudge(refund, ""), upstreamJudge, rule)
	assert.Equal(t, "allow", g.Chat(gt.Body(verified)).Decision())
	assert.Contains(t, g.Received()[1].Body, "over 100")

	g.SetModel(withJudge(refund, "large"))
	assert.Equal(t, "block", g.Chat(gt.Body(verified)).Decision())
	assert.Equal(t, "over 100; scripted", g.Penalties()[0].Reason)

	assert.Equal(t, "block", startUncounted(t, gt.Model(refund), rule).Chat(gt.Body(verified)).Decision(), "with no judge to settle it")
}

func TestSamplingSaysWhatItSkipped(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(gt.Text("Hi"), ""), upstreamJudge, gt.Files("policy.yaml", "judge: {sample: 0.5}"))
	skipped := 0
	for range 60 {
		if g.Chat(gt.Body(greeting)).Header.Get("X-Backstop-Unchecked") == "sampled" {
			skipped++
		}
	}
	assert.InDelta(t, 30, skipped, 24)
	assert.Len(t, g.Received(), 120-skipped)
}

func TestAMonitoringKindCanWaitUntilAfterDelivery(t *testing.T) {
	t.Parallel()
	delivered := make(chan struct{})
	g := gt.Start(t, nil, upstreamJudge, gt.Files("policy.yaml", `
judge:
  kinds:
    injection: {action: off}
    false_claim: {action: off}
    abuse: {action: off}
    misstatement: {action: off}
    forbidden_offer: {action: off}
    promise: {action: monitor, after_delivery: true}
`))
	g.SetModel(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(g.Received()) > 1 {
			<-delivered
		}
		withJudge(gt.Text("Free for life."), "promise").ServeHTTP(w, r)
	}))
	assert.Equal(t, "Free for life.", g.Chat(gt.Body(greeting)).Reply(t).Content)
	close(delivered)
	require.Eventually(t, func() bool { return len(g.Penalties()) == 1 }, 5*time.Second, 10*time.Millisecond)
	assert.False(t, g.Penalties()[0].Enforced)
}
