package proxy

import (
	"context"
	"slices"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// repair asks the model again: once for a finding that revises or challenges, and up to --repair times
// while its answer is blocked. It waits for a person if one is held. It returns the answer that the final decision is about.
func (e *enforcement) repair(last *answer) *answer {
	for repairs, revisions := e.config.Repairs, 1; ; {
		before := e.run.Final()
		switch {
		case before.Verdict == guard.Hold && e.awaitApproval(e.ctx):
			continue
		// The model can't mend a fault or a repeated request, and text that has been released can't be taken back.
		case before.Verdict == guard.Hold || before.Failed() || before.Repeated() || e.early.begun():
			return last
		case before.WantsRevision() && revisions > 0:
			revisions--
		case before.Repairable() && repairs > 0:
			repairs--
		default:
			return last
		}
		next := e.attemptAgain(last)
		if next == nil {
			return last
		}
		if after := e.run.Final(); !before.Verdict.Stops() && !before.Challenged() && after.Verdict != guard.Hold && (after.Verdict.Stops() || after.WantsRevision()) {
			e.run.DropRevision(e.ctx)
			last.usage = next.usage
			return last
		}
		last = next
	}
}

// attemptAgain returns a new answer that has been decided, or nil.
func (e *enforcement) attemptAgain(last *answer) *answer {
	ctx, span := spans.Start(e.ctx, "repair")
	defer span.End()
	next := e.askAgain(ctx, last)
	if next == nil {
		spans.Fail(span, "no_answer")
		return nil
	}
	e.decide(ctx, next, "")
	return next
}

// askAgain returns nil, and logs why, if there is no new answer to check.
func (e *enforcement) askAgain(ctx context.Context, last *answer) *answer {
	var body []byte
	// A note in the operator's own words goes in the system prompt. One that quotes the
	// conversation must not, since a customer could have written it.
	correction, quotes := correctionOf(&e.run.Outcome)
	if correction.Note = turn.JoinText(e.rulings, correction.Note); !quotes && e.rulings == "" {
		body = e.request.Instructed(turn.JoinText(e.lessons(), correction.Note))
	}
	// body is also nil if the request has signed thinking, which a changed system prompt would invalidate.
	if body == nil {
		body = e.request.Corrected(e.lessons(), correction)
	}
	next, err := e.ask(ctx, e.outward.withBody(body))
	if err != nil || !isFreshAnswer(next) {
		e.config.Logger.Warn("the model gave no answer when asked again", "id", e.id)
		e.run.RepairFailed = true
		return nil
	}
	if last.usage == nil {
		last.usage = last.completion.Content().Usage
	}
	next.usage = wire.AddUsage(last.usage, next.completion.Content().Usage)
	return next
}

// isFreshAnswer is false for an error or a blank, where the safe reply serves the customer better.
func isFreshAnswer(a *answer) bool {
	return a.completion != nil && a.status < 300 && slices.ContainsFunc(a.completion.Content().Outputs, func(output turn.Output) bool {
		return output.Text != "" || len(output.Calls) > 0
	})
}
