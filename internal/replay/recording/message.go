package recording

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
)

var (
	roles      = []string{"system", "user", "assistant", "tool"}
	otherRoles = map[string]turn.Role{"developer": turn.System, "human": turn.User, "ai": turn.Assistant, "model": turn.Assistant, "function": turn.Tool}

	// A part's kind is compared in snake case. One that is in none of these lists may be a call, so the model's own is an error.
	textParts   = strings.Fields("text input_text output_text refusal audio input_audio output_audio citations_content")
	callParts   = strings.Fields("tool_call tool_use function_call custom_tool_call invalid_tool_call")
	resultParts = strings.Fields("tool_call_response tool_result function_response function_call_output custom_tool_call_output")
	// mutedParts are media, thoughts, and tools that the provider has already run.
	mutedParts = strings.Fields(`reasoning reasoning_content thinking redacted_thinking thought_signature image image_url video file blob uri inline_data file_data
		cache_point executable_code code_execution_result reference citation step_start compaction container_upload fallback mcp_tool_use mcp_tool_listing server_tool_use server_tool_call server_tool_call_response
		web_search_call file_search_call code_interpreter_call image_generation_call mcp_list_tools`)
)

type unknownRoleError string

func (role unknownRoleError) Error() string {
	return fmt.Sprintf("has the unknown role %.40q; %s", string(role), names.Suggest(string(role), roles))
}

// readMessage reads a message as any of the APIs, LangChain or OpenTelemetry writes it. The results
// that it carries come first, as messages of their own. With an unknownRoleError, the messages are returned too.
func readMessage(item jsondoc.Value, assumed turn.Role) ([]turn.Message, error) {
	if pair := slices.Collect(item.Children()); item.Kind() == jsondoc.Array && len(pair) == 2 {
		item, _ = jsondoc.Parse(jsondoc.NewObject(jsondoc.Set("role", pair[0].Raw()), jsondoc.Set("content", pair[1].Raw()))) // just built
	}
	if item.Kind() != jsondoc.Object {
		return nil, errors.New("is not a message")
	}
	body, written := unwrapMessage(item)
	m := message{Message: turn.Message{Role: cmp.Or(otherRoles[written], turn.Role(written), assumed)}}
	parts := member(body, "parts", "content")
	switch kind := names.Snake(word(body, "type")); {
	// The Responses API puts calls and results beside messages.
	case !has(body, "role") && (slices.Contains(callParts, kind) || slices.Contains(resultParts, kind) || slices.Contains(mutedParts, kind)):
		m.Role = turn.Assistant
		err := m.readPart(body)
		return m.all(), err
	case m.Role == "":
		return nil, errors.New(`has no "role"`)
	case written == "" && !has(body, "content", "parts", "tool_calls", "function_call"):
		return nil, errors.New("is not a message")
	case m.Role == turn.Assistant && has(body, "toolCalls", "toolInvocations", "tool_call"):
		return nil, errors.New(`has calls in a form that can't be read: want "tool_calls"`)
	case m.Role == turn.Assistant && !has(body, "content", "parts", "tool_calls", "function_call") && slices.ContainsFunc(slices.Collect(body.Children()), maySpeak):
		return nil, errors.New("has no content or calls under any name that can be read")
	case m.Role == turn.Tool:
		m.CallID, m.ToolName = word(body, "tool_call_id"), word(body, "name")
		m.Failed = string(member(body, "is_error").Raw()) == "true" || word(body, "status") == "error"
	}
	if err := m.readContent(parts, has(body, "parts")); err != nil {
		return nil, err
	}
	if m.Role == turn.Assistant {
		m.Text = turn.JoinText(m.Text, word(body, "refusal"), word(member(body, "audio"), "transcript"))
		if err := m.readListedCalls(body); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(roles, string(m.Role)) {
		return []turn.Message{m.Message}, unknownRoleError(m.Role)
	}
	return m.all(), nil
}

// maySpeak reports whether a member of a message with no content could be what it says.
func maySpeak(field jsondoc.Value) bool {
	return !field.Empty() && !slices.Contains(strings.Fields("role type name id finish_reason refusal audio reasoning reasoning_content"), field.Name())
}

// unwrapMessage takes off LangChain's wrappings, which also say whose message it is.
func unwrapMessage(item jsondoc.Value) (body jsondoc.Value, role string) {
	body, kind := item, word(item, "type")
	if class := slices.Collect(member(item, "id").Children()); kind == "constructor" && len(class) > 0 {
		body, kind = member(item, "kwargs"), class[len(class)-1].Scalar()
	} else if data := member(item, "data"); has(data, "content") && !has(item, "role") {
		body = data
	}
	kind = strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(kind, "Chunk"), "Message"))
	return body, cmp.Or(word(body, "role"), kind)
}

type message struct {
	turn.Message
	results []turn.Message
}

func (m *message) all() []turn.Message {
	if len(m.results) > 0 && m.Text == "" && len(m.Calls) == 0 {
		return m.results
	} else if m.Role == turn.Assistant {
		return append([]turn.Message{m.Message}, m.results...)
	}
	return append(m.results, m.Message)
}

