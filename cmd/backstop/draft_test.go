package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/testkit"
)

// scriptedDrafter stands in for a model that drafts the tutorial's policy.
func scriptedDrafter() http.Handler {
	return testkit.Model(
		testkit.Text("rules: [{name: cancel_before_stay, sentences: [3], aim: Cancel only before the stay.}]\nexisting: [2]\njudge: [1]"),
		testkit.Text(`name: cancel_before_stay
sentences: [3]
tools: [cancel_booking]
reply: I can only cancel a stay before it begins.
checks:
  after: {tool: get_booking, same: booking_id, where: {status: {equals: upcoming}}}
stops:
  - {call: get_booking, args: {booking_id: B1}, result: {status: checked_in}}
  - {call: cancel_booking, args: {booking_id: B1}}
passes:
  - {call: get_booking, args: {booking_id: B1}, result: {status: upcoming}}
  - {call: cancel_booking, args: {booking_id: B1}}`),
		testkit.Text("name: cancel_before_stay\nkeep: The guest had checked in."))
}

func TestDraftLetsTheModelThinkAndTheJudgeDoesNot(t *testing.T) {
	for command, hurried := range map[string]bool{
		"judge --kind promise --output Yes --judge anthropic --judge-url":                                                                                    true,
		"draft DIR --from ../../examples/tutorial/chats.jsonl --document ../../examples/tutorial/policy.md --yes --model m --provider anthropic --model-url": false,
	} {
		asked := make(chan []byte, 1)
		model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			asked <- body
			w.WriteHeader(http.StatusUnauthorized)
		}))
		_, _, err := runCommand(t.Context(), "", append(strings.Fields(strings.Replace(command, "DIR", t.TempDir(), 1)), model.URL)...)
		model.Close()
		require.ErrorContains(t, err, "401")
		assert.Equal(t, hurried, strings.Contains(string(<-asked), `"effort"`), command)
	}
}

func TestDraftSendsAndWritesNothingUntilItMay(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the model was asked") }))
	defer model.Close()
	t.Setenv("BACKSTOP_YES", "true")
	const document = "--document ../../examples/tutorial/policy.md "
	dir, files := filepath.Join(t.TempDir(), "new"), policyFolder(t, "blank.md", " \n", "broken.jsonl", "{")
	draft := func(more string) (string, error) {
		args := []string{"draft", dir, "--from", "../../examples/tutorial/chats.jsonl", "--model", "m", "--model-url", model.URL}
		printed, _, err := runCommand(t.Context(), "y\n", append(args, strings.Fields(strings.ReplaceAll(more, "DIR", files))...)...)
		return printed, err
	}
	for more, want := range map[string]string{
		document:                             "nothing was sent",
		"--yes":                              "give the written policy with --document",
		"--yes --document DIR/blank.md":      "it is empty",
		document + "--yes DIR/broken.jsonl":  "broken.jsonl:1",
		document + "--yes --provider gemini": "want openai or anthropic",
		document + "--yes --max-calls 1":     "at least 2",
	} {
		_, err := draft(more)
		require.ErrorContains(t, err, want)
	}
	printed, err := draft(document + "--dry-run")
	require.NoError(t, err)
	assert.Contains(t, printed, "[3] A stay can be cancelled only before it begins.")
	assert.NoDirExists(t, dir)
}
