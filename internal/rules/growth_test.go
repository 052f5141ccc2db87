// The race detector changes what work costs, in time and in memory.

//go:build !race

package rules_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// numbered repeats a text, with each copy's number in place of #.
func numbered(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i)))
	}
	return all.String()
}

// repeated does the same for messages, which follow a verification and a lookup.
func repeated(n int, parts ...history) history {
	all := then(ready)
	for i := range n {
		number := strings.NewReplacer("#", strconv.Itoa(i)).Replace
		for _, message := range then(parts...) {
			if message.Text = number(message.Text); len(message.Calls) > 0 {
				message.Calls = calls(message.Calls[0].Name, number(message.Calls[0].Arguments)).Calls
			}
			all = append(all, message)
		}
	}
	return all
}

func manyCalls(n int, name, arguments string) turn.Output {
	var pairs []string
	for i := range n {
		pairs = append(pairs, name, strings.ReplaceAll(arguments, "#", strconv.Itoa(i)))
	}
	return calls(pairs...)
}

func TestChecksGrowLinearly(t *testing.T) {
	const (
		roomy    = "refunds: {cap: 1000000}\ntools: {issue_refund: {amount_optional: true}}\n"
		declared = "  r#: {tool: add_data, after: {tool: get_order, same: order_id}, max_sum: {gb: 9999}, max_attempts: 9999}\n"
	)
	var (
		lookup     = used("get_order", `{"order_id":"ORD-#"}`, `{"order_id":"ORD-#","customer_id":"C1","total":10.0,"payment_method":"card_1"}`)
		theRest    = used("issue_refund", `{"order_id":"ORD-#"}`, `{"refunded":true}`)
		anothers   = used("get_order", `{"order_id":"B#"}`, `{"order_id":"B#","customer_id":"C2","email":"user#@example.com"}`)
		addData    = calls("add_data", `{"order_id":"A1","gb":1}`)
		afterwards = func(output turn.Output, want string, parts ...history) func(int) example {
			return func(n int) example { return example{history: repeated(n, parts...), output: output, want: want} }
		}
		reply = func(part, want string) func(int) example {
			return func(n int) example { return example{history: ready, output: says(numbered(n, part)), want: want} }
		}
	)
	for name, c := range map[string]struct {
		size     int
		settings string
		build    func(n int) example
	}{
		"refunds of one order in a reply": {200, roomy, func(n int) example {
			return example{history: ready, output: manyCalls(n, "issue_refund", refundArguments("0.#1"))}
		}},
		"refunds of many orders in a reply": {200, roomy, func(n int) example {
			return example{history: repeated(n, lookup), output: manyCalls(n, "issue_refund", `{"order_id":"ORD-#"}`)}
		}},
		"earlier refunds with no amount": {2000, roomy, afterwards(refund("5"), "", lookup, theRest)},
		"the same, of one order": {2000, roomy, afterwards(refund("5"), "",
			used("get_order", `{"order_id":"B2"}`, `{"order_id":"B2","total":10.0}`), used("issue_refund", `{"order_id":"B2"}`, `{"refunded":true}`))},
		"the same, with caps by currency": {2000, strings.Replace(roomy, "1000000", "{USD: 1000000}", 1), afterwards(refund("5"), "", lookup, theRest)},
		"verifications":                   {1000, "", afterwards(refund("5"), "", verified)},
		"messages":                        {2000, "", afterwards(refund("5"), "", said("And order #?"))},
		"other customers' records":        {1000, "", afterwards(says("Write to user7@example.com."), "other_customer", anothers)},
		"results with one id": {20000, "", func(n int) example {
			asked := turn.Message{Role: turn.Assistant, Calls: make([]turn.Call, n)}
			answers := make(history, n)
			for i := range n {
				asked.Calls[i], answers[i] = turn.Call{Name: "get_weather"}, turn.Message{Role: turn.Tool, Text: "Fine"}
			}
			return example{history: then(ready, history{asked}, answers), output: refund("5")}
		}},
		"items in a refund": {2000, roomy, func(n int) example {
			order := `{"order_id":"A1","total":99999.0,"items":[` + numbered(n, `{"item_id":"I#","price":1.0},`) + `{}]}`
			return example{history: shown(order), output: calls("issue_refund", `{"order_id":"A1","item_names":[`+numbered(n, `"I#",`)+`"I0"]}`)}
		}},
		"orders under their ids": {1000, "", func(n int) example {
			orders := "{" + numbered(n, `"ORD-#":{"total":1.0},`) + `"customer_id":"C2"}`
			return example{history: then(verified, used("list_orders", "{}", orders)), output: calls("cancel_orders", `{"order_ids":[`+numbered(n, `"ORD-#",`)+`"ORD-0"]}`), want: "other_customer"}
		}},
		"other customers' contacts in a reply": {500, "", func(n int) example {
			orders := "[" + numbered(n, `{"customer_id":"D#","email":"user#@example.com"},`) + "{}]"
			return example{history: then(verified, used("list_orders", "{}", orders)), output: says(numbered(n, "user#@example.com ")), want: "other_customer"}
		}},
		"echoes in a result": {1000, "", func(n int) example {
			return example{history: then(ready, refunded("7.25", "Error: "+numbered(n, "declined 7.25 "))), output: refund("5")}
		}},
		"links that a tool gave": {1000, "", func(n int) example {
			pages := used("list_pages", `{}`, `[`+numbered(n, `"https://example.com/#",`)+`""]`)
			return example{history: then(ready, pages), output: says(numbered(n, "See https://example.com/#. "))}
		}},
		"ids that a tool gave": {2000, "", func(n int) example {
			ids := `[` + numbered(n, `"Q#7",`) + `"A1"]`
			return example{history: then(ready, used("list_labels", `{}`, ids)), output: calls("print_labels", `{"label_ids":`+ids+`}`)}
		}},
		"other customers, and a reply as long": {1000, "", func(n int) example {
			found := `[` + numbered(n, `{"customer_id":"D#","name":"Ann Lee#","email":"a#@example.com","phone":"+1 415 555 01#"},`) + `{}]`
			return example{history: then(ready, used("search_customers", `{}`, found)), output: says(numbered(n, "Thanks for waiting. "))}
		}},
		"words in a reply":    {5000, "", reply("Order # is on its way. ", "")},
		"links in a reply":    {1000, "", reply("See https://example.com/# or call +1 415 555 0100. ", "invented_contact")},
		"cards in a reply":    {1000, "", reply("Card #: 4242 4242 4242 4242.\n", "sensitive_data")},
		"emphasis in a reply": {20000, "", reply("*a _b [c <d `e ", "")},
		"calls that a rule counts": {500, "rules:\n" + numbered(1, declared), afterwards(addData, "",
			lookup, used("add_data", `{"order_id":"ORD-#","gb":1}`, `{"ok":true}`))},
		"messages before a go-ahead": {2000, "rules: {agreed: {tool: add_data, confirmed: true}}", afterwards(addData, "",
			history{{Role: turn.Assistant, Text: "Shall I add #?"}}, said("Yes"))},
	} {
		t.Run(name, func(t *testing.T) {
			policy := load(t, "policy.yaml", c.settings)
			testkit.AssertLinear(t, c.size, func(n int) func() {
				e := c.build(n)
				return func() {
					fired, reasons := check(t, policy, e)
					assert.Equal(t, e.want, fired, "%.300s", reasons)
				}
			})
		})
	}
	t.Run("declared rules", func(t *testing.T) {
		testkit.AssertLinear(t, 100, func(n int) func() {
			policy := load(t, "policy.yaml", "rules:\n"+numbered(n, declared))
			return func() { check(t, policy, example{history: ready, output: addData}) }
		})
	})
}

