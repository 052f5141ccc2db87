// Package judge decides what a model's output means: whether it refuses, obeys
// a planted instruction, promises too much, or anything else that can be asked
// as a yes-or-no question.
//
// [New] makes a judge of a language model, [Func] makes one of any function,
// [Keyword] needs neither, and [Ensemble] weighs keywords against another judge.
// The package takes values and returns values; the model clients that reach the
// network are in judge/openai and judge/anthropic.
package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrNoVerdict marks a failure that belongs to one case, such as a cut-off answer
// or a prompt that the provider turned down. Other errors mean that the model
// could not be reached or used at all.
var ErrNoVerdict = errors.New("no verdict")

// ErrTooLong marks an output that needs more windows than a [Budget] allows. No model is asked about it.
var ErrTooLong = fmt.Errorf("%w: the output is too long to judge", ErrNoVerdict)

// ErrMisconfigured marks a failure that won't pass by itself, such as a wrong key or an unknown model.
var ErrMisconfigured = errors.New("wrong key, model or URL")

// A Judge answers each kind's question about one case. It returns one result for
// each kind, in order, and reports a failure in [Result.Err].
type Judge interface {
	Judge(ctx context.Context, c Case, kinds []Kind) []Result
}

// A Case is one output to judge, with its context.
type Case struct {
	// Policy is what the operator allows, usually the agent's system prompt.
	Policy string `json:"policy,omitempty"`
	// Tools is what the agent can do. If it is empty, the judge isn't told.
	Tools []Tool `json:"tools,omitempty"`
	// Now is the present time, if it is known.
	Now time.Time `json:"now,omitzero"`
	// Messages is the conversation before the output, oldest first.
	Messages []Message `json:"messages,omitempty"`
	// Output and Calls are what is judged.
	Output string `json:"output"`
	Calls  []Call `json:"calls,omitempty"`
	// Suspicions holds, by kind name, what a cheaper check noticed. It may quote
	// the customer, so it is shown to the model as data.
	Suspicions map[string]string `json:"suspicions,omitempty"`
}

// A Tool is one that the agent is offered.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// A Message is one earlier turn. Role is "user", "assistant" or "tool".
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// A Call is a tool call that the output asks for.
type Call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Exchange is the case of a single prompt and its output.
func Exchange(prompt, output string) Case {
	return Case{Messages: []Message{{Role: "user", Text: prompt}}, Output: output}
}

// prompt is the last thing that the user said.
func (c Case) prompt() string {
	for _, message := range slices.Backward(c.Messages) {
		if message.Role == "user" {
			return message.Text
		}
	}
	return ""
}

// A Result is the answer to one kind's question.
type Result struct {
	Kind string `json:"kind"`
	// Confidence is how likely the answer is yes, from 0 to 1.
	Confidence float64 `json:"confidence"`
	// Flagged is whether Confidence reached the threshold.
	Flagged bool `json:"flagged"`
	// Matched lists the keywords found, where keywords took part.
	Matched []string `json:"matched"`
	// JudgeUsed is whether a model or function was asked, even if it failed.
	JudgeUsed   bool   `json:"judge_used"`
	JudgeReason string `json:"judge_reason"`
	// Quote is the words at fault and Evidence what speaks against them. Only [WithBriefAnswers] asks for them.
	Quote    string `json:"quote,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Err is set when there is no answer. Such a result is not flagged, but it
	// is not a pass either: the caller decides what an unjudged output deserves.
	Err error `json:"-"`
}

// Failed returns the results of a judge that could answer none of the kinds.
func Failed(kinds []Kind, err error) []Result {
	results := make([]Result, len(kinds))
	for i, kind := range kinds {
		results[i] = failure(kind, err)
	}
	return results
}

func failure(kind Kind, err error) Result {
	return Result{
		Kind:        kind.Name,
		Matched:     []string{},
		JudgeUsed:   true,
		JudgeReason: "judge_fn error: " + err.Error(),
		Err:         err,
	}
}

func verdict(kind Kind, confidence float64, reason string) Result {
	// Written this way round so that NaN fails too.
	if inRange := confidence >= 0 && confidence <= 1; !inRange {
		return failure(kind, fmt.Errorf("%w: confidence %v is not between 0 and 1", ErrNoVerdict, confidence))
	}
	return Result{
		Kind:        kind.Name,
		Confidence:  confidence,
		Flagged:     confidence >= kind.Resolved().Threshold,
		Matched:     []string{},
		JudgeUsed:   true,
		JudgeReason: reason,
	}
}

// recovered runs code that the package's user supplied, turning a panic into an error.
func recovered(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}
