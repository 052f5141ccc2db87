// Package history restores what a request doesn't carry: the turns behind
// a previous_response_id, or those that an agent has trimmed from its prompt.
package history

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// schema is the version of the stored form. Version 1 had no transcript and no gap.
	schema = 2
	// maxBytes bounds a memory. A longer history is stored as unknown, which blocks writes and refunds.
	maxBytes = 4 << 20
)

// Memory is what is remembered of a conversation.
type Memory struct {
	Messages []turn.Message
	// Partial is set when there were earlier turns that the gateway never saw.
	Partial bool
	// Continuation is set for a reply that the upstream never saw; see wire.Chained.
	Continuation []byte

	// gap is the key of the previous response's memory, if that couldn't be read when this one was made.
	// Its messages belong before Messages, and a later request tries to read them again.
	gap string
	// transcript says where the messages are stored, and is nil if the memory has them itself.
	transcript *transcriptRef
	// stored is the data that Decode read, which shows whether another request has changed the memory since.
	stored []byte
}

// The stored form has names of its own, so that renaming a field of turn can't change it.
type storedMemory struct {
	Schema       int             `json:"schema"`
	Messages     []storedMessage `json:"messages,omitempty"`
	Transcript   *transcriptRef  `json:"transcript,omitempty"`
	Gap          string          `json:"gap,omitempty"`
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
	Media    turn.Media   `json:"media,omitempty"`
	// InLedger is never written. The second release set it on a copy of calls that the ledger also has.
	InLedger bool `json:"held,omitempty"`
}

type storedCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Freeform  bool   `json:"freeform,omitempty"`
}

// Encode returns the memory as it is stored, with keys and card numbers masked.
func (m Memory) Encode() ([]byte, error) {
	stored := storedMemory{Schema: schema, Transcript: m.transcript, Gap: m.gap, Partial: m.Partial, Continuation: json.RawMessage(detect.MaskResult(string(m.Continuation)))}
	if m.transcript == nil {
		stored.Messages = masked(m.Messages)
	}
	data, err := json.Marshal(stored)
	if len(data) > maxBytes && len(stored.Messages) > 0 {
		return Memory{Partial: true, Continuation: m.Continuation}.Encode()
	}
	return data, err
}

func masked(messages []turn.Message) (stored []storedMessage) {
	question := ""
	for _, m := range messages {
		message := storedMessage{Role: m.Role, Text: maskedText(m, question), CallID: m.CallID, ToolName: m.ToolName, Failed: m.Failed, Media: m.Media}
		if m.Role == turn.Assistant {
			question = m.Text
		}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, storedCall{call.ID, call.Name, detect.Mask(call.Arguments), call.Freeform})
		}
		stored = append(stored, message)
	}
	return stored
}

func maskedText(message turn.Message, question string) string {
	switch message.Role {
	case turn.Tool:
		return detect.MaskResult(message.Text)
	case turn.User:
		return detect.MaskAnswer(question, message.Text)
	default:
		return detect.Mask(message.Text)
	}
}

// Decode reads what Encode wrote.
func Decode(data []byte) (Memory, error) {
	var stored storedMemory
	if err := json.Unmarshal(data, &stored); err != nil {
		return Memory{}, err
	} else if stored.Schema > schema {
		return Memory{}, fmt.Errorf("a newer Backstop wrote this memory (schema %d)", stored.Schema)
	}
	memory := Memory{Partial: stored.Partial, Continuation: stored.Continuation, gap: stored.Gap, transcript: stored.Transcript, stored: data}
	for _, m := range stored.Messages {
		if !m.InLedger {
			memory.Messages = append(memory.Messages, m.message())
		}
	}
	return memory, nil
}

func (m storedMessage) message() turn.Message {
	message := turn.Message{Role: m.Role, Text: m.Text, CallID: m.CallID, ToolName: m.ToolName, Failed: m.Failed, Media: m.Media}
	for _, call := range m.Calls {
		message.Calls = append(message.Calls, turn.Call{ID: call.ID, Name: call.Name, Arguments: call.Arguments, Freeform: call.Freeform})
	}
	return message
}

// Continue returns history with a delivered reply added.
func Continue(history []turn.Message, delivered []turn.Output) []turn.Message {
	history = slices.Clip(history)
	for _, output := range delivered {
		history = append(history, turn.Message{Role: turn.Assistant, Text: output.Text, Calls: output.Calls})
	}
	return history
}
