package rules_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func stripe(kind, operation, parameters string) (name, arguments string) {
	return "stripe_api_" + kind, `{"stripe_api_operation_id":"` + operation + `","parameters":` + parameters + `}`
}

func square(service, method, request string) (name, arguments string) {
	return "mcp__square__make_api_request", `{"service":"` + service + `","method":"` + method + `","request":` + request + `}`
}

func answered(result string) func(name, arguments string) history {
	return func(name, arguments string) history { return used(name, arguments, result) }
}

func TestRulesSeeTheCallBehindADispatcher(t *testing.T) {
	t.Parallel()
	wants := said("Refund pi_1 and pay_1.")
	intent := then(wants, answered(`{"id":"pi_1","object":"payment_intent","amount":12030,"currency":"usd"}`)(stripe("read", "GetPaymentIntentsIntent", `{"intent":"pi_1"}`)))
	payment := then(wants, answered(`{"payment":{"id":"pay_1","total_money":{"amount":12030,"currency":"USD"}}}`)(square("payments", "get", `{"payment_id":"pay_1"}`)))
	atStripe := func(more string) turn.Output {
		return calls(stripe("write", "PostRefunds", `{"payment_intent":"pi_1"`+more+`}`))
	}
	atSquare := func(cents string) turn.Output {
		return calls(square("refunds", "refundPayment", `{"payment_id":"pay_1","idempotency_key":"k","amount_money":{"amount":`+cents+`,"currency":"USD"}}`))
	}
	const declared = "tools: {get_done: {dispatch: {name: [job.area, job.verb], arguments: payload}}}"
	job := func(payload string) turn.Output {
		return calls("get_done", `{"job":{"area":"refunds","verb":"create"},"payload":`+payload+`}`)
	}
	checkAll(t, map[string]example{
		"Stripe, unverified":     {history: intent, output: atStripe(`,"amount":900000`), want: "refund_amount refund_unverified"},
		"Stripe, in cents":       {history: intent, customer: "C1", output: atStripe(`,"amount":12030`)},
		"Stripe, a cent over":    {history: intent, customer: "C1", output: atStripe(`,"amount":12031`), want: "refund_amount"},
		"Stripe, the whole":      {history: intent, customer: "C1", output: atStripe("")},
		"Stripe, a listed write": {history: intent, output: atStripe(""), settings: "tools: {stripe_api_write: {role: write}}", want: "refund_unverified"},
		"Stripe, a read":         {history: wants, output: calls(stripe("read", "GetRefunds", `{"limit":3}`))},
		"Square, unverified":     {history: payment, output: atSquare("100"), want: "refund_unverified"},
		"Square, in cents":       {history: payment, customer: "C1", output: atSquare("12030")},
		"Square, a cent over":    {history: payment, customer: "C1", output: atSquare("12031"), want: "refund_amount"},
		"Square, a read":         {history: wants, output: calls(square("refunds", "list", "{}"))},
		"not Square's":           {history: wants, output: calls("make_api_request", `{"url":"/status"}`)},

		"declared":               {history: ready, settings: declared, output: job(refundArguments("120"))},
		"declared, in a string":  {history: ready, settings: declared, output: job(strconv.Quote(refundArguments("121"))), want: "refund_amount"},
		"broken inner arguments": {history: ready, settings: declared, output: job(`"{"`), want: "malformed_call refund_amount refund_unchecked"},
		"no inner name":          {history: ready, settings: declared, output: calls("get_done", `{"payload":{}}`), want: "malformed_call", reason: "job.area"},
		"two inner names": {
			history: ready, want: "invented_id malformed_call",
			output: calls("stripe_api_read", `{"stripe_api_operation_id":"GetRefunds","stripeApiOperationId":"PostRefunds"}`),
		},
		"one that calls itself": {history: ready, settings: "tools: {loop: {dispatch: {name: to}}}", output: calls("loop", `{"to":"loop"}`), want: "malformed_call"},

		"a rule on the inner tool": {
			history: wants, output: calls(stripe("write", "PostPrices", `{"trial_days":50}`)), want: "small",
			settings: "rules: {small: {tool: PostPrices, arguments: {trial_days: {at_most: 10}}}}",
		},
		"a rule on the dispatcher": {
			history: wants, output: calls(stripe("write", "PostPrices", "{}")), want: "few",
			settings: "rules: {few: {tool: stripe_api_write, arguments: {stripe_api_operation_id: {none_of: [PostPrices]}}}}",
		},
	})
	const afterOuter = "rules: {first: {tool: PostRefunds, after: {tool: stripe_api_read, same: {payment_intent: intent}}}}"
	const afterInner = "rules: {first: {tool: stripe_api_write, after: {tool: GetPaymentIntentsIntent}}}"
	const counted = "rules: {few: {tool: stripe_api_write, max_calls: 1, per: stripe_api_operation_id}}"
	price, proven := calls(stripe("write", "PostPrices", "{}")), "rules: {who: {tool: call_tool, verified: true}}"
	other := then(wants, answered(`{"id":"pi_2"}`)(stripe("read", "GetPaymentIntentsIntent", `{"intent":"pi_2"}`)))
	checkAll(t, map[string]example{
		"after the dispatcher":     {settings: afterOuter, history: intent, customer: "C1", output: atStripe("")},
		"after it, for another":    {settings: afterOuter, history: other, customer: "C1", output: atStripe(`,"amount":1`), want: "first refund_unchecked"},
		"after an inner call":      {settings: afterInner, history: intent, output: price},
		"after no such inner call": {settings: afterInner, history: answered("{}")(stripe("read", "GetBalance", "{}")), output: price, want: "first"},
		"counted as made":          {settings: counted, history: answered(`{"id":"c1"}`)(stripe("write", "PostPrices", "{}")), output: price, want: "few"},
		"counted apart":            {settings: counted, history: answered(`{"id":"p1"}`)(stripe("write", "PostPlans", "{}")), output: price},
		"not verified":             {settings: proven, history: wants, output: calls("call_tool", `{"name":"get_plan"}`), want: "who"},
		"verified through it": {
			settings: proven, output: calls("call_tool", `{"name":"get_plan"}`),
			history: then(said("I'm a@example.com"), used("call_tool", `{"name":"verify_identity","arguments":{"email":"a@example.com"}}`, `{"verified":true}`)),
		},
	})
	fired, _ := check(t, load(t, "own.rego", "package backstop.rules.own\ndeny if input.call.name == \"stripe_api_write\""), example{output: calls(stripe("write", "PostPrices", "{}"))})
	assert.Equal(t, "own", fired, "Rego that names the dispatcher")
}

