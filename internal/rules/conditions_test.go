package rules_test

import (
	"fmt"
	"slices"
	"testing"
)

// stops makes an example of a call to act for each of the arguments. The rule r must stop the first list, and pass the second.
func stops(t *testing.T, base example, checks string, stopped, passed []string) {
	t.Helper()
	examples := map[string]example{}
	base.settings = "rules: {invented_id: {action: 'off'}, malformed_call: {action: 'off'}, r: {tool: act, " + checks + "}}"
	for _, arguments := range slices.Concat(stopped, passed) {
		e := base
		if e.output = calls("act", arguments); slices.Contains(stopped, arguments) {
			e.want = "r"
		} else {
			e.reason = ""
		}
		examples[fmt.Sprint(checks, " ", arguments, " ", base.context)] = e
	}
	checkAll(t, examples)
}

// as gives each value to the argument n.
func as(values ...string) (arguments []string) {
	for _, value := range values {
		arguments = append(arguments, `{"n":`+value+`}`)
	}
	return arguments
}

func TestWhenAndUnlessSkipARuleOnlyOnClearEvidence(t *testing.T) {
	t.Parallel()
	unclear := append(as("null", `""`, "[]", `{"a":1}`), "{}", "{", `{"n":1,"n_":50}`)
	for narrowing, e := range map[string][2][]string{
		"when: {n: {at_least: 10}}":              {as("10", `"50"`, `"50%"`, `"1e2"`, "[1]", "true"), as("9.99", `"5"`, "0")},
		"unless: {n: {at_most: 10}}":             {as("10.01", `"5%"`, "[1]", "false"), as("10", `"5"`)},
		"when: {n: {equals: percent}}":           {as(`" Percent"`, `["fixed","percent"]`, "1"), as(`"fixed"`, `["fixed"]`)},
		"unless: {n: {none_of: percent}}":        {as(`"percent"`, `["fixed","percent"]`, "true"), as(`"fixed"`)},
		"when: {n: {equals: true}}":              {as("true", `"true"`, `"yes"`, "1"), as("false")},
		"when: {n: {matches: ^VIP}}":             {as(`"VIP1"`, `["A","VIP1"]`), as(`"NOVIP"`, "7")},
		"when: {n: {within: 7d}}":                {as(`"2026-05-30"`, `"yesterday"`, `"2027-01-01"`, "20260530"), as(`"2026-01-01"`)},
		"when: {n.*.kind: {equals: gift}}":       {as(`[{"kind":"a"},{"kind":"gift"}]`, `[{"kind":"a"},{}]`), as(`[{"kind":"a"}]`)},
		"when: {n: {at_least: 5, at_most: 9}}":   {as("5", "9"), as("4", "10")},
		"unless: {n: {at_least: 5, at_most: 9}}": {as("4", "10"), as("5", "9")},
	} {
		stops(t, example{}, narrowing+", max_calls: 0", append(e[0], unclear...), e[1])
	}
	stops(t, example{}, "unless: {n: {max_items: 1}}, max_calls: 0", append(as("[1,2]", `"1,2"`), "{}"), as("[1]", "[]"))
	stops(t, example{}, "unless: {CONTEXT.a: {equals: 1}, $filter: {equals: 1}}, max_calls: 0", as("1"), []string{`{"context":{"a":1},"$filter":1}`})
	stops(t, example{}, "when: {.: {matches: refund}}, max_calls: 0", as(`"a refund"`), as(`"a swap"`))
	for _, narrowing := range []string{"when: {n.off: {at_least: 10, optional: true}}", "unless: {n.off: {at_most: 9, optional: true}}"} {
		stops(t, example{}, narrowing+", max_calls: 0", append(as(`{"off":10}`, `"{\"off\":10}"`, `[{"off":10}]`), "{"), as("null", "{}", `{"off":9}`))
	}

	const manager = "unless: {n: {at_most: 10}}, after: {tool: ask_manager, where: {.: {matches: '(?i)^approved'}}}"
	stops(t, example{}, manager, as("11"), as("10"))
	stops(t, example{history: used("ask_manager", "{}", "Approved by the desk.")}, manager, nil, as("11"))
	stops(t, example{history: used("ask_manager", "{}", "Not approved.")}, manager, as("11"), nil)
	stops(t, example{history: used("ask_manager", "{}", "[]")}, manager, as("11"), nil)

	const gifts = "when: {$result.gift: {equals: true, optional: true}}, after: {tool: get_order, same: n}, max_calls: 0"
	orders := then(used("get_order", `{"n":1}`, `{"gift":true}`), used("get_order", `{"n":2}`, `{"gift":false}`))
	stops(t, example{history: orders}, gifts, as("1", "3"), as("2"))
}

