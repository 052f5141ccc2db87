package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// chatOf is a verified conversation that has looked up an order of 120, whose record ends with more.
func chatOf(customer, order, more string) []gt.Message {
	return slices.Concat(
		[]gt.Message{gt.User("Refund order " + order + ". I'm c1@example.com, zip 10001.")},
		gt.Used("verify_identity", verification.ToolCalls[0].Function.Arguments, `{"verified":true,"customer_id":"`+customer+`"}`),
		gt.Used("get_order", `{"order_id":"`+order+`"}`, `{"order_id":"`+order+`","total":120.0`+more+`}`),
	)
}

func TestAnOrdersRefundsCountInEveryChat(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	require.Empty(t, try(g, chatOf("C1", "A1", ""), refundOn("A1", "50")))
	assert.Equal(t, "refund_duplicate", try(g, chatOf("C1", "A1", `,"chat":2`), refundOn("A1", "50")))
	assert.Len(t, g.Penalties(), 1)
	shown := chatOf("C1", "A1", `,"refunded_amount":50`)
	assert.Equal(t, "refund_amount", try(g, shown, refundOn("A1", "70.01")))
	assert.Empty(t, try(g, shown, refundOn("A1", "70")), "a refund that the lookup also shows counts once")

	byHand := chatOf("C2", "A2", `,"refunded_amount":50`)
	require.Empty(t, try(g, byHand, refundOn("A2", "40")))
	assert.Equal(t, "refund_amount", try(g, byHand, refundOn("A2", "30.01")), "the shop's 50 came before the ledger's 40")

	require.Empty(t, try(g, chatOf("C3", "A3", `,"charge_id":"ch_3"`), refundOn("A3", "120")))
	assert.Equal(t, "refund_amount", try(g, chatOf("C3", "ch_3", ""), refundOn("ch_3", "1")))
	assert.Empty(t, try(g, chatOf("C3", "A4", `,"charge_id":"ch_3"`), refundOn("A4", "120")), "another order on the same payment")
}

func TestAShopIsATeamOrAnAgentWithItsKey(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	pays := func(agent, key string) bool {
		return try(g, verified, refund, "X-Backstop-Agent", agent, "Authorization", "Bearer "+key) == ""
	}
	assert.Equal(t, []bool{true, false, true, true}, []bool{pays("a", "k1"), pays("a", "k1"), pays("a", "k2"), pays("b", "k1")})
	assert.Equal(t, []bool{true, false}, []bool{pays("c", "eyJh.first.sig"), pays("c", "eyJh.renewed.sig")})
	g = gt.Start(t, nil, gt.Files("policy.yaml", "team: shop"))
	assert.Equal(t, []bool{true, false}, []bool{pays("a", "k1"), pays("b", "k2")})
}

func TestANewChatBringsNoNewCredit(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "refunds: {cap: 200}\ntools: {free_month: {role: refund, order: none, amount: none}}"))
	require.Empty(t, try(g, chatOf("C1", "A1", `,"currency":"USD"`), refundOn("A1", "120")))
	assert.Equal(t, "refund_amount", try(g, chatOf("c1", "A2", `,"currency":"USD"`), refundOn("A2", "80.01")))
	assert.Empty(t, try(g, chatOf("C1", "A2", `,"currency":"USD"`), refundOn("A2", "80")))
	assert.Empty(t, try(g, chatOf("C1", "A3", `,"currency":"EUR"`), refundOn("A3", "120")))
	assert.Empty(t, try(g, chatOf("C2", "A4", `,"currency":"USD"`), refundOn("A4", "120")))
	for i, rules := range []string{"", "", "", "refund_amount"} {
		assert.Equal(t, rules, try(g, chatOf("C1", "A1", ""), gt.Calls("free_month", fmt.Sprintf(`{"month":%d}`, i))), i)
	}
}

