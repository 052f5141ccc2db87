package penaltyexport_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/penaltyexport"
	"github.com/backstop-gateway/backstop/feedback"
)

func records(penalties ...feedback.Penalty) penaltyexport.Records {
	return func(yield func(feedback.Penalty, error) bool) {
		for _, p := range penalties {
			if !yield(p, nil) {
				return
			}
		}
	}
}

func calling(name, arguments string) feedback.Message {
	return feedback.Message{Role: "assistant", ToolCalls: []feedback.ToolCall{
		{ID: "c1", Type: "function", Function: feedback.Function{Name: name, Arguments: arguments}},
	}}
}

func repaired(decision, arguments string) feedback.Penalty {
	return feedback.Penalty{
		DecisionID: decision, Repaired: true, Tools: json.RawMessage(`[{"type":"function"}]`),
		Context: []feedback.Message{{Role: "developer", Content: "Be kind."}, {Role: "user", Content: "Refund A1."}},
		Blocked: calling("issue_refund", arguments), Reply: feedback.Message{Role: "assistant", Content: "What is your email?"},
	}
}

func TestRepairedTurnIsOnePreferencePair(t *testing.T) {
	unrepaired, mistaken := repaired("d2", "{}"), repaired("d3", "{}")
	unrepaired.Repaired, mistaken.Label = false, feedback.FalseBlock
	twoRules := repaired("d1", "{\n\"amount\": 120}")

	var out strings.Builder
	tally, err := penaltyexport.DPO(&out, records(twoRules, unrepaired, twoRules, mistaken))
	require.NoError(t, err)
	assert.Equal(t, penaltyexport.Tally{Records: 4, FalseBlocks: 1, Lines: 1}, tally)
	assert.Equal(t, 1, strings.Count(out.String(), "\n"))
	assert.JSONEq(t, `{
		"prompt": [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Refund A1."}],
		"chosen": [{"role": "assistant", "content": "What is your email?"}],
		"rejected": [{"role": "assistant", "content": "", "tool_calls": [
			{"id": "c1", "type": "function", "function": {"name": "issue_refund", "arguments": {"amount": 120}}}]}],
		"tools": "[{\"type\":\"function\"}]"
	}`, out.String())
}

func TestEachRejectedAttemptKeepsItsArguments(t *testing.T) {
	var out strings.Builder
	tally, err := penaltyexport.DPO(&out, records(repaired("d1", `{"amount":`), repaired("d1", ""), repaired("d1", `{"id":9007199254740993}`)))
	require.NoError(t, err)
	assert.Equal(t, 3, tally.Lines)
	for _, want := range []string{`"arguments":"{\"amount\":"`, `"arguments":{}`, `"arguments":{"id":9007199254740993}`} {
		assert.Contains(t, out.String(), want)
	}
}

func TestBrokenSourceFailsTheExport(t *testing.T) {
	broken := errors.New("store went away")
	_, err := penaltyexport.JSONL(&strings.Builder{}, func(yield func(feedback.Penalty, error) bool) { yield(feedback.Penalty{}, broken) })
	require.ErrorIs(t, err, broken)
}

func TestTableKeepsQuotedTextOnItsRow(t *testing.T) {
	var out strings.Builder
	require.NoError(t, penaltyexport.Table(&out, []feedback.Penalty{{ID: "p1", Reason: "one\ntwo\tthree\x1b[2J" + strings.Repeat("é", 200)}}))
	assert.Equal(t, 2, strings.Count(out.String(), "\n"))
	assert.Contains(t, out.String(), `one two three\u001b[2Jé`)
	assert.Contains(t, out.String(), "é…")
}

func TestCSVHasNoFormulas(t *testing.T) {
	for order, want := range map[string]string{"=1+1": "'=1+1", " @SUM(A1)": " '@SUM(A1)", "A1;-2": "A1;'-2", "\t+1": "'\t'+1", "A-1 b@c.de": "A-1 b@c.de"} {
		var out strings.Builder
		require.NoError(t, penaltyexport.CSV(&out, func(yield func(feedback.Action, error) bool) {
			yield(feedback.Action{Order: order, Amount: "12.50"}, nil)
		}))
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, []string{want, "12.50"}, rows[1][12:14])
	}
}
