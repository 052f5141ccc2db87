package wire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const callWithheld = "[Backstop: a quoted tool call was withheld]"

// WithoutQuotedCalls takes out of an error each call that it quotes, in a text or as an object, since some frameworks would run it.
// The rules can't decide such a call, since it may be the request's own, or only part of one.
func WithoutQuotedCalls(body []byte, tools *turn.Toolset) []byte {
	root, err := jsondoc.Parse(body)
	if err != nil {
		return []byte(cutAtCall(string(body), tools))
	}
	if cut := (callCutter{tools: tools}).cut(root); !bytes.Equal(cut, root.Raw()) {
		return cut
	}
	return body
}

// WithCheckedError is WithoutQuotedCalls for the error of a reply whose FailedGenerations go through the rules.
// Those stay unless they quote a call that can't be read.
func WithCheckedError(body []byte, root jsondoc.Value, tools *turn.Toolset) []byte {
	changes := callCutter{tools: tools, keepGenerations: true}.changes(root, "error")
	unchecked := callCutter{tools: tools}
	if root.Get("error").Exists() {
		changes = append(changes, unchecked.changes(root, "detail", "message")...)
	}
	// OpenRouter reports a provider's failure in the choice.
	inChoice := func(choice jsondoc.Value) []byte {
		if cut := unchecked.changes(choice, "error"); cut != nil {
			return choice.With(cut...)
		}
		return choice.Raw()
	}
	if choices := root.Get("choices"); choices.Kind() == jsondoc.Array {
		if cut := EditChildren(choices, inChoice); !bytes.Equal(cut, choices.Raw()) {
			changes = append(changes, jsondoc.Set("choices", cut))
		}
	}
	if changes == nil {
		return body
	}
	return root.With(changes...)
}

type callCutter struct {
	tools           *turn.Toolset
	keepGenerations bool
}

// keeps is true of generations whose every call goes through the rules.
func (c callCutter) keeps(generations ...turn.Output) bool {
	return c.keepGenerations && len(generations) > 0 && !slices.ContainsFunc(generations, func(generation turn.Output) bool {
		_, rest := readCalls(generation.Text)
		return cutAtCall(rest, c.tools) != rest
	})
}

// changes cuts those of an object's named members that quote a call.
func (c callCutter) changes(object jsondoc.Value, names ...string) (changes []jsondoc.Member) {
	for _, name := range names {
		if member := object.Get(name); member.Exists() {
			if cut := c.cut(member); !bytes.Equal(cut, member.Raw()) {
				changes = append(changes, jsondoc.Set(name, cut))
			}
		}
	}
	return changes
}

// cut returns the value as it was written unless it quotes a call.
func (c callCutter) cut(value jsondoc.Value) []byte {
	if value.Kind() == jsondoc.String {
		if text := cutAtCall(value.Text(), c.tools); text != value.Text() && !c.keeps(FailedGenerations(value)...) {
			return jsondoc.Quote(text)
		}
	}
	isCall := value.Kind() == jsondoc.Object && c.isCall(value)
	cut := EditChildren(value, func(child jsondoc.Value) []byte {
		if child.Name() == "failed_generation" && c.keeps(readGeneration(ArgumentText(child))) {
			return child.Raw()
		} else if isCall && !slices.Contains(errorFields, child.Name()) {
			return nil
		}
		return c.cut(child)
	})
	if !isCall {
		return cut
	}
	rest, _ := jsondoc.Parse(cut) // just built
	return rest.With(jsondoc.SetText("withheld", callWithheld))
}

var (
	// errorFields say what went wrong, and stay even in an object that is also a call.
	errorFields    = []string{"error", "message", "msg", "detail", "type", "code", "param", "status", "request_id"}
	argumentFields = []string{"arguments", "args", "parameters", "params", "input"}
)

// isCall is true of an object with arguments, or with a tool's name and anything more. A tool's definition is no call.
func (c callCutter) isCall(object jsondoc.Value) bool {
	var named, offered, given bool
	others := 0
	for name, value := range object.Members() {
		switch {
		case isSchema(value):
			return false
		case slices.Contains(errorFields, name), name == "failed_generation", value.Empty():
		case c.isOffered(name) && holdsObject(value), (name == "arguments" || name == "args") && holdsObject(value):
			return true
		case c.isOffered(value.Scalar()):
			offered = true
		default:
			others++
			named = named || value.Kind() == jsondoc.String && slices.Contains([]string{"name", "tool", "tool_name", "function"}, name)
			given = given || slices.Contains(argumentFields, name) && holdsObject(value)
		}
	}
	return offered && others > 0 || named && given
}

func (c callCutter) isOffered(name string) bool {
	return name != "" && slices.ContainsFunc(c.tools.All(), func(tool turn.ToolSpec) bool {
		return tool.Name == name || ShortName(tool.Namespace, tool.Name) == name
	})
}

// holdsObject is also true of an object's text, whole or not.
func holdsObject(value jsondoc.Value) bool {
	return value.Kind() == jsondoc.Object || strings.HasPrefix(strings.TrimSpace(value.Scalar()), "{")
}

func isSchema(value jsondoc.Value) bool {
	if !slices.Contains([]string{"parameters", "input_schema"}, value.Name()) || value.Kind() != jsondoc.Object {
		return false
	}
	for name, member := range value.Members() {
		if name == "type" && member.Scalar() == "object" {
			return true
		}
	}
	return false
}
