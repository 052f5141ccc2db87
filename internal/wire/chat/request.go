// Package chat adapts OpenAI's Chat Completions API.
package chat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// New returns the adapter.
func New() *wire.API {
	return wire.NewAPI(wire.Adapter{Name: "chat", Request: readRequest, Tool: readTool, ErrorBody: wire.OpenAIError, ErrorEvent: errorEvent})
}

func errorEvent(problem wire.Problem) sse.Event { return sse.Event{Data: wire.OpenAIError(problem)} }

type request struct {
	root       jsondoc.Value
	summary    wire.Summary
	wantsUsage bool
	// legacy marks a request with "functions", whose client reads only "function_call".
	legacy bool
	format wire.Format
	// reasons and signs are set once an answer has had reasoning_content or a thought signature.
	reasons, signs bool
	instructed     wire.Instruction
}

func readRequest(root jsondoc.Value) (_ wire.Request, tools jsondoc.Value) {
	r := &request{
		root:       root,
		wantsUsage: root.Get("stream_options").Get("include_usage").Bool(),
		format:     wire.Format(root.Get("response_format").Get("type").Text()),
	}
	r.summary.Streamed = root.Get("stream").Bool()
	r.summary.Whole = r.format.Structured() || root.Get("n").Exists() && root.Get("n").Scalar() != "1"
	r.summary.Prompt.Model = root.Get("model").Text()
	wire.ReadToolChoice(root.Get("tool_choice"), &r.summary.Prompt)
	wire.ReadToolChoice(root.Get("function_call"), &r.summary.Prompt)

	messages := root.Get("messages")
	if !messages.Exists() {
		root.Failf(`has no "messages"`)
	}
	r.summary.Prompt.Messages = ReadMessages(messages)
	r.summary.Prompt.HistoryUnknown = r.historyHas("compaction") && holdsCompaction(messages)

	tools = root.Get("tools")
	if functions := root.Get("functions"); functions.Exists() && !tools.Exists() {
		tools, r.legacy = functions, true
	}
	return r, tools
}

func (r *request) Summary() *wire.Summary { return &r.summary }

// Instructed extends the leading system message, since many chat templates accept no second one.
func (r *request) Instructed(note string) []byte {
	if wire.HasSignedThinking(r.root.Get("messages").Raw()) {
		return nil
	}
	r.instructed = true
	messages := slices.Collect(r.root.Get("messages").Items())
	encoded := r.root.Get("messages").RawItems()
	if len(messages) > 0 && r.summary.Prompt.Messages[0].Role == turn.System {
		content := wire.AppendText(messages[0].Get("content"), note)
		encoded[0] = messages[0].With(jsondoc.Set("content", content))
	} else {
		encoded = slices.Insert(encoded, 0, wire.PlainMessage("system", note))
	}
	return r.root.With(jsondoc.Set("messages", jsondoc.NewArray(encoded...)))
}

func (r *request) Corrected(lessons string, correction wire.Correction) []byte {
	r.instructed = true
	var reasoning []jsondoc.Member
	if r.wantsReasoning() {
		reasoning = append(reasoning, jsondoc.SetText("reasoning_content", ""))
	}
	return wire.Extended(r, r.root, lessons, correction.Messages(reasoning...))
}

// Mended gives an earlier refusal as content. A safe reply under a schema is one, and outside
// OpenAI a turn with no content is rejected or, as by LiteLLM, dropped.
func (r *request) Mended() []byte {
	if r.format != wire.JSONSchema {
		return nil
	}
	return wire.EditMessages(r.root, func(message jsondoc.Value) []byte {
		if refusal := message.Get("refusal"); !refusal.Empty() && message.Get("content").Empty() {
			return message.With(jsondoc.Set("content", refusal.Raw()), jsondoc.Set("refusal", nil))
		}
		return message.Raw()
	})
}

// wantsReasoning reports whether the provider may, like DeepSeek, reject a turn with no reasoning_content.
func (r *request) wantsReasoning() bool { return r.reasons || r.historyHas("reasoning_content") }

// wantsSignature reports whether the provider may, like Gemini, reject a call with no thought signature.
// An answer in words alone may have none, so the model's name counts too.
func (r *request) wantsSignature() bool {
	return r.signs || r.historyHas("thought_signature") || strings.Contains(strings.ToLower(r.summary.Prompt.Model), "gemini")
}

func (r *request) historyHas(key string) bool {
	return bytes.Contains(r.root.Get("messages").Raw(), jsondoc.Quote(key))
}

// holdsCompaction looks at any depth, since each router carries the block in a field of its own.
func holdsCompaction(value jsondoc.Value) bool {
	for child := range value.Children() {
		if wire.Compacts(child) || holdsCompaction(child) {
			return true
		}
	}
	return false
}

// ReadMessages decodes a "messages" array. Faults are left for messages.Err.
func ReadMessages(messages jsondoc.Value) []turn.Message {
	decoded := make([]turn.Message, 0, min(messages.Len(), len(messages.Raw())/len(`{"role":"user"}`)))
	for message := range messages.Objects() {
		m := wire.ReadMessage(wire.ReadRole(message), message.Get("content"))
		switch m.Role {
		case turn.Assistant:
			m.Calls = ReadCalls(message)
			if refusal := message.Get("refusal").Text(); refusal != "" {
				m.Text = turn.JoinText(m.Text, refusal)
			}
		case turn.Tool:
			m.CallID, m.ToolName = message.Get("tool_call_id").Scalar(), message.Get("name").Text()
		}
		decoded = append(decoded, m)
	}
	return decoded
}

func readTool(tool jsondoc.Value, gaps *wire.Gaps) []turn.ToolSpec {
	// Some providers run hosted tools from this API too.
	wire.NoteHostedTool(tool, gaps)
	for _, wrapper := range []string{"function", "custom"} {
		if inner := tool.Get(wrapper); inner.Exists() {
			tool = inner
			break
		}
	}
	name := strings.TrimSpace(tool.Get("name").Text())
	if name == "" {
		return nil
	}
	return []turn.ToolSpec{{Name: name, Description: tool.Get("description").Text(), Parameters: tool.Get("parameters").Raw()}}
}
