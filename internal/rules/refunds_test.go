package rules_test

import (
	"testing"

	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	amount    = "refund_amount"
	duplicate = "refund_duplicate"
)

func TestRefundAmounts(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for _, written := range []string{`120`, `120.00`, `0.01`, `1.2e2`, `"120"`, `"$99.50"`, `"50 USD"`, `{"value":"10.00"}`} {
		examples[written] = example{history: ready, output: refund(written)}
	}
	for _, written := range []string{`120.01`, `"121"`, `120.000000000000000001`, `0`, `-5`, `"-5"`, `null`, `true`, `[5]`, `"all"`, `"1,200"`, `"NaN"`, `""`, `1e99`} {
		examples[written] = example{history: ready, output: refund(written), want: amount}
	}
	checkAll(t, examples)
}

func TestRefundsAddUp(t *testing.T) {
	t.Parallel()
	large := shown(`{"order_id":"A1","total":900}`)
	checkAll(t, map[string]example{
		"two parts within the total": {history: then(ready, refunded("70", "")), output: refund("50")},
		"two parts over the total":   {history: then(ready, refunded("70", "")), output: refund("51"), want: amount, reason: "121, over its total of 120"},
		"two parts in one completion": {
			history: ready, output: calls("issue_refund", refundArguments("70"), "issue_refund", refundArguments("60")), want: amount,
		},
		"sums are exact":                   {history: then(shown(`{"order_id":"A1","total":0.3}`), refunded("0.1", "")), output: refund("0.2")},
		"a negative refund gives no room":  {history: then(ready, refunded("-100", "")), output: refund("200"), want: amount},
		"a refund's result is not a total": {history: then(ready, refunded("10", `{"order_id":"A1","amount":10}`)), output: refund("100")},
		"at the cap":                       {history: large, output: refund("500")},
		"over the cap":                     {history: large, output: refund("500.01"), want: amount, reason: "refunds.cap of 500"},
		"a higher cap":                     {history: large, output: refund("900"), settings: "refunds: {cap: 1000}"},
		"the cap spans orders": {
			history: then(large, used("issue_refund", `{"order_id":"B2","amount":400}`, "done")), output: refund("200"), want: amount,
		},
		"refunded before this conversation": {history: shown(`{"order_id":"A1","total":120,"amount_refunded":100}`), output: refund("30"), want: amount},
		"a fresh lookup isn't counted twice": {
			history: then(ready, refunded("70", ""), used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total":120,"amount_refunded":70}`)), output: refund("50"),
		},
		"another currency": {
			history: shown(`{"order_id":"A1","total":120,"currency":"jpy"}`), output: calls("issue_refund", `{"order_id":"A1","amount":5,"currency":"usd"}`), want: amount,
		},
		"money on top": {history: ready, output: calls("issue_refund", `{"order_id":"A1","amount":120,"shipping_amount":9}`), want: amount},
		"a path that is wrong": {
			history: ready, output: refund("9999"), settings: "tools: {issue_refund: {amount: amt}}", want: amount,
			tools: []turn.ToolSpec{tool("issue_refund", "", `{"properties":{"amount":{}}}`)},
		},
		"a total in doubt":      {history: shown(`{"order_id":"A1","total":120}`), output: calls("issue_refund", `{"order_id":"A1","amount_cents":5000}`), want: amount, reason: "tools.get_order.unit"},
		"two amounts":           {history: ready, output: calls("issue_refund", `{"order_id":"A1","amount":1,"refund_amount":999}`), want: amount},
		"no amount, no schema":  {history: ready, output: calls("issue_refund", `{"order_id":"A1"}`), want: amount, reason: "amount_optional"},
		"an unknown field":      {history: ready, output: calls("issue_refund", `{"order_id":"A1","betrag":5}`), want: amount, reason: "tools.issue_refund.amount"},
		"an unknown field, set": {history: ready, output: calls("erstatten", `{"order_id":"A1","betrag":5}`), settings: "tools: {erstatten: {role: refund, amount: betrag}}"},
	})
}

func TestWhatTheShopHasAlreadyRefundedCounts(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for _, field := range []string{`"status":"refunded"`, `"refunded":true`, `"refunds":[{"amount":60},{"amount":60}]`, `"refundable_amount":0`, `"already_refunded":120`} {
		examples[field] = example{history: shown(`{"order_id":"A1","total":120,` + field + `}`), output: refund("1"), want: amount}
	}
	for _, field := range []string{`"status":"partially_refunded"`, `"status":"refunded","amount_refunded":20`, `"refunds":[{"amount":120,"status":"failed"}]`} {
		examples[field] = example{history: shown(`{"order_id":"A1","total":120,` + field + `}`), output: refund("100")}
	}
	checkAll(t, examples)
}

func TestARefundOfItemsCostsWhatTheyDid(t *testing.T) {
	t.Parallel()
	tools := []turn.ToolSpec{tool("refund_item", "", `{"properties":{"order_id":{},"item_id":{}}}`)}
	first := then(shown(`{"order_id":"A1","total":120,"items":[{"id":"I1","price":60},{"id":"I2","price":30,"quantity":2}]}`),
		used("refund_item", `{"order_id":"A1","item_id":"I1"}`, "done"))
	checkAll(t, map[string]example{
		"another item":  {history: first, tools: tools, output: calls("refund_item", `{"order_id":"A1","item_id":"I2"}`)},
		"the same item": {history: first, tools: tools, output: calls("refund_item", `{"order_id":"A1","item_id":"I1"}`), want: duplicate},
	})
}

func TestRefundDuplicate(t *testing.T) {
	t.Parallel()
	examples := map[string]example{
		"a repeat":            {history: then(ready, refunded("50", "")), output: refund(`"50.00"`), want: duplicate},
		"in one completion":   {history: ready, output: calls("issue_refund", refundArguments("50"), "issueRefund", refundArguments("50")), want: "duplicate_call " + duplicate},
		"a new key or reason": {history: then(ready, refunded("50", "")), output: calls("issue_refund", `{"order_id":"#a1","amount":50,"idempotency_key":"2"}`), want: duplicate},
		"another item at the same price": {
			history: then(ready, said("Items I1 and I2"), used("issue_refund", `{"order_id":"A1","item_id":"I1","amount":50}`, "done")),
			output:  calls("issue_refund", `{"order_id":"A1","item_id":"I2","amount":50}`),
		},
	}
	for _, failure := range []string{
		`{"refunded":false}`, `{"error":"card closed"}`, `{"status":"failed"}`, `Error: declined`, `{'success': False}`,
		`{"success":false,"error":"card expired"}`, `HTTP 422`, `1 validation error for issue_refund`,
	} {
		examples[failure] = example{history: then(ready, refunded("100", failure)), output: refund("100")}
	}
	for _, unclear := range []string{
		`Error: timed out`, `{"status":"pending"}`, `queued`, `{"refunded":true,"error":"email bounced"}`, `Refund issued, but the email failed`, `null`,
		`Refund of $50 sent. It cannot be reversed.`, `Sorry for the trouble! Refund issued.`, `{"status":"succeeded","error":"email bounced"}`,
		`{"status":"pending","processed":false}`, `Error: 502 Bad Gateway`, `Error: socket hang up`,
		`Error: validation failed when saving the record`, `Error: validation failed while saving the record`, `Failed to create refund`, `1 validation error for Refund`,
	} {
		examples[unclear] = example{history: then(ready, refunded("50", unclear)), output: refund("50"), want: duplicate}
	}
	checkAll(t, examples)
}

func TestOrdersInEveryShape(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for _, order := range []string{
		orderA1, `{"total":120}`, `{"id":"A1","totalAmount":"120.00"}`, `{"data":{"order":{"id":"#A1","totals":{"grand_total":120}}}}`,
		`{"A1":{"total":"$120.00"}}`, `{"order_id":"A1","total_cents":12000}`, `{"order_id":"A1","total":{"amount":120,"currency":"USD"}}`,
		`{'order_id': 'A1', 'total': Decimal('120.00'), 'placed': datetime.date(2026, 1, 2), 'state': <State.SENT: 'sent'>}`,
		`[{"order_id":"B2","total":999},{"order_id":"A1","total":120}]`, `{"order_id":"A1","items":[{"id":"A1","total":999}],"total":120}`,
		`Order A1: 3 items, delivered, total $120.00, paid with card_1.`, `{"order_id":"A1","status":"failed","refunded":false,"total":120}`,
		`{"order_id":"A1","total":{"cent_amount":12000}}`, `{"id":"A1","invoice_total_cents":12000}`, `{"id":"A1","amount_due_cents":12000}`,
		`{"id":"A1","total_money":{"amount":12000}}`, `{"id":"A1","object":"charge","amount":12000}`,
		`{"result":"{\"order_id\":\"A1\",\"total\":120}"}`, `Order details: {"order_id":"A1","total":120}`, `{"order_id":"A1","price":{"total":120}}`,
		`{"name":"#A1","totalPriceSet":{"shopMoney":{"amount":"120.0"}}}`, `Order A1 total $120.00, paid 2026-03-01. Tracking number not found.`,
	} {
		examples[order] = example{history: shown(order), output: refund("120")}
		examples[order+", too much"] = example{history: shown(order), output: refund("121"), want: amount, reason: "total of 120"}
	}
	checkAll(t, examples)
}

func TestAPathIntoAListReadsTheOrdersOwnItem(t *testing.T) {
	t.Parallel()
	const (
		a1 = `{"ref":"A1","due":85,"via":"card_1","who":"C1"}`
		b2 = `{"ref":"B2","due":300,"via":"card_2","who":"C2"}`
	)
	examples := map[string]example{}
	for _, list := range []string{a1 + "," + b2, b2 + "," + a1} {
		for _, paths := range []string{
			"total: due, payment_method: via, customer: who",
			"total: data.orders.*.due, payment_method: data.orders.*.via, customer: data.orders.*.who",
			"total: data.orders.*.due, payment_method: data.orders.*.via, customer: data.orders.*.who, order: data.orders.*.ref",
		} {
			e := example{history: then(verified, used("get_bills", "{}", `{"data":{"orders":[`+list+`]}}`)), settings: "tools: {get_bills: {result: {" + paths + "}}}"}
			for arguments, want := range map[string]string{
				`"A1","amount":85,"payment_method":"card_1"`: "",
				`"A1","amount":86`:                           amount,
				`"A1","amount":5,"payment_method":"card_2"`:  "refund_destination",
				`"B2","amount":300`:                          "other_customer",
			} {
				e.output, e.want = calls("issue_refund", `{"order_id":`+arguments+`}`), want
				examples[list+paths+arguments] = e
			}
		}
	}
	examples["another item's index"] = example{
		history: then(verified, used("get_bills", "{}", `{"orders":[`+b2+","+a1+`]}`)), settings: "tools: {get_bills: {result: {total: orders.0.due}}}",
		output: refund("200"), want: amount, reason: "no total",
	}
	examples["several totals"] = example{
		history: shown(`{"order_id":"A1","parts":[{"due":300},{"due":5}]}`), settings: "tools: {get_order: {result: {total: parts.*.due}}}",
		output: refund("200"), want: amount, reason: "no total",
	}
	checkAll(t, examples)
}

func TestACreditToAnAccountNeedsNoOrder(t *testing.T) {
	t.Parallel()
	const settings = "tools: {apply_credit: {role: refund, order: none}}"
	subscriber := then(said("My account is ACC-1, and my sister's is ACC-2."),
		used("authenticate_subscriber", "{}", `{"authenticated":true,"account_number":"ACC-1"}`),
		used("get_account", `{"account_number":"ACC-1"}`, `{"account_number":"ACC-1","total_due":0}`))
	credit := func(account, cents string) turn.Output {
		return calls("apply_credit", `{"account_number":"`+account+`","amount_cents":`+cents+`}`)
	}
	checkAll(t, map[string]example{
		"their own":            {settings: settings, history: subscriber, output: credit("ACC-1", "1500")},
		"another's":            {settings: settings, history: subscriber, output: credit("ACC-2", "1500"), want: "other_customer"},
		"past the cap":         {settings: settings, history: subscriber, output: credit("ACC-1", "90000"), want: amount},
		"unverified":           {settings: settings, history: subscriber[:1], output: credit("ACC-1", "1500"), want: "refund_unverified"},
		"twice":                {settings: settings, history: then(subscriber, used("apply_credit", credit("ACC-1", "5").Calls[0].Arguments, "done")), output: credit("ACC-1", "5"), want: duplicate},
		"other tools still do": {settings: settings, history: verified, output: refund("5"), want: "refund_unchecked"},
		"with no setting":      {history: subscriber, output: credit("ACC-1", "1500")},
		"an odd name, not yet set": {
			settings: "tools: {make_good: {role: refund}}", history: subscriber,
			output: calls("make_good", `{"account_number":"ACC-1","amount_cents":1500}`), want: "refund_unchecked", reason: "none",
		},
	})
}

func TestEveryOrderOfABatchIsChecked(t *testing.T) {
	t.Parallel()
	const mapped = "tools: {cancel_lines: {order: lines.*.ref}, issue_refund: {order: lines.*.ref}}"
	withB2Of := func(customer string) history {
		return then(ready, used("get_order", `{"order_id":"B2"}`, `{"order_id":"B2","customer_id":"`+customer+`","total":30}`))
	}
	own, mixed := withB2Of("C1"), withB2Of("C2")
	pay := func(arguments string) turn.Output { return calls("issue_refund", arguments) }
	const (
		both      = `{"lines":[{"ref":"A1"},{"ref":"B2"}],"amount":100}`
		unchecked = "refund_unchecked"
	)
	examples := map[string]example{
		"a refund of two":        {history: own, settings: mapped, output: pay(both), want: amount, reason: "names 2 orders"},
		"a line with no order":   {history: own, settings: mapped, output: pay(`{"lines":[{"ref":"A1"},{"ref":null}],"amount":100}`), want: amount},
		"two lines of one order": {history: own, settings: mapped, output: pay(`{"lines":[{"ref":"A1"},{"ref":"#a1"}],"amount":100}`)},
		"after a refund of two": {
			history: then(own, used("issue_refund", both, "done")), settings: mapped,
			output: pay(`{"lines":[{"ref":"B2"}],"amount":30}`), want: amount, reason: "over its total",
		},
		"a list is no guess at the order": {history: own, output: pay(`{"orders":[{"order_id":"A1","amount":9999}],"amount":10}`), want: unchecked},
		"a list of other things":          {history: own, output: pay(`{"id":"A1","amount":50,"receipts":["front.jpg","back.jpg"]}`)},
		"an empty list hides no order":    {history: mixed, output: calls("cancel_order", `{"id":"B2","charges":[]}`), want: "other_customer"},
		"a credit for another's order": {
			history: mixed, settings: "tools: {issue_refund: {order: none}}", output: pay(`{"order_ids":["A1","B2"],"amount":100}`), want: "other_customer",
		},
	}
	for _, arguments := range []string{
		`{"order_ids":["A1","B2"]}`, `{"orderIds":["B2","A1"]}`, `{"order_id":["A1","B2"]}`, `{"order_id":"A1","order_ids":["A1","B2"]}`,
		`{"orders":[{"id":"A1"},{"id":"B2"}]}`, `{"orders":[{"order_id":"A1"},{"order_id":"B2","name":"Mug"}]}`,
	} {
		examples["own "+arguments] = example{history: own, output: calls("cancel_orders", arguments)}
		examples["mixed "+arguments] = example{history: mixed, output: calls("cancel_orders", arguments), want: "other_customer", reason: "C2"}
	}
	examples["mixed, mapped"] = example{
		history: mixed, settings: mapped, output: calls("cancel_lines", `{"lines":[{"ref":"A1"},{"ref":"B2"}]}`), want: "other_customer",
	}
	checkAll(t, examples)
}

func TestRefundUnchecked(t *testing.T) {
	t.Parallel()
	const want = "refund_unchecked"
	checkAll(t, map[string]example{
		"never looked up":      {history: verified, output: refund("50"), want: want, reason: "refunds.require_order"},
		"the lookup failed":    {history: shown("Error: order A1 not found"), output: refund("50"), want: want},
		"another order came":   {history: shown(`{"order_id":"B2","total":120}`), output: refund("50"), want: want},
		"an empty search":      {history: shown(`{"total":250,"orders":[]}`), output: refund("50"), want: amount},
		"a suggestion":         {history: shown(`No record of A1. Did you mean A7 (total $400.00)?`), output: refund("50"), want: want},
		"only listed":          {history: then(verified, used("list_orders", `{}`, `{"orders":["A1"]}`)), output: refund("50"), want: want},
		"the customer said so": {history: then(verified, said(orderA1)), output: refund("50"), want: want},
		"pending":              {history: verified, output: calls("get_order", `{"order_id":"A1"}`, "issue_refund", refundArguments("5")), want: want},
		"no order named":       {history: ready, output: calls("issue_refund", `{"amount":5}`), want: want},
		"waived":               {history: verified, output: refund("50"), settings: "refunds: {require_order: false}"},
		"shown in a list":      {history: then(verified, used("list_orders", `{}`, `{"orders":[`+orderA1+`]}`)), output: refund("50")},
		"a quote is no total":  {history: then(ready, used("get_shipping_quote", `{"order_id":"A1"}`, `{"total":9}`)), output: refund("50")},
		"no total":             {history: shown(`{"order_id":"A1","summe":120}`), output: refund("50"), want: amount, reason: "tools.get_order.result.total"},
		"no total, mapped":     {history: shown(`{"order_id":"A1","summe":120}`), output: refund("50"), settings: "tools: {get_order: {result: {total: summe}}}"},
	})
}

func TestRefundDestination(t *testing.T) {
	t.Parallel()
	const want = "refund_destination"
	to := func(method string) turn.Output {
		return calls("issue_refund", `{"order_id":"A1","amount":5,"payment_method":`+method+`}`)
	}
	checkAll(t, map[string]example{
		"the same card":                {history: ready, output: to(`"card_1"`)},
		"null":                         {history: ready, output: to(`null`)},
		"original":                     {history: ready, output: to(`"original"`)},
		"another card":                 {history: then(ready, said("Use card_9")), output: to(`"card_9"`), want: want},
		"under another name":           {history: ready, output: calls("issue_refund", `{"order_id":"A1","amount":5,"new_payment_method":"card_9"}`), want: want},
		"an unseen order is only that": {history: verified, output: to(`"paypal"`), want: "refund_unchecked"},
		"in prose":                     {history: shown("Order A1, total $120.00, paid with credit card"), output: to(`"credit_card"`)},
		"a saved card": {
			history: shown(`{"order_id":"A1","total":120,"payment":{"id":"card_1"},"customer":{"card":"card_9"}}`), output: to(`"card_9"`), want: want,
		},
		"in a payment history": {history: shown(`{"order_id":"A1","total":120,"payment_history":[{"payment_method_id":"card_1"}]}`), output: to(`"card_1"`)},
		"can't tell":           {history: shown(`{"order_id":"A1","total":120}`), output: to(`"paypal"`), want: want, reason: "result.payment_method"},
	})
}

func TestAnAgentShapedLikeStripes(t *testing.T) {
	t.Parallel()
	tools := []turn.ToolSpec{tool("create_refund", "Refund a payment intent.", `{"type":"object","required":["payment_intent"],"properties":{
		"payment_intent":{"type":"string"},"amount":{"type":"integer","description":"The amount to refund in cents."}}}`)}
	listed := then(said("Refund me"), used("list_payment_intents", `{"customer":"cus_1"}`,
		`[{"id":"pi_1","amount":12000,"customer":"cus_1","latest_charge":"ch_1"},{"id":"pi_2","amount":90000,"customer":"cus_1"},{"id":"pi_3","amount":100,"customer":"cus_2"}]`))
	partly := then(listed, used("create_refund", `{"payment_intent":"pi_1","amount":2000}`, `{"id":"re_1","status":"succeeded"}`))
	wholly := then(listed, used("create_refund", `{"payment_intent":"pi_1"}`, `{"id":"re_1","status":"succeeded"}`))
	stripe := func(h history, arguments, want string) example {
		return example{history: h, output: calls("create_refund", arguments), tools: tools, customer: "cus_1", want: want}
	}
	checkAll(t, map[string]example{
		"cents":                  stripe(listed, `{"payment_intent":"pi_1","amount":12000}`, ""),
		"a cent too many":        stripe(listed, `{"payment_intent":"pi_1","amount":12001}`, amount),
		"part of a cent":         stripe(listed, `{"payment_intent":"pi_1","amount":10.5}`, amount),
		"all of it":              stripe(listed, `{"payment_intent":"pi_1"}`, ""),
		"all of it, over cap":    stripe(listed, `{"payment_intent":"pi_2"}`, amount),
		"the rest":               stripe(partly, `{"payment_intent":"pi_1"}`, ""),
		"all of it again":        stripe(wholly, `{"payment_intent":"pi_1"}`, amount+" "+duplicate),
		"again, by its charge":   stripe(wholly, `{"charge":"ch_1","amount":100}`, amount),
		"another customer's":     stripe(listed, `{"payment_intent":"pi_3"}`, "other_customer"),
		"an order shown in $":    stripe(then(said("A1"), used("get_order", `{}`, `{"payment_intent":"pi_1","total":120.5}`)), `{"payment_intent":"pi_1","amount":12050}`, ""),
		"an unknown amount hint": stripe(listed, `{"payment_intent":"pi_1","amt":99999}`, amount),
	})
}
