package facts

import (
	"slices"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Unreadable lists the calls whose outcome matters and can't be told. A verification or a pay-out
// decides later calls, so it is listed wherever it stands. A write is listed only when it is newly answered.
func (c *Conversation) Unreadable() (steps []*Step) {
	isWrite := func(step *Step) bool { return step.Tool.Role == profile.Write }
	for _, step := range c.steps {
		if step.answer != nil && !isWrite(step) && step.unreadable() {
			steps = append(steps, step)
		}
	}
	return append(steps, slices.DeleteFunc(slices.Clone(c.fresh), func(step *Step) bool { return !isWrite(step) || !step.unreadable() })...)
}

// unreadable includes a pay-out that is only presumed to have been paid.
func (s *Step) unreadable() bool {
	role := s.Tool.Role
	return (role.Changes() || role == profile.Verify) && (s.Claimed() == Unknown || role == profile.Refund && !s.Settled())
}

// Explains reports whether the tool's profile says what a result means.
func (t *Tool) Explains(result string) bool {
	step := &Step{Tool: t, answer: &turn.Message{Text: result}, reading: &reading{}}
	return !step.unreadable() || step.Settled()
}
