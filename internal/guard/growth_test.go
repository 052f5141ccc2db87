package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func repeated(n int, format, between string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(10000+i))
	}
	return strings.Join(parts, between)
}

func afterListing(result string, output turn.Output) turn.Turn {
	used := func(id, tool, arguments, result string) []turn.Message {
		return []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{{ID: id, Name: tool, Arguments: arguments}}}, {Role: turn.Tool, CallID: id, Text: result}}
	}
	messages := append(used("1", "verify_identity", `{}`, `{"verified":true,"customer_id":"C1"}`), used("2", "list_orders", "{}", result)...)
	return turn.Turn{Prompt: turn.Prompt{Messages: messages}, Outputs: []turn.Output{output}}
}

func TestDecidingGrowsNoFasterThanTheTurn(t *testing.T) {
	orders := func(n int) string {
		return `{"orders":[` + repeated(n, `{"order_id":"A#","customer_id":"C1","total":1,"status":"paid","email":"a#@shop.example"}`, ",") + "]}"
	}
	calling := func(tool string, n int, arguments string) (output turn.Output) {
		for one := range strings.SplitSeq(repeated(n, arguments, "\n"), "\n") {
			output.Calls = append(output.Calls, turn.Call{ID: one, Name: tool, Arguments: one})
		}
		return output
	}
	listing := func(n int) turn.Output {
		return calling("cancel_orders", 1, `{"order_ids":[`+repeated(n, `"A#"`, ",")+"]}")
	}
	for name, c := range map[string]struct {
		size int
		turn func(n int) turn.Turn
	}{
		"listed orders": {2000, func(n int) turn.Turn { return afterListing(orders(n), listing(n)) }},
		"unknown orders": {2000, func(n int) turn.Turn {
			return afterListing(strings.ReplaceAll(orders(n), `"A`, `"B`), listing(n))
		}},
		"orders in prose": {2000, func(n int) turn.Turn {
			return afterListing(repeated(n, "Order A#: total $1.00", "\n"), listing(n))
		}},
		"records of one order": {2000, func(n int) turn.Turn {
			return afterListing(strings.ReplaceAll(orders(n), `"order_id":"A`, `"order_id":"A10000","line":"`), listing(1))
		}},
		"writes": {250, func(n int) turn.Turn {
			return afterListing(orders(n), calling("cancel_order", n, `{"order_id":"A#"}`))
		}},
		"refunds": {250, func(n int) turn.Turn {
			return afterListing(orders(n), calling("issue_refund", n, `{"order_id":"A#","amount":1}`))
		}},
		"contacts": {3000, func(n int) turn.Turn {
			return afterListing(orders(n), turn.Output{Text: repeated(n, "Write to a#@shop.example.", " ")})
		}},
		"invented contacts": {3000, func(n int) turn.Turn {
			return afterListing(orders(n), turn.Output{Text: repeated(n, "See https://b#.example/x or call +1 415 55# 01.", " ")})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.AssertLinear(t, c.size, func(n int) func() {
				asked := c.turn(n)
				return func() {
					policy, err := rules.Load("")
					require.NoError(t, err)
					require.Empty(t, guard.New(nil, nil).Decide(t.Context(), guard.Case{Policy: policy.For(""), Turn: &asked}).Faults)
				}
			})
		})
	}
}
