// Package responses adapts OpenAI's Responses API.
package responses

import (
	"cmp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// New returns the adapter.
func New() *wire.API {
	return wire.NewAPI(wire.Adapter{Name: "responses", Request: readRequest, Tool: readTool, ErrorBody: wire.OpenAIError, ErrorEvent: errorEvent})
}

// errorEvent has the error twice: the SDKs throw only on the nested one, and the API's schema has the flat one.
func errorEvent(problem wire.Problem) sse.Event {
	body, _ := jsondoc.Parse(wire.OpenAIError(problem)) // just built
	return wire.NewEvent("error",
		jsondoc.SetInt("sequence_number", 0),
		jsondoc.SetText("code", problem.Code),
		jsondoc.SetText("message", problem.Message),
		jsondoc.SetNull("param"),
		jsondoc.Set("error", body.Get("error").Raw()),
	)
}

type request struct {
	root    jsondoc.Value
	summary wire.Summary
	format  wire.Format

	previousID string
	stored     bool
	instructed wire.Instruction
}

func readRequest(root jsondoc.Value) (_ wire.Request, tools jsondoc.Value) {
	r := &request{root: root, format: wire.Format(root.Get("text").Get("format").Get("type").Text())}
	prompt := &r.summary.Prompt
	prompt.Model = root.Get("model").Text()
	wire.ReadToolChoice(root.Get("tool_choice"), prompt)
	if instructions := wire.HistoryText(root.Get("instructions")); instructions != "" {
		prompt.Messages, r.summary.Instructions = []turn.Message{{Role: turn.System, Text: instructions}}, 1
	}
	r.readInput(root.Get("input"))
	r.summary.Streamed, r.summary.Whole = root.Get("stream").Bool(), r.format.Structured()

	if root.Get("background").Bool() {
		r.summary.Gaps.Add(wire.Background, "a background response is fetched later, past the checks")
	}
	if root.Get("conversation").Exists() {
		r.summary.Gaps.Add(wire.Conversations, "a stored conversation would keep blocked output; use previous_response_id")
		prompt.HistoryUnknown = true
	}
	if root.Get("prompt").Exists() {
		r.summary.Gaps.Add(wire.StoredPrompts, "a stored prompt may hold instructions and hosted tools that the gateway can't see")
	}
	r.previousID, r.stored = root.Get("previous_response_id").Text(), !root.Get("store").Exists() || root.Get("store").Bool()
	return r, root.Get("tools")
}

func (r *request) Summary() *wire.Summary { return &r.summary }

// Instructed uses "instructions", which the next response in a chain doesn't inherit.
func (r *request) Instructed(note string) []byte {
	if wire.HasSignedThinking(r.root.Get("input").Raw()) {
		return nil
	}
	r.instructed = true
	return r.root.With(jsondoc.Set("instructions", wire.AppendText(r.root.Get("instructions"), note)))
}

func (r *request) Corrected(lessons string, correction wire.Correction) []byte {
	r.instructed = true
	signed := wire.HasSignedThinking(r.root.Get("input").Raw())
	// Input is kept for the rest of a chain, and instructions aren't.
	if r.stored && !signed {
		return r.Instructed(turn.JoinText(lessons, correction.Note))
	}
	changes := []jsondoc.Member{jsondoc.Set("input", jsondoc.NewArray(append(r.inputItems(), correction.Messages()...)...))}
	if lessons != "" && !signed {
		changes = append(changes, jsondoc.Set("instructions", wire.AppendText(r.root.Get("instructions"), lessons)))
	}
	return r.root.With(changes...)
}

func (r *request) readInput(input jsondoc.Value) {
	prompt := &r.summary.Prompt
	if input.Kind() == jsondoc.String {
		prompt.Messages = append(prompt.Messages, turn.Message{Role: turn.User, Text: input.Text()})
		return
	}
	for item := range input.Objects() {
		switch kind := itemKind(item); {
		case kind == "message":
			prompt.Messages = append(prompt.Messages, wire.ReadMessage(wire.ReadRole(item), item.Get("content")))
		case kind == "item_reference":
			prompt.HistoryUnknown = prompt.HistoryUnknown || !onlyWords(item.Get("id").Text())
		case kind == "configuration_update":
			r.format = cmp.Or(wire.Format(item.Get("text").Get("format").Get("type").Text()), r.format)
		case kind == "compaction":
			prompt.HistoryUnknown = true
		case kind == "mcp_approval_response" && !item.Get("approve").Bool():
			prompt.Messages = append(prompt.Messages, turn.Message{Role: turn.Tool, CallID: item.Get("approval_request_id").Text(), Text: "Not approved", Failed: true})
		case strings.HasSuffix(kind, "_output"):
			result := wire.ReadMessage(turn.Tool, item.Get("output"))
			result.CallID = item.Get("call_id").Text()
			prompt.Messages = append(prompt.Messages, result)
		default:
			prompt.Messages = appendCall(prompt.Messages, item)
		}
		r.summary.AddedTools = append(r.summary.AddedTools, offeredTools(item, &r.summary.Gaps)...)
	}
}

// offeredTools reads the tools that an item offers in the middle of a conversation, as a list or as changes to one.
func offeredTools(item jsondoc.Value, gaps *wire.Gaps) (specs []turn.ToolSpec) {
	lists := []jsondoc.Value{item.Get("tools")}
	if update := lists[0]; update.Kind() == jsondoc.Object {
		lists = []jsondoc.Value{update.Get("add"), update.Get("replace")}
	}
	for _, list := range lists {
		for tool := range list.Items() {
			switch reference := tool.Get("reference"); {
			case tool.Get("definition").Exists():
				specs = append(specs, readTool(tool.Get("definition"), gaps)...)
			case !reference.Exists():
				specs = append(specs, readTool(tool, gaps)...)
			// An MCP server's approval was read where it was declared.
			case reference.Get("type").Text() != "mcp":
				wire.NoteHostedTool(reference, gaps)
			}
		}
	}
	return specs
}

// appendCall keeps the calls of one completion in one message, as the other APIs do.
func appendCall(messages []turn.Message, item jsondoc.Value) []turn.Message {
	call, ok := readCall(item)
	if !ok {
		return append(messages, executed(item)...)
	}
	if last := len(messages) - 1; last >= 0 && messages[last].Role == turn.Assistant {
		messages[last].Calls = append(messages[last].Calls, call)
		return messages
	}
	return append(messages, turn.Message{Role: turn.Assistant, Calls: []turn.Call{call}})
}

// itemKind fills in the two types that may be left out.
func itemKind(item jsondoc.Value) string {
	switch kind := item.Get("type").Text(); {
	case kind != "":
		return kind
	case item.Get("id").Exists() && !item.Get("role").Exists():
		return "item_reference"
	}
	return "message"
}

// onlyWords tells from an id that its item is a message, reasoning or a search, none of which moves money.
func onlyWords(id string) bool {
	prefix, _, _ := strings.Cut(id, "_")
	return prefix == "msg" || prefix == "rs" || prefix == "ws" || prefix == "fs"
}

func readTool(tool jsondoc.Value, gaps *wire.Gaps) []turn.ToolSpec {
	wire.NoteHostedTool(tool, gaps)
	switch tool.Get("type").Text() {
	case "function", "custom":
		return []turn.ToolSpec{{Name: tool.Get("name").Text(), Description: tool.Get("description").Text(), Parameters: tool.Get("parameters").Raw()}}
	case "namespace":
		var specs []turn.ToolSpec
		for inner := range tool.Get("tools").Items() {
			specs = append(specs, readTool(inner, gaps)...)
		}
		for i := range specs {
			specs[i].Namespace = tool.Get("name").Text()
			specs[i].Name = wire.FullName(specs[i].Namespace, specs[i].Name)
		}
		return specs
	}
	return nil
}
