package recording

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Bedrock's Converse and Gemini have no adapter, since the proxy doesn't serve them. Their requests are read as chat's.

// spelt returns a member whose name is in snake case, as Python writes it, or in camel case.
func spelt(object jsondoc.Value, name string) jsondoc.Value {
	for child := range object.Children() {
		if child.Exists() && object.Kind() == jsondoc.Object && names.Snake(child.Name()) == name {
			return child
		}
	}
	return jsondoc.Value{}
}

// setting also looks where Gemini's SDKs keep all but the messages.
func setting(request jsondoc.Value, name string) jsondoc.Value {
	if own := spelt(request, name); own.Exists() {
		return own
	}
	return spelt(member(request, "config"), name)
}

func systemPromptOf(request jsondoc.Value) string {
	prompt := setting(request, "system_instruction")
	if !prompt.Exists() {
		return textOf(member(request, "system"))
	} else if has(prompt, "parts") {
		prompt = member(prompt, "parts")
	}
	m := message{Message: turn.Message{Role: turn.System}}
	_ = m.readContent(prompt, prompt.Kind() == jsondoc.Array) // only the model's parts and calls can be wrong
	return m.Text
}

// nativeTools returns the members that say in chat's form which tools are offered, and whether one must be called.
func nativeTools(request jsondoc.Value) (members []jsondoc.Member) {
	config := setting(request, "tool_config")
	var declared []jsondoc.Value
	for tool := range member(config, "tools").Children() {
		if spec := member(tool, "toolSpec"); spec.Exists() {
			declared = append(declared, spec)
		}
	}
	// A request's own list is left unindexed.
	if listed := setting(request, "tools").Raw(); geminiTools.Match(listed) {
		tools, _ := jsondoc.Parse(listed) // the adapter reports a fault
		for tool := range tools.Children() {
			declared = slices.AppendSeq(declared, spelt(tool, "function_declarations").Children())
		}
	}
	if len(declared) == 0 {
		return nil
	}
	members = append(members, jsondoc.Set("tools", jsondoc.NewArray(each(declared, chatTool)...)))

	choice, mode := member(config, "toolChoice"), strings.ToLower(word(spelt(config, "function_calling_config"), "mode"))
	if forced := member(choice, "tool"); forced.Exists() {
		members = append(members, jsondoc.Set("tool_choice", forced.Raw()))
	} else if has(choice, "any") {
		members = append(members, jsondoc.SetText("tool_choice", "any"))
	} else if mode != "" {
		members = append(members, jsondoc.SetText("tool_choice", mode))
	}
	return members
}

var (
	geminiTools = regexp.MustCompile(`"function(_d|D)eclarations"`)
	geminiType  = regexp.MustCompile(`"type"\s*:\s*"[A-Z]+"`)
)

func chatTool(spec jsondoc.Value) []byte {
	schema := firstFilled(member(member(spec, "inputSchema"), "json"), spelt(spec, "parameters_json_schema"), member(spec, "parameters"))
	return jsondoc.NewObject(
		jsondoc.SetText("name", word(spec, "name")), jsondoc.SetText("description", word(spec, "description")),
		jsondoc.Set("parameters", geminiType.ReplaceAllFunc(schema.Raw(), bytes.ToLower)),
	)
}

var bedrockBlocks = strings.Fields("text json image document video audio cachePoint guardContent searchResult")

// textOf also reads Bedrock's blocks, each of which has one member. Any other list without types is a tool's data.
func textOf(content jsondoc.Value) string {
	if content.Kind() != jsondoc.Array {
		return wire.HistoryText(content)
	}
	var texts []string
	for block := range content.Children() {
		if !hasOneMember(block) || !has(block, bedrockBlocks...) {
			return wire.HistoryText(content)
		}
		texts = append(texts, word(block, "text"), string(member(block, "json").Raw()), word(member(member(block, "guardContent"), "text"), "text"))
	}
	return turn.JoinText(texts...)
}

// resultOf takes off the object that Gemini requires around a function's result.
func resultOf(part jsondoc.Value) string {
	result := member(part, "response", "result", "output", "content")
	if inner := member(result, "result", "output"); inner.Exists() && result.Name() == "response" && hasOneMember(result) && has(part, "name") {
		return wire.HistoryText(inner)
	}
	return textOf(result)
}

// idOfCall finds the call that a result with only a name answers. Gemini may give a call an id, which its SDKs' results needn't repeat.
func idOfCall(earlier []turn.Message, name string) string {
	const mostCalls = 256
	answered := map[string]bool{}
	for _, message := range slices.Backward(earlier[max(0, len(earlier)-mostCalls):]) {
		for _, call := range message.Calls {
			if call.Name == name && !answered[call.ID] {
				return call.ID
			}
		}
		if message.Role != turn.Tool {
			break
		}
		answered[message.CallID] = true
	}
	return ""
}
