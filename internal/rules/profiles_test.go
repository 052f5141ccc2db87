package rules_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// within checks that a lookup leaves exactly so much to refund on A1.
func within(examples map[string]example, settings, result string, left int) {
	h := shown(result)
	examples[settings+result] = example{settings: settings, history: h, output: refund(strconv.Itoa(left))}
	examples[settings+result+", too much"] = example{settings: settings, history: h, output: refund(strconv.Itoa(left + 1)), want: amount, reason: "over its total"}
}

func TestResultsAreUnwrappedByStructure(t *testing.T) {
	t.Parallel()
	examples, quoted := map[string]example{}, strconv.Quote(orderA1)
	for _, form := range []string{"O O", "O\nO", "tool response: O.", "Otool response: O.", `[{"text":Q}]`, `[{"response":Q}]`, `[{"text":Q,"annotations":null}]`} {
		result := strings.NewReplacer("O", orderA1, "Q", quoted).Replace(form)
		within(examples, "", result, 120)
		within(examples, "tools: {get_order: {result: {total: total}}}", result, 120)
	}
	examples["JSON in a note is text"] = example{
		history: shown(`{"order_id":"A1","total":120,"note":` + strconv.Quote(`{"order_id":"B2","total":400}`) + `}`),
		output:  calls("issue_refund", `{"order_id":"B2","amount":400}`), want: "refund_unchecked",
	}
	checkAll(t, examples)
}

func TestWhatAProfileCanSayOfAnOrder(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for fields, result := range map[string]string{
		"total: sum, remaining: balances.left":                       `{"order_id":"A1","sum":120,"balances":{"left":20}}`,
		"remaining: left":                                            `{"order_id":"A1","left":20}`,
		"total: {field: ., matches: 'Summe (\\d+)'}":                 `Auftrag A1: 3 Artikel, Summe 20 EUR`,
		"total: 'moves[art=kauf].b', refunded: 'moves[art!=kauf].b'": `{"order_id":"A1","moves":[{"art":"kauf","b":120},{"art":"zurück","b":-60},{"art":"zurück","b":-40}]}`,
		"total: {field: summe, unit: minor}":                         `{"summe":2000}`,
		"total: .":                                                   `20`,
		"order: [nr, zahlung.nr], total: summe":                      `{"nr":"X7","zahlung":{"nr":"A1"},"summe":20}`,
	} {
		within(examples, "tools: {get_order: {result: {"+fields+"}}}", result, 20)
	}
	examples["a refund under the order's other id counts"] = example{
		settings: "tools: {get_order: {result: {order: [nr, zahlung.nr]}}}",
		history:  then(shown(`{"nr":"A1","zahlung":{"nr":"P9"},"total":120}`), used("issue_refund", `{"order_id":"P9","amount":100}`, "done")),
		output:   refund("21"), want: amount,
	}
	checkAll(t, examples)
}

func TestWhatAProfileCanSayOfACall(t *testing.T) {
	t.Parallel()
	const both = "tools: {verify_identity: {result: {success: {field: code, equals: 0, and: {field: data.step, equals: done}}}}}"
	const coupon = "tools: {discount: {role: refund, order: none, amount: none}}"
	off := func(percent string) turn.Output { return calls("discount", `{"percent":`+percent+`}`) }
	checkAll(t, map[string]example{
		"both fields":    {settings: both, history: then(verifiedBy(`{"code":0,"data":{"step":"done"}}`), lookedUp), output: refund("5")},
		"one of the two": {settings: both, history: then(verifiedBy(`{"code":0,"data":{"step":"otp"}}`), lookedUp), output: refund("5"), want: "refund_unverified"},
		"a kept pattern, and a plain no": {
			settings: "tools: {verify_identity: {result: {success: {field: code, equals: 0, only: code|verified}}}}",
			history:  then(verifiedBy(`{"code":0,"verified":false}`), lookedUp), output: refund("5"), want: "refund_unverified",
		},
		"a declared word, echoed": {
			settings: "tools: {verify_identity: {result: {success: {matches: cleared}}}}", output: refund("5"), want: "refund_unverified",
			history: then(asked, used("verify_identity", `{"name":"cleared"}`, "Nobody is called cleared"), lookedUp),
		},
		"no destination": {settings: "tools: {issue_refund: {destination: none}}", history: ready, output: calls("issue_refund", `{"order_id":"A1","amount":5,"method":"fast"}`)},

		"a percentage":             {settings: coupon, history: verified, output: off("900")},
		"a percentage, unverified": {settings: coupon, history: asked, output: off("10"), want: "refund_unverified"},
		"a percentage, twice":      {settings: coupon, history: then(verified, used("discount", `{"percent":10}`, "done")), output: off("10"), want: duplicate},
		"a refund after one":       {settings: coupon, history: then(ready, used("discount", `{"percent":10}`, "done")), output: refund("120")},
	})
}