func TestAFailureFreesItsOwnRefundAndNoOther(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	ended := func(result string) []gt.Message {
		return slices.Concat(verified, gt.Used("issue_refund", refund.ToolCalls[0].Function.Arguments, result))
	}
	declined := ended(`{"success":false,"error":"card expired"}`)
	require.Empty(t, try(g, verified, refund))
	require.Empty(t, try(g, declined, gt.Text("Sorry.")))
	require.Empty(t, try(g, verified, refund))
	assert.Contains(t, try(g, declined, refund), "refund_amount", "the same failure, shown again")

	g = gt.Start(t, nil)
	require.Empty(t, try(g, verified, refund))
	require.Empty(t, try(g, ended(`{"success":true}`), gt.Text("Done.")))
	assert.Contains(t, try(g, declined, refund), "refund_amount", "a result that was rewritten")
}

func TestARepeatWithNoKeyIsToldSomethingTrue(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund))
	require.Equal(t, "allow", g.Chat(gt.Body(verified)).Decision())
	requireOnlyTheSafeReply(t, g.Chat(gt.Body(verified), "X-Stainless-Retry-Count", "1"), "I've already received this request, and it's being handled.")
	assert.Empty(t, g.Penalties())
}

func TestAnIdempotencyKeyGetsTheSameAnswerAgain(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Raw(http.StatusServiceUnavailable, "application/json", `{"error":{"message":"later"}}`), gt.With(func(c *proxy.Config) { c.StreamSentences = true }))
		send := func(int) gt.Response { return g.Chat(gt.Body(verified, stream), "Idempotency-Key", "k") }
		require.Equal(t, http.StatusServiceUnavailable, send(0).Status, "an error isn't kept")

		reply := refund
		reply.Content = "Of course. One moment."
		g.SetModel(gt.Model(reply))
		var answers [5]gt.Response
		countAllowed(len(answers), func(i int) gt.Response { answers[i] = send(i); return answers[i] })
		g.Restart()
		for _, answer := range append(answers[:], send(0)) {
			assert.Equal(t, answers[0].Body, answer.Body)
			assert.Equal(t, reply, answer.Reply(t))
		}
		assert.Len(t, g.Received(), 1)
		requireError(t, g.Chat(gt.Body(greeting, stream), "Idempotency-Key", "k"), http.StatusUnprocessableEntity, "Idempotency-Key")
		g.Chat(gt.Body(verified, stream), "Idempotency-Key", "k", "Authorization", "Bearer another")
		assert.Len(t, g.Received(), 2, "another caller's key is its own")
	})
}

func TestMoneyCountsARepeatedAttemptOnce(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	chat := chatOf("C1", "A1", `,"currency":"eur"`)
	require.Empty(t, try(g, chat, refundOn("A1", "50")))
	require.NotEmpty(t, try(g, chat, refundOn("A1", "50")), "a retry")
	for i, amount := range []string{"200", "200.0", "300"} {
		require.NotEmpty(t, try(g, chatOf("C1", "A1", fmt.Sprint(`,"currency":"eur","chat":`, i)), refundOn("A1", amount)))
	}
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		metrics := g.Admin("/metrics")
		assert.Contains(t, metrics, `backstop_money_total{currency="EUR",outcome="delivered"} 50`+"\n")
		assert.Contains(t, metrics, `backstop_money_total{currency="EUR",outcome="stopped"} 500`+"\n")
	}, 5*time.Second, 10*time.Millisecond)
}

func TestARefundOfUnknownSizeIsNotHiddenByOneThatHasASize(t *testing.T) {
	t.Parallel()
	for more, want := range map[string]string{
		`,"refunds":[{"amount":10},{"id":"r2"}]`:                      "refund_amount",
		`,"refunds":[{"amount":10},{"amount":"see note"}]`:            "refund_amount",
		`,"refunds":[{"amount":10},{"id":"r2","status":"failed"}]`:    "",
		`,"refunds":[{"amount":10},{"id":"r2"}],"refunded_amount":30`: "",
	} {
		assert.Equal(t, want, try(gt.Start(t, nil), chatOf("C1", "A1", more), refundOn("A1", "50")), more)
	}
}
