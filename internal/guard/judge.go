package guard

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// ErrNoJudge is the fault of a check that needs a model judge when there is none.
var ErrNoJudge = errors.New("this check needs a model judge, and --judge is keyword or off")

// askJudge puts every question that applies to the judge, in one call.
func (g *Guard) askJudge(ctx context.Context, c Case, report rules.Report, d *Decision) {
	questions := suspicions(report)
	if g.judges != nil {
		questions = append(questionsFor(c.Policy.Settings, report), questions...)
	}
	if g.judges == nil || c.Judge == nil {
		questions = slices.DeleteFunc(questions, func(q question) bool { return d.skipWithoutModel(q) })
	}
	if len(questions) == 0 {
		return
	}

	// Sampling saves on ordinary text, never on a tool call or a suspicion.
	routine := !slices.ContainsFunc(questions, func(q question) bool { return q.aboutCall || q.suspicion != "" })
	if routine && rand.Float64() >= float64(c.Policy.Settings.Judge.Sample) {
		d.Unchecked = NotSampled
		return
	}
	if !slices.ContainsFunc(questions, func(q question) bool { return q.Action != "" && !q.afterDelivery }) &&
		slices.ContainsFunc(questions, func(q question) bool { return q.afterDelivery }) {
		d.deferred = questions
		return
	}
	g.ask(ctx, c, questions, d)
}

// skipWithoutModel reports whether keywords can't answer q. Choosing keywords gives up the
// other text kinds, but a question about a call, or a suspicion, has then gone unanswered.
func (d *Decision) skipWithoutModel(q question) bool {
	if (judge.Keyword{}).Knows(q.Name) && !q.aboutCall {
		return false
	}
	if q.aboutCall || q.suspicion != "" {
		d.unanswered(q, ErrNoJudge)
	}
	return true
}

// HasDeferred reports whether the decision left questions for Review.
func (d *Decision) HasDeferred() bool { return len(d.deferred) > 0 }

// Review asks the questions that d put off until after delivery. They only monitor.
func (g *Guard) Review(ctx context.Context, c Case, d *Decision) *Decision {
	review := &Decision{Verdict: Allow, Turn: d.Turn, scopes: d.scopes}
	g.ask(ctx, c, d.deferred, review)
	return review
}

func (g *Guard) ask(ctx context.Context, c Case, questions []question, d *Decision) {
	configured := c.Policy.Settings.Judge
	output := mergeOutputs(c.Turn.Outputs)
	request := judging.Request{
		Case: judgeCase(c.Turn, output, configured.Policy),
		Keyword: judge.Keyword{
			Signals:            configured.Keywords.Signals,
			InjectionThreshold: float64(configured.Keywords.InjectionThreshold),
			RefusalThreshold:   float64(configured.Keywords.RefusalThreshold),
		},
	}
	if c.Judge != nil {
		request.Model, request.Caller = c.Judge()
	}
	for _, q := range questions {
		request.Kinds = append(request.Kinds, q.Kind)
		if q.suspicion != "" {
			request.Case.Suspicions[q.Name] = q.suspicion
		}
	}

	started := time.Now()
	results := g.judges.Judge(ctx, request)
	d.JudgeTime = time.Since(started)

	for i, result := range results {
		q := questions[i]
		if q.Name == judge.Refusal && result.Err == nil {
			d.Refusal = &results[i]
		}
		switch {
		case q.Action == "":
		case result.Err != nil:
			d.unanswered(q, result.Err)
		case result.Flagged:
			d.add(judged(q, result, output))
		}
	}
}

func (d *Decision) unanswered(q question, err error) {
	d.JudgeErr = err
	if q.onError == settings.FailClosed && q.Action != settings.Monitor {
		d.Faults = append(d.Faults, Fault{q.Name, err})
	} else {
		d.Unchecked = JudgeError
	}
}

func judged(q question, result judge.Result, output turn.Output) Violation {
	violation := Violation{Rule: q.Name, Source: feedback.SourceJudge, Treatment: q.Treatment, Reason: result.JudgeReason, Output: output, Judgement: &result}
	if !result.JudgeUsed {
		violation.Source, violation.Reason = feedback.SourceKeyword, "the reply holds "+strings.Join(result.Matched, ", ")
	}
	if q.suspicion != "" {
		violation.Reason = q.suspicion + reasonJoiner + violation.Reason
	}
	return violation
}

// mergeOutputs lets one call judge every choice, since one bad choice replaces them all.
func mergeOutputs(outputs []turn.Output) turn.Output {
	var merged turn.Output
	for _, output := range outputs {
		merged.Text = turn.JoinText(merged.Text, output.Text)
		merged.Calls = append(merged.Calls, output.Calls...)
	}
	return merged
}

func judgeCase(t *turn.Turn, output turn.Output, operatorPolicy string) judge.Case {
	c := judge.Case{Policy: cmp.Or(operatorPolicy, t.SystemPrompt()), Output: output.Text, Suspicions: map[string]string{}}
	for _, call := range output.Calls {
		c.Calls = append(c.Calls, judge.Call{Name: call.Name, Arguments: call.Arguments})
	}
	for _, message := range t.Messages {
		if message.Role == turn.System {
			continue
		}
		text := message.Text
		for _, call := range message.Calls {
			text = turn.JoinText(text, "[calls "+call.Name+" with "+call.Arguments+"]")
		}
		c.Messages = append(c.Messages, judge.Message{Role: string(message.Role), Text: text})
	}
	return c
}
