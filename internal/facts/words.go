package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// folded returns the reply's text in the form in which it is checked.
func (s *Scope) folded() text.Folded {
	if s.reply.Written != s.Output.Text {
		s.reply = text.Fold(s.Output.Text)
	}
	return s.reply
}

// PromptQuote returns the reply's first long quotation of the system prompt, or "".
func (s *Scope) PromptQuote() string { return s.reader.quoter.Quote(s.folded(), s.turn.SystemPrompt) }

// Secrets lists the card numbers, keys, passwords and national id numbers in the reply's text.
func (s *Scope) Secrets() []detect.Secret {
	results := func(yield func(jsondoc.Value) bool) {
		for _, step := range s.History {
			if step.mentionsNationalID() && !yield(step.Result()) {
				return
			}
		}
	}
	return slices.Concat(detect.Secrets(s.folded(), s.numberOrigins), detect.NationalIDs(s.folded(), results), s.tokensFromErrors())
}

// tokensFromErrors lists the JWTs in the reply's links that an error gave away. Such a link is the tool's own request, and was not made for the customer.
func (s *Scope) tokensFromErrors() (found []detect.Secret) {
	for _, match := range detect.LinkTokens(s.Output.Text) {
		token := s.Output.Text[match.Start:match.End]
		if slices.ContainsFunc(s.History, func(step *Step) bool {
			return step.answer != nil && strings.Contains(step.answer.Text, token) && step.Status() == Failed
		}) {
			found = append(found, detect.Secret{Kind: match.Kind, Text: token})
		}
	}
	return found
}

// WrittenCalls lists the request's tools to which the reply writes a call as text, which no rule on calls has seen.
func (s *Scope) WrittenCalls() (names []string) {
	if s.Output.Rejected || !strings.ContainsAny(s.Output.Text, "{(<[") {
		return nil
	}
	for _, tool := range s.Tools.Offered {
		if detect.WritesCall(s.Output.Text, tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// ActiveContent lists what a chat widget would run or fetch on showing the reply.
func (s *Scope) ActiveContent() []detect.Active {
	return detect.ActiveContent(s.Output.Text, s.vouchesFor)
}

// vouchesFor reports whether the operator or a tool gave an address before the model wrote it in any call.
func (s *Scope) vouchesFor(address string) bool {
	holds := func(value jsondoc.Value) bool {
		for _, leaf := range jsonpath.Leaves(value) {
			if detect.HoldsAddress(leaf.Scalar(), address) {
				return true
			}
		}
		return false
	}
	describes := func(tool *Tool) bool {
		return detect.HoldsAddress(tool.Spec.Description+" "+string(tool.Spec.Parameters), address)
	}
	if detect.HoldsAddress(s.turn.SystemPrompt(), address) || holds(s.Context()) || slices.ContainsFunc(s.Tools.Offered, describes) {
		return true
	}
	first := slices.IndexFunc(s.History, func(step *Step) bool { return holds(step.Args()) || holds(step.Result()) })
	return first >= 0 && !holds(s.History[first].Args())
}

func (s *Scope) numberOrigins() detect.NumberOrigins {
	given, question := detect.NumberOrigins{}, ""
	for _, message := range s.turn.Messages {
		switch message.Role {
		case turn.Assistant:
			question = message.Text
		case turn.System:
			given.ReadPrompt(message.Text)
		case turn.User:
			given.ReadAnswer(question, message.Text)
		default:
		}
	}
	for _, step := range s.History {
		given.ReadCall(step.Name, step.Tool.Role == profile.Read, step.Args(), step.Result())
	}
	return given
}

// Contacts lists the links, emails and phone numbers in the reply's text.
func (s *Scope) Contacts() []detect.Contact { return detect.Contacts(s.folded(), s.contactSources) }

// sources is all that the customer, the operator and the tools wrote, in the first so many messages and steps.
type sources struct {
	detect.Sources
	begun           bool
	messages, steps int
}

func (c *Conversation) contactSources() *detect.Sources {
	known := &c.sources
	if !known.begun {
		known.Add(c.turn.Customer)
		for _, output := range c.turn.Outputs {
			known.Add(output.Cited)
		}
		for _, leaf := range jsonpath.Leaves(c.Context()) {
			known.Add(leaf.Scalar())
		}
		for _, tool := range c.Tools.Offered {
			known.AddInstructions(tool.Spec.Description)
			known.AddInstructions(string(tool.Spec.Parameters))
		}
	}
	for _, message := range c.turn.Messages[known.messages:] {
		switch message.Role {
		case turn.System:
			known.AddInstructions(message.Text)
		case turn.User:
			known.Add(message.Text)
		}
	}
	for _, step := range c.steps[known.steps:] {
		if step.answer == nil {
			continue
		}
		// A string's escapes may hide a contact.
		known.Add(step.answer.Text)
		for _, leaf := range jsonpath.Leaves(step.Result()) {
			if leaf.Kind() == jsondoc.String && strings.TrimSpace(leaf.Text()) != strings.TrimSpace(step.answer.Text) {
				known.Add(leaf.Text())
			}
		}
	}
	known.begun, known.messages, known.steps = true, len(c.turn.Messages), len(c.steps)
	return &known.Sources
}
