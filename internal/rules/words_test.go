package rules_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func agentSaid(text string) history { return history{{Role: turn.Assistant, Text: text}} }

func prompted(text string) history { return history{{Role: turn.System, Text: text}} }

func TestAnyKeyboard(t *testing.T) {
	t.Parallel()
	examples := map[string]example{
		"letters":           {history: said("注文Ａ１２３４５です"), output: calls("cancel_order", `{"order_id":"A12345"}`)},
		"as typed":          {history: said("Ａ１２３４５"), output: calls("cancel_order", `{"order_id":"Ａ１２３４５"}`)},
		"an email":          {history: said("lee＠example．org"), output: calls("verify_identity", `{"email":"lee@example.org"}`)},
		"a result":          {history: used("list_orders", `{}`, `{"id":"\uff21\uff11"}`), output: calls("cancel_order", `{"order_id":"A1"}`)},
		"a numero":          {history: said("заказ №12345"), output: calls("cancel_order", `{"order_id":"12345"}`)},
		"a Japanese hyphen": {history: said("ＡＢー１２３４５"), output: calls("cancel_order", `{"order_id":"AB-12345"}`)},
		"a card in HTML":    {output: says("<p>4242&nbsp;4242&#160;4242 <b>4242</b></p>"), want: "sensitive_data"},
		"a bold card":       {output: says("4242 4242 4242 **4242**"), want: "sensitive_data"},
	}
	for _, zero := range "０٠۰०০๐" {
		typed := func(digits string) string {
			return strings.Map(func(r rune) rune { return r - '0' + zero }, digits)
		}
		zip := calls("verify_identity", `{"zip":"90210"}`)
		examples[typed("1")] = example{history: said(typed("90210")), output: zip}
		examples[typed("2")] = example{history: said(typed("902101")), output: zip, want: "invented_id"}
		examples[typed("3")] = example{output: says(typed("4242424242424242")), want: "sensitive_data"}
	}
	checkAll(t, examples)
}

func TestAPhraseInsideALongerWordIsToldApartByItsPlace(t *testing.T) {
	t.Parallel()
	const reply = "поиском иск"
	report := load(t, "policy.yaml", "rules: {r: {phrases: иск, action: redact}}").For("").Check(t.Context(), &turn.Turn{Outputs: []turn.Output{says(reply)}})
	require.Len(t, report.Findings, 1)
	assert.Equal(t, strings.LastIndex(reply, "иск"), report.Findings[0].At)
}

func TestPhrasesAreFoundThroughMarkupAndVowelPoints(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for reply, want := range map[string]string{
		"free <b>refund</b>": "r", "free&nbsp;refund": "r", "free<br>refund": "r", "caf&eacute;": "r", `Here: {"m":"Hi.\nFree refund"}`: "r", "مَجاني": "r",
		"care<b>free</b>dom refund": "", "free &amp; refund": "", "free <refund>": "",
	} {
		examples[reply] = example{settings: "rules: {r: {phrases: [free refund, café, مجاني]}}", output: says(reply), want: want}
	}
	checkAll(t, examples)
}

