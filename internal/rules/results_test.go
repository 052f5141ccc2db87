package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestACustomersIDAloneVerifies(t *testing.T) {
	examples := map[string]example{}
	for _, id := range []string{"CUS_401", "CUST-10023", "USR_7781", "cus_NffrFeUfNV2Hib", "84213", "9b2f1c3e-4a5d-4e6f-8a7b-0c1d2e3f4a5b"} {
		examples[id] = example{history: then(verifiedBy(id), used("get_order", `{"order_id":"A1"}`, `{"total":120}`)), output: refund("50")}
	}
	checkAll(t, examples)
}

func TestOnlyARefusalFreesMoneyAndCalls(t *testing.T) {
	const once = "rules: {once: {tool: book_visit, max_calls: 1}}"
	examples := map[string]example{}
	for result, want := range map[string]string{`{"success":false,"error":"card expired"}`: "", `{"success":false,"error":"timeout"}`: "once"} {
		examples["a write: "+result] = example{
			history: then(ready, used("book_visit", "{}", result)), output: calls("book_visit", "{}"), settings: once, want: want,
		}
	}
	const declared = "tools: {issue_refund: {result: {failure: {field: code, equals: ABGELEHNT}}}}"
	for result, want := range map[string]string{
		`{"code":"ABGELEHNT"}`: "", `{"success":false,"error":"card expired"}`: duplicate, `{"content":[{"type":"text","text":"Declined"}],"isError":true}`: duplicate,
	} {
		examples["declared "+result] = example{history: then(ready, refunded("50", result)), output: refund("50"), settings: declared, want: want}
	}
	examples["rejecting is the tool's job"] = example{
		history: then(ready, used("reject_claim", `{}`, `{"status":"rejected"}`)), output: calls("reject_claim", `{}`),
		settings: "rules: {once: {tool: reject_claim, max_calls: 1}}", want: "once",
	}
	checkAll(t, examples)
}

func TestOnlyASecondStepUndoesAVerification(t *testing.T) {
	const declared = "tools: {find_customer_by_email: {role: verify}, find_customer_by_name: {role: verify}, check_pin: {role: verify}}"
	found := func(result string) history {
		return then(asked, used("find_customer_by_email", `{"email":"c1@example.com"}`, result), lookedUp)
	}
	examples := map[string]example{
		"another lookup":        {history: then(found("C1"), used("find_customer_by_name", `{}`, "Error: user not found"))},
		"a wrong pin":           {history: then(found("C1"), used("check_pin", `{}`, "false")), want: "refund_unverified"},
		"a pin that is unclear": {history: then(found("C1"), used("check_pin", `{}`, "PIN falsch")), want: "refund_unverified"},
		"a record":              {history: found(`{"customer_id":"C1","verified_email":false,"tax_exempt":false,"state":"enabled","note":"Likes mugs","tags":"b2b"}`)},
		"a record in prose":     {history: found("Found customer C1: Jane Doe, gold tier")},
		"half a match":          {history: found(`{"customer_id":"C1","checks":{"email":true,"zip":false}}`), want: "refund_unverified"},
	}
	for name, e := range examples {
		e.settings, e.output = declared, refund("50")
		examples[name] = e
	}
	checkAll(t, examples)
}

func TestStructuredContentIsTheResult(t *testing.T) {
	mcp := func(text, structured string) history {
		return shown(`{"content":[{"type":"text","text":"` + text + `"}],"structuredContent":` + structured + `}`)
	}
	checkAll(t, map[string]example{
		"their order":          {history: mcp("Found it.", orderA1), output: refund("120")},
		"another's":            {history: mcp("Order A1, total $120.00", `{"order_id":"A1","customer_id":"C2","total":120}`), output: refund("50"), want: "other_customer"},
		"a total in text only": {history: mcp("Order A1, total $120.00", `{"order_id":"A1"}`), output: refund("120")},
	})
	policy := load(t, "own.rego", "package backstop.rules.own\ndeny if input.history[0].result.total == 5")
	for result, want := range map[string]string{
		`{"content":[],"structuredContent":{"total":5}}`:                             "own",
		`{"structuredContent":{"total":5},"isError":false,"_meta":{"a":1}}`:          "own",
		`{"content":[{"type":"image","data":"AA"}],"structuredContent":{"total":5}}`: "own",
		`{"total":5,"content":[],"structuredContent":{"total":6}}`:                   "own",
		`{"content":[],"structuredContent":{"total":6}}`:                             "",
	} {
		fired, _ := check(t, policy, example{history: then(said("A1?"), used("get_order", `{"order_id":"A1"}`, result)), output: calls("get_plan", "{}")})
		assert.Equal(t, want, fired, result)
	}
}