func TestIDsAreComparedWholeAndWithTheirOwnSort(t *testing.T) {
	t.Parallel()
	const bare = "tools: {verify_identity: {result: {success: {matches: '^\\d+$'}}}}"
	owned := func(verification, owner string) history {
		return then(verifiedBy(verification), used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total":120,"customer_id":`+owner+`}`))
	}
	as := func(id string) string { return `{"verified":true,"customer_id":"` + id + `"}` }
	atSquare := func(verification string) history {
		return then(verifiedBy(verification), answered(`{"payment":{"id":"A1","customer_id":"JDKYHBWT1D4F8MFH63DBMEN8Y4","total_money":{"amount":900}}}`)(square("payments", "get", `{"payment_id":"A1"}`)))
	}
	squareRefund := calls(square("refunds", "refundPayment", `{"payment_id":"A1","amount_money":{"amount":900}}`))
	checkAll(t, map[string]example{
		"a bare number, their own":   {settings: bare, history: owned("1", "1"), output: refund("5")},
		"a bare number, another's":   {settings: bare, history: owned("1", "2"), output: refund("5"), want: "other_customer"},
		"the same region":            {history: owned(as("EU/123"), `"EU/123"`), output: refund("5")},
		"another region":             {history: owned(as("EU/123"), `"US/123"`), output: refund("5"), want: "other_customer"},
		"an email is no id":          {history: owned("Customer user52550@example.com is verified", `"CUS-52550"`), output: refund("5")},
		"Square's id":                {history: atSquare(as("CUS-1")), output: squareRefund},
		"another of Square's ids":    {history: atSquare(as("V8E2GJ0NQ14KB7X0WQJZ3M5T6R")), output: squareRefund, want: "other_customer"},
		"one of a customer's ids":    {settings: "tools: {verify_identity: {result: {customer: [a, b]}}}", history: owned(`{"verified":true,"a":"X1","b":"C2"}`, `"C2"`), output: refund("5")},
		"none of a customer's ids":   {settings: "tools: {verify_identity: {result: {customer: [a, b]}}}", history: owned(`{"verified":true,"a":"X1","b":"C1"}`, `"C2"`), output: refund("5"), want: "other_customer"},
		"a declared id that is gone": {settings: "tools: {verify_identity: {result: {customer: who}}}", history: owned(as("C1"), `"C2"`), output: refund("5"), want: "other_customer", reason: "result.customer"},
	})
}

func TestAStopForWantOfAProfileIsNotTheModelsMistake(t *testing.T) {
	t.Parallel()
	policy := load(t, "policy.yaml", "")
	for name, c := range map[string]struct {
		history history
		missing bool
	}{
		"an unread verification":    {then(verifiedBy(`{"stage":3}`), lookedUp), true},
		"a tool of unknown role":    {then(asked, used("autenticar", "{}", "sim"), lookedUp), true},
		"a failed verification":     {then(verifiedBy(`{"verified":false}`), lookedUp), false},
		"no verification":           {then(asked, lookedUp), false},
		"an unread refund":          {then(ready, refunded("50", `{"error":"rc 51"}`)), true},
		"a refund that timed out":   {then(ready, refunded("50", "Error: timed out")), false},
		"a refund that was paid":    {then(ready, refunded("50", "")), false},
		"a total that has no field": {shown(`{"order_id":"A1","summe":120}`), true},
	} {
		report := policy.For("").Check(t.Context(), &turn.Turn{Prompt: turn.Prompt{Messages: c.history}, Outputs: []turn.Output{refund("50")}})
		require.Len(t, report.Findings, 1, name)
		assert.Equal(t, c.missing, report.Findings[0].MissingFact, name)
	}
}

func TestPlainShapesNeedNoProfile(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	order := func(more string) string {
		return `{"order_id":"A1","total":120,"payment_method":"card_1",` + more + `}`
	}
	for more, left := range map[string]int{
		`"refunds":[{"amount":60},{"amount_cents":4000}]`: 20, `"refunds":[{"amount":60,"amount_cents":6000}]`: 60,
		`"payment":{"amount_refunded":100},"refunded":100`: 20, `"totals":{"refunded":100}`: 20, `"prior_refunds":[{"amount":100}]`: 20,
		`"payments":[{"refunded_amount":60},{"refunded_amount":40}]`: 20, `"payments":[{"type":"refund","amount":100}]`: 20,
		`"items_refunded":2,"refund_window_days":90`: 120,
	} {
		within(examples, "", order(more), left)
	}
	within(examples, "", "Order A1. Total: $120. Already refunded: $100", 20)
	within(examples, "", "Order A1. Total: $120. Nothing has been refunded; it can be refunded within 90 days.", 120)
	within(examples, "tools: {get_order: {result: {refunded: back.*}}}", order(`"back":{"card":60,"voucher":40}`), 20)
	for _, owner := range []string{`"customer":{"customer_id":"ID"}`, `"buyer":{"id":"ID"}`, `"guest_id":"ID"`} {
		examples[owner] = example{history: shown(order(strings.Replace(owner, "ID", "C1", 1))), output: refund("5")}
		examples[owner+", another's"] = example{history: shown(order(strings.Replace(owner, "ID", "C2", 1))), output: refund("5"), want: "other_customer"}
	}
	for more, want := range map[string]string{
		`"shipping":900`: amount, `"shipping":{"amount":900}`: amount, `"total_amount":900`: amount, `"shipping":"express"`: "", `"tax":2`: "",
		`"refund_destination":"card_9"`: "refund_destination", `"refund_destination":"card_1"`: "",
	} {
		examples[more] = example{history: ready, output: refund("5," + more), want: want}
	}
	checkAll(t, examples)
}
