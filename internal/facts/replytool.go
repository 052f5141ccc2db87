package facts

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ReplyTools lists the tools that could carry a safe reply in place of the scopes' output, the likeliest first: those through
// which it spoke and, if the request forces a call, the others. Where its calls were refused, only an output tool is called again.
// The gateway makes that call itself, so the profile must say that the tool does nothing but answer.
func ReplyTools(scopes []*Scope, callsRefused bool) (tools []*Tool) {
	c := scopes[0].Conversation
	var refused []string
	for _, scope := range scopes[1:] {
		if call := scope.Call; callsRefused && call.Tool.Answers != profile.Always {
			refused = append(refused, call.Name)
		} else if call.Tool.Answers != "" && call.Tool.Answers != profile.Never && call.via == "" && call.spoken() != nil {
			tools = append(tools, call.Tool)
		}
	}
	for _, answers := range []profile.Answers{profile.Always, profile.Unprompted} {
		for _, tool := range c.Tools.Offered {
			if c.turn.MustCall && tool.Answers == answers {
				tools = append(tools, tool)
			}
		}
	}
	return slices.DeleteFunc(tools, func(tool *Tool) bool {
		return slices.Contains(refused, tool.Name) || c.turn.ForcedTool != "" && tool.Name != c.turn.ForcedTool
	})
}

// ReplyCall returns the call in which the tool says reply, if it needs nothing but its text.
func (t *Tool) ReplyCall(reply string) (call turn.Call, ok bool) {
	schema, _ := jsondoc.Parse(t.Spec.Parameters) // one that doesn't parse takes no text
	properties, required := schema.Get("properties"), requiredBy(schema)
	carrier := t.carrier(properties, required)
	arguments := []jsondoc.Member{jsondoc.SetText(carrier, reply)}
	for _, name := range required {
		switch property := properties.Get(name); {
		case name == carrier:
		case property.Get("default").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("default").Raw()))
		case profile.Takes(property, "null"):
			arguments = append(arguments, jsondoc.SetNull(name))
		default:
			return call, false
		}
	}
	return turn.Call{Name: t.Name, Arguments: string(jsondoc.NewObject(arguments...))}, carrier != ""
}

// carrier picks the argument for a reply: one that must be given, or else the first that may.
func (t *Tool) carrier(properties jsondoc.Value, required []string) (carrier string) {
	for _, key := range t.Speaks() {
		for own, property := range jsonpath.Children(properties) {
			if own != key || !profile.Takes(property, "string") || property.Get("enum").Exists() {
				continue
			} else if slices.Contains(required, property.Name()) && !profile.Takes(property, "null") {
				return property.Name()
			}
			carrier = cmp.Or(carrier, property.Name())
		}
	}
	return carrier
}

// CheckedAsID reports whether the tool's profile takes an argument for an id.
func (t *Tool) CheckedAsID(name string) bool {
	arguments, _ := jsondoc.Parse(jsondoc.NewObject(jsondoc.SetText(name, "1"))) // it was built as JSON
	return t.IDs.All(arguments) != nil
}
