package facts

import (
	"regexp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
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

// Hidden stands in a sample for a value that may be a customer's.
const Hidden = "…"

// code matches what a programmer may have chosen as a verdict, such as 51, E12 or not_found, and no id, amount or address.
var code = regexp.MustCompile(`^(?:\w{1,3}|[\pL_ .!-]{1,60})$`)

// Sample returns the result as JSON, with only those of its values that may say how the call ended. It is empty for a long one.
func (s *Step) Sample() string {
	const longest = 2 << 10
	if len(s.Result().Raw()) > longest {
		return ""
	}
	form, private := &s.Tool.Result, map[jsondoc.Value]bool{}
	for _, fields := range []profile.Fields{form.Personal, form.Customer, form.Account, form.Order, form.Paid} {
		for _, found := range fields.All(s.result) {
			for leaf := range found.Leaves() {
				private[leaf.Value] = found.Kind() != jsondoc.String || leaf.Parent != nil
			}
		}
	}
	var hide func(value jsondoc.Value) []byte
	hide = func(value jsondoc.Value) []byte {
		switch said := value.Scalar(); value.Kind() {
		case jsondoc.Array:
			for first := range value.Items() {
				return jsondoc.NewArray(hide(first))
			}
		case jsondoc.Object:
			var members []jsondoc.Member
			for name, member := range value.Members() {
				if profile.IsPlainKey(name) {
					members = append(members, jsondoc.Set(name, hide(member)))
				}
			}
			return jsondoc.NewObject(members...)
		case jsondoc.String, jsondoc.Number:
			if private[value] || !code.MatchString(said) || holdsToken(s.Args(), text.NormalID(said)) || s.withoutEchoes(said) != said {
				return jsondoc.Quote(Hidden)
			}
		}
		return value.Raw()
	}
	return string(hide(s.result))
}
