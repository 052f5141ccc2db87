package recording

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// A part's kind is compared in snake case. One that is in none of these lists may be a call, so the model's own is an error.
var (
	textParts   = strings.Fields("text input_text output_text refusal audio input_audio output_audio citations_content")
	callParts   = strings.Fields("tool_call tool_use mcp_tool_use function_call custom_tool_call invalid_tool_call")
	resultParts = strings.Fields("tool_call_response tool_result mcp_tool_result function_response function_call_output custom_tool_call_output")
	// mutedParts are media, thoughts, and tools that the provider has already run.
	mutedParts = strings.Fields(`reasoning reasoning_content thinking redacted_thinking thought_signature image image_url video file blob uri inline_data file_data
		cache_point executable_code code_execution_result reference citation step_start compaction container_upload fallback mcp_tool_listing server_tool_use server_tool_call server_tool_call_response
		web_search_call file_search_call code_interpreter_call image_generation_call mcp_list_tools`)

	bedrockBlocks = strings.Fields("text json image document video audio cachePoint guardContent searchResult")
	callIDKeys    = strings.Fields("call_id tool_call_id tool_use_id toolCallId toolUseId id")
)

func isPart(kind string) bool {
	return slices.Contains(textParts, kind) || slices.Contains(callParts, kind) || slices.Contains(resultParts, kind) || slices.Contains(mutedParts, kind)
}

// kindOf also reads Gemini's and Bedrock's parts, whose key is their kind, and the calls of Vercel's SDK, which may name none.
func kindOf(part jsondoc.Value) (kind string, body jsondoc.Value) {
	if kind := word(part, "type"); kind != "" {
		return names.Snake(kind), part
	} else if has(part, "toolName") && !has(part, "output", "result") {
		return "tool_call", part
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
	if kind == "text" && isTrue(part, "thought") {
		return "thinking", part
	}
	return kind, body
}

func (m *message) readContent(content jsondoc.Value, areParts bool) error {
	parts := slices.Collect(content.Children())
	isResult := func(part jsondoc.Value) bool { kind, _ := kindOf(part); return slices.Contains(resultParts, kind) }
	areParts = areParts || m.Role != turn.Tool && firstItem(content).Kind() == jsondoc.String
	switch m.Media = wire.HistoryMedia(content); {
	case content.Kind() == jsondoc.Array && (areParts || m.Role == turn.Assistant || slices.ContainsFunc(parts, isResult)):
		for _, part := range parts {
			if err := m.readPart(part); err != nil {
				return err
			}
		}
	case areParts && content.Kind() == jsondoc.Object:
		return errors.New(`has "parts" that are not a list`)
	case m.Role == turn.Assistant && has(content, "tool_calls", "parts"):
		return errors.New(`has another message as its "content"`)
	default:
		m.Text = textOf(content)
	}
	return nil
}

func (m *message) readPart(part jsondoc.Value) error {
	kind, body := kindOf(part)
	switch {
	case part.Kind() == jsondoc.String:
		m.Text = turn.JoinText(m.Text, part.Text())
	case slices.Contains(textParts, kind):
		m.Text = turn.JoinText(m.Text, textOf(member(body, "text", "content", "refusal", "transcript")))
	case slices.Contains(callParts, kind):
		call := readCall(body)
		if call.Freeform = kind == "custom_tool_call"; call.Name == "" {
			return errNoName
		}
		m.Calls = append(m.Calls, call)
	case slices.Contains(resultParts, kind):
		// A call that is still running gets its real result later.
		if word(body, "status") != "running" {
			m.results = append(m.results, readResult(body))
		}
	case m.Role == turn.Assistant && !slices.Contains(mutedParts, kind) && !strings.HasSuffix(kind, "_tool_result"):
		return fmt.Errorf("has a part of the unknown type %.40q", kind)
	}
	if m.Role != turn.Assistant || part.Kind() != jsondoc.Object {
		return nil
	}
	m.spoken = m.spoken || strings.HasSuffix(kind, "audio") || strings.HasPrefix(word(body, "mime_type", "mimeType"), "audio/")
	m.hidesHistory = m.hidesHistory || wire.Compacts(part)
	return checkCase(part)
}

// readResult takes off the object that Gemini or Vercel's SDK requires around a result.
func readResult(part jsondoc.Value) turn.Message {
	result := member(part, "response", "result", "output", "content")
	m := turn.Message{Role: turn.Tool, CallID: word(part, callIDKeys...), ToolName: word(part, "name", "toolName"), Failed: hasFailed(part)}
	switch inner, kind := member(result, "result", "output"), word(result, "type"); {
	case inner.Exists() && result.Name() == "response" && hasOneMember(result) && has(part, "name"):
		m.Text = wire.HistoryText(inner)
	case has(part, "toolCallId") && result.Name() == "output" && kind != "" && (has(result, "value") || kind == "execution-denied"):
		m.Text, m.Failed = wire.HistoryText(member(result, "value", "reason")), strings.HasPrefix(kind, "error-") || kind == "execution-denied"
	default:
		m.Text, m.Media = textOf(result), wire.HistoryMedia(result)
	}
	return m
}

func hasFailed(result jsondoc.Value) bool {
	status := word(result, "status")
	return isTrue(result, "is_error", "isError") || status == "error" || status == "failed"
}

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