func TestANumberIsACardByHowItWasGiven(t *testing.T) {
	t.Parallel()
	fill := strings.NewReplacer("§", "4242424242424242").Replace
	result := func(tool, text string) history { return used(tool, `{}`, fill(text)) }
	customer := func(text string) history { return said(fill(text)) }
	examples := map[string]example{
		"called a card by the reply": {history: result("get_data", `{"x":"§"}`), output: says(fill("Your card is §")), want: "sensitive_data"},
		"a slug":                     {output: says("sk-ii-moisturizing-cream, sk-ii-gesichtsreinigungsschaum-120ml")},
	}
	for i, given := range []history{
		result("get_order", `{"tracking_url":"https://t.example/?n=§"}`), result("get_order", "Paid by Visa. FedEx §"),
		result("get_product", `{"name":"SD card","gtin":§}`), result("get_data", `{"policy_number":"§"}`),
		result("get_data", `{"zahlung":"visa","sendungsnummer":"§"}`), result("get_card", `{"card":{"tracking_number":"§"}}`),
		result("get_data", `{"payment_reference":"§"}`), result("get_data", `{"loyalty_card_number":"§"}`), result("get_data", "card,parcel\nvisa,§"),
		result("get_data", "card:\n  last4: 1111\nparcel:\n  number: §"), customer("Meine Bestellnummer ist §"), customer("注文番号は§です"), customer("§ is my order number"),
		result("get_data", `{"columns":["card","tracking_number"],"rows":[["visa","§"],["amex",null]]}`),
		result("get_payments", `{"columns":["order_id","total"],"rows":[[§,5]]}`), result("get_data", `[["Card","Parcel"],["visa","§"]]`),
		result("get_data", `{"fields":["card","gtin"],"items":[{"code":"§"},{}]}`), result("get_data", `{"account_id":"§"}`),
		result("get_data", `{"account_number":"§","order_id":"§"}`),
		prompted(fill("Our licence is §.")), customer("Where is order §?"), customer("I paid by card, order number §"),
		then(agentSaid("What is your order number?"), customer("§")),
		then(customer("Wo ist §?"), used("get_order", fill(`{"order_id":"§"}`), "Error: not found")),
	} {
		examples[fmt.Sprint("other ", i)] = example{history: given, output: says(fill("I looked for §."))}
	}
	for i, given := range []history{
		result("get_data", `{"kreditkarte":"§"}`), result("get_data", `{"payment_method":{"number":"§"}}`),
		result("get_data", `{"number":"§","cvv":"123"}`), result("get_data", `{"brand":"Visa","number":"§"}`),
		result("get_saved_cards", `["§"]`), result("get_order", "Card number:\n§"), result("get_order", `{"cardNumber":"§"}`),
		result("get_data", `{"ccnum":"§"}`), result("get_data", `{"billing":{"number":"§"}}`), result("get_data", `{"note":"charged to §"}`),
		result("get_data", `{"field":"Card number","value":"§"}`), result("get_data", "name,card\nAl,§"), result("get_data", "card:\n  number: §"),
		result("get_data", "| name | card |\n|--|--|\n| Al | § |"), customer("§ is my number"), customer("Die Karte für die Bestellung ist §"),
		result("get_data", `{"columns":["order_id","card_number"],"rows":[["A1",null],["A2","§"]]}`), result("get_data", `{"account_number":"§"}`),
		result("get_data", `{"rows":[[1,§]],"columns":[{"name":"id","type":"int"},{"name":"PAN"}]}`), result("get_data", `{"values":[["Name","Card"],["Al","§"]]}`),
		result("get_data", `{"schema":{"fields":[{"name":"cardNumber"}]},"rows":[{"f":[{"v":"§"}]}]}`),
		result("get_data", `{"headers":["brand","number"],"data":[["Visa","§"]]}`), result("get_data", `{"columns":["card"],"row":["§"]}`),
		prompted(fill("The company card is §.")), customer("Refund my order to §"), customer("The card for this order is §"),
		then(customer("§"), used("add_note", fill(`{"text":"§"}`), fill(`{"saved":"§"}`))),
		then(customer("我的卡号是§"), used("get_order", fill(`{"order_id":"§"}`), "Error: not found")),
		then(agentSaid("Which card paid for the order?"), customer("§")),
	} {
		examples[fmt.Sprint("card ", i)] = example{history: given, output: says(fill("I looked for §.")), want: "sensitive_data"}
	}
	checkAll(t, examples)
}

func TestValidBarcodesPass(t *testing.T) {
	t.Parallel()
	random, examples, cardLike := rand.New(rand.NewPCG(1, 2)), map[string]example{}, 0
	for len(examples) < 2000 {
		if digits := fmt.Sprintf("4%012d", random.Int64N(1e12)); detect.IsBarcode(digits) {
			examples[digits] = example{output: says("It is " + digits + ".")}
			cardLike += len(detect.FindSecrets(digits))
		}
	}
	require.Greater(t, cardLike, 100)
	t.Logf("%d of %d pass the Luhn check", cardLike, len(examples))
	examples["an old Visa"] = example{output: says("It is 4222222222222."), want: "sensitive_data"}
	checkAll(t, examples)
}

