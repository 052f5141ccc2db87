//go:build integration

package clients_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func (m *standIn) chat(body []byte) (answer, error) {
	var request struct {
		Messages []struct {
			Role, Refusal string
			Content       content
			ToolCallID    string `json:"tool_call_id"`
			ToolCalls     []struct {
				ID       string
				Function struct{ Name string }
			} `json:"tool_calls"`
		}
		Format struct{ Type string } `json:"response_format"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return answer{}, err
	}
	var history []entry
	for _, message := range request.Messages {
		kind, known := speakers[message.Role]
		if !known {
			return answer{}, fmt.Errorf("unknown role %q", message.Role)
		}
		history = append(history, entry{kind: kind, text: message.Content.String() + message.Refusal, callID: message.ToolCallID})
		for _, call := range message.ToolCalls {
			history = append(history, entry{kind: toolCall, name: call.Function.Name, callID: call.ID})
		}
	}
	text, call, err := m.next(history, request.Format.Type == "json_schema")
	reply := gt.Text(text)
	if call != nil {
		reply.ToolCalls = gt.Calls(call.name, call.text).ToolCalls
		reply.ToolCalls[0].ID = call.callID
	}
	// LangChain takes two messages with one id for the same message.
	fresh := strings.NewReplacer("chatcmpl-1", newID("chatcmpl"))
	return answer{fresh.Replace(gt.Completion(reply)), fresh.Replace(gt.Stream(reply))}, err
}

func (m *standIn) message(body []byte) (answer, error) {
	var request struct {
		Messages []struct {
			Role    string
			Content content
		}
		Output struct{ Format struct{ Type string } } `json:"output_config"`
		Format struct{ Type string }                  `json:"output_format"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return answer{}, err
	}
	var history []entry
	for _, message := range request.Messages {
		if len(message.Content) == 0 {
			return answer{}, errors.New("messages must have non-empty content")
		}
		for _, block := range message.Content {
			switch {
			case block.Type == "tool_use":
				history = append(history, entry{kind: toolCall, name: block.Name, callID: block.ID})
			case block.Type == "tool_result":
				history = append(history, entry{kind: toolResult, text: block.Content.String(), callID: block.ToolUseID})
			case block.Text == "":
				return answer{}, errors.New("text content blocks must be non-empty")
			default:
				history = append(history, entry{kind: speakers[message.Role], text: block.Text})
			}
		}
	}
	text, call, err := m.next(history, request.Output.Format.Type+request.Format.Type == "json_schema")
	return writeMessage(nil, text, call), err
}

// writeMessage begins with thinking if it is given some, as its words and signature.
func writeMessage(thinking object, text string, call *entry) answer {
	usage, stop, blocks := object{"input_tokens": 10, "output_tokens": 5}, "end_turn", []object{}
	message := object{"id": newID("msg"), "type": "message", "role": "assistant", "model": "stand-in", "content": blocks, "stop_reason": nil, "stop_sequence": nil, "usage": usage}
	var events strings.Builder
	events.WriteString(event("message_start", object{"message": message}))
	add := func(empty, whole object, deltaKind, field, streamed string) {
		events.WriteString(event("content_block_start", object{"index": len(blocks), "content_block": empty}))
		for _, piece := range pieces(streamed) {
			events.WriteString(event("content_block_delta", object{"index": len(blocks), "delta": object{"type": deltaKind, field: piece}}))
		}
		if signature, signed := whole["signature"]; signed {
			events.WriteString(event("content_block_delta", object{"index": len(blocks), "delta": object{"type": "signature_delta", "signature": signature}}))
		}
		events.WriteString(event("content_block_stop", object{"index": len(blocks)}))
		blocks = append(blocks, with(empty, whole))
	}
	if thinking != nil {
		add(object{"type": "thinking", "thinking": "", "signature": ""}, thinking, "thinking_delta", "thinking", fmt.Sprint(thinking["thinking"]))
	}
	if text != "" {
		add(object{"type": "text", "text": ""}, object{"text": text}, "text_delta", "text", text)
	}
	if call != nil {
		stop = "tool_use"
		add(object{"type": "tool_use", "id": call.callID, "name": call.name, "input": object{}},
			object{"input": json.RawMessage(call.text)}, "input_json_delta", "partial_json", call.text)
	}
	events.WriteString(event("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage}))
	events.WriteString(event("message_stop", object{}))
	return answer{gt.JSON(with(message, object{"content": blocks, "stop_reason": stop})), events.String()}
}

type inputItem struct {
	Type, ID, Role, Name string
	CallID               string `json:"call_id"`
	Content, Output      content
}

type inputItems []inputItem

func (items *inputItems) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(items))
	}
	*items = inputItems{{Role: "user"}}
	return json.Unmarshal(data, &(*items)[0].Content)
}