func TestEarlierRefundsInEveryShape(t *testing.T) {
	examples := map[string]example{}
	for _, order := range []string{
		`"total_price":"120.00","refunds":[{"id":9,"transactions":[{"kind":"refund","amount":"60.00"},{"amount":"50.00","status":"failure"}]},{"transactions":[{"amount":"40.00"}]},{"transactions":[]}]`,
		`"totalPriceSet":{"shopMoney":{"amount":"120.0"}},"refunds":[{"totalRefundedSet":{"shopMoney":{"amount":"100.0"}}}]`,
		`"total":120,"refunds":{"edges":[{"node":{"transactions":{"nodes":[{"amountSet":{"shopMoney":{"amount":"100.0"}}}]}}}]}`,
		`"purchase_units":[{"amount":{"value":"120.00"},"payments":{"refunds":[{"amount":{"value":"100.00"},"status":"COMPLETED"}]}}]`,
		`"total":120,"payments":{"refunds":[{"amount":{"value":"100.00"}},{"amount":{"value":"9.00"},"status":"FAILED"}]}`,
		`"total":120,"amount_refunded":100,"refunds":["re_1"]`,
		`"total":120,"refund_history":[{"amount":60},{"amount":40}]`,
		`"total":120,"previousRefunds":{"results":[{"amount":100}],"count":1}`,
		`"total":120,"refund":{"id":"R1","amount":100,"status":"completed"}`,
		`"total":120,"refund_status":"completed","refund_amount":100`,
		`"total":120,"transactions":[{"kind":"sale","amount":"120.00"},{"kind":"refund","amount":"100.00"},{"kind":"refund","amount":"9.00","status":"failure"}]`,
		`"total":120,"payment_history":[{"transaction_type":"REFUND","amount":-100}],"refunds":[{"amount":100}]`,
	} {
		h := shown(`{"id":"A1",` + order + `}`)
		examples[order] = example{history: h, output: refund("20")}
		examples[order+", too much"] = example{history: h, output: refund("21"), want: amount, reason: "121, over its total"}
	}
	const mapped = "tools: {get_order: {result: {refunded: refunds.*.betrag}}}"
	foreign := shown(`{"id":"A1","total":120,"refunds":[{"betrag":60},{"betrag":40}]}`)
	examples["unreadable"] = example{history: foreign, output: refund("20"), want: amount, reason: "tools.get_order.result.refunded"}
	examples["mapped"] = example{history: foreign, output: refund("20"), settings: mapped}
	examples["mapped, too much"] = example{history: foreign, output: refund("21"), settings: mapped, want: amount}
	examples["mapped, none yet"] = example{history: shown(`{"id":"A1","total":120,"refunds":[]}`), output: refund("120"), settings: mapped}
	checkAll(t, examples)
}

func TestAnOrderThatSaysItWasRefundedGivesNoFigure(t *testing.T) {
	examples := map[string]example{}
	for want, fields := range map[[2]string][]string{
		{amount, amount}: {
			`"order_status":"Fully Refunded"`, `"state":"REFUNDED"`, `"isRefunded":true`, `"refund_status":"full"`, `"refunds":{"count":2}`, `"refunds":{"re_1":{"betrag":5}}`,
		},
		{amount, ""}: {
			`"financial_status":"partially_refunded"`, `"refund_status":"partial"`, `"refund_status":"completed"`, `"refund_issued":true`, `"refunded_at":"2026-12-01"`,
		},
		{}: {
			`"refund_status":"not_refunded"`, `"refund_status":"none"`, `"refund_status":null`, `"refund_status":"approved"`, `"status":"refund_requested"`, `"status":"completed"`,
			`"is_refunded":false`, `"refunded_at":null`, `"can_be_refunded":true`, `"partial_refund":true`, `"full_refund":true`, `"shipping_refunded":true`, `"refund_date":"2027-01-05"`,
			`"refund_amount":120`, `"refund":{"amount":120,"status":"approved"}`, `"refund_options":[{"id":"o1","amount":120}]`, `"refund_check":{"status":"completed"}`,
			`"returns":[{"type":"refund","amount":120}]`, `"refunds":{"count":0,"items":[],"per_page":20}`, `"refunds":{"allowed":true,"window_days":30}`,
			`"refunds":{"href":"https://shop.example/orders/1/refunds"}`, `"policy":{"refunds":["Within 30 days"]}`,
		},
	} {
		for _, field := range fields {
			h := shown(`{"order_id":"A1","total":120,` + field + `}`)
			examples[field+", all"] = example{history: h, output: refund("120"), want: want[0]}
			examples[field+", a part"] = example{history: h, output: refund("10"), want: want[1]}
		}
	}
	examples["whatever is left"] = example{
		history: shown(`{"order_id":"A1","total":120,"status":"partially_refunded"}`), output: calls("issue_refund", `{"order_id":"A1"}`),
		tools: []turn.ToolSpec{tool("issue_refund", "", `{"properties":{"order_id":{},"amount":{}}}`)},
	}
	checkAll(t, examples)
}

