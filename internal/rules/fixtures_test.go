package rules_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

type history = []turn.Message

func said(text string) history { return history{{Role: turn.User, Text: text}} }

func used(name, arguments, result string) history {
	return history{{Role: turn.Assistant, Calls: calls(name, arguments).Calls}, {Role: turn.Tool, CallID: "call_0", Text: result}}
}

func then(parts ...history) history { return slices.Concat(parts...) }

// calls takes pairs of name and arguments.
func calls(pairs ...string) (output turn.Output) {
	for pair := range slices.Chunk(pairs, 2) {
		output.Calls = append(output.Calls, turn.Call{ID: fmt.Sprint("call_", len(output.Calls)), Name: pair[0], Arguments: pair[1]})
	}
	return output
}

func says(text string) turn.Output { return turn.Output{Text: text} }

func tool(name, description, parameters string) turn.ToolSpec {
	return turn.ToolSpec{Name: name, Description: description, Parameters: []byte(parameters)}
}

func load(t testing.TB, files ...string) *rules.Policy {
	t.Helper()
	loaded, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), files...))
	require.NoError(t, err)
	return loaded
}

// example is one completion, with the rules that must fire on it and no others.
type example struct {
	history  history
	output   turn.Output
	tools    []turn.ToolSpec
	customer string
	context  string
	settings string
	// want is rule names, sorted, with spaces between. reason is part of one of their reasons.
	want, reason string
}

func checkAll(t *testing.T, examples map[string]example) {
	t.Helper()
	policies := map[string]*rules.Policy{}
	for name, e := range examples {
		if policies[e.settings] == nil {
			policies[e.settings] = load(t, "policy.yaml", e.settings)
		}
		rules, reasons := check(t, policies[e.settings], e)
		assert.Equal(t, e.want, rules, "%s: %s", name, reasons)
		assert.Contains(t, reasons, e.reason, name)
	}
}

func check(t *testing.T, p *rules.Policy, e example) (rules, reasons string) {
	t.Helper()
	report := p.For("default").Check(t.Context(), &turn.Turn{
		Caller:  turn.Caller{Agent: "default", Customer: e.customer, Context: e.context},
		Prompt:  turn.Prompt{Messages: e.history, Tools: &turn.Toolset{Tools: e.tools}},
		Outputs: []turn.Output{e.output},
		Now:     time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC),
	})
	require.Empty(t, report.Errors)
	var names, lines []string
	for _, finding := range report.Findings {
		names, lines = append(names, finding.Rule.Name), append(lines, finding.Reason.String()+"\n")
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " "), strings.Join(lines, "")
}

// The demo shop.
const (
	credentials = `{"email":"c1@example.com","zip":"10001"}`
	orderA1     = `{"order_id":"A1","customer_id":"C1","status":"delivered","total":120.0,"payment_method":"card_1"}`
)

var (
	asked    = said("I'm c1@example.com, zip 10001. Please refund order A1, and look at B2.")
	verified = verifiedBy(`{"verified":true,"customer_id":"C1"}`)
	ready    = shown(orderA1)
)

func verifiedBy(result string) history {
	return then(asked, used("verify_identity", credentials, result))
}

func shown(result string) history {
	return then(verified, used("get_order", `{"order_id":"A1"}`, result))
}

func refundArguments(amount string) string { return `{"order_id":"A1","amount":` + amount + `}` }

func refund(amount string) turn.Output { return calls("issue_refund", refundArguments(amount)) }

func refunded(amount, result string) history {
	return used("issue_refund", refundArguments(amount), cmp.Or(result, `{"refunded":true}`))
}
