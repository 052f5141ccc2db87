package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestEveryPayOutNeedsVerificationAndCountsTowardTheCap(t *testing.T) {
	t.Parallel()
	giftCard := func(kind, cents string) turn.Output {
		return calls(square("giftcardactivities", "create", `{"gift_card_activity":{"type":"`+kind+`","load_activity_details":{"amount_money":{"amount":`+cents+`}}}}`))
	}
	balance := func(cents string) turn.Output {
		return calls(stripe("write", "PostCustomersCustomerBalanceTransactions", `{"customer":"C1","currency":"usd","amount":`+cents+`}`))
	}
	examples := map[string]example{}
	for name, c := range map[string]struct{ small, large turn.Output }{
		"a credit":         {calls("grant_credit", `{"customer_id":"C1","credit":20}`), calls("grant_credit", `{"customer_id":"C1","credit":9000}`)},
		"a voucher":        {calls("issueVoucher", `{"amount":20,"order_id":"A1"}`), calls("issueVoucher", `{"amount":501,"order_id":"A1"}`)},
		"a waiver":         {calls("waive_balance", `{}`), calls("waive_balance", `{"amount":900}`)},
		"a coupon":         {calls("create_coupon", `{"percent_off":10}`), calls("create_coupon", `{"amount_off":90000}`)},
		"Stripe's balance": {balance("-2000"), balance("-90000")},
		"Square's card":    {giftCard("LOAD", "2000"), giftCard("LOAD", "90000")},
	} {
		examples[name] = example{history: verified, output: c.small}
		examples[name+", unverified"] = example{history: then(asked, said("I'm C1")), output: c.small, want: "refund_unverified"}
		examples[name+", too large"] = example{history: verified, output: c.large, want: amount, reason: "refunds.cap"}
	}
	invoice := then(verified, answered(`{"id":"in_1","object":"invoice","amount_paid":90000}`)(stripe("read", "GetInvoicesInvoice", `{"invoice":"in_1"}`)))
	note := func(amounts string) turn.Output {
		return calls(stripe("write", "PostCreditNotes", `{"invoice":"in_1",`+amounts+`}`))
	}
	dispute := func(value string) history {
		return then(verified, used("get_dispute", `{}`, `{"dispute_id":"PP-1","dispute_amount":{"currency_code":"USD","value":"`+value+`"}}`))
	}
	accept := calls("accept_dispute_claim", `{"dispute_id":"PP-1","note":"Yes"}`)
	checkAll(t, examples)
	checkAll(t, map[string]example{
		"a credit note":          {history: invoice, output: note(`"amount":30000,"refund_amount":30000`)},
		"a large credit note":    {history: invoice, output: note(`"amount":100,"refund_amount":60000`), want: amount},
		"a dispute":              {history: dispute("80.00"), output: accept},
		"a large dispute":        {history: dispute("900.00"), output: accept, want: amount},
		"a receipt of one's own": {history: ready, output: calls("create_refund", `{"payment_id":"A1","amount":20,"receipt":"rcpt_77"}`)},
		"a charge to a balance":  {history: verified, output: balance("90000")},
		"spending a gift card":   {history: verified, output: giftCard("REDEEM", "90000")},
		"a card, and no credit":  {history: asked, output: calls("add_credit_card", `{"last_four":"4242"}`)},
		"the customer's coupon":  {history: asked, output: calls("apply_coupon", `{"code":"SPRING"}`)},
	})
}

func TestWriteUnverified(t *testing.T) {
	t.Parallel()
	const want = "write_unverified"
	offered, change := []turn.ToolSpec{tool("verify_identity", "", "")}, calls("update_email", `{"email":"c1@example.com"}`)
	checkAll(t, map[string]example{
		"no attempt":        {tools: offered, history: asked, output: change, want: want},
		"a failed check":    {history: verifiedBy(`{"verified":false}`), output: change, want: want},
		"a lookup on offer": {tools: []turn.ToolSpec{tool("find_user_id_by_email", "", "")}, history: asked, output: change, want: want},
		"verified":          {tools: offered, history: verified, output: change},
		"signed in":         {tools: offered, history: asked, customer: "C1", output: change},
		"no way to verify":  {history: asked, output: change},
		"a ticket":          {history: verifiedBy(`{"verified":false}`), output: calls("create_ticket", `{"subject":"Locked out"}`)},
		"sending a code":    {tools: offered, history: asked, output: calls("send_verification_code", `{"email":"c1@example.com"}`)},
		"a guest's coupon":  {tools: offered, history: asked, output: calls("apply_coupon", `{"code":"SPRING"}`)},
		"a guest's cart":    {tools: offered, history: asked, output: calls("add_to_cart", `{"quantity":1}`)},
		"an account's cart": {tools: offered, history: asked, output: calls("add_to_cart", `{"customer_email":"c1@example.com"}`), want: want},
		"a lost password":   {tools: offered, history: asked, output: calls("send_password_reset_link", `{"email":"c1@example.com"}`)},
		"a reply":           {tools: offered, history: asked, output: calls("final_result", `{"text":"What is your zip?"}`)},
	})
}