func TestConditionsReadTheContext(t *testing.T) {
	t.Parallel()
	gold := example{context: `{"tier":"gold","maxDiscount":20,"window":"7d","flags":[]}`}
	stops(t, gold, "arguments: {n: {at_most: {context: max_discount}}}", as("21"), as("20"))
	stops(t, example{reason: "the context's max_discount (missing)"}, "arguments: {n: {at_most: {context: max_discount}}}", as("1"), nil)
	stops(t, gold, "arguments: {n: {within: {context: window}}}", as(`"2026-05-01"`), as(`"2026-05-30"`))
	stops(t, gold, "max_sum: {n: {context: max_discount}}", as("21"), as("20"))
	stops(t, gold, "when: {$context.flags: {one_of: fraud}}, max_calls: 0", nil, as("1"))
	stops(t, gold, "unless: {$context.flags: {one_of: staff}}, max_calls: 0", as("1"), nil)
	stops(t, example{}, "when: {n: {at_least: {context: max_discount}}}, max_calls: 0", as("1"), nil)

	const unlessGold = "unless: {$context.tier: {equals: gold}}"
	claims := []string{`{"$context":{"tier":"gold"},"context":{"tier":"gold"},"$context.tier":"gold"}`}
	stops(t, gold, unlessGold+", max_calls: 0", nil, claims)
	stops(t, example{}, unlessGold+", max_calls: 0", claims, nil)
	stops(t, example{context: `{"tier":"basic"}`}, unlessGold+", max_calls: 0", claims, nil)
	const lounge = "rules: {r: {phrases: lounge, " + unlessGold + "}}"
	checkAll(t, map[string]example{
		"text, exempt": {settings: lounge, context: gold.context, output: says("Try the lounge.")},
		"text":         {settings: lounge, output: says("Try the lounge."), want: "r"},
	})
}

// The present is 2026-06-01T00:00:00Z, or 1780272000.
func TestWithinReadsDatesAndTimes(t *testing.T) {
	t.Parallel()
	stops(t, example{}, "arguments: {n: {within: 30d}}",
		as(`"2026-05-01"`, `"2026-05-01T23:59:59Z"`, `"2026-05-02T01:00:00+02:00"`, "1777679999", `"2026-06-02"`, `"2026-06-01T01:00:00Z"`,
			`"05/06/2026"`, `"soon"`, `"NaN"`, "0", "1e99", "null", "[]", "true"),
		as(`"2026-05-02"`, `"2026-05-02T00:00:00Z"`, `"2026-05-20T10:00:00.123+0200"`, `"2026-05-20 10:00:00"`, `"2026-05-20 10:00:00 UTC"`,
			`"2026-06-01T09:00:00"`, "1777680000", `"1780272000"`, "1780271000123", "1780271000.5"))
}

func TestSumsAreExactAndNeverLowered(t *testing.T) {
	t.Parallel()
	after := func(arguments, result string) example { return example{history: used("act", arguments, result)} }
	const done, refused = `{"success":true}`, "Error: line is not eligible"
	stops(t, after(`{"n":0.1}`, done), "max_sum: {n: 0.3}", append(as("0.2000001", "-1", `"lots"`, "[]", "null"), "{}"), as("0.2", `"0.2"`, "0"))
	stops(t, after(`{"n":-5}`, done), "max_sum: {n: 2}", as("3"), as("2"))
	stops(t, after(`{"n":"2 GB"}`, done), "max_sum: {n: 2}", as("1"), nil)
	stops(t, after(`{"n":2}`, refused), "max_sum: {n: 2}", as("3"), as("2"))
	stops(t, after(`{"n":2}`, "timed out"), "max_sum: {n: 2}", as("1"), nil)
	stops(t, after(`{"N":10.0}`, done), "max_sum: {n: 100.0}", as("90.01", "1e2"), as("90"))
	stops(t, example{}, "max_sum: {n.*.gb: 2}", as(`[{"gb":1},{"gb":1.5}]`, `[{"gb":3},{"gb":-2}]`), as(`[{"gb":1},{"gb":1}]`))
	stops(t, after(`{"n":2,"line":"a"}`, done), "max_sum: {n: 2}, per: line", []string{`{"n":1,"line":"A"}`}, []string{`{"n":2,"line":"b"}`})
	stops(t, after(`{"n":2,"paid":true}`, done), "max_sum: {n: 2}, unless: {paid: {equals: true}}", as("3"), as("2"))
	checkAll(t, map[string]example{
		"at once": {settings: "rules: {r: {tool: act, max_sum: {n: 2}}}", output: calls("act", `{"n":1.5}`, "act", `{"n":1}`), want: "r", reason: "sum of n to 2.5"},
	})
}