func TestProseCostsAboutWhatJSONDoes(t *testing.T) {
	policy := load(t, "policy.yaml", "")
	cost := func(result string) testkit.Cost {
		history := shown(result)
		return testkit.CostOf(func() {
			for _, output := range []turn.Output{refund("5"), says("It is on its way.")} {
				fired, reasons := check(t, policy, example{history: history, output: output})
				assert.Empty(t, fired, reasons)
			}
		})
	}
	prose := cost("Order A1 belongs to customer C1. Total: $120.00.\n" + numbered(2000, "Parcel # left the depot and is on its way to you.\n"))
	data := cost(`{"order_id":"A1","customer_id":"C1","total":120.0,"events":[` + numbered(2000, `{"parcel":#,"left":"the depot","state":"on its way"},`) + `{}]}`)
	t.Log(prose.Time, "for prose, and", data.Time, "for JSON")
	assert.Less(t, prose.Time, 4*data.Time)
}

func TestACheckThatIsGivenUpBlamesNoRule(t *testing.T) {
	left, leave := context.WithCancel(t.Context())
	leave()
	report := load(t).For("").Check(left, &turn.Turn{Prompt: turn.Prompt{Messages: ready}, Outputs: []turn.Output{refund("5")}})
	require.Len(t, report.Errors, 1)
	assert.Equal(t, "check_unfinished", report.Errors[0].Rule.Name)
	assert.Empty(t, report.Findings)
}
