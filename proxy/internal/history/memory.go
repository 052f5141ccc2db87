// Package history restores what a request doesn't carry: the turns behind
// a previous_response_id, or those that an agent has trimmed from its prompt.
package history

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// schema is the version of the stored form. Version 1 had no transcript and no gap. Before version 3, a memory
	// with a transcript had no messages of its own, and one that was too long had no outline.
	schema = 3
	// maxBytes bounds a memory. Of a longer history only an outline is kept, and a request that lacks any of it can make no write or refund.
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
	// outline is set in place of the messages of a history that is too long to keep.
	outline *outline
	// unmasked is Messages as a request would carry them, from which an outline is made. It is never stored.
	unmasked []turn.Message
	// transcript says where the earlier messages are stored, and is nil if the memory has them all itself.
	transcript *transcriptRef
	// stored is the data that Decode read, which shows whether another request has changed the memory since.
	stored []byte
}

// The stored form has names of its own, so that renaming a field of turn can't change it.
type storedMemory struct {
	Schema       int             `json:"schema"`
	Messages     []storedMessage `json:"messages,omitempty"`
	Transcript   *transcriptRef  `json:"transcript,omitempty"`
	Outline      *outline        `json:"outline,omitempty"`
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
	data, err := json.Marshal(storedMemory{
		Schema: schema, Messages: masked(m.Messages), Transcript: m.transcript, Outline: m.outline, Gap: m.gap, Partial: m.Partial,
		Continuation: json.RawMessage(detect.MaskResult(string(m.Continuation))),
	})
	if len(data) > maxBytes && len(m.Messages) > 0 {
		if m.unmasked != nil {
			m.Messages = m.unmasked
		}
		return Memory{Partial: m.Partial || m.transcript != nil || m.gap != "", outline: outlineOf(m.Messages), Continuation: m.Continuation}.Encode()
	}
	return data, err
}

// outline is enough of a history to tell whether a later request carries all of it. Its steps
// are the places of the customer's messages, the names and ids of the agent's calls, and their results.
type outline struct {
	Steps  int    `json:"steps"`
	Digest string `json:"digest"`
	// Asked is the digest up to the customer's last message, where an agent begins again to regenerate its answer.
	Asked string `json:"asked"`
}

const customersStep = ""

func stepsOf(messages []turn.Message) (steps []string) {
	// The agent may not have taken its last reply.
	for len(messages) > 0 && messages[len(messages)-1].Role == turn.Assistant {
		messages = messages[:len(messages)-1]
	}
	for _, message := range messages {
		switch message.Role {
		case turn.User:
			steps = append(steps, customersStep)
		case turn.Tool:
			steps = append(steps, text.Digest(message.Text))
		default:
			for _, call := range message.Calls {
				steps = append(steps, call.Name+" "+call.ID)
			}
		}
	}
	return steps
}

func outlineOf(messages []turn.Message) *outline {
	steps := stepsOf(messages)
	asked := steps
	for len(asked) > 0 && asked[len(asked)-1] != customersStep {
		asked = asked[:len(asked)-1]
	}
	return &outline{len(steps), text.Digest(steps...), text.Digest(asked...)}
}

// lackedBy reports whether messages don't begin as the outlined history did. It is false for no outline.
func (o *outline) lackedBy(messages []turn.Message) bool {
	if o == nil {
		return false
	}
	steps := stepsOf(messages)
	return text.Digest(steps[:min(o.Steps, len(steps))]...) != o.Digest && text.Digest(steps...) != o.Asked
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
	memory := Memory{Partial: stored.Partial, Continuation: stored.Continuation, gap: stored.Gap, transcript: stored.Transcript, outline: stored.Outline, stored: data}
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