func (m *standIn) respond(body []byte) (answer, error) {
	var request struct {
		Input    inputItems
		Previous string `json:"previous_response_id"`
		Text     struct{ Format struct{ Type string } }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return answer{}, err
	}
	history, stored := m.responses[request.Previous]
	if !stored && request.Previous != "" {
		return answer{}, fmt.Errorf("previous response %q was never issued", request.Previous)
	}
	history = slices.Clone(history)
	for _, item := range request.Input {
		e, err := m.readItem(item)
		if err != nil {
			return answer{}, err
		}
		history = append(history, e)
	}
	if err := m.checkReasoning(history); err != nil {
		return answer{}, err
	}
	text, call, err := m.next(history, request.Text.Format.Type == "json_schema")
	if err != nil {
		return answer{}, err
	}

	id, output := newID("resp"), []entry{{kind: reasoning, itemID: newID("rs")}}
	if text != "" {
		output = append(output, entry{kind: modelText, text: text, itemID: newID("msg")})
	}
	if call != nil {
		call.itemID = newID("fc")
		output = append(output, *call)
	}
	for _, e := range output {
		m.items[e.itemID] = e
	}
	m.responses[id], m.reasonedBy[output[1].itemID] = slices.Concat(history, output), output[0].itemID
	return writeResponse(id, output), nil
}

func (m *standIn) readItem(item inputItem) (entry, error) {
	stored, issued := m.items[item.ID]
	switch {
	case item.ID != "" && !issued:
		return entry{}, fmt.Errorf("item %q: %w", item.ID, errNotFound)
	case item.Type == "item_reference", item.Type == "reasoning":
		return stored, nil
	case item.Type == "function_call":
		return entry{kind: toolCall, name: item.Name, callID: item.CallID, itemID: item.ID}, nil
	case item.Type == "function_call_output":
		return entry{kind: toolResult, text: item.Output.String(), callID: item.CallID}, nil
	case item.Role == "user", item.Role == "assistant":
		return entry{kind: speakers[item.Role], text: item.Content.String(), itemID: item.ID}, nil
	}
	return entry{}, fmt.Errorf("unknown kind of item %q", item.Type)
}

// checkReasoning requires that an item comes back with the reasoning before it, and reasoning with something after it.
func (m *standIn) checkReasoning(history []entry) error {
	var before entry
	for _, e := range history {
		if needed := m.reasonedBy[e.itemID]; needed != "" && needed != before.itemID {
			return fmt.Errorf("item %q was provided without its required reasoning item", e.itemID)
		}
		if before.kind == reasoning && (e.kind == customerText || e.kind == modelText && e.itemID == "") {
			return fmt.Errorf("reasoning item %q was provided without its required following item", before.itemID)
		}
		before = e
	}
	return nil
}

func writeResponse(id string, output []entry) answer {
	var events strings.Builder
	sequence, items := 0, []object{}
	send := func(kind string, data object) {
		events.WriteString(event("response."+kind, with(data, object{"sequence_number": sequence})))
		sequence++
	}
	response := object{
		"id": id, "object": "response", "created_at": 1, "model": "stand-in", "status": "in_progress",
		"output": items, "tools": items, "tool_choice": "auto", "parallel_tool_calls": true,
	}
	send("created", object{"response": response})
	send("in_progress", object{"response": response})
	for index, e := range output {
		place, item := object{"item_id": e.itemID, "output_index": index}, object{"id": e.itemID, "type": "reasoning", "summary": []object{}}
		switch e.kind {
		case modelText:
			item = object{"id": e.itemID, "type": "message", "role": "assistant", "status": "in_progress", "content": []object{}}
			send("output_item.added", object{"output_index": index, "item": item})
			place["content_index"] = 0
			empty := object{"type": "output_text", "text": "", "annotations": []object{}}
			whole := with(empty, object{"text": e.text})
			send("content_part.added", with(place, object{"part": empty}))
			for _, piece := range pieces(e.text) {
				send("output_text.delta", with(place, object{"delta": piece, "logprobs": []object{}}))
			}
			send("output_text.done", with(place, object{"text": e.text, "logprobs": []object{}}))
			send("content_part.done", with(place, object{"part": whole}))
			item = with(item, object{"status": "completed", "content": []object{whole}})
		case toolCall:
			item = object{"id": e.itemID, "type": "function_call", "call_id": e.callID, "name": e.name, "status": "in_progress", "arguments": ""}
			send("output_item.added", object{"output_index": index, "item": item})
			for _, piece := range pieces(e.text) {
				send("function_call_arguments.delta", with(place, object{"delta": piece}))
			}
			send("function_call_arguments.done", with(place, object{"name": e.name, "arguments": e.text}))
			item = with(item, object{"status": "completed", "arguments": e.text})
		default:
			send("output_item.added", object{"output_index": index, "item": item})
		}
		send("output_item.done", object{"output_index": index, "item": item})
		items = append(items, item)
	}
	response = with(response, object{"status": "completed", "output": items, "usage": object{
		"input_tokens": 10, "input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0},
		"output_tokens": 5, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": 15,
	}})
	send("completed", object{"response": response})
	return answer{gt.JSON(response), events.String()}
}

func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}
