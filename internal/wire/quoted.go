package wire

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const callWithheld = "[Backstop: a quoted tool call was withheld]"

var (
	// A call shows as a chat template's markup, as labelled arguments, or as a name with arguments attached.
	quotedCall = regexp.MustCompile(`<function=|<tool_call>|<invoke\s|\[TOOL_CALLS\]` +
		`|\b(?:arguments|args|parameters)\W{1,6}\{` +
		`|["']name\\*["']\s*:[^{}]*["']input\\*["']\s*:` +
		`|\b[a-z][\w-]*(?:\(\w+=|\(?\{\s*\\*["'])`)
	argumentsFollow = regexp.MustCompile(`^\W(?:[^{.]{0,24}\{\s*\\*["'])|^[({]`)
)

// WithoutQuotedCalls cuts each text in an error short where it quotes a call, which some frameworks would run.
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

// WithCheckedError is WithoutQuotedCalls for the error of a reply whose FailedGenerations go through the rules, and so stay.
func WithCheckedError(body []byte, root jsondoc.Value, tools *turn.Toolset) []byte {
	failure := root.Get("error")
	if cut := (callCutter{tools: tools, keepGenerations: true}).cut(failure); !bytes.Equal(cut, failure.Raw()) {
		return root.With(jsondoc.Set("error", cut))
	}
	return body
}

type callCutter struct {
	tools           *turn.Toolset
	keepGenerations bool
}

// cut returns the value as it was written unless it quotes a call.
func (c callCutter) cut(value jsondoc.Value) []byte {
	changed := false
	inner := func(child jsondoc.Value) []byte {
		cut := c.cut(child)
		changed = changed || !bytes.Equal(cut, child.Raw())
		return cut
	}
	var rebuilt []byte
	switch value.Kind() {
	case jsondoc.Object:
		var members []jsondoc.Member
		for name, child := range value.Members() {
			if !c.keepGenerations || name != "failed_generation" {
				members = append(members, jsondoc.Set(name, inner(child)))
			}
		}
		rebuilt = value.With(members...)
	case jsondoc.Array:
		var items [][]byte
		for child := range value.Items() {
			items = append(items, inner(child))
		}
		rebuilt = jsondoc.NewArray(items...)
	case jsondoc.String:
		text := cutAtCall(value.Text(), c.tools)
		rebuilt, changed = jsondoc.Quote(text), text != value.Text() && (!c.keepGenerations || len(FailedGenerations(value)) == 0)
	}
	if changed {
		return rebuilt
	}
	return value.Raw()
}

func cutAtCall(text string, tools *turn.Toolset) string {
	start := len(text)
	if found := quotedCall.FindStringIndex(text); found != nil {
		start = found[0]
	}
	for _, tool := range tools.All() {
		for from := 0; tool.Name != ""; {
			at := strings.Index(text[from:], tool.Name)
			if at < 0 {
				break
			}
			if from += at + len(tool.Name); argumentsFollow.MatchString(text[from:]) {
				start = min(start, from-len(tool.Name))
				break
			}
		}
	}
	if start == len(text) {
		return text
	}
	// The call may have begun with an object that holds what was found.
	if brace := strings.IndexByte(text[:start], '{'); brace >= 0 {
		start = brace
	}
	return text[:start] + callWithheld
}
