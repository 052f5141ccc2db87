// Package scaffold writes a first policy folder from what a log shows of an agent's tools.
// It copies names from the log, and no values.
package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Survey gathers what conversations show of each tool.
type Survey struct {
	reader *facts.Reader
	tools  []*tool
}

type tool struct {
	name string
	role settings.Role
	// unsure is set where a declared role would change what the tool is taken to do.
	unsure    bool
	arguments []string
	// says is what the tool is guessed to tell the customer, and maySay what only might be.
	says, maySay []string
	mapping      facts.Mapping
	// results counts the calls that were answered, and the next two are among those.
	results, succeeded, unclear int
	// withTotal counts the refunds whose order's total had been shown.
	refunds, withTotal int
}

// NewSurvey returns an empty survey.
func NewSurvey() (*Survey, error) {
	defaults, err := settings.Parse("", nil)
	if err != nil {
		return nil, err
	}
	return &Survey{reader: facts.NewReader(defaults.Default, func(*facts.Tool, *facts.Toolbox) {})}, nil
}

// Empty reports whether no tool has been seen.
func (s *Survey) Empty() bool { return len(s.tools) == 0 }

// Add reads a conversation as the rules would with no settings.
func (s *Survey) Add(t turn.Turn) {
	var trials turn.Output
	for _, spec := range t.Tools.All() {
		if !slices.ContainsFunc(s.tools, func(known *tool) bool { return known.name == spec.Name }) {
			trials.Calls = append(trials.Calls, trialCall(spec))
		}
	}
	conversation := s.reader.Read(&t)
	scopes := conversation.Scopes(&trials)
	for _, scope := range scopes[1:] {
		s.note(scope.Call).noteSpeech(scope.Call, t.MustCall)
	}

	history := scopes[0].History
	for i, step := range history {
		seen := s.note(step)
		seen.noteSpeech(step, t.MustCall)
		if step.Result().Kind() != jsondoc.Absent {
			seen.countResult(step.Status())
		}
		if step.Tool.Role != settings.Refund {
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

func (t *tool) countResult(status facts.Status) {
	t.results++
	switch status {
	case facts.OK:
		t.succeeded++
	case facts.Unknown:
		t.unclear++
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
	at := slices.IndexFunc(s.tools, func(known *tool) bool { return settings.Strings{known.name}.HasName(step.Name) })
	if at < 0 {
		role := step.Tool.Role
		unsure := role == settings.Transfer && !step.Tool.ReachesPerson() || role == settings.Write && step.Tool.Dispatches()
		at, s.tools = len(s.tools), append(s.tools, &tool{name: step.Name, role: role, unsure: unsure})
	}
	seen, mapping := s.tools[at], step.Mapping()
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

func (s *Survey) withRole(role settings.Role) []*tool {
	return slices.DeleteFunc(slices.Clone(s.tools), func(t *tool) bool { return t.role != role || t.name == "" })
}
