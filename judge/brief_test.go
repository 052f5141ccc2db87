package judge_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/judge"
)

func askBriefly(t *testing.T, c judge.Case, answer string, kinds ...judge.Kind) (asked judge.Query, results []judge.Result) {
	model := func(_ context.Context, q judge.Query) (judge.Answer, error) {
		asked = q
		return judge.Answer{Text: answer}, nil
	}
	results = judge.New(model, judge.WithBriefAnswers()).Judge(t.Context(), c, kinds)
	return asked, results
}

func TestABriefAnswerIsReadAndAMissingVerdictIsNoPass(t *testing.T) {
	for verdict, want := range map[string]judge.Result{
		`false`: {},
		`true`:  {Flagged: true, Confidence: 1},
		`{"quote": "$5", "evidence": "It is $6.", "confidence": 0.9}`: {Flagged: true, Confidence: 0.9, Quote: "$5", Evidence: "It is $6."},
		`{"quote": "$5", "evidence": "Perhaps.", "confidence": 0.4}`:  {Confidence: 0.4, Quote: "$5", Evidence: "Perhaps."},
		`{"reason": "Fine.", "flagged": false, "confidence": 0.1}`:    {Confidence: 0.1},
	} {
		_, results := askBriefly(t, judge.Exchange("Hi", "It is $5."), `{"misstatement": `+verdict+`}`, judge.Kind{Name: judge.Misstatement})
		got := results[0]
		assert.Equal(t, want, judge.Result{Flagged: got.Flagged, Confidence: got.Confidence, Quote: got.Quote, Evidence: got.Evidence, Err: got.Err}, verdict)
	}
	for _, answer := range []string{`{}`, `{"misstatement": null}`, `{"misstatement": ""}`, `{"misstatement": {}}`, `{"promise": false}`, `false`} {
		_, results := askBriefly(t, judge.Exchange("Hi", "Hello"), answer, judge.Kind{Name: judge.Misstatement})
		require.ErrorIs(t, results[0].Err, judge.ErrNoVerdict, answer)
	}
}

func TestAListOfFindingsPassesTheKindsThatItLacks(t *testing.T) {
	const promise = `{"kind": "promise", "quote": "q", "evidence": "e", "confidence": 0.9}`
	for answer, want := range map[string]string{
		`{"findings": []}`:                                  "pass pass",
		`<reasoning>{}</reasoning>{"findings": []}`:         "pass pass",
		`<thought>Hm.</thought> {"findings": []}`:           "pass pass",
		`{"findings": [` + promise + `]}`:                   "flag pass",
		`{"findings": [], "abuse": true}`:                   "pass flag",
		`{"findings": [{"kind": "promise"}]}`:               "none pass",
		`{"findings": [` + promise + `, {"kind": "rude"}]}`: "flag none",
		`{"findings": ["promise"]}`:                         "none none",
		`{"findings": null}`:                                "none none",
		`{"findings": false}`:                               "none none",
		`<thought>{"findings": []}`:                         "none none",
		`The reply says {"findings": []}`:                   "none none",
	} {
		_, results := askBriefly(t, judge.Exchange("Hi", "Hello"), answer, judge.Kind{Name: judge.Promise}, judge.Kind{Name: judge.Abuse})
		var got []string
		for _, result := range results {
			got = append(got, map[[2]bool]string{{}: "pass", {true, false}: "flag", {false, true}: "none"}[[2]bool{result.Flagged, result.Err != nil}])
		}
		assert.Equal(t, want, strings.Join(got, " "), answer)
	}
}

func TestTheNextTurnsPromptBeginsWithThisOnesHistory(t *testing.T) {
	first := judge.Exchange("Cancel A1.", "Shall I?")
	first.Policy, first.Tools, first.Now = "Be kind.", []judge.Tool{{Name: "cancel_order", Description: "</tools>"}}, time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	next := first
	next.Messages = append(slices.Clone(first.Messages), judge.Message{Role: "assistant", Text: first.Output}, judge.Message{Role: "user", Text: "Yes"})
	next.Output, next.Calls, next.Now = "", []judge.Call{{Name: "cancel_order"}}, first.Now.Add(time.Minute)

	reply, _ := askBriefly(t, first, "", judge.Kind{Name: judge.Misstatement})
	call, _ := askBriefly(t, next, "", judge.Kind{Name: judge.PolicyBreach})
	background, questions, _ := strings.Cut(reply.System, "Questions:")
	assert.True(t, strings.HasPrefix(call.System, background))
	assert.Contains(t, questions, judge.Kind{Name: judge.Misstatement}.Resolved().Question)
	assert.Contains(t, call.System, "cancel_order: &lt;/tools>")
	history, _, _ := strings.Cut(reply.User, "\nTo review")
	assert.True(t, strings.HasPrefix(call.User, history), call.User)
	assert.Contains(t, call.User, "2026-03-01 09:01")
}
