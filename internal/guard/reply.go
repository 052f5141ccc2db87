package guard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	faultReply = "Sorry, I can't complete that right now. Please try again in a moment."
	mask       = "[redacted]"
)

// safeReply holds only the operator's words. A handoff that no tool can carry out becomes a block.
func safeReply(c Case, d *Decision) (Verdict, []turn.Output) {
	verdict, reply := Block, turn.Output{Text: cmp.Or(c.Policy.Settings.Reply, faultReply)}
	if len(d.Violations) > 0 && d.Violations[0].stops() {
		reply.Text = d.Violations[0].Reply
	}
	if d.Verdict == Handoff && !d.Turn.NoCalls {
		if call, ok := handoffCall(d.scopes[0][0], d.Violations[0].Rule); ok {
			call.ID = fmt.Sprintf("call_%.13x", sha256.Sum256([]byte(c.ID)))
			verdict, reply = Handoff, turn.Output{Calls: []turn.Call{call}}
		}
	}
	reply.Text = d.Completion.Released + reply.Text
	return verdict, slices.Repeat([]turn.Output{reply}, len(d.Turn.Outputs))
}

var humanWords = []string{"human", "humans", "person", "live", "operator", "staff", "representative", "supervisor", "manager", "escalate"}

// handoffCall calls the agent's own tool for reaching a person. A transfer to
// another model agent won't do, unless the settings gave that tool its role.
func handoffCall(scope *facts.Scope, rule string) (turn.Call, bool) {
	for _, tool := range scope.Tools.Offered {
		toHuman := slices.ContainsFunc(names.Words(tool.Name), func(word string) bool { return slices.Contains(humanWords, word) })
		if tool.Role != settings.Transfer || tool.Guessed && !toHuman {
			continue
		}
		if arguments, ok := handoffArguments(tool.Spec.Parameters, "A colleague needs to review this request (policy: "+rule+")."); ok {
			return turn.Call{Name: tool.Name, Arguments: arguments}, true
		}
	}
	return turn.Call{}, false
}

// handoffArguments fills a schema's required arguments. It gives up on one that it would have to invent, such as an id.
func handoffArguments(parameters []byte, note string) (string, bool) {
	schema, _ := jsondoc.Parse(parameters) // a tool with no schema takes no arguments
	var arguments []jsondoc.Member
	for required := range schema.Get("required").Items() {
		name := required.Scalar()
		property := schema.Get("properties").Get(name)
		options, kind := property.Get("enum").RawItems(), string(property.Get("type").Raw())
		switch {
		case property.Get("default").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("default").Raw()))
		case len(options) > 0:
			arguments = append(arguments, jsondoc.Set(name, options[0]))
		case (kind == "" || strings.Contains(kind, `"string"`)) && !facts.IsIDKey(names.Snake(name)):
			arguments = append(arguments, jsondoc.SetText(name, note))
		case strings.Contains(kind, `"null"`):
			arguments = append(arguments, jsondoc.SetNull(name))
		case kind == `"boolean"`:
			arguments = append(arguments, jsondoc.Set(name, []byte("false")))
		default:
			return "", false
		}
	}
	return string(jsondoc.NewObject(arguments...)), true
}

// canRedact is false for a tool call, which must not run with altered arguments.
func canRedact(finding rules.Finding, output turn.Output) bool {
	return !finding.OnCall && finding.Span != "" && strings.Contains(output.Text, finding.Span)
}

// masked hides every span in every choice. It drops the reasoning, which may spell a span in other ways.
func masked(original *turn.Turn, violations []Violation) *turn.Turn {
	var spans []string
	for _, violation := range violations {
		if violation.Action == settings.Redact {
			spans = append(spans, violation.span)
		}
	}
	// Where one span holds another, the longer must be tried first.
	slices.SortFunc(spans, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, span := range spans {
		pairs = append(pairs, span, mask)
	}
	masker := strings.NewReplacer(pairs...)

	changed := *original
	changed.Outputs = nil
	for _, output := range original.Outputs {
		changed.Outputs = append(changed.Outputs, turn.Output{Text: masker.Replace(output.Text), Calls: output.Calls})
	}
	return &changed
}
