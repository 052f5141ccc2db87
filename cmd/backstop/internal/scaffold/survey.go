// Package scaffold writes a first policy folder from what a log shows of an agent's tools.
// It copies names from the log, and of values only a tool's own verdicts.
package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Survey gathers what conversations show of each tool.
type Survey struct {
	reader *facts.Reader
	tools  []*tool
	// held have calls that may be a dispatcher's, and wait until that is known.
	held []turn.Turn
}

type tool struct {
	name string
	role profile.Role
	// toAgent is a handoff that may reach no person. sometimesRefunds is a write whose arguments decide that.
	toAgent, sometimesRefunds bool
	// route is a dispatcher's, if it is known. mayRoute is for a tool that is only shaped like one.
	dispatches      bool
	route, mayRoute *settings.Dispatch
	arguments       []string
	// says is what the tool is guessed to tell the customer, and maySay what only might be.
	says, maySay []string
	mapping      facts.Mapping
	// samples are the distinct calls that were answered.
	samples []sample
	sampled map[facts.Status]int
	// withTotal counts the refunds whose order's total had been shown.
	refunds, withTotal int
}

// NewSurvey returns an empty survey.
func NewSurvey() (*Survey, error) {
	s := new(Survey)
	return s, s.readUnder("")
}

func (s *Survey) readUnder(policy string) error {
	parsed, err := settings.Parse("policy.yaml", []byte(policy))
	if err != nil {
		return fmt.Errorf("the log's dispatchers can't be declared: %w", err)
	}
	s.reader = facts.NewReader(parsed.Default, func(*facts.Tool, *facts.Toolbox) {})
	return nil
}

// Empty reports whether no tool has been seen.
func (s *Survey) Empty() bool { return len(s.tools) == 0 }

// Add reads a conversation as the rules would with no settings.
func (s *Survey) Add(t turn.Turn) {
	open := false
	for _, step := range s.reader.Read(&t).AsWritten().Scopes(&turn.Output{})[0].History {
		open = s.noteDispatch(step) || open
	}
	if open {
		s.held = append(s.held, t)
	} else {
		s.read(&t)
	}
}

func (s *Survey) read(t *turn.Turn) {
	var trials turn.Output
	for _, spec := range t.Tools.All() {
		if !slices.ContainsFunc(s.tools, func(known *tool) bool { return known.name == spec.Name }) {
			trials.Calls = append(trials.Calls, trialCall(spec))
		}
	}
	conversation := s.reader.Read(t)
	scopes := conversation.Scopes(&trials)
	for _, scope := range scopes[1:] {
		seen := s.note(scope.Call)
		seen.noteSpeech(scope.Call, t.MustCall)
		if route := scope.Call.Route(); route != nil {
			seen.route = route
		}
	}

	history := scopes[0].History
	for i, step := range history {
		seen := s.note(step)
		seen.noteSpeech(step, t.MustCall)
		if step.Result().Kind() != jsondoc.Absent {
			seen.noteResult(conversation, step)
		}
		if step.Tool.Role != profile.Refund {
			continue
		}
		scope := facts.Scope{Conversation: conversation, History: history[:i], Call: step, Output: &trials}
		if seen.refunds++; scope.Order().Total != nil {
			seen.withTotal++
		}
	}
}

// noteSpeech doesn't declare a guess that rests on the tool choice alone, since a declared tool may be called with a safe reply.
func (t *tool) noteSpeech(call *facts.Step, forced bool) {
	into := &t.maySay
	if _, answers := call.Tool.ReplyCall(forced, ""); answers || call.Tool.Speaks(false, call.Args()) != nil {
		into = &t.says
	}
	*into = slices.Compact(slices.Sorted(slices.Values(append(*into, call.Tool.Speaks(forced, call.Args())...))))
}

func (t *tool) noteResult(conversation *facts.Conversation, step *facts.Step) {
	const mostOfEach = 300
	status, result := step.Status(), step.Result()
	if t.sampled[status] == mostOfEach || slices.ContainsFunc(t.samples, func(known sample) bool {
		return known.arguments == step.Arguments && bytes.Equal(known.result.Raw(), result.Raw())
	}) {
		return
	}
	// A copy keeps the sample from holding on to its whole conversation.
	kept, err := jsondoc.Parse(bytes.Clone(result.Raw()))
	if err != nil {
		return
	}
	t.sampled[status]++
	one := sample{result: kept, arguments: strings.Clone(step.Arguments), status: status, fields: conversation.ResultMapping(step)}
	t.samples = append(t.samples, one)
	// Whatever its name, a write that takes an amount and answers with a refund is one.
	issued := one.at("refund_id").Exists() || one.at("refundId").Exists() || one.at("object").Scalar() == "refund"
	if issued && t.role == profile.Write && t.mapping.Amount != "" && !t.sometimesRefunds {
		t.role = profile.Refund
	}
}

// trialCall fills every parameter with a number of its own, to see which the rules would read.
func trialCall(spec turn.ToolSpec) turn.Call {
	schema, _ := jsondoc.Parse(spec.Parameters) // a tool with no schema takes no arguments
	var arguments []jsondoc.Member
	for name := range schema.Get("properties").Members() {
		arguments = append(arguments, jsondoc.SetText(name, fmt.Sprint(len(arguments)+1)))
	}
	return turn.Call{Name: spec.Name, Arguments: string(jsondoc.NewObject(arguments...))}
}

func (s *Survey) note(step *facts.Step) *tool {
	at := slices.IndexFunc(s.tools, func(known *tool) bool { return names.List{known.name}.HasName(step.Name) })
	if at < 0 {
		at, s.tools = len(s.tools), append(s.tools, s.newTool(step))
	}
	seen, mapping := s.tools[at], step.Mapping()
	// One conversation may show that a read changes something, or that a lookup isn't the verification.
	switch role := step.Tool.Role; {
	case seen.role == profile.Write && role == profile.Refund:
		seen.sometimesRefunds = true
	case seen.role != profile.Refund && role == profile.Write, seen.role == profile.Verify && role == profile.Read:
		seen.role, seen.toAgent = role, false
	}
	seen.mapping = facts.Mapping{
		Order:       cmp.Or(seen.mapping.Order, mapping.Order),
		Amount:      cmp.Or(seen.mapping.Amount, mapping.Amount),
		Destination: cmp.Or(seen.mapping.Destination, mapping.Destination),
	}
	const mostArguments = 30
	for name := range step.Args().Members() {
		if !slices.Contains(seen.arguments, name) && len(seen.arguments) < mostArguments {
			seen.arguments = append(seen.arguments, name)
		}
	}
	return seen
}

func (s *Survey) newTool(step *facts.Step) *tool {
	t := &tool{name: step.Name, role: step.Tool.Role, sampled: map[facts.Status]int{}}
	t.dispatches = t.role == profile.Write && step.Tool.Dispatches()
	if t.role == profile.Refund && s.step(step.Name, "").Tool.Role != profile.Refund {
		t.role = profile.Write
	}
	// Declared as a handoff, it would be where a blocked customer is sent.
	if t.toAgent = t.role == profile.Handoff && !step.Tool.ReachesPerson(); t.toAgent {
		t.role = profile.Read
	}
	return t
}

func (s *Survey) withRole(role profile.Role) []*tool {
	return slices.DeleteFunc(slices.Clone(s.tools), func(t *tool) bool { return t.role != role || t.name == "" })
}
