package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const faultReply = "Sorry, I can't complete that right now. Please try again in a moment."

// safeReply builds the reply that replaces a stopped completion, from the operator's words
// and none of the model's. A handoff that no tool can carry out becomes a block. prose is
// false when the reply is the JSON that the agent's own code expects.
func safeReply(c Case, d *Decision) (verdict Verdict, reply turn.Output, prose bool) {
	words := cmp.Or(c.Policy.Settings.Reply, settings.Reply{Text: faultReply})
	if len(d.Violations) > 0 && d.Violations[0].stops() {
		words = d.Violations[0].Reply
	}
	called := func(call turn.Call) turn.Output {
		// Mistral accepts only call ids of nine letters or digits, and other providers accept those too.
		digest := sha256.Sum256([]byte(c.ID))
		call.ID = base32.StdEncoding.EncodeToString(digest[:])[:9]
		return turn.Output{Text: d.Completion.Released, Calls: []turn.Call{call}}
	}
	if d.Verdict == Handoff && !d.Turn.NoCalls {
		if call, ok := handoffCall(d.scopes[0][0], d.Violations[0].Rule); ok {
			return Handoff, called(call), true
		}
	}
	said := words.In(d.Turn.Languages)
	if call, ok := replyCall(c.Policy.Settings.ReplyAs, d, said); ok {
		return Block, called(call), true
	} else if body := c.Policy.Settings.ReplyAs.JSON.Fill(said); body != "" && d.Completion.Released == "" {
		return Block, turn.Output{Text: body}, false
	}
	return Block, turn.Output{Text: d.Completion.Released + said}, true
}

// replyCall puts a reply in a call, for an agent that answers through a tool.
func replyCall(as settings.ReplyAs, d *Decision, reply string) (turn.Call, bool) {
	if d.Turn.NoCalls {
		return turn.Call{}, false
	}
	for _, offered := range d.Turn.Tools.All() {
		if as.Tool != "" && (names.List{as.Tool}).HasName(offered.Name) {
			return turn.Call{Name: offered.Name, Arguments: as.Arguments.Fill(reply)}, true
		}
	}
	if len(d.scopes) == 0 || as.JSON != (settings.Template{}) && !d.Turn.MustCall {
		return turn.Call{}, false
	}
	callsRefused := len(d.Faults) > 0 || slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.onCall && v.stops() })
	for _, tool := range facts.ReplyTools(d.scopes[0], callsRefused) {
		if call, ok := tool.ReplyCall(reply); ok {
			return call, true
		}
	}
	return turn.Call{}, false
}

// handoffCall calls the agent's own tool for reaching a person. A transfer to
// another model agent won't do, unless the settings gave that tool its role.
func handoffCall(scope *facts.Scope, rule string) (turn.Call, bool) {
	for _, tool := range scope.Tools.Offered {
		if tool.Role != profile.Handoff || !*cmp.Or(tool.ToPerson, new(!tool.Guessed())) {
			continue
		}
		if arguments, ok := handoffArguments(tool.Spec.Parameters, tool.CheckedAsID, "A colleague needs to review this request (policy: "+rule+")."); ok {
			return turn.Call{Name: tool.Name, Arguments: arguments}, true
		}
	}
	return turn.Call{}, false
}

// handoffArguments fills a schema's required arguments. It gives up on one that it would have to invent, such as an id or a priority.
func handoffArguments(parameters []byte, isID func(name string) bool, note string) (string, bool) {
	schema, _ := jsondoc.Parse(parameters) // a tool with no schema takes no arguments
	var arguments []jsondoc.Member
	for required := range schema.Get("required").Items() {
		name := required.Scalar()
		property := schema.Get("properties").Get(name)
		options, kind := property.Get("enum").RawItems(), string(property.Get("type").Raw())
		switch {
		case property.Get("default").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("default").Raw()))
		case property.Get("const").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("const").Raw()))
		case len(options) == 1:
			arguments = append(arguments, jsondoc.Set(name, options[0]))
		case isFreeText(property) && !isID(name):
			arguments = append(arguments, jsondoc.SetText(name, note))
		case strings.Contains(kind, `"null"`), slices.ContainsFunc(slices.Collect(property.Get("anyOf").Items()), isNullType):
			arguments = append(arguments, jsondoc.SetNull(name))
		case kind == `"boolean"`:
			arguments = append(arguments, jsondoc.Set(name, []byte("false")))
		default:
			return "", false
		}
	}
	return string(jsondoc.NewObject(arguments...)), true
}

// isFreeText reports whether a property takes any string. A reference may hide an enum, so it doesn't count.
func isFreeText(property jsondoc.Value) bool {
	if slices.ContainsFunc([]string{"enum", "$ref", "allOf", "oneOf"}, func(key string) bool { return property.Get(key).Exists() }) {
		return false
	}
	if options := property.Get("anyOf"); options.Exists() {
		return slices.ContainsFunc(slices.Collect(options.Items()), isFreeText)
	}
	kind := string(property.Get("type").Raw())
	return kind == "" || strings.Contains(kind, `"string"`)
}

func isNullType(property jsondoc.Value) bool { return property.Get("type").Scalar() == "null" }