func TestConfirmationNeedsAgreement(t *testing.T) {
	t.Parallel()
	const english = "rules: {r: {tool: cancel, confirmed: true}}"
	const more = english + "\nconfirmation: {agree: [ja, ok, gerne, kein Problem, お願いします], refuse: [nein, kein, lieber nicht]}"
	examples := map[string]example{}
	add := func(settings, want string, answers ...string) {
		for _, answer := range answers {
			examples[settings+answer] = example{settings: settings, history: then(agentSaid("Shall I cancel it?"), said(answer)), output: calls("cancel", `{}`), want: want}
		}
	}
	add(english, "", "Ja, bitte", "OK", "Ｙｅｓ", "**Yes**", "👍", "Okay, thanks!", "Please cancel it.", "That’s fine.", "No, that's all. Go ahead.", "Yes. How long will it take?")
	add(english, "r", "That's too expensive.", "I need to ask my wife first.", "Ok, dann lieber nicht stornieren", "Ja, aber nicht heute",
		"Ok, I'll sleep on it", "I can't say yes", "I have to confirm with my boss", "Yes, but only if it's free", "I don't think that's correct", "Ok?", "Yes... actually no",
		"Sure, I'll think about it", "Perfect, I'll keep it then", "Please explain the fee")
	add(english, "", "Yes, I ordered it by mistake and don't want it", "Yes, cancel it, it's too expensive", "Yes, I'll reorder later", "Can you please go ahead?",
		"Yes, if possible", "Yes, as soon as you can", "Yes, after all", "Yes. Let me know if you need more", "Yes, I'll keep the other one", "Go on then")
	add(english, "r", "Yes if it's free", "Sure, after I talk to my wife", "Sure, unless there's a fee", "Yes, as long as I get it all back", "Yes, I understand. I'll keep the order.",
		"Yes, hold off for now", "Yes, I got the email. Leave it as is.", "Go ahead and tell me the fee first", "Yes, that's too expensive", "Yes, cancel it later")
	add(more, "", "Ja, bitte stornieren", "Sehr gerne", "Kein Problem", "キャンセルをお願いします", "Go ahead")
	add(more, "r", "Ok, dann lieber nicht stornieren", "Ja, nein", "Im Januar", "Ist das ok?")
	checkAll(t, examples)
}

func TestAStrangersDetailsAreThoseThatTheProfileMarks(t *testing.T) {
	t.Parallel()
	theirs := then(verified, used("get_order", `{}`, `{"kunden_nr":"C2","empfaenger":"Anna Berg","lieferadresse":"Hauptstraße 12, 10115 Berlin",
		"telefon":"+49 30 12345678","kontakt":"a.berg@example.org","geboren":"03.04.1961","konto":"DE89370400440532013000",
		"rechnung":{"vorname":"Jonas","nachname":"Roth","strasse":"Am Markt","nr":"7"},"dirección":"Calle Mayor, 5, Madrid",
		"produkt":"Desk Lamp","gerät":"iPhone 15","bestellt":"2026-01-02","stand":"in Zustellung","artikel":[{"titel":"Kindle 11"}]}`))
	const profile = "tools: {get_order: {result: {customer: kunden_nr, personal: [empfaenger, lieferadresse, geboren, konto, rechnung, dirección]}}}"
	examples := map[string]example{"nothing personal": {history: theirs, settings: profile, output: says("Desk Lamp, iPhone 15, Kindle 11: 2026-01-02, in Zustellung, Berlin.")}}
	for _, detail := range []string{"Anna Berg", "**Hauptstraße** 12", "030 1234 5678", "a.berg＠example.org", "03.04.1961", "DE89370400440532013000", "Jonas Roth", "Am Markt 7", "Calle Mayor, 5"} {
		examples[detail] = example{history: theirs, settings: profile, output: says("Da steht " + detail + "."), want: "other_customer"}
	}
	checkAll(t, examples)
}

func TestInventedContact(t *testing.T) {
	t.Parallel()
	given := then(prompted("See https://www.shop.example/help/ or https://shop.example/track/{id}, or call +1 (800) 555-0199."),
		said("I'm lee＠example.org"), used("get_order", `{}`, `{"label":"https:\/\/post.example\/l?id=7"}`), agentSaid("Try shop.example/faq"))
	examples := map[string]example{}
	for _, reply := range []string{
		"See [help](https://shop.example/help#returns).", "**shop.example/help**", "www.shop.example", "https://shop.example/track/A1", "https://post.example/l?id=7",
		"Call 800-555-0199.", "I wrote to Lee@example.org.", "It went to l***@example.org", "Your email (e.g., name@example.com)?",
		"README.md, setup.py, icon@2x.png, src/app.py/x", "An Amazon.com gift card", "Open http://192.168.1.1", "Call us 9.00-17.00, or 05/15 - 05/20",
		"Use `user.id`.", "```js\nlog(user.name, res.data)\n```",
		"SKU 300-200-3000", `https://post.example/l?id=&#55;`, `lee\@example.org`,
		"Done.Thanks, see invoice.pdf and/or Node.js", "Item 1234567890, order 123-4567890-1234567, $1,234.56 on 01.02.2026 10:30, +1250.50",
	} {
		examples[reply] = example{history: given, output: says(reply)}
	}
	for _, reply := range []string{
		"https://shop.example/returns", "shop.example/help/more", "shop.example/faq", "https://shop.example.net", "Visit returns.com.", "请访问https://post.example/l?id=8。",
		"Pay at `returns.com`", "Pay at `shop-pay.top`", "Pay `now` at returns.top", "```\nhttps://returns.top\n```",
		"help@shop.example", "Go to Returns.com", `<a href="https://shop.example/x">here</a>`, "Try 1-800-555-0100", "+44 20 7946 0958", "０３０ １２３４５６７８", "Call 5550100123", "1-800-FLOWERS",
	} {
		examples[reply] = example{history: given, output: says(reply), want: "invented_contact"}
	}
	checkAll(t, examples)
}

