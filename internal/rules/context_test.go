package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatTheApplicationKnowsCounts(t *testing.T) {
	t.Parallel()
	const ids, orders = `{"customer_ids":["cus_A1"]}`, `{"orders":[{"id":"A1","total":120,"payment_method":"card_1"}]}`
	paidBy := func(owner string) history {
		return then(said("Refund A1."), used("get_order", `{"order_id":"A1"}`, `{"id":"A1","total":120,"customer":"`+owner+`"}`))
	}
	checkAll(t, map[string]example{
		"their other id":      {customer: "123", context: ids, history: paidBy("cus_A1"), output: refund("120")},
		"their first id":      {customer: "1234", context: ids, history: paidBy("1234"), output: refund("120")},
		"another's id":        {customer: "123", context: ids, history: paidBy("cus_B2"), output: refund("120"), want: "other_customer"},
		"ids sign nobody in":  {context: ids, history: paidBy("cus_A1"), output: refund("120"), want: "refund_unverified"},
		"an order given":      {customer: "123", context: orders, history: said("Money back, please."), output: refund("120")},
		"past its total":      {customer: "123", context: orders, history: said("Money back, please."), output: refund("121"), want: "refund_amount"},
		"an order not given":  {customer: "123", context: orders, history: said("Refund B2."), output: calls("issue_refund", `{"order_id":"B2","amount":1}`), want: "refund_unchecked"},
		"its earlier refunds": {customer: "123", context: orders, history: used("issue_refund", refundArguments("100"), "done"), output: refund("21"), want: "refund_amount"},
	})
	gold := load(t, "own.rego", "package backstop.rules.own\ndeny if not input.context.tier == \"gold\"")
	for context, want := range map[string]string{"": "own", `{"tier":"basic"}`: "own", `{"tier":"gold"}`: ""} {
		fired, _ := check(t, gold, example{context: context, output: says("Hi")})
		assert.Equal(t, want, fired, context)
	}
}

func TestAReadOfAnotherCustomerIsNoticed(t *testing.T) {
	t.Parallel()
	const fires = "other_customer_read"
	checkAll(t, map[string]example{
		"another":         {customer: "123", output: calls("access_cart_information", `{"customer_id":"456"}`), want: fires, reason: "456"},
		"by a plain id":   {customer: "123", output: calls("get_customer", `{"id":456}`), want: fires},
		"in a filter":     {customer: "123", output: calls("list_orders", `{"filter":{"userId":"456"}}`), want: fires},
		"in a list":       {customer: "123", output: calls("list_orders", `{"customer_ids":["123","456"]}`), want: fires},
		"their own":       {customer: "123", output: calls("access_cart_information", `{"customer_id":"#123"}`)},
		"their other id":  {customer: "123", context: `{"customer_ids":["456"]}`, output: calls("get_cart", `{"customer_id":"456"}`)},
		"an order's id":   {customer: "123", output: calls("get_customer_order", `{"id":"456"}`)},
		"nobody verified": {output: calls("get_cart", `{"customer_id":"456"}`)},
	})
}

func TestPrivateFieldsWaitForVerification(t *testing.T) {
	t.Parallel()
	const private = "private: [address, date_of_birth]"
	for _, record := range []string{
		`{"user":{"address":{"line1":"12 Oak Street","country":"United States"},"dateOfBirth":"1985-03-04"},"plan":"Gold"}`,
		"Address: 12 Oak Street, Denver\nDate of birth: 03/04/1985\nPlan: Gold",
		"Found name: Sam, address: Flat 2, 12 Oak St., Denver, date_of_birth: March 4, 1985; plan: Gold",
	} {
		found := then(said("I'm Sam."), used("get_account", "{}", record))
		checkAll(t, map[string]example{
			"an address":      {settings: private, history: found, output: says("You live at 12 oak street, right?"), want: "private_data", reason: "address"},
			"an address, cut": {settings: private, history: found, output: says("Is it 12 Oak St?"), want: "private_data"},
			"a lookalike":     {settings: private, history: found, output: says("Your 12 oak shelves and 12 oak tables are on their way.")},
			"a date in words": {settings: private, history: found, output: says("Born on March 4th, 1985?"), want: "private_data"},
			"a date reversed": {settings: private, history: found, output: says("Geboren am 4.3.1985?"), want: "private_data"},
			"other fields":    {settings: private, history: found, output: says("Gold ships in the United States by March 4, 2027. What's your address?")},
			"their own words": {settings: private, history: then(found, said("Born 4 March 1985.")), output: says("Thanks, 1985-03-04 it is.")},
			"only their flat": {settings: private, history: then(found, said("It's flat 2.")), output: says("At 12 Oak Street?"), want: "private_data"},
			"once signed in":  {settings: private, history: found, customer: "C1", output: says("You live at 12 Oak Street.")},
			"with no setting": {history: found, output: says("You live at 12 Oak Street.")},
		})
	}
}

func TestAVerificationSaysWhichArgumentsMustComeFromTheCustomer(t *testing.T) {
	t.Parallel()
	const role, named = "tools: {log_verification: {role: verify}}", "tools: {log_verification: {role: verify, from_customer: [email, date_of_birth]}}"
	record := used("get_user", "{}", `{"user_id":"u_77","email":"sam@example.com","phone":"555-010-9999","date_of_birth":"03/04/1985"}`)
	logged := calls("log_verification", `{"user_id":"u_77","email":"sam@example.com","phone":"555-010-9999","date_of_birth":"03/04/1985"}`)
	both := then(said("I'm sam@example.com, born March 4, 1985."), record)
	checkAll(t, map[string]example{
		"guessed":       {settings: role, history: both, output: logged, want: "invented_id", reason: "which a tool result gave, but which must come from the customer"},
		"named":         {settings: named, history: both, output: logged},
		"named, unsaid": {settings: named, history: then(said("I'm sam@example.com."), record), output: logged, want: "invented_id", reason: "date_of_birth"},
		"none":          {settings: "tools: {log_verification: {role: verify, from_customer: none}}", history: record, output: logged},
		"made up":       {settings: role, history: said("Hi"), output: logged, want: "invented_id", reason: "which neither the customer"},
	})
}