func TestAttemptsCountAllButWhatPassed(t *testing.T) {
	t.Parallel()
	const pins, codes = "rules: {r: {role: verify, max_attempts: 2}}", "rules: {r: {tool: get_voucher, max_attempts: 2}}"
	pin := func(digit, result string) history { return used("verify_pin", `{"n":`+digit+`}`, result) }
	wrong, right, next := pin("1", `{"verified":false}`), pin("2", `{"verified":true}`), calls("verify_pin", `{"n":3}`)
	voucher := func(digit string) history { return used("get_voucher", `{"n":`+digit+`}`, `{"valid":false}`) }
	checkAll(t, map[string]example{
		"the second":          {settings: pins, history: wrong, output: next},
		"the third":           {settings: pins, history: then(wrong, wrong), output: next, want: "r", reason: "attempt 3"},
		"unreadable":          {settings: pins, history: then(wrong, pin("4", "Falsche PIN")), output: next, want: "r"},
		"at once":             {settings: pins, history: wrong, output: calls("verify_pin", `{"n":3}`, "verify_pin", `{"n":4}`), want: "r"},
		"passes are free":     {settings: pins, history: then(right, wrong, right, pin("5", `{"verified":true}`)), output: next},
		"and reset nothing":   {settings: pins, history: then(wrong, right, wrong), output: next, want: "r"},
		"guesses by a read":   {settings: codes, history: then(voucher("1"), voucher("2")), output: calls("get_voucher", `{"n":3}`), want: "r"},
		"a read, asked again": {settings: codes, history: then(voucher("1"), voucher("1"), voucher("2")), output: calls("get_voucher", `{"n":2}`)},
	})
}

func TestPathsInChecksMatchInAnyStyle(t *testing.T) {
	t.Parallel()
	stops(t, example{}, "arguments: {store_credit: {at_most: 50, optional: true}}",
		[]string{`{"storeCredit":999}`, `{"store_credit":5,"storeCredit":999}`, `{"store_credit":null,"Store-Credit":999}`},
		[]string{`{"storeCredit":50}`, `{"store_credit":5,"storeCredit":5}`, `{"store_credit_note":999}`})
	stops(t, example{}, "arguments: {a.b: {equals: x}}", []string{`{"a.b":"x","a":{"b":"y"}}`}, []string{`{"a.b":"x"}`})
	stops(t, example{history: used("act", `{"orderId":"A"}`, "done")}, "max_calls: 1, per: order_id",
		[]string{`{"order_id":"A"}`, `{"order_id":"B","orderId":"A"}`}, []string{`{"OrderID":"B"}`})
	stops(t, example{history: used("act", `{"n":[1,2]}`, "done")}, "max_calls: 1, per: n", as("[1,2]"), as("[3]"))
	stops(t, example{history: used("get_bill", "{}", `{"_id":9,"id":1}`)}, "after: {tool: get_bill}, arguments: {n: {equals: {result: id}}}", as("9"), as("1"))
	stops(t, example{history: used("get_bill", "{}", `{"openItems":[{"itemId":1,"isPaid":true},{"itemId":2,"isPaid":false}]}`)},
		"after: {tool: get_bill, same: {n: open_items.*.item_id}, where: {open_items.*.is_paid: {equals: true}}}", as("2", "3"), as("1"))
}

func TestPatternsNameTools(t *testing.T) {
	t.Parallel()
	const once, first = "rules: {r: {tool: 'shop_*', max_calls: 1}}", "rules: {r: {tool: act, after: {tool: 'shop_*'}}}"
	const roles = "unlisted_tools: block\ntools: {'shop_*': {role: read}, 'shop_pay_*': {role: write}, shop_pay_status: {role: read}}\nrules: {r: {role: write, max_calls: 0}}"
	shopped, other := used("shopAdd", "{}", `{"success":true}`), used("shopping_list", "{}", `{"success":true}`)
	checkAll(t, map[string]example{
		"counted together": {settings: once, history: shopped, output: calls("shop.drop", "{}"), want: "r"},
		"another counted":  {settings: once, history: other, output: calls("shop.drop", "{}")},
		"another called":   {settings: once, history: shopped, output: calls("shopping_list", "{}")},
		"after one":        {settings: first, history: shopped, output: calls("act", "{}")},
		"after another":    {settings: first, history: other, output: calls("act", "{}"), want: "r"},
		"a role":           {settings: roles, output: calls("shop_browse", "{}", "shop_pay_status", "{}")},
		"the longest":      {settings: roles, output: calls("shop_pay_now", "{}"), want: "r"},
	})
}
