package rules_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestTheLibrarysRegoTestsPass(t *testing.T) {
	t.Parallel()
	results, err := rules.RunTests(t.Context(), "../../policy/bundled/lib/tests")
	require.NoError(t, err)
	require.NotEmpty(t, results)
	for _, result := range results {
		assert.NoError(t, result.Err, result.Name)
	}
}

func TestChecksWithoutRego(t *testing.T) {
	t.Parallel()
	const (
		after  = "rules: {r: {tool: cancelOrder, after: {tool: get_order, same: order_id, where: {status: {equals: delivered}}}}}"
		capped = "rules: {r: {tool: voucher, after: {tool: get_order}, arguments: {n: {at_most: {result: total}, at_least: 1}}}}"
		listed = "rules: {r: {role: write, arguments: {lines.*.why: {one_of: [late, 7], max_items: 2}, note: {none_of: x, optional: true}}}}"
		once   = "rules: {r: {tool: cancel_order, max_calls: 1, per: order_id}}"
		both   = "rules: {r: {tool: '*', verified: true, phrases: I promise, patterns: '\\d+% off'}}"
	)
	const a1, b2 = `{"order_id":"A1"}`, `{"order_id":"B2"}`
	voucher := func(arguments string) turn.Output { return calls("voucher", arguments) }
	checkAll(t, map[string]example{
		"looked up":        {settings: after, history: ready, output: calls("cancel_order", a1)},
		"another order":    {settings: after, history: ready, output: calls("cancel_order", b2), want: "r", reason: `succeeded first for order_id "B2"`},
		"no order":         {settings: after, history: ready, output: calls("cancel_order", `{}`), want: "r"},
		"lookup pending":   {settings: after, history: asked, output: calls("get_order", a1, "cancel_order", a1), want: "r"},
		"wrong status":     {settings: after, history: shown(`{"status":"lost"}`), output: calls("cancel_order", a1), want: "r", reason: `status is "lost"`},
		"at the total":     {settings: capped, history: ready, output: voucher(`{"n":"120"}`)},
		"over the total":   {settings: capped, history: ready, output: voucher(`{"n":120.01}`), want: "r", reason: "result's total (120"},
		"negative":         {settings: capped, history: ready, output: voucher(`{"n":-5}`), want: "r"},
		"null":             {settings: capped, history: ready, output: voucher(`{"n":null}`), want: "r", reason: "n is missing"},
		"no number":        {settings: capped, history: ready, output: voucher(`{"n":"lots"}`), want: "r"},
		"an empty list":    {settings: capped, history: ready, output: voucher(`{"n":[]}`), want: "r"},
		"no total":         {settings: capped, history: shown(a1), output: voucher(`{"n":5}`), want: "r"},
		"all listed":       {settings: listed, output: voucher(`{"lines":[{"why":"Late"},{"why":"7"}]}`)},
		"one unlisted":     {settings: listed, output: voucher(`{"lines":[{"why":"late"},{}]}`), want: "r"},
		"too many":         {settings: listed, output: voucher(`{"lines":[{"why":7},{"why":7},{"why":7}]}`), want: "r", reason: "has 3 items"},
		"optional, given":  {settings: listed, output: voucher(`{"lines":[],"note":"X"}`), want: "r", reason: "note"},
		"once each":        {settings: once, history: asked, output: calls("cancel_order", a1, "cancel_order", b2)},
		"twice at once":    {settings: once, history: asked, output: calls("cancel_order", a1, "cancel_order", a1), want: "duplicate_call r"},
		"after a failure":  {settings: once, history: then(asked, used("cancel_order", a1, "Error: order is not eligible")), output: calls("cancel_order", a1)},
		"unverified":       {settings: both, output: calls("get_order", a1), want: "r"},
		"signed in":        {settings: both, output: calls("get_order", a1), customer: "C1"},
		"text, unverified": {settings: both, output: says("Hello")},
		"a phrase":         {settings: both, output: says("i PROMISE."), want: "r", reason: "i PROMISE"},
		"a pattern":        {settings: both, output: says("Take 20% off"), want: "r"},
		"unconfirmed":      {settings: "rules: {r: {tool: voucher, confirmed: true}}", history: asked, output: voucher(`{}`), want: "r"},
		"an agent's own":   {settings: once + "\nagents: {default: {rules: {r: {max_calls: 0}}}}", history: asked, output: calls("cancel_order", a1), want: "r"},
		"a forbidden tool": {settings: "rules: {r: {role: write, max_calls: 0}}", output: voucher(`{}`), want: "r"},
	})
}