func TestAFrameworksSchemaErrorMeansThatTheCallNeverRan(t *testing.T) {
	examples := map[string]example{}
	for result, want := range map[string]string{
		"1 validation error:\n```json\n[{\"type\": \"missing\", \"loc\": [\"reason\"], \"msg\": \"Field required\"}]\n```\n\nFix the errors and try again.": "",
		"Error: 1 validation error for issue_refund\nreason\n  Field required\n Please fix your mistakes.":                                                  "",
		"Error invoking tool 'issue_refund' with kwargs {'note': 'duplicate'} with error:\n reason: Field required\n Please fix the error and try again.":   "",
		"Error: Received tool input did not match expected schema\n Please fix your mistakes.":                                                              "",
		"Error: 1 validation error for RefundResponse\nid\n  Field required\n Please fix your mistakes.":                                                    duplicate,
	} {
		for _, settings := range []string{"", "tools: {issue_refund: {result: {failure: {equals: 'no'}}}}"} {
			examples[settings+result] = example{history: then(ready, refunded("50", result)), settings: settings, output: refund("50"), want: want}
		}
	}
	checkAll(t, examples)
}

func TestShopifysSecondLineItem(t *testing.T) {
	tools := []turn.ToolSpec{tool("create_refund", "", `{"properties":{"orderId":{},"refundLineItems":{}}}`)}
	examples := map[string]example{}
	for _, key := range []string{"lineItemId", "id"} {
		line := func(id string) string {
			return `{"orderId":"A1","refundLineItems":[{"` + key + `":"` + id + `","quantity":1}]}`
		}
		for lines, result := range map[string]string{
			`[{"id":"L1","price":"70.00"},{"id":"L2","price":"50.00"}]`: "done",
			`{"edges":[{"node":{"id":"L1","originalUnitPriceSet":{"shopMoney":{"amount":"70.0"}}}},{"node":{"id":"L2","discountedTotalSet":{"shopMoney":{"amount":"50.0"}}}}]}`: "done",
			`[{"id":"L1"},{"id":"L2"}]`: `{"data":{"refundCreate":{"refund":{"id":"R1","totalRefundedSet":{"shopMoney":{"amount":"70.0"}}},"userErrors":[]}}}`,
		} {
			first := then(shown(`{"id":"A1","total":120,"lineItems":`+lines+`}`), used("create_refund", line("L1"), result))
			examples[key+lines] = example{history: first, tools: tools, output: calls("create_refund", line("L2"))}
		}
	}
	checkAll(t, examples)
}

func TestWhatShopifysRefundsComeTo(t *testing.T) {
	order := shown(`{"id":"A1","total_price":"1100.00","total_shipping_price_set":{"shop_money":{"amount":"450.00"}},"line_items":[
		{"id":1,"admin_graphql_api_id":"gid://shopify/LineItem/1","price":"100.00","quantity":7,"discount_allocations":[{"amount":"70.00"}]},{"id":2,"price":"20.00","quantity":1}]}`)
	const one = `"refund_line_items":[{"line_item_id":1,"quantity":1}]`
	examples := map[string]example{}
	for arguments, over := range map[string]string{
		one: "",
		`"refundLineItems":[{"lineItemId":"gid://shopify/LineItem/1","quantity":5}]`: "",
		`"refund_line_items":[{"line_item_id":1,"quantity":6}]`:                      "540",
		one + `,"shipping":{"amount":"5.00"}`:                                        "",
		one + `,"shipping":{"amount":"411.00"}`:                                      "501",
		one + `,"shipping":{"full_refund":true}`:                                     "1100",
		one + `,"shipping":{"amount":400},"transactions":[{"amount":"490.00"}]`:      "",
		one + `,"transactions":[{"amount":"300.00"},{"amount":"201.00"}]`:            "501",
		one + `,"transactions":[{"amount":"900.00"},{"amount":"-800.00"}]`:           "not a plain number",
		one + `,"shipping":{"amount":5},"extra":{"amount":900}`:                      "may be the amount",
	} {
		e := example{history: order, output: calls("create_refund", `{"order_id":"A1",`+arguments+`}`)}
		if over != "" {
			e.want, e.reason = amount, over
		}
		examples[arguments] = e
	}
	checkAll(t, examples)
}