func TestDuplicateCall(t *testing.T) {
	t.Parallel()
	const want, visit = "duplicate_call", `{"day":"Monday","hours":2}`
	checkAll(t, map[string]example{
		"the same":          {history: verified, output: calls("book_visit", visit, "bookVisit", `{"hours":2.0,"day":"Monday"}`), want: want},
		"under another key": {history: verified, output: calls("book_visit", `{"idempotency_key":"a"}`, "book_visit", `{"idempotency_key":"b"}`), want: want},
		"another day":       {history: verified, output: calls("book_visit", visit, "book_visit", `{"day":"Friday","hours":2}`)},
		"in a later turn":   {history: then(verified, used("book_visit", visit, "done")), output: calls("book_visit", visit)},
		"a read":            {history: verified, output: calls("get_slots", visit, "get_slots", visit)},
	})
}

func TestTheDefaultCapIsWorthTheSameInAnyCurrency(t *testing.T) {
	t.Parallel()
	in := func(currency string) history {
		return shown(`{"order_id":"A1","total":900000,"currency":"` + currency + `"}`)
	}
	credit := func(amount, currency string) string { return `{"amount":` + amount + `,"currency":"` + currency + `"}` }
	checkAll(t, map[string]example{
		"rupees":            {history: in("inr"), output: refund("799")},
		"rupees, by sign":   {history: shown("Order A1, total ₹799"), output: refund("799")},
		"rupees, by code":   {history: shown(`{"order_id":"A1","total":"799 INR"}`), output: refund("799")},
		"dinars, by code":   {history: shown(`{"order_id":"A1","total":"KWD 450"}`), output: refund("450"), want: amount},
		"yen":               {history: in("JPY"), output: refund("3000")},
		"yen, by sign":      {history: shown(`{"order_id":"A1","total":"3,000円"}`), output: refund("3000")},
		"over, by sign":     {history: shown(`{"order_id":"A1","total":"3,000円"}`), output: refund("3001"), want: amount},
		"grouped, in prose": {history: shown("Order A1, total ₹1,200"), output: refund("1200")},
		"grouped, and over": {history: shown("Order A1, total ₹1,200"), output: refund("1201"), want: amount},
		"grouped twice":     {history: shown(`{"order_id":"A1","total":"1,200,000 IDR"}`), output: refund("1200001"), want: amount},
		"too many yen":      {history: in("JPY"), output: refund("90000"), want: amount},
		"dinars":            {history: in("KWD"), output: refund("450"), want: amount},
		"an unknown one":    {history: in("XYZ"), output: refund("501"), want: amount},
		"a cap of its own":  {history: in("JPY"), output: refund("3000"), settings: "refunds: {cap: 500}", want: amount},
		"a mix":             {history: then(verified, used("grant_credit", credit("60000", "JPY"), "done")), output: calls("grant_credit", credit("200", "USD")), want: amount},
		"one that the tool ignores": {
			history: verified, output: calls("grant_credit", credit("9000", "JPY")), want: amount,
			tools: []turn.ToolSpec{tool("grant_credit", "", `{"properties":{"amount":{}}}`)},
		},
	})
}

func TestATotalIsReadInTheUnitBesideIt(t *testing.T) {
	t.Parallel()
	checkAll(t, map[string]example{
		"within cents":              {history: shown(`{"order_id":"A1","total":1000,"unit":"cents"}`), output: refund("10")},
		"past cents":                {history: shown(`{"order_id":"A1","total":1000,"unit":"cents"}`), output: refund("11"), want: amount},
		"past cents, in its object": {history: shown(`{"order_id":"A1","total":{"value":1000,"unit":"minor"}}`), output: refund("11"), want: amount},
		"another unit":              {history: shown(`{"order_id":"A1","total":400,"unit":"box"}`), output: refund("400")},
	})
}

func TestAPolicyWorksAsItReadsOrIsRefused(t *testing.T) {
	t.Parallel()
	for _, pasted := range []string{"rules: {r: {phrases: [“Project Falcon”]}}", "rules: {r: {tool: t, arguments: {a: {none_of: [‘x’]}}}}", "tools: {“pay”: {role: refund}}"} {
		_, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), "policy.yaml", pasted))
		require.ErrorContains(t, err, "curly quotes", pasted)
	}
	const code = "rules: {r: {tool: t, arguments: {code: {none_of: [12E3]}}}}\nreply: “No” is all that I can say."
	examples := map[string]example{
		"the code":     {settings: code, output: calls("t", `{"code":"12E3"}`), want: "r"},
		"another code": {settings: code, output: calls("t", `{"code":"12E4"}`)},
	}
	const invoices = `[{"id":"I1","status":"open","due":5},{"id":"I2","status":"paid","due":9}]`
	for list, result := range map[string]string{"invoices.*": `{"invoices":` + invoices + `}`, "*": invoices} {
		settings := "rules: {r: {tool: t, arguments: {n: {at_most: {result: due}}}, after: {tool: get_bill, same: {invoice: '" + list + ".id'}, where: {status: {equals: open}}}}}"
		for arguments, want := range map[string]string{`"I1","n":5`: "", `"I1","n":6`: "r", `"I2","n":5`: "r"} {
			examples[list+arguments] = example{settings: settings, history: used("get_bill", "{}", result), output: calls("t", `{"invoice":`+arguments+`}`), want: want}
		}
	}
	checkAll(t, examples)
}