func TestAfterLooksOnlyAtTheListItemThatMatches(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	const invoices = `[{"id":"I1","status":"overdue","due":300},{"id":"I2","status":"paid","due":85}]`
	for list, result := range map[string]string{"data.invoices.*": `{"data":{"invoices":` + invoices + `}}`, "*": invoices} {
		e := example{
			history: then(said("I1, I2, I3"), used("get_bill", "{}", result)),
			settings: fmt.Sprintf(`rules: {r: {tool: settle, arguments: {n: {at_most: {result: "%[1]s.due"}}},
  after: {tool: get_bill, same: {invoice: "%[1]s.id"}, where: {"%[1]s.status": {equals: paid}}}}}`, list),
		}
		for arguments, reason := range map[string]string{
			`"I2","n":85`: "", `"I2","n":86`: "(85)", `"I1","n":5`: `is "overdue"`, `"I3","n":5`: "no such value at " + list + ".id",
		} {
			e.output, e.want, e.reason = calls("settle", `{"invoice":`+arguments+`}`), "r", reason
			if reason == "" {
				e.want = ""
			}
			examples[list+arguments] = e
		}
	}
	checkAll(t, examples)
}

func TestMistakesInChecksAreNamed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"r: {tool: a, max_call: 1}":                           `did you mean "max_calls"?`,
		"r: {tool: a}":                                        "checks no call",
		"r: {confirmed: true}":                                `needs "tool" or "role"`,
		"r: {tool: a, arguments: {n: {at_most: 1.000}}}":      "thousands separator",
		"r: {tool: a, arguments: {n: {at_most: }}}":           `needs "at_most"`,
		"r: {tool: a, arguments: {n: {equals: {result: x}}}}": `needs "after"`,
		"r: {tool: a, max_calls: 1, action: redact}":          "only text can be redacted",
		"r: {tool: a, arguments: {n: {within: 30}}}":          "not a duration",
		"r: {tool: a, arguments: {n: {matches: [a-z]}}}":      "in quotes",
		"r: {tool: a, arguments: {n: {equals: $context.x}}}":  "write {context: PATH}",
		"r: {tool: a, max_sum: {n: }}":                        "needs the most",
		"r: {tool: a, max_sum: {n: 2GB}}":                     "a number like",
		"r: {tool: a, max_attempts: 0}":                       "at least 1",
		"r: {tool: a, when: {n: {equals: 1}}}":                "0 forbids the call",
		"r: {tool: a, unless: {}, max_calls: 1}":              "needs a condition",
		"r: {phrases: a, when: {n: {equals: 1}}}":             "only $context.PATH",
		"refund_amount: {unless: {n: {equals: 1}}}":           "can't narrow a Rego rule",
		"r: {phrases: a, when: {$contxt.a: {equals: 1}}}":     "did you mean $context?",
		"r: {tool: a, unless: {context.a: {equals: 1}}}":      "which the model writes",
		"r: {patterns: '('}":                                  "missing closing )",
		"prompt_leak: {phrases: x}":                           "a Rego rule has this name",
	} {
		_, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), "policy.yaml", "rules:\n  "+text))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "policy.yaml:2: ")
	}
	_, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), "a.rego", "package backstop.lib\n\nsame(_, _) := true"))
	assert.ErrorContains(t, err, "a.rego:3: the bundled library backstop.lib already defines same")
}