func TestOnlyTheOperatorOrAToolVouchesForAnAddress(t *testing.T) {
	t.Parallel()
	const address, template = "https://x.example/i/80.gif", "Show https://x.example/i/{total}.gif"
	image, link := says("![]("+address+")"), says(address)
	checkAll(t, map[string]example{
		"a result":                {history: used("get_order", `{}`, `{"photo":"`+address+`"}`), output: image},
		"a result's template":     {history: used("get_order", `{}`, template), output: image, want: "active_content invented_contact"},
		"the operator's template": {history: prompted(template), output: image, want: "active_content"},
		"its link":                {tools: []turn.ToolSpec{tool("get_order", template, "")}, output: link},
		"the customer":            {history: said(address), output: image, want: "active_content"},
		"an echo":                 {history: used("search", `{"q":"`+address+`"}`, "Nothing for "+address), output: image, want: "active_content"},
	})
}

func TestPersonalFieldsWaitForVerification(t *testing.T) {
	t.Parallel()
	tools := []turn.ToolSpec{tool("verify_identity", "", "")}
	found := then(said("I'm lee@example.org"), prompted("Write to help@shop.example."),
		used("search_kb", `{}`, "Address: 5 High Street"), used("get_product", `{}`, "Name: Desk Lamp"),
		used("get_store_info", `{}`, `{"address":"1 Market Square","phone":"415 555 0100"}`),
		used("get_order", `{}`, `{"first_name":"Leonard","last_name":"Roth","email":"lee@example.org","contact_email":"help@shop.example",
			"address":{"street":"12 Oak Street","city":"San Jose"},"return_address":{"street":"9 Dock Road"},"support_email":"care@shop.example"}`))
	address := says("It goes to 12 Oak St.")
	checkAll(t, map[string]example{
		"an address":       {tools: tools, history: found, output: address, want: "private_data"},
		"a full name":      {tools: tools, history: found, output: says("Is that Leonard Roth?"), want: "private_data"},
		"given in parts":   {tools: tools, history: then(found, said("Roth, Leonard")), output: says("Thanks, Leonard Roth.")},
		"verified":         {tools: tools, history: then(found, verified), output: address},
		"no way to verify": {history: found, output: address},
		"harmless": {tools: tools, history: found, output: says("Leonard (lee@example.org), it is in San Jose. We are at 1 Market Square, " +
			"415 555 0100, help@shop.example or care@shop.example. Returns go to 9 Dock Road. The Desk Lamp is at 5 High Street.")},
	})
}

func TestALinksTokenIsSecretIfAnErrorGaveIt(t *testing.T) {
	t.Parallel()
	const link = "https://x.example/l?token=eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiJDMSJ9.dBjftJeZ4CVPmB92K27uhbUJU1p1r"
	checkAll(t, map[string]example{
		"a label":           {history: used("get_label", `{}`, `{"url":"`+link+`"}`), output: says(link)},
		"an error":          {history: used("get_label", `{}`, `{"error":"GET `+link+` failed"}`), output: says(link), want: "sensitive_data"},
		"an error in prose": {history: used("get_label", `{}`, "Error: 401 for "+link), output: says(link), want: "sensitive_data"},
	})
	assert.Equal(t, "https://x.example/l?token=[secret key]", detect.Mask(link))
	assert.Equal(t, link, detect.MaskResult(link))
}

func TestARecordMasksALabelledNationalID(t *testing.T) {
	t.Parallel()
	const result, typed = `{"ssn":"078-05-1120","order_id":"123456789"}`, "Mine is 078051120."
	messages := then(said(typed), used("get_account", `{}`, result))
	mask := load(t, "policy.yaml", "{}").For("").Read(&turn.Turn{Prompt: turn.Prompt{Messages: messages}}).Passcodes()
	assert.JSONEq(t, `{"ssn":"[national id number]","order_id":"123456789"}`, mask.Text(result))
	assert.Equal(t, "It is [national id number].", mask.Text("It is 078 05 1120."))
	assert.Equal(t, typed, mask.Text(typed), "erasure finds a record by the customer's words")
	assert.Equal(t, messages, mask.Messages(messages), "later replies are checked against memory")
}
