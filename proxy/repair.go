package proxy

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

const (
	repairHeading = "Your last draft for this turn was withheld, and none of its tool calls ran. Answer the customer afresh, following these rules:"
	// plainLesson stands in for a rule that has none. Its reason would help more, but may quote the customer.
	plainLesson = "Follow your instructions strictly. If they don't allow what the customer asks, say so and offer what they do allow."
)

// repair asks the model again while its answer is blocked, and returns the last answer that could be checked.
func (e *enforcement) repair(last *answer) *answer {
	outcome := &e.run.Outcome
	for range e.config.Repairs {
		// A check that failed is not the model's to mend, and text that has gone can't be taken back.
		if outcome.Final().Verdict != guard.Block || outcome.Final().Failed() || e.early.begun() {
			break
		}
		body := e.request.Instructed(turn.JoinText(e.lessons(), repairNote(outcome)))
		if body == nil {
			break
		}
		next, err := e.ask(e.outward.withBody(body))
		if err != nil || !isFreshAnswer(next) {
			e.config.Logger.Warn("the model gave no answer to a repair; sending the safe reply", "id", e.id)
			outcome.RepairFailed = true
			break
		}
		if last.usage == nil {
			last.usage = last.completion.Content().Usage
		}
		next.usage = wire.AddUsage(last.usage, next.completion.Content().Usage)
		e.decide(e.ctx, next, "")
		last = next
	}
	return last
}

// isFreshAnswer is false for an error or a blank, where the safe reply serves the customer better.
func isFreshAnswer(a *answer) bool {
	return a.completion != nil && a.status < 300 && slices.ContainsFunc(a.completion.Content().Outputs, func(output turn.Output) bool {
		return output.Text != "" || len(output.Calls) > 0
	})
}

// repairNote holds only the operator's words.
func repairNote(outcome *guard.Outcome) string {
	var lessons []string
	for _, violation := range outcome.Violations() {
		if lesson := cmp.Or(violation.Lesson, plainLesson); violation.Action != settings.Monitor && !slices.Contains(lessons, lesson) {
			lessons = append(lessons, lesson)
		}
	}
	return bulleted(repairHeading, lessons)
}