func (m *message) readContent(content jsondoc.Value, areParts bool) error {
	parts := slices.Collect(content.Children())
	isResult := func(part jsondoc.Value) bool { kind, _ := kindOf(part); return slices.Contains(resultParts, kind) }
	areParts = areParts || m.Role != turn.Tool && firstItem(content).Kind() == jsondoc.String
	if content.Kind() != jsondoc.Array || !areParts && m.Role != turn.Assistant && !slices.ContainsFunc(parts, isResult) {
		if areParts && content.Kind() == jsondoc.Object {
			return errors.New(`has "parts" that are not a list`)
		} else if m.Role == turn.Assistant && has(content, "tool_calls", "parts") {
			return errors.New(`has another message as its "content"`)
		}
		m.Text = textOf(content)
		return nil
	}
	for _, part := range parts {
		if err := m.readPart(part); err != nil {
			return err
		}
	}
	return nil
}

// kindOf also reads Gemini's and Bedrock's parts, whose key is their kind.
func kindOf(part jsondoc.Value) (kind string, body jsondoc.Value) {
	if kind := word(part, "type"); kind != "" {
		return names.Snake(kind), part
	}
	body = part
	for child := range part.Children() {
		switch name := names.Snake(child.Name()); {
		case child.Kind() == jsondoc.Object && (slices.Contains(callParts, name) || slices.Contains(resultParts, name)):
			return name, child
		case name == "text" && child.Exists():
			kind, body = name, part
		case child.Kind() == jsondoc.Object && (kind == "" || kind == "thought_signature"), name == "thought_signature" && child.Exists() && kind == "":
			kind, body = name, child
		}
	}
	if kind == "text" && string(member(part, "thought").Raw()) == "true" {
		return "thinking", part
	}
	return kind, body
}

func (m *message) readPart(part jsondoc.Value) error {
	switch kind, body := kindOf(part); {
	case part.Kind() == jsondoc.String:
		m.Text = turn.JoinText(m.Text, part.Text())
	case slices.Contains(textParts, kind):
		m.Text = turn.JoinText(m.Text, textOf(member(body, "text", "content", "refusal", "transcript")))
	case slices.Contains(callParts, kind):
		call := readCall(body)
		if call.Freeform = kind == "custom_tool_call"; call.Name == "" {
			return errors.New("has a call with no name")
		}
		m.Calls = append(m.Calls, call)
	case slices.Contains(resultParts, kind):
		m.results = append(m.results, turn.Message{
			Role: turn.Tool, CallID: word(body, callIDKeys...), ToolName: word(body, "name", "toolName"),
			Text:   resultOf(body),
			Failed: string(member(body, "is_error").Raw()) == "true" || word(body, "status") == "error",
		})
	case m.Role == turn.Assistant && !slices.Contains(mutedParts, kind) && !strings.HasSuffix(kind, "_tool_result"):
		return fmt.Errorf("has a part of the unknown type %.40q", kind)
	}
	return nil
}

var callIDKeys = []string{"call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id"}

func readCall(call jsondoc.Value) turn.Call {
	return turn.Call{ID: word(call, callIDKeys...), Name: word(call, "name", "toolName"), Arguments: wire.ArgumentText(member(call, "arguments", "args", "input"))}
}

// readListedCalls reads the calls beside the content. LangChain may write one call in three places.
func (m *message) readListedCalls(body jsondoc.Value) error {
	calls, listed := chat.ReadCalls(body), slices.Collect(member(body, "tool_calls").Children())
	for i, call := range listed {
		if !has(call, "function", "custom") && i < len(calls) {
			if calls[i] = readCall(call); calls[i].Name == "" {
				return errors.New("has a call with no name")
			}
		}
	}
	for call := range member(body, "invalid_tool_calls").Children() {
		calls = append(calls, readCall(call))
	}
	if raw := member(body, "additional_kwargs"); len(calls) == 0 && raw.Kind() == jsondoc.Object {
		calls = chat.ReadCalls(raw)
	}
	m.Calls = append(slices.DeleteFunc(m.Calls, func(part turn.Call) bool {
		return slices.ContainsFunc(calls, func(call turn.Call) bool { return call.ID == part.ID && call.Name == part.Name })
	}), calls...)
	return body.Err()
}

// readMessages reads a list. Items of the Responses API that make up one answer become one message.
func readMessages(list jsondoc.Value, name string, assumed turn.Role) ([]turn.Message, error) {
	var all []turn.Message
	open := false
	for i, item := range slices.Collect(list.Children()) {
		read, err := readMessage(item, assumed)
		if err != nil {
			return nil, fmt.Errorf("%s[%d] %w", name, i, err)
		}
		ofResponses := read[0].Role == turn.Assistant && fromModel(item) && (has(item, "call_id", "summary") || word(item, "type") == "message")
		if open && ofResponses {
			last := &all[len(all)-1]
			last.Text, last.Calls = turn.JoinText(last.Text, read[0].Text), append(last.Calls, read[0].Calls...)
		} else {
			all = append(all, read...)
		}
		open = ofResponses
	}
	return all, nil
}
