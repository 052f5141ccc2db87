// Package history restores what a request doesn't carry: the turns behind
// a previous_response_id, or those that an agent has trimmed from its prompt.
package history

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	schema = 1
	// mostBytes bounds an entry. A longer history is given up as unknown, which fails closed.
	mostBytes = 4 << 20
)

// Entry is what is remembered of a conversation.
type Entry struct {
	Messages []turn.Message
	// Partial is set when there were earlier turns that the gateway never saw.
	Partial bool
	// Continuation is set for a reply that the upstream never saw; see wire.Chained.
	Continuation []byte

	// stored is what Decode read.
	stored []byte
}

// The stored form has names of its own, so that renaming a field of turn can't change it.
type storedEntry struct {
	Schema       int             `json:"schema"`
	Messages     []storedMessage `json:"messages"`
	Partial      bool            `json:"partial,omitempty"`
	Continuation json.RawMessage `json:"detour,omitempty"`
}

type storedMessage struct {
	Role     turn.Role    `json:"role"`
	Text     string       `json:"text,omitempty"`
	Calls    []storedCall `json:"calls,omitempty"`
	CallID   string       `json:"call_id,omitempty"`
	ToolName string       `json:"tool_name,omitempty"`
	Failed   bool         `json:"failed,omitempty"`
}

type storedCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Freeform  bool   `json:"freeform,omitempty"`
}

// Encode returns the entry as it is stored, with keys and card numbers masked.
func (e Entry) Encode() ([]byte, error) {
	stored := storedEntry{Schema: schema, Partial: e.Partial, Continuation: json.RawMessage(secrets.MaskResult(string(e.Continuation)))}
	question := ""
	for _, m := range e.Messages {
		message := storedMessage{Role: m.Role, Text: maskedText(m, question), CallID: m.CallID, ToolName: m.ToolName, Failed: m.Failed}
		if m.Role == turn.Assistant {
			question = m.Text
		}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, storedCall{call.ID, call.Name, secrets.Mask(call.Arguments), call.Freeform})
		}
		stored.Messages = append(stored.Messages, message)
	}
	data, err := json.Marshal(stored)
	if len(data) > mostBytes && len(e.Messages) > 0 {
		return Entry{Partial: true, Continuation: e.Continuation}.Encode()
	}
	return data, err
}

func maskedText(message turn.Message, question string) string {
	switch message.Role {
	case turn.Tool:
		return secrets.MaskResult(message.Text)
	case turn.User:
		return secrets.MaskAnswer(question, message.Text)
	default:
		return secrets.Mask(message.Text)
	}
}

// Decode reads what Encode wrote.
func Decode(data []byte) (Entry, error) {
	var stored storedEntry
	if err := json.Unmarshal(data, &stored); err != nil {
		return Entry{}, err
	} else if stored.Schema > schema {
		return Entry{}, fmt.Errorf("a newer Backstop wrote this memory (schema %d)", stored.Schema)
	}
	entry := Entry{Partial: stored.Partial, Continuation: stored.Continuation, stored: data}
	for _, m := range stored.Messages {
		message := turn.Message{Role: m.Role, Text: m.Text, CallID: m.CallID, ToolName: m.ToolName, Failed: m.Failed}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, turn.Call{ID: call.ID, Name: call.Name, Arguments: call.Arguments, Freeform: call.Freeform})
		}
		entry.Messages = append(entry.Messages, message)
	}
	return entry, nil
}

// Continue returns history with a delivered reply added.
func Continue(history []turn.Message, delivered []turn.Output) []turn.Message {
	history = slices.Clip(history)
	for _, output := range delivered {
		history = append(history, turn.Message{Role: turn.Assistant, Text: output.Text, Calls: output.Calls})
	}
	return history
}
