// The race detector makes inputs this large too slow.

//go:build !race

package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestAResultOfMillionsOfValuesIsReadToItsEnd(t *testing.T) {
	rows := `{"rows":[` + strings.Repeat("0,", 2_100_000) + `0],`
	anothers := used("get_order", `{"order_id":"B2"}`, rows+`"customer_id":"C2","email":"bob@example.com"}`)
	checkAll(t, map[string]example{
		"its total":    {history: shown(rows + orderA1[1:]), output: refund("120")},
		"over it":      {history: shown(rows + orderA1[1:]), output: refund("121"), want: "refund_amount"},
		"an error":     {history: shown(rows + `"error":"no such order"}`), output: refund("5"), want: "refund_unchecked"},
		"someone else": {history: then(ready, anothers), output: says("It is bob@example.com."), want: "other_customer"},
	})
}

func TestTooManyFieldsStopOnlyTheRulesThatReadThem(t *testing.T) {
	const settings = "rules: {looked: {tool: issue_refund, after: {tool: %s}}}"
	long := then(ready, used("get_events", `{}`, "["+strings.Repeat("[[[[[[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]]]]],", 250_000)+"0]"))
	checkAll(t, map[string]example{"another tool's": {history: long, output: refund("5"), settings: fmt.Sprintf(settings, "getOrder")}})

	report := load(t, "policy.yaml", fmt.Sprintf(settings, "'get_*'")).For("").Check(t.Context(), &turn.Turn{
		Prompt: turn.Prompt{Messages: long}, Outputs: []turn.Output{refund("5")},
	})
	require.NotEmpty(t, report.Errors)
	assert.ErrorContains(t, report.Errors[0].Err, "more than 2000000 fields")
}

// After a few searches ids are found through an index, which must know every form that a search does.
func TestAnOrderIsFoundAmongManyInAnyForm(t *testing.T) {
	const settings = "tools: {issue_refund: {amount_optional: true}}"
	before := repeated(12, used("get_order", `{"order_id":"X#"}`, `{"order_id":"X#","total":1.0}`), used("issue_refund", `{"order_id":"X#"}`, `{"refunded":true}`))
	listed := func(result, want string) example {
		output := calls("issue_refund", `{"order_id":"ORD-77"}`)
		return example{history: then(before, used("list_orders", `{}`, result)), output: output, settings: settings, want: want}
	}
	checkAll(t, map[string]example{
		"plain":     listed(`[{"order_id":"#ord-77","total":9.0}]`, ""),
		"wide":      listed(`[{"order_id":"ＯＲＤ－７７","total":9.0}]`, ""),
		"escaped":   listed(`[{"order_id":"ORD-\u00377","total":9.0}]`, ""),
		"as a key":  listed(`{"ORD-77":{"total":9.0}}`, ""),
		"in prose":  listed("Your orders\nORD-7**7**: total $9.00", ""),
		"not there": listed(`[{"order_id":"ORD-777","total":9.0}]`, "invented_id refund_amount refund_unchecked"),
	})
}
