package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// PasscodeMask stands for a PIN, a one-time code or a password in all that is stored.
const PasscodeMask = "[secret]"

// Passcodes masks the values that a conversation's calls pass in their secret arguments. Its zero value masks nothing.
type Passcodes struct {
	// values are folded and in lower case.
	values []string
	// masked has the masked form of each call's arguments, and of each result, that holds one.
	masked map[string]string
	// withoutIDs masks national id numbers, for a record or a log.
	withoutIDs func(string) string
}

// Passcodes finds those of the history, and of the given outputs.
func (c *Conversation) Passcodes(outputs ...turn.Output) Passcodes {
	steps := slices.Clip(c.steps)
	for i := range outputs {
		for _, call := range outputs[i].Calls {
			steps = append(steps, c.newStep(call))
		}
	}
	p := Passcodes{masked: map[string]string{}}
	for _, step := range steps {
		if own := step.passcodes(); own.values != nil {
			p.values, p.masked[step.Outer.Arguments] = append(p.values, own.values...), step.MaskedCall().Arguments
			if step.answer != nil {
				p.masked[step.answer.Text] = step.maskedAnswer()
			}
		}
	}
	p.values = slices.Compact(slices.Sorted(slices.Values(p.values)))
	for _, step := range steps {
		// A summary or a ticket may quote the customer. In any other call, the same digits may be an amount or an order.
		if role := step.Tool.Role; role == profile.Handoff || role == profile.Open {
			p.masked[step.Outer.Arguments] = p.Text(step.Outer.Arguments)
		}
	}
	p.withoutIDs = c.nationalIDMask()
	return p
}

// nationalIDMask masks the numbers that results label as national ids. It leaves what the
// customer and the agent have already said, since erasure finds a record by those words.
func (c *Conversation) nationalIDMask() func(string) string {
	numbers := sync.OnceValue(func() map[string]bool {
		labelled := map[string]bool{}
		for _, step := range c.steps {
			if !step.mentionsNationalID() {
				continue
			}
			for _, id := range detect.NationalIDs(text.Fold(step.answer.Text), slices.Values([]jsondoc.Value{step.Result()})) {
				labelled[detect.Digits(id.Text)] = true
			}
		}
		return labelled
	})
	return func(written string) string {
		if len(numbers()) == 0 {
			return written
		}
		masked := detect.MaskNationalIDs(written, numbers())
		wasSaid := func(m turn.Message) bool { return m.Role != turn.Tool && detect.Mask(m.Text) == written }
		if masked == written || slices.ContainsFunc(c.turn.Messages, wasSaid) {
			return written
		}
		return masked
	}
}

func (s *Step) passcodes() (p Passcodes) {
	for _, found := range s.Tool.Secret.All(s.Args()) {
		if found.Text != "" && found.Text != PasscodeMask {
			p.values = append(p.values, strings.ToLower(text.FoldValue(found.Text)))
		}
	}
	return p
}

// MaskedCall returns the call as the model made it, without its passcodes.
func (s *Step) MaskedCall() turn.Call {
	call, own := s.Outer, s.passcodes()
	switch {
	case own.values == nil:
	case s.via != "" || s.Args().Kind() != jsondoc.Object:
		call.Arguments = own.Text(call.Arguments)
	default:
		call.Arguments = string(maskValues(s.Args(), s.Tool.Secret.All(s.Args())))
	}
	return call
}

// MaskedArguments is like MaskedCall, for the call that a dispatcher makes.
func (s *Step) MaskedArguments() string {
	return (&Step{Call: s.Call, Outer: s.Call, Tool: s.Tool}).MaskedCall().Arguments
}

func maskValues(value jsondoc.Value, secret []profile.Found) []byte {
	if slices.ContainsFunc(secret, func(f profile.Found) bool { return f.Value == value }) {
		return jsondoc.NewString(PasscodeMask).Raw()
	} else if value.Kind() < jsondoc.Array {
		return value.Raw()
	}
	var items [][]byte
	var members []jsondoc.Member
	for child := range value.Children() {
		items = append(items, maskValues(child, secret))
		members = append(members, jsondoc.Set(child.Name(), items[len(items)-1]))
	}
	if value.Kind() == jsondoc.Array {
		return jsondoc.NewArray(items...)
	}
	return jsondoc.NewObject(members...)
}

// maskedAnswer masks a result's echo of its own call's passcodes. It leaves those
// with no digit, or the password "not" would turn "not verified" into a pass.
func (s *Step) maskedAnswer() string {
	own := s.passcodes()
	own.values = slices.DeleteFunc(own.values, func(value string) bool { return !strings.ContainsAny(value, "0123456789") })
	return own.Text(s.answer.Text)
}

// Remembered returns the step with its result as memory restores it, which is masked.
func (s *Step) Remembered() *Step {
	masked := detect.MaskResult(s.maskedAnswer())
	if masked == s.answer.Text {
		return s
	}
	return &Step{Tool: s.Tool, answer: &turn.Message{Text: masked, Failed: s.answer.Failed}}
}

// groupedDigits finds a code that was typed in groups, such as "123 456".
var groupedDigits = regexp.MustCompile(`\d+([ .-]\d+)+`)

// Text masks each passcode wherever a text has it, apart from those too short to tell from other words.
func (p Passcodes) Text(written string) string {
	const shortest = 3
	if masked, known := p.masked[written]; known {
		written = masked
	}
	if p.withoutIDs != nil {
		written = p.withoutIDs(written)
	}
	if p.values == nil {
		return written
	}
	folded := text.Fold(written)
	spans := slices.DeleteFunc(folded.Matches(groupedDigits), func(span text.Span) bool {
		return !slices.Contains(p.values, strings.NewReplacer(" ", "", ".", "", "-", "").Replace(span.In(written)))
	})
	for _, value := range p.values {
		if len(value) >= shortest {
			spans = append(spans, text.FindToken(folded, value)...)
		}
	}
	return text.Replace(written, spans, PasscodeMask)
}

// Messages masks a history that will be read again, so it leaves other calls and their results as they are.
func (p Passcodes) Messages(messages []turn.Message) []turn.Message {
	if p.values == nil {
		return messages
	}
	messages, p.withoutIDs = slices.Clone(messages), nil
	for i := range messages {
		m := &messages[i]
		if m.Role == turn.Tool {
			m.Text = cmp.Or(p.masked[m.Text], m.Text)
		} else {
			m.Text = p.Text(m.Text)
		}
		m.Calls = slices.Clone(m.Calls)
		for j, call := range m.Calls {
			m.Calls[j].Arguments = cmp.Or(p.masked[call.Arguments], call.Arguments)
		}
	}
	return messages
}

// mayBeMasked reports whether an argument is a passcode that the customer may have given in a message that memory has masked.
func (s *Scope) mayBeMasked(argument profile.Found) bool {
	return slices.ContainsFunc(s.Call.Tool.Secret.All(s.Call.Args()), func(f profile.Found) bool { return f.Value == argument.Value }) &&
		slices.ContainsFunc(s.History, func(step *Step) bool { return strings.Contains(step.Arguments, PasscodeMask) })
}
