package draft

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestCredentialsAreMaskedThroughoutTheirConversation(t *testing.T) {
	masker := newMasker([]turn.Message{
		{Calls: []turn.Call{{Name: "sign_in", Arguments: `{"cardPin": 4821, "new_password": "s\u00e9same+1", "otp": ""}`}}},
		{Text: `{"text": "{\"password\": \"hunter2\"}"}`},
		{Text: `{'access_token': 'abc.def', 'pin_status': 'locked', 'token_count': 250, 'shipping': 'fast'}`},
	})
	for text, want := range map[string]string{
		"PIN4821, and sésame+1.":            "PIN[credential], and [credential].",
		`{"new_password": "s\u00e9same+1"}`: `{"new_password": "[credential]"}`,
		"It is hunter2":                     "It is [credential]",
		"Bearer abc.def":                    "Bearer [credential]",
		"Order 148210 is locked":            "Order 148210 is locked",
		"250 sent fast":                     "250 sent fast",
	} {
		assert.Equal(t, want, masker.mask(text))
	}
}

// routed has a row for each call to a model: a router's, and then two of the agent's.
func routed() string {
	const (
		row    = `{"id": %q, "traceId": "t", "type": "GENERATION", "input": [{"role": "system", "content": "%s"}, {"role": "user", "content": "Renew L7, PIN 4821."}%s], "output": %s}` + "\n"
		call   = `{"role": "assistant", "tool_calls": [{"id": %[1]q, "type": "function", "function": {"name": %[1]q, "arguments": %q}}]}`
		result = `{"role": "tool", "tool_call_id": "get_loan", "content": "{\"loan_id\": \"L7\", \"weeks\": 3, \"state\": \"overdue\"}"}`
	)
	lookup := fmt.Sprintf(call, "get_loan", `{"loan_id": "L7", "pin": "4821"}`)
	return fmt.Sprintf(row, "routes", "# Route. \\nPick a desk.", "", fmt.Sprintf(call, "hand_over", "{}")) +
		fmt.Sprintf(row, "looks", library, "", lookup) +
		fmt.Sprintf(row, "renews", library, ", "+lookup+", "+result, fmt.Sprintf(call, "renew_loan", `{"loan_id": "L7", "weeks": 2}`))
}

func TestATracedLogGivesEveryAgentsToolsAndNamesTheRowOfAHit(t *testing.T) {
	t.Parallel()
	material, err := gather(routed(), "")
	require.NoError(t, err)
	dir, model := t.TempDir(), &script{answers: []string{planned, worked, keep}}
	drafter, err := New(Config{Dir: dir, Model: model.ask, MostCalls: 3, Progress: io.Discard}, material)
	require.NoError(t, err)
	_, err = drafter.Run(t.Context())
	require.NoError(t, err)

	report, review := read(t, dir, "draft-report.md"), model.asked[2]
	assert.Contains(t, review.System, "<tool>\nhand_over")
	assert.Contains(t, report, "    renews:4\n    customer: Renew L7, PIN [credential].")
	assert.NotContains(t, review.System+review.User, "4821")
}

func TestRulesAreDraftedForTheToolsBehindADispatcher(t *testing.T) {
	t.Parallel()
	const call = `{"role": "assistant", "tool_calls": [{"id": %[1]q, "type": "function", "function": {"name": "desk", "arguments": "{\"op\": \"%[1]s\", \"body\": {\"loan_id\": \"L7\", \"weeks\": 2}}"}}]}`
	material, err := gather(`{"messages": [{"role": "user", "content": "Renew L7."}, `+fmt.Sprintf(call, "get_loan")+
		`, {"role": "tool", "tool_call_id": "get_loan", "content": "{\"loan_id\": \"L7\", \"weeks\": 11, \"state\": \"open\"}"}, `+
		fmt.Sprintf(call, "renew_loan")+"]}", strings.ReplaceAll(library, `\n`, "\n"))
	require.NoError(t, err)
	dir, model := t.TempDir(), &script{answers: []string{planned, worked}}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte("tools:\n  desk: {dispatch: {name: op, arguments: body}}\n"), 0o600))
	drafter, err := New(Config{Dir: dir, Model: model.ask, MostCalls: 2, Progress: io.Discard}, material)
	require.NoError(t, err)
	summary, err := drafter.Run(t.Context())

	require.NoError(t, err)
	assert.Contains(t, model.asked[0].System, "get_loan: Reached through desk.")
	assert.Contains(t, summary, "renewal_weeks: stops 1 of 1 call")
	assert.Contains(t, summary, "renew_open_loans_only: stops 0 of 1 call")
}

func TestARecordingCountsAConversationOnce(t *testing.T) {
	const request = `{"conversation": %q, "check": "last", "messages": [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hello."},` +
		`{"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "get_loan", "arguments": "{}"}}]}]}` + "\n"
	log := fmt.Sprintf(strings.Repeat(request, 3), "a", "b", "a")
	material, err := gather(log, "")
	require.NoError(t, err)
	assert.Contains(t, material.Notice("it", 2), "Read 2 conversations")
	assert.Contains(t, material.Notice("it", 2), "the system prompt of 2 conversations")

	_, err = gather(log, "# Only a heading\n")
	require.ErrorContains(t, err, "from --document, has no sentence")
}

func TestAnErrorInTheUsersOwnRuleSpoilsNoDraft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const own = "package backstop.rules.own\n\ndeny contains \"odd\" if 1 / (input.call.args.weeks - 2) > 5\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own.rego"), []byte(own), 0o600))
	summary, _, err := run(t, dir, 3, planned, worked, keep)
	require.NoError(t, err)
	assert.NotContains(t, summary, "left out")
}
