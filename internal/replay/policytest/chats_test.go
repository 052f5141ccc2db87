package policytest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	"github.com/backstop-gateway/backstop/internal/testkit"
)

func TestExamplesSpanChats(t *testing.T) {
	const twoChats = `
customer: C1
expect: [%s]
conversation:
  - user: Please refund A1.
  - {call: get_order, args: {order_id: A1}, result: {order_id: A1, total: 120}}
  - {call: issue_refund, args: {order_id: A1, amount: %d}, result: {success: %t}}
  - new_chat: %s
  - user: Please refund A1.
  - {call: get_order, args: {order_id: A1}, result: {order_id: A1, total: 120}}
  - {call: issue_refund, args: {order_id: A1, amount: %[2]d}}`
	for _, c := range []struct {
		expect        string
		amount        int
		paid          bool
		after, failed string
	}{
		{"refund_amount", 120, true, "2d", ""},
		{"refund_duplicate", 60, true, "23h", ""},
		{"", 60, true, "25h", ""},
		{"", 120, false, "0", ""},
		{"", 120, true, "366d", ""},
		{"", 120, true, "2d", "refund_amount fired"},
		{"", 121, true, "2d", "a call in chat 1 is stopped by refund_amount"},
	} {
		dir := testkit.WriteFiles(t, t.TempDir(), "tests/once.yaml", fmt.Sprintf(twoChats, c.expect, c.amount, c.paid, c.after))
		results, _, err := policytest.Run(t.Context(), dir)
		require.NoError(t, err)
		require.Len(t, results, 1)
		if c.failed == "" {
			assert.NoError(t, results[0].Err, c)
		} else {
			assert.ErrorContains(t, results[0].Err, c.failed)
		}
	}
}