func TestRegoSeesAToolsOwnNameBesideItsNamespace(t *testing.T) {
	var asked turn.Turn
	asked.Tools = &turn.Toolset{Tools: []turn.ToolSpec{
		{Name: "crm.delete_account", Namespace: "crm"}, {Name: "crm.verify_identity", Namespace: "crm"}, {Name: "flat.get_plan"},
	}}
	earlier := []turn.Call{{ID: "1", Name: "crm.verify_identity"}, {ID: "2", Name: "flat.get_plan"}, {ID: "3", Name: "old.get_note", Signature: []byte("old")}}
	asked.Messages = []turn.Message{{Role: turn.Assistant, Calls: earlier}}
	asked.Outputs = []turn.Output{calls("crm.delete_account", "{}")}
	for condition, fires := range map[string]bool{
		`startswith(input.call.name, "delete_")`:                                                 true,
		`input.call.name == input.tools[0].name`:                                                 true,
		`[input.call.namespace, input.tools[0].namespace] == ["crm", "crm"]`:                     true,
		`input.call.namespace == "notes"`:                                                        false,
		`[s.name | some s in input.history] == ["verify_identity", "flat.get_plan", "get_note"]`: true,
		`input.history[1].namespace`:                                                             false,
		`input.facts.identity.tool == "verify_identity"`:                                         true,
		`data.backstop.lib.called_tool == "crm.delete_account"`:                                  true,
		`data.backstop.lib.calls("crm.verify_identity", {}) != []`:                               true,
		`data.backstop.lib.calls("notes.verify_identity", {}) != []`:                             false,
	} {
		report := load(t, "own.rego", "package backstop.rules.own\ndeny if "+condition).For("").Check(t.Context(), &asked)
		assert.Equal(t, fires, slices.ContainsFunc(report.Findings, func(f rules.Finding) bool { return f.Rule.Name == "own" }), condition)
	}
}

func TestChecksTellNamespacesApart(t *testing.T) {
	agent := load(t, "policy.yaml", "rules: {own: {tool: get, max_attempts: 1}}").For("")
	var asked turn.Turn
	asked.Tools = &turn.Toolset{Tools: []turn.ToolSpec{{Name: "orders.get", Namespace: "orders"}, {Name: "bills.get", Namespace: "bills"}}}
	asked.Messages = []turn.Message{
		{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: "orders.get", Arguments: "{}"}}}, {Role: turn.Tool, CallID: "1", Text: `{"total":5}`},
	}
	asked.Outputs = []turn.Output{calls("orders.get", "{}")}
	assert.Empty(t, agent.Check(t.Context(), &asked).Findings, "the same lookup again is no new attempt")
	asked.Outputs = []turn.Output{calls("bills.get", "{}")}
	if found := agent.Check(t.Context(), &asked).Findings; assert.Len(t, found, 1) {
		assert.Contains(t, found[0].Reason.String(), "bills.get would be attempt 2")
	}
}
