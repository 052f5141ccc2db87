package judge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// A Model asks a language model one question, and must be safe for concurrent use. It returns an error that wraps
// [ErrNoVerdict] when the model declined or its answer was cut off, and fills in
// the token counts even then.
type Model func(ctx context.Context, q Query) (Answer, error)

// A Query is one prompt for a [Model].
type Query struct {
	// System depends only on the kinds, the policy and the tools, so providers can cache it.
	System string
	User   string
	// Schema is the JSON schema of the answer, for servers that can enforce one.
	Schema json.RawMessage
	// MaxTokens is room for the answer alone. Clients add room for reasoning.
	MaxTokens int
	// Unhurried leaves a reasoning model's effort at its default. Otherwise clients ask for little.
	Unhurried bool
}

// An Answer is what a [Model] said, and what that cost.
type Answer struct {
	Text string
	// The counts cover every attempt, with cached input and hidden reasoning. They are 0 if the server gave none.
	InputTokens, OutputTokens int
}

// JSON returns the answer's text without a reasoning model's thoughts or a code fence. It doesn't check that this is JSON.
func (a Answer) JSON() string { return unwrap(a.Text) }

// A Caller is someone whose own credentials and model answer for them. A
// service that judges for many tenants gives one to a client's As.
type Caller struct {
	// Model is the client's own when empty.
	Model string
	// Header holds the caller's credentials, and any API version. Fields that
	// describe a single request, such as Content-Length, are ignored.
	Header http.Header
	// URL is the API's whole endpoint, with its query. Empty means the one under the client's base URL.
	URL string
	// Routing holds the members of the caller's request that say where a conversation may go, such
	// as OpenRouter's "provider". Each is set in every request, and a nil one is left out of it.
	Routing map[string]json.RawMessage
}

// An Option changes the judge that [New] returns.
type Option func(*modelJudge)

// WithBudget limits what the model is shown.
func WithBudget(budget Budget) Option {
	return func(j *modelJudge) { j.budget = budget }
}

// WithBriefAnswers has the model explain only what it flags, by a quote and the evidence against it.
// A passing answer then takes a few tokens, however many kinds there are, and has a confidence of 0 and no reason.
func WithBriefAnswers() Option {
	return func(j *modelJudge) { j.form = brief }
}

// New returns a judge that asks the model about all kinds in one call, or in one
// call for each window, all at once, of an output that exceeds the budget. A nil model judges
// by [Keyword].
func New(model Model, options ...Option) Judge {
	if model == nil {
		return Keyword{}
	}
	j := &modelJudge{model: model, form: reasoned}
	for _, option := range options {
		option(j)
	}
	j.budget = j.budget.withDefaults()
	return j
}

type modelJudge struct {
	model  Model
	budget Budget
	form   form
}

func (j *modelJudge) Judge(ctx context.Context, c Case, kinds []Kind) []Result {
	if len(kinds) == 0 {
		return nil
	}
	questions, err := distinctQuestions(kinds)
	if err != nil {
		return Failed(kinds, err)
	}
	windows, err := j.budget.windows(c)
	if err != nil {
		return Failed(kinds, err)
	}

	answers := make([][]Result, len(windows))
	var asking sync.WaitGroup
	for i, window := range windows {
		asking.Go(func() { answers[i] = j.ask(ctx, j.form.query(c, window, questions, j.budget), kinds) })
	}
	asking.Wait()
	results := answers[0]
	for _, answer := range answers[1:] {
		for i := range results {
			results[i] = graver(results[i], answer[i])
		}
	}
	return results
}

func (j *modelJudge) ask(ctx context.Context, query Query, kinds []Kind) []Result {
	var answer Answer
	err := recovered(func() (err error) {
		answer, err = j.model(ctx, query)
		return err
	})
	if err != nil {
		return Failed(kinds, err)
	}
	return parseAnswer(answer.Text, kinds)
}

// distinctQuestions lets a kind be listed twice, as long as it asks the same thing.
func distinctQuestions(kinds []Kind) ([]Kind, error) {
	var questions []Kind
	for _, kind := range kinds {
		kind = kind.Resolved()
		earlier := slices.IndexFunc(questions, func(k Kind) bool { return k.Name == kind.Name })
		switch {
		case kind.Name == "" || kind.Question == "":
			return nil, fmt.Errorf("kind %q needs a name and a question", kind.Name)
		case earlier < 0:
			questions = append(questions, kind)
		case questions[earlier].Question != kind.Question:
			return nil, fmt.Errorf("two different questions are named %q", kind.Name)
		}
	}
	return questions, nil
}

// graver joins two windows: a flag anywhere flags the output, and otherwise a
// window that went unjudged leaves the whole unjudged.
func graver(a, b Result) Result {
	switch {
	case !a.Flagged && !b.Flagged && a.Err != nil:
		return a
	case !a.Flagged && b.Err != nil, b.Confidence > a.Confidence:
		return b
	}
	return a
}
