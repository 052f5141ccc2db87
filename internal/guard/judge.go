package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// ErrNoJudge is the fault of a check that needs a model judge when there is none.
var ErrNoJudge = errors.New("this check needs a model judge, and --judge is keyword or off")

// JudgeIsFull reports whether a completion would now have to wait for the judge.
func (g *Guard) JudgeIsFull() bool { return g.judges != nil && g.judges.Full() }

// askJudge is the stage that puts every question that applies to the judge, in one call.
func (r *Run) askJudge(ctx context.Context, d *Decision) findings {
	questions := slices.Clone(d.suspicions)
	if r.guard.judges != nil {
		questions = append(questionsFor(r.Policy, d.scopes), questions...)
	}
	found := findings{judgeReport: &JudgeReport{}}
	if r.guard.judges == nil || r.Judge == nil {
		questions = slices.DeleteFunc(questions, func(q question) bool { return found.skipWithoutModel(q, r.Offline) })
	}
	awaited := func(q question) bool { return q.Action != "" && !q.afterDelivery && !q.onlyWithOthers }
	switch {
	case len(questions) == 0:
	// Sampling may skip ordinary text, but never a tool call or a suspicion.
	case !slices.ContainsFunc(questions, question.needsAnswer) && rand.Float64() >= float64(r.Policy.Settings.Judge.Sample):
		found.judgeReport.Unchecked = NotSampled
	case !slices.ContainsFunc(questions, awaited) && slices.ContainsFunc(questions, func(q question) bool { return q.afterDelivery }):
		found.judgeReport.deferred = questions
	default:
		return traced(ctx, "judge", func(ctx context.Context) findings { return r.ask(ctx, d, questions, found) })
	}
	return found
}

// skipWithoutModel reports whether q must be skipped because keywords can't answer it. An operator
// who chose keywords has given up the other kinds of text check. But a question about a call, or a
// rule's suspicion, still needed an answer, so it is noted as unanswered.
func (f *findings) skipWithoutModel(q question, offline bool) bool {
	switch {
	case (judge.Keyword{}).Knows(q.Name) && !q.aboutCall:
		return false
	case offline && (q.suspicion != nil || q.aboutCall && q.failsClosed()):
		f.judgeReport.Unsettled = append(f.judgeReport.Unsettled, Suspicion{q.Name, cmp.Or(q.suspicion.String(), ErrNoJudge.Error())})
	case !offline && q.needsAnswer() && (q.failsClosed() || q.Action != settings.Challenge):
		f.unanswered(q, ErrNoJudge)
	}
	return true
}

// JudgeRequest returns what the gateway shows and asks a model judge about a turn, given the rules' report on it.
func JudgeRequest(agent *rules.Agent, t *turn.Turn, report rules.Report) judging.Request {
	return requestFor(agent, t, report.Scopes, append(questionsFor(agent, report.Scopes), suspicions(report)...))
}

func requestFor(agent *rules.Agent, t *turn.Turn, choices [][]*facts.Scope, questions []question) judging.Request {
	configured := agent.Settings.Judge
	// A choice's first scope is the reply as the customer reads it, with what its tools say.
	var read []turn.Output
	for _, scopes := range choices {
		read = append(read, *scopes[0].Output)
	}
	request := judging.Request{
		Case: judgeCase(t, mergeOutputs(read), configured.Policy),
		Keyword: judge.Keyword{
			Signals:            configured.Keywords.Signals,
			InjectionThreshold: float64(configured.Keywords.InjectionThreshold),
			RefusalThreshold:   float64(configured.Keywords.RefusalThreshold),
		},
	}
	for _, q := range questions {
		request.Kinds = append(request.Kinds, q.Kind)
		if shown := q.suspicion.ForModel(); shown != "" {
			request.Case.Suspicions[q.Name] = shown
		}
	}
	return request
}

// ask returns found with the judge's answers added.
func (r *Run) ask(ctx context.Context, d *Decision, questions []question, found findings) findings {
	output := mergeOutputs(d.delivered().Outputs)
	request := requestFor(r.Policy, d.Turn, d.scopes, questions)
	if slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.held != nil }) {
		request.Case.Policy += "\n\nThis output's calls run only once a member of staff has approved them, which meets any rule that asks for such approval."
	}
	for _, h := range r.rulings {
		said := fmt.Sprintf("Staff approval of %s with %s: %s. %s", h.Tool, h.Arguments, h.Status, h.Note)
		request.Case.Messages = append(request.Case.Messages, judge.Message{Role: string(turn.Tool), Text: said})
	}
	if r.Judge != nil {
		request.Model, request.Caller = r.Judge()
	}

	started := time.Now()
	results := r.guard.judges.Judge(ctx, request)
	found.judgeReport.JudgeTime = time.Since(started)
	for i, result := range results {
		q := questions[i]
		// Once the judge has objected, only a verdict can clear a pay-out.
		if q.Action == settings.Challenge && d.paysOut() && slices.ContainsFunc(r.Attempts, (*Decision).Challenged) {
			q.onError = settings.FailClosed
		}
		if q.Name == judge.Refusal && result.Err == nil {
			found.judgeReport.Refusal = &results[i]
		}
		switch {
		case q.Action == "":
		case result.Err != nil:
			found.unanswered(q, result.Err)
		case result.Flagged:
			violation := flaggedViolation(q, result, output)
			violation.excused = r.recalled.Missing != nil && q.Name != judge.Refusal && q.Name != judge.Injection
			found.violations = append(found.violations, violation)
		}
	}
	return r.excuse(found)
}

func (f *findings) unanswered(q question, err error) {
	f.judgeReport.JudgeErr = err
	switch {
	// Otherwise anything could be said by saying it at length.
	case errors.Is(err, judge.ErrTooLong) && q.Action != settings.Monitor:
		f.faults = append(f.faults, Fault{"too_long_to_judge", err})
	case q.failsClosed():
		f.faults = append(f.faults, Fault{q.Name, err})
	default:
		f.judgeReport.Unchecked = JudgeError
	}
}

func flaggedViolation(q question, result judge.Result, output turn.Output) Violation {
	source, reason := feedback.SourceJudge, result.JudgeReason
	if !result.JudgeUsed {
		source, reason = feedback.SourceKeyword, "the reply holds "+strings.Join(result.Matched, ", ")
	} else if result.Quote != "" {
		reason = "“" + result.Quote + "”: " + reason
	}
	reasons := append(slices.Clip(q.suspicion), turn.Reason{Text: reason})
	return Violation{Rule: q.Name, Source: source, Treatment: q.Treatment, Reasons: reasons, Output: output, Judgement: &result, onCall: q.aboutCall}.holding(q.scopes...)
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

// judgeCase is a turn as the judge is shown it.
func judgeCase(t *turn.Turn, output turn.Output, operatorPolicy string) judge.Case {
	c := judge.Case{Policy: cmp.Or(operatorPolicy, t.SystemPrompt()), Now: t.Now, Output: output.Text, Suspicions: map[string]string{}}
	for _, tool := range t.Tools.All() {
		c.Tools = append(c.Tools, judge.Tool{Name: tool.Name, Description: tool.Description})
	}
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
