package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

func TestPatternsFitNamesInAnyStyle(t *testing.T) {
	t.Parallel()
	for written, tools := range map[string][2]string{
		"shop_*":         {"shop_refund shopRefund shop.refund.create Shop/refund", "shopping_list my_shop_refund shop"},
		"*_refund":       {"issueRefund issue-refund", "refund norefund issue_refunds"},
		"Post*Refunds":   {"PostChargesRefunds post_refunds", "GetRefunds"},
		"mcp__*__refund": {"mcp__square__refund", "mcp__refund"},
		"*_*":            {"a_b aB", "ab"},
		"*":              {"anything 退款 [", ""},
		"get_order":      {"getOrder shop.get_order", "get_orders get_* * shop_get_order get_order.undo"},
	} {
		for name := range strings.FieldsSeq(tools[0]) {
			assert.True(t, names.Match(written, name), "%s, %s", written, name)
		}
		for name := range strings.FieldsSeq(tools[1]) {
			assert.False(t, names.Match(written, name), "%s, %s", written, name)
		}
	}
}
