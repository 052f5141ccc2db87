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
	// schema 2 added the transcript and the gap.
	schema = 2
	// maxBytes bounds a memory. A longer history is given up as unknown, which fails closed.
	maxBytes = 4 << 20
)

// Memory is what is remembered of a conversation.
type Memory struct {
	Messages []turn.Message
	// Partial is set when there were earlier turns that the gateway never saw.
	Partial bool
	// Continuation is set for a reply that the upstream never saw; see wire.Chained.
	Continuation []byte

	// gap is the key of the response before Messages, if the store failed to give it. It may turn up later.
	gap string
	// place is where a transcript has the messages, or nil if the memory has them itself.
	place *place
	// held is the changes that Messages leave to the ledger. They are stored only for the first release, which
	// has no ledger, and reads them as the last messages.
	held []turn.Call
	// stored is what Decode read.
	stored []byte
}

// The stored form has names of its own, so that renaming a field of turn can't change it.
type storedMemory struct {
	Schema       int             `json:"schema"`
	Messages     []storedMessage `json:"messages,omitempty"`
	Place        *place          `json:"transcript,omitempty"`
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
	Held     bool         `json:"held,omitempty"`
	Media    turn.Media   `json:"media,omitempty"`
}

type storedCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Freeform  bool   `json:"freeform,omitempty"`
}

// Encode returns the memory as it is stored, with keys and card numbers masked.
func (e Memory) Encode() ([]byte, error) {
	stored := storedMemory{Schema: 1, Place: e.place, Gap: e.gap, Partial: e.Partial, Continuation: json.RawMessage(secrets.MaskResult(string(e.Continuation)))}
	// The first release may share the store for a while, and must refuse only what it would misread.
	if e.place != nil || e.gap != "" {
		stored.Schema = schema
	}
	if e.place == nil {
		stored.Messages = masked(e.Messages)
	}
	if len(e.held) > 0 {
		held := masked([]turn.Message{{Role: turn.Assistant, Calls: e.held}})[0]
		held.Held = true
		stored.Messages = append(stored.Messages, held)
	}
	data, err := json.Marshal(stored)
	if len(data) > maxBytes && len(stored.Messages) > 0 {
		return Memory{Partial: true, Continuation: e.Continuation}.Encode()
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
			message.Calls = append(message.Calls, storedCall{call.ID, call.Name, secrets.Mask(call.Arguments), call.Freeform})
		}
		stored = append(stored, message)
	}
	return stored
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
func Decode(data []byte) (Memory, error) {
	var stored storedMemory
	if err := json.Unmarshal(data, &stored); err != nil {
		return Memory{}, err
	} else if stored.Schema > schema {
		return Memory{}, fmt.Errorf("a newer Backstop wrote this memory (schema %d)", stored.Schema)
	}
	memory := Memory{Partial: stored.Partial, Continuation: stored.Continuation, gap: stored.Gap, place: stored.Place, stored: data}
	for _, m := range stored.Messages {
		if m.Held {
			memory.held = m.message().Calls
		} else {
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

// stillHeld adds to latest the earlier changes that neither it repeats nor messages show.
func stillHeld(earlier, latest []turn.Call, messages []turn.Message) []turn.Call {
	return append(slices.DeleteFunc(slices.Clone(earlier), func(call turn.Call) bool {
		repeats := func(other turn.Call) bool { return callKey(other) == callKey(call) }
		shows := func(other turn.Call) bool { return other.ID == call.ID && repeats(other) }
		return slices.ContainsFunc(latest, repeats) ||
			slices.ContainsFunc(messages, func(m turn.Message) bool { return slices.ContainsFunc(m.Calls, shows) })
	}), latest...)
}
