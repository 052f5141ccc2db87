// Package messages adapts Anthropic's Messages API.
package messages

import (
	"net/http"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// New returns the adapter.
func New() *wire.API {
	return wire.NewAPI(wire.Adapter{Name: "messages", Request: readRequest, Tool: readTool, ErrorBody: errorBody, ErrorEvent: errorEvent})
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusGatewayTimeout:        "timeout_error",
}

func errorBody(problem wire.Problem) []byte { return errorEvent(problem).Data }

func errorEvent(problem wire.Problem) sse.Event {
	kind, known := errorTypes[problem.Status]
	if !known && problem.Status >= http.StatusInternalServerError {
		kind = "api_error"
	} else if !known {
		kind = "invalid_request_error"
	}
	return wire.NewEvent("error", jsondoc.Set("error", jsondoc.NewObject(
		jsondoc.SetText("type", kind),
		jsondoc.SetText("message", problem.Message),
		jsondoc.SetText("code", problem.Code),
	)))
}

type request struct {
	root       jsondoc.Value
	summary    wire.Summary
	structured bool
	// Thinking is signed together with the system prompt, and the API rejects it under any other.
	// So a conversation that thinks is never instructed, and an instructed answer loses its thinking.
	thinks, instructed bool
	hasEmptyTurn       bool
	// added is the definitions of tools among the messages.
	added []jsondoc.Value
}

func readRequest(root jsondoc.Value) (_ wire.Request, tools jsondoc.Value) {
	thinking := root.Get("thinking").Get("type").Text()
	r := &request{
		root:       root,
		structured: root.Get("output_config").Get("format").Exists() || root.Get("output_format").Exists(),
		thinks:     thinking != "" && thinking != "disabled",
	}
	r.summary.Streamed, r.summary.Whole = root.Get("stream").Bool(), r.structured
	prompt := &r.summary.Prompt
	prompt.Model = root.Get("model").Text()
	wire.ReadToolChoice(root.Get("tool_choice"), prompt)
	if system := wire.HistoryText(root.Get("system")); system != "" {
		prompt.Messages = []turn.Message{{Role: turn.System, Text: system}}
	}
	if !root.Get("messages").Exists() {
		root.Failf(`has no "messages"`)
	}
	for message := range root.Get("messages").Objects() {
		r.readMessage(message)
	}

	if root.Get("thread").Exists() || root.Get("previous_message_id").Exists() || root.Get("resumption").Exists() {
		r.summary.Gaps.Add(wire.Conversations, "a thread that the upstream keeps would keep blocked output; send the messages")
		prompt.HistoryUnknown = true
	}
	return r, root.Get("tools")
}

func (r *request) Summary() *wire.Summary { return &r.summary }

func (r *request) Instructed(note string) []byte {
	if r.thinks {
		return nil
	}
	r.instructed = true
	return r.root.With(jsondoc.Set("system", wire.AppendText(r.root.Get("system"), note)))
}

// readMessage gives each tool result a message of its own, so that none is taken for the customer's words.
func (r *request) readMessage(message jsondoc.Value) {
	prompt, content := &r.summary.Prompt, message.Get("content")
	own := wire.ReadMessage(wire.ReadRole(message), content)
	r.hasEmptyTurn = r.hasEmptyTurn || isEmptyTurn(message)
	if content.Kind() != jsondoc.Array {
		prompt.Messages = append(prompt.Messages, own)
		return
	}
	before := len(prompt.Messages)
	for block := range content.Items() {
		switch block.Get("type").Text() {
		case "tool_use":
			own.Calls = append(own.Calls, readCall(block))
		case "tool_result":
			// A call that is still running gets its real result later.
			if block.Get("status").Scalar() != "running" {
				prompt.Messages = append(prompt.Messages, readResult(block))
			}
		case "tool_addition":
			r.addTool(block)
		case "thinking", "redacted_thinking":
			r.thinks = true
		case "compaction":
			prompt.HistoryUnknown = prompt.HistoryUnknown || wire.Compacts(block)
			for change := range block.Get("tool_changes").Items() {
				r.addTool(change)
			}
		default:
			prompt.Messages = append(prompt.Messages, executed(block)...)
		}
	}
	// A picture beside a tool's result is the tool's, and no turn of the customer's.
	if own.Text != "" || len(own.Calls) > 0 || own.Media != 0 && len(prompt.Messages) == before {
		prompt.Messages = append(prompt.Messages, own)
	}
}

func isEmptyTurn(message jsondoc.Value) bool {
	return message.Get("content").Empty() && message.Get("role").Text() == "assistant"
}

// Mended fills in empty turns, which the API rejects anywhere but last. A safe reply under a schema is one.
func (r *request) Mended() []byte {
	if !r.hasEmptyTurn {
		return nil
	}
	left := r.root.Get("messages").Len()
	return wire.EditMessages(r.root, func(message jsondoc.Value) []byte {
		if left--; left > 0 && isEmptyTurn(message) {
			return message.With(jsondoc.Set("content", jsondoc.NewArray(textBlock("(no reply)"))))
		}
		return message.Raw()
	})
}

func readCall(block jsondoc.Value) turn.Call {
	return turn.Call{ID: block.Get("id").Text(), Name: block.Get("name").Text(), Arguments: string(block.Get("input").Raw())}
}

func readResult(block jsondoc.Value) turn.Message {
	result := wire.ReadMessage(turn.Tool, block.Get("content"))
	result.CallID, result.Failed = block.Get("tool_use_id").Text(), block.Get("is_error").Bool() || block.Get("status").Scalar() == "failed"
	return result
}

// executed returns an MCP call that the upstream ran, or its result, as history.
func executed(block jsondoc.Value) []turn.Message {
	switch block.Get("type").Text() {
	case "mcp_tool_use":
		return []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{readCall(block)}}}
	case "mcp_tool_result":
		return []turn.Message{readResult(block)}
	}
	return nil
}

// Corrected leaves earlier thinking valid. The answer's own is signed with the correction, which later requests lack, so it is dropped.
func (r *request) Corrected(lessons string, correction wire.Correction) []byte {
	r.instructed = true
	return wire.Extended(r, r.root, lessons, correction.Messages())
}
