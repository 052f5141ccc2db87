package proxy_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

var dailyRefunds = gt.Files("policy.yaml", `
limits:
  - name: daily_refunds
    tool: issue_refund
    per: customer
    window: 24h
    max_calls: 3
    max_amount: 300
agents:
  signed_in: {identity: application}
`)

func refundOf(amount string) gt.Message {
	return gt.Calls("issue_refund", `{"order_id":"A1","amount":`+amount+`}`)
}

// try returns the rules that a reply breaks in a new conversation.
func try(g *gt.Gateway, history []gt.Message, reply gt.Message, headers ...string) string {
	g.SetModel(gt.Model(reply))
	return g.Chat(gt.Body(history), headers...).Rules()
}

func TestANewConversationGetsNoNewAllowance(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, nil, dailyRefunds)
	assert.Equal(t, "refund_amount", try(g, verified, refundOf("121")), "a blocked call doesn't count")
	assert.Empty(t, try(g, verified, refund))
	assert.Empty(t, try(g, verified, refund))
	assert.Equal(t, "daily_refunds", try(g, verified, refundOf("60.01")))

	both := gt.Calls("issue_refund", `{"order_id":"A1","amount":1}`, "issue_refund", `{"order_id":"A1","amount":2}`)
	assert.Equal(t, "daily_refunds", try(g, verified, both), "and neither of these")
	assert.Empty(t, try(g, verified, refundOf("60")))
	assert.Equal(t, "daily_refunds", try(g, unverified, refundOf("0.01"), "X-Backstop-Customer", "C1"))
}

func TestAFailedCallIsReleasedOnce(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, nil, dailyRefunds)
	assert.Empty(t, try(g, verified, refund))
	assert.Empty(t, try(g, verified, refund))

	failed := slices.Concat(verified, gt.Used("issue_refund", `{"amount": 120.0, "order_id": "A1"}`, `{"error":"declined"}`))
	for range 3 {
		assert.Empty(t, try(g, failed, gt.Text("That didn't work.")))
	}
	assert.Empty(t, try(g, failed, refund))
	assert.Equal(t, "daily_refunds", try(g, failed, refund))
}

func TestAnUnknownCustomerCannotUseALimitedTool(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, dailyRefunds)
	assert.Equal(t, "daily_refunds", try(g, unverified, refund, "X-Backstop-Agent", "signed_in"))
	assert.Contains(t, g.Penalties()[0].Reason, "X-Backstop-Customer")
}
