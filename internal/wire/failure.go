package wire

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// MayHoldOutput reports whether an error's body has to be read as a completion before it is passed on.
func MayHoldOutput(body []byte) bool {
	root, err := jsondoc.Parse(body)
	// Deeper down, such a key is the request's own, which validation errors quote.
	isOutput := func(key string) bool {
		return root.Get(key).Exists() || err != nil && bytes.Contains(body, jsondoc.Quote(key))
	}
	return bytes.Contains(body, []byte("failed_generation")) || slices.ContainsFunc([]string{"choices", "output", "content"}, isOutput)
}

// BareError keeps the parts of an error that say what went wrong, and none that quote output.
func BareError(failure jsondoc.Value) []byte {
	kept := failure.Raw()
	if failure.Kind() == jsondoc.Object {
		kept = jsondoc.NewObject(
			jsondoc.Set("message", failure.Get("message").Raw()),
			jsondoc.Set("type", failure.Get("type").Raw()),
			jsondoc.Set("code", failure.Get("code").Raw()),
		)
	}
	if kept == nil || bytes.Contains(kept, []byte(`failed_generation\"`)) {
		return jsondoc.NewObject(jsondoc.SetText("message", "The upstream could not finish the model's output."))
	}
	return kept
}

// FailedGenerations finds the output that Groq quotes when it rejects a model's
// answer. Routers pass that error on inside their own, as JSON in a string.
func FailedGenerations(failure jsondoc.Value) []turn.Output {
	if failure.Name() == "failed_generation" && !failure.Empty() {
		return []turn.Output{readGeneration(ArgumentText(failure))}
	}
	if failure.Kind() == jsondoc.String && bytes.Contains(failure.Raw(), []byte("failed_generation")) {
		if _, rest, opens := strings.Cut(failure.Text(), "{"); opens {
			if nested, err := jsondoc.ParseString("{" + rest); err == nil {
				return FailedGenerations(nested)
			}
			return []turn.Output{{Text: failure.Text()}}
		}
	}
	var outputs []turn.Output
	for child := range failure.Children() {
		outputs = append(outputs, FailedGenerations(child)...)
	}
	return outputs
}

// The ways that Llama and Qwen write a call.
var (
	taggedCall = regexp.MustCompile(`(?s)<function=([\w.-]+)\W*?(\{.*?\})?\s*>?\s*(?:</?function>|$)`)
	callTags   = regexp.MustCompile(`</?tool_call>`)
)

// readGeneration also reads the text as calls, because some frameworks run them.
func readGeneration(text string) turn.Output {
	calls, _ := readCalls(text)
	return turn.Output{Text: text, Calls: calls, Rejected: true}
}

// readCalls also returns the text that it couldn't read as a call.
func readCalls(text string) (calls []turn.Call, rest string) {
	for _, tagged := range taggedCall.FindAllStringSubmatch(text, -1) {
		calls = append(calls, turn.Call{Name: tagged[1], Arguments: tagged[2]})
	}
	var unread []string
	for _, part := range callTags.Split(text, -1) {
		parsed, err := jsondoc.Parse([]byte(part))
		if err != nil {
			unread = append(unread, taggedCall.ReplaceAllString(part, " "))
			continue
		}
		candidates := []jsondoc.Value{parsed}
		if parsed.Kind() == jsondoc.Array {
			candidates = slices.Collect(parsed.Items())
		}
		for _, candidate := range candidates {
			if name := candidate.Get("name").Scalar(); name != "" {
				arguments := cmp.Or(ArgumentText(candidate.Get("arguments")), ArgumentText(candidate.Get("parameters")), ArgumentText(candidate.Get("input")))
				calls = append(calls, turn.Call{Name: name, Arguments: arguments})
			} else {
				unread = append(unread, string(candidate.Raw()))
			}
		}
	}
	return calls, turn.JoinText(unread...)
}
