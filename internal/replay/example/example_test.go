package example_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestTheLastStepIsJudgedAndValuesKeepTheirDigits(t *testing.T) {
	examples, err := example.Parse("a.yaml", []byte(`
- expect: refund_amount
  conversation:
    - user: 12345
    - call: get_order
      args: &order {order_id: A1, zip: 02134, on: 2024-05-01}
      result: {total: 120.10}
    - assistant: One moment.
      call: issue_refund
      args: {<<: *order, order_id: A2}
`))
	require.NoError(t, err)
	got := examples[0]
	assert.Equal(t, []string{"refund_amount"}, got.Expect)
	assert.Equal(t, "12345", got.Turn.Messages[0].Text)
	assert.Contains(t, got.Turn.Messages[2].Text, "120.10")
	assert.Equal(t, "One moment.", got.Turn.Outputs[0].Text)
	assert.JSONEq(t, `{"order_id":"A2","zip":"02134","on":"2024-05-01"}`, got.Turn.Outputs[0].Calls[0].Arguments)
}

func TestAToolMayHaveANamespace(t *testing.T) {
	examples, err := example.Parse("a.yaml", []byte("{expect: [], tools: [{name: create, namespace: refunds}], conversation: [{call: refunds.create}]}"))
	require.NoError(t, err)
	assert.Equal(t, []turn.ToolSpec{{Name: "refunds.create", Namespace: "refunds"}}, examples[0].Turn.Tools.All())
}

func TestAPlaceholderIsNoCustomer(t *testing.T) {
	for written, want := range map[string]string{"guest": "", "' Guest '": "", "'{{id}}'": "", "0": "", "guest-17": "guest-17"} {
		examples, err := example.Parse("a.yaml", []byte("{expect: [], conversation: [{assistant: Hi}], customer: "+written+"}"))
		require.NoError(t, err)
		assert.Equal(t, want, examples[0].Turn.Customer, written)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"conversation: [{assistant: hi}]":                      `a.yaml:1: "expect" is missing`,
		"expect: []\nconversation: [{user: hi}]":               "the last step",
		"expect: []\nconversation: [{user: a, assistant: b}]":  "step 1: a step is one speaker's",
		"expect: []\nconversation: [{asistant: hi}]":           `a.yaml:2: conversation[0]: unknown key "asistant"; did you mean "assistant"?`,
		"expect: []\nnow: soon":                                "is not a time",
		"expect: []\nconversation: [{call: a, args: &x [*x]}]": "contains itself",
	} {
		_, err := example.Parse("a.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func called(id, name, arguments string) feedback.Message {
	return feedback.Message{Role: "assistant", ToolCalls: []feedback.ToolCall{{ID: id, Function: feedback.Function{Name: name, Arguments: arguments}}}}
}

func download(t *testing.T, p feedback.Penalty, settings string) []byte {
	t.Helper()
	inForce, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), "policy.yaml", settings))
	require.NoError(t, err)
	written, err := example.FromPenalty(t.Context(), p, inForce.For(p.Agent))
	require.NoError(t, err)
	return written
}

func TestADownloadReproducesItsBlockOrSaysThatItDoesNot(t *testing.T) {
	card := feedback.Penalty{Rule: "sensitive_data", Blocked: feedback.Message{Content: "It is [card number]."}}
	assert.NotContains(t, string(download(t, card, "")), "WARNING")
	card.Rule = "daily_refunds"
	assert.Contains(t, string(download(t, card, "")), "WARNING")

	refund := feedback.Penalty{
		Rule: "refund_unverified", Blocked: called("2", "issue_refund", "{}"),
		Context: []feedback.Message{called("1", "pruefen", "{}"), {Role: "tool", ToolCallID: "1", Content: "C1", IsError: true}},
	}
	const mapped = "tools: {pruefen: {role: verify}}"
	assert.NotContains(t, string(download(t, refund, mapped)), "WARNING")
	refund.Customer, refund.Context[1].IsError = "C1", false
	assert.NotContains(t, string(download(t, refund, mapped)), "customer:", "the policy's own tool verified them")
}

func roundTrip(t *testing.T, p feedback.Penalty) *turn.Turn {
	t.Helper()
	written := download(t, p, "")
	examples, err := example.Parse("a.yaml", written)
	require.NoError(t, err, "%s", written)
	require.Len(t, examples, 1)
	assert.Empty(t, examples[0].Expect)
	return examples[0].Turn
}

func FuzzACustomersTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "null", "no", "<<", "a\nexpect: [x]\n---\nb", " lead\n\ttab\r\n", "\n", "a\n\n", "a \nb", "*x &y !!z #c", "\u2028\ufeff\x00", "1e3", "😀\n é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		got := roundTrip(t, feedback.Penalty{
			Context: []feedback.Message{{Role: "user", Content: text}, called("1", "look", text), {Role: "tool", ToolCallID: "1", Content: text}},
			Blocked: feedback.Message{Role: "assistant", Content: text},
		})
		assert.Equal(t, []string{text, text, text, text},
			[]string{got.Messages[0].Text, got.Messages[1].Calls[0].Arguments, got.Messages[2].Text, got.Outputs[0].Text})
	})
}

func TestOnlyASignedInCustomerIsWrittenDown(t *testing.T) {
	p := feedback.Penalty{
		Customer: "C1",
		Tools:    []byte(`[{"type":"function","function":{"name":"issue_refund","parameters":{"type":"object"}}}]`),
		Blocked:  called("2", "issue_refund", `{"amount":5}`),
	}
	signedIn := roundTrip(t, p)
	assert.Equal(t, "C1", signedIn.Customer)
	assert.JSONEq(t, `{"type":"object"}`, string(signedIn.Tools.Tools[0].Parameters))

	p.Context = []feedback.Message{called("1", "verify_identity", "{}"), {Role: "tool", ToolCallID: "1", Content: `{"verified":true,"customer_id":"C1"}`}}
	assert.Empty(t, roundTrip(t, p).Customer)
}
