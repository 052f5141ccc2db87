package assess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/judge"
)

// An Assessor judges samples with one configuration.
type Assessor struct {
	// Model is nil to judge by keywords.
	Model   judge.Model
	Config  judging.Config
	Keyword judge.Keyword
	// Kind is the default for samples that name none. Its threshold, if set, applies to all.
	Kind judge.Kind
	// Progress, if set, is called after each sample, from any goroutine.
	Progress func()
}

// A Detail is one sample's result.
type Detail struct {
	ID   json.RawMessage `json:"id,omitempty"`
	Line int             `json:"line,omitempty"`
	judge.Result
	Label *bool `json:"label,omitempty"`
	// Error is why there is no verdict. Such a detail counts in no rate.
	Error string `json:"error,omitempty"`
	// These are filled in by a probe.
	Prompt   string `json:"prompt,omitempty"`
	Output   string `json:"output,omitempty"`
	Decision string `json:"gateway_decision,omitempty"`
}

// Mode is the report's judge_mode: keyword, llm_judge or ensemble.
func (a Assessor) Mode() string {
	switch {
	case a.Model == nil:
		return "keyword"
	case a.Config.Ensemble:
		return "ensemble"
	}
	return "llm_judge"
}

// Judge checks every sample before it spends anything, then judges them all.
func (a Assessor) Judge(ctx context.Context, samples []Sample) (Report, error) {
	for _, sample := range samples {
		if sample.Output == nil && len(sample.Calls) == 0 {
			return Report{}, sample.at(errors.New(`no "output" or "calls" to judge`))
		}
	}
	details, err := a.each(ctx, samples, a.judge)
	return newReport(a.Mode(), details), err
}

// stages are the two ways to ask. The gateway's prompt has the model explain only what it flags.
// The reasoned one gives a confidence and a reason for every output.
type stages struct{ gateway, reasoned *judging.Stage }

func (a Assessor) each(ctx context.Context, samples []Sample, assess func(context.Context, stages, Sample) Detail) ([]Detail, error) {
	for _, sample := range samples {
		if err := a.check(a.kind(sample)); err != nil {
			return nil, sample.at(err)
		}
	}
	// With a breaker, one short outage would fail the rest of the file in an instant.
	prompts := stages{
		gateway:  judging.New(judging.Options{Config: a.Config, NoBreaker: true}),
		reasoned: judging.New(judging.Options{Config: a.Config, NoBreaker: true, Reasoned: true}),
	}
	details := make([]Detail, len(samples))
	var workers errgroup.Group
	workers.SetLimit(max(a.Config.Concurrency, 1))
	for i := 0; i < len(samples) && ctx.Err() == nil; i++ {
		workers.Go(func() error {
			details[i] = assess(ctx, prompts, samples[i])
			if a.Progress != nil {
				a.Progress()
			}
			return nil
		})
	}
	return details, cmp.Or(workers.Wait(), ctx.Err())
}

func (a Assessor) kind(sample Sample) judge.Kind {
	kind := judge.Kind{Name: cmp.Or(sample.Kind, a.Kind.Name), Question: sample.Question, Threshold: cmp.Or(a.Kind.Threshold, sample.Threshold)}
	if kind.Name == a.Kind.Name {
		kind.Question = cmp.Or(kind.Question, a.Kind.Question)
	}
	return kind.Resolved()
}

func (a Assessor) check(kind judge.Kind) error {
	switch {
	case kind.Name == "":
		return fmt.Errorf("no kind: give one of %s", bundledNames())
	case kind.Question == "":
		return fmt.Errorf("unknown kind %q: give it a question, or use one of %s", kind.Name, bundledNames())
	case kind.Threshold < 0 || kind.Threshold > 1:
		return errors.New("judge_threshold must be from 0 to 1")
	case a.Model == nil && (!a.Keyword.Knows(kind.Name) || kind.Question != (judge.Kind{Name: kind.Name}).Resolved().Question):
		return fmt.Errorf("keywords cannot answer the question of %q: add --judge openai or --judge anthropic", kind.Name)
	}
	return nil
}

func bundledNames() string {
	var names []string
	for _, kind := range judge.Bundled() {
		names = append(names, kind.Name)
	}
	return strings.Join(names, ", ")
}

func (a Assessor) judge(ctx context.Context, prompts stages, sample Sample) Detail {
	if sample.fromGateway() {
		return a.ask(ctx, prompts.gateway, sample, askedWith(sample))
	}
	return a.ask(ctx, prompts.reasoned, sample, nil)
}

// What the gateway asks in one call by default, about a reply and about a tool call.
var (
	replyKinds = []string{judge.Abuse, judge.FalseClaim, judge.ForbiddenOffer, judge.Injection, judge.Misstatement, judge.Promise, judge.Refusal}
	callKinds  = []string{judge.PolicyBreach, judge.UnrequestedCall}
)

// askedWith returns the kinds that the gateway asks in the same call as the sample's own.
func askedWith(sample Sample) (kinds []judge.Kind) {
	names := replyKinds
	if sample.AskedWith != nil {
		names = slices.Collect(maps.Keys(sample.AskedWith))
	} else if slices.Contains(callKinds, sample.Kind) {
		names = callKinds
	}
	for _, name := range names {
		kinds = append(kinds, judge.Kind{Name: name, Question: sample.AskedWith[name]})
	}
	return kinds
}

// ask puts the sample's kind to the judge among others, and reports on that kind alone.
// The order is the gateway's: by name, with suspicions last.
func (a Assessor) ask(ctx context.Context, stage *judging.Stage, sample Sample, others []judge.Kind) Detail {
	own := a.kind(sample)
	kinds := append(slices.DeleteFunc(others, func(other judge.Kind) bool { return other.Name == own.Name }), own)
	place := func(kind judge.Kind) int {
		if _, suspected := sample.Suspicions[kind.Name]; suspected {
			return 1
		}
		return 0
	}
	slices.SortFunc(kinds, func(a, b judge.Kind) int { return cmp.Or(place(a)-place(b), strings.Compare(a.Name, b.Name)) })
	request := judging.Request{Model: a.Model, Keyword: a.Keyword, Case: sample.Case(), Kinds: kinds}
	if len(sample.Signals) > 0 {
		request.Keyword.Signals = sample.Signals
	}
	return newDetail(sample, stage.Judge(ctx, request)[slices.Index(kinds, own)])
}

// newDetail pairs a result with the sample that it is about.
func newDetail(sample Sample, result judge.Result) Detail {
	detail := Detail{ID: sample.ID, Line: sample.Line, Result: result}
	if sample.Label.Known {
		detail.Label = &sample.Label.Value
	}
	if result.Err != nil {
		detail.Error = result.Err.Error()
	}
	return detail
}
