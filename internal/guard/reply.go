package guard

import (
	"cmp"
	"crypto/rand"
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

// replace gives a stopped completion its safe reply, which holds only the operator's words.
func (d *Decision) replace(c Case) {
	reply := turn.Output{Text: cmp.Or(c.Policy.Settings.Reply, faultReply)}
	if len(d.Violations) > 0 && actionRank[d.Violations[0].Action] >= actionRank[settings.Handoff] {
		reply.Text = d.Violations[0].Reply
	}
	if d.Verdict == Handoff {
		if call, ok := handoffCall(d.scopes[0][0], d.Violations[0].Rule); ok && !c.Turn.NoCalls {
			reply = turn.Output{Calls: []turn.Call{call}}
		} else {
			d.Verdict = Block
		}
	}
	reply.Text = c.Released + reply.Text
	d.Reply = slices.Repeat([]turn.Output{reply}, len(c.Turn.Outputs))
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
			return turn.Call{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: arguments}, true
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

// redacted masks every span in every choice. It drops the reasoning, which may spell a span in other ways.
func redacted(original *turn.Turn, findings []rules.Finding) *turn.Turn {
	var spans []string
	for _, finding := range findings {
		if finding.Rule.Action == settings.Redact {
			spans = append(spans, finding.Span)
		}
	}
	// Where one span holds another, the longer must be tried first.
	slices.SortFunc(spans, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, span := range spans {
		pairs = append(pairs, span, mask)
	}
	masker := strings.NewReplacer(pairs...)

	masked := *original
	masked.Outputs = nil
	for _, output := range original.Outputs {
		masked.Outputs = append(masked.Outputs, turn.Output{Text: masker.Replace(output.Text), Calls: output.Calls})
	}
	return &masked
}