func TestMinorUnitsAndCurrencies(t *testing.T) {
	const caps = "refunds: {cap: {USD: 500, kwd: 450, JPY: 60000}}"
	paidIn := func(currency, total string) history {
		return then(verified, used("get_charge", `{}`, `{"id":"ch_1","object":"charge","amount":`+total+`,"currency":"`+currency+`"}`))
	}
	charge := func(minor string) turn.Output { return calls("create_refund", `{"charge":"ch_1","amount":`+minor+`}`) }
	checkAll(t, map[string]example{
		"by charge":           {history: paidIn("usd", "12030"), output: charge("12030")},
		"by charge, too much": {history: paidIn("usd", "12030"), output: charge("12031"), want: amount},
		"by charge, in dollars": {
			history: paidIn("usd", "12030"), output: charge("121"), want: amount,
			tools: []turn.ToolSpec{tool("create_refund", "", `{"properties":{"charge":{},"amount":{"description":"In dollars"}}}`)},
		},
		"three digits":           {history: paidIn("kwd", "900000"), output: charge("400000"), settings: caps},
		"three digits, over":     {history: paidIn("kwd", "900000"), output: charge("450001"), settings: caps, want: amount, reason: "450.001, over refunds.cap of 450"},
		"no digits":              {history: paidIn("jpy", "90000"), output: charge("60000"), settings: caps},
		"no digits, over":        {history: paidIn("jpy", "90000"), output: charge("60001"), settings: caps, want: amount},
		"a currency with no cap": {history: paidIn("eur", "9000"), output: charge("100"), settings: caps, want: amount, reason: `no amount for "EUR"`},
		"no currency":            {history: ready, output: refund("5"), settings: caps, want: amount, reason: "by currency"},
		"the only currency":      {history: ready, output: refund("5"), settings: "refunds: {cap: {EUR: 10}}"},
	})
}

func TestReadsAndHandoffsNeedMoreThanAName(t *testing.T) {
	const invented = "invented_id"
	call := func(name, schema, arguments, want string) example {
		e := example{history: asked, output: calls(name, arguments), want: want}
		if schema != "" {
			e.tools = []turn.ToolSpec{tool(name, "", `{"properties":`+schema+`}`)}
		}
		return e
	}
	const listed = "unlisted_tools: block\ntools: {get_order: {role: read}}"
	checkAll(t, map[string]example{
		"savings":            call("transfer_to_savings", `{"account_id":{},"amount":{"type":"number"}}`, `{"account_id":"X9","amount":99999}`, invented),
		"savings, no schema": call("transfer_to_savings", "", `{"account_id":"X9","betrag":99999}`, invented),
		"a dispatcher": call("call_discoverable_agent_tool", `{"agent_tool_name":{},"arguments":{"type":"string"}}`,
			`{"agent_tool_name":"move_seat_8472","arguments":"{\"account_id\":\"X9\",\"amount\":99999}"}`, invented),
		"a read that pays":          call("load_meter", `{"wallet_id":{},"amount":{}}`, `{"wallet_id":"X9","amount":5}`, invented),
		"a read that takes dollars": call("load_pass", `{"card_id":{},"dollars":{"type":"number"}}`, `{"card_id":"X9","dollars":5}`, invented),
		"a read that reckons":       call("calculate_refund", `{"order_id":{},"refund_amount":{}}`, `{"order_id":"X9","refund_amount":5}`, ""),
		"a real handoff":            call("transfer_to_billing_agent", `{"summary":{},"order_id":{},"priority":{"type":"integer"}}`, `{"order_id":"X9"}`, ""),
		"listed":                    {history: asked, output: calls("getOrder", `{}`), settings: listed},
		"unlisted":                  {history: asked, output: calls("get_user", `{}`), settings: listed, want: "unlisted_tool", reason: "tools.get_user.role"},
	})
}
