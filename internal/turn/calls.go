package turn

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Place is where a call is in a list of messages.
type Place struct{ Message, Call int }

// Answers gives the index of the message that holds each call's result. Ids
// repeat, so a result answers the first open call with its id in the latest message that has one.
func Answers(messages []Message) map[Place]int {
	answers, open := make(map[Place]int, len(messages)/2), map[string][]Place{}
	for i, message := range messages {
		for _, call := range message.Calls {
			delete(open, call.ID)
		}
		for j, call := range message.Calls {
			open[call.ID] = append(open[call.ID], Place{i, j})
		}
		if waiting := open[message.CallID]; message.Role == Tool && len(waiting) > 0 {
			at := 0
			if message.ToolName != "" {
				at = max(0, slices.IndexFunc(waiting, func(p Place) bool { return messages[p.Message].Calls[p.Call].Name == message.ToolName }))
			}
			answers[waiting[at]] = i
			copy(waiting[1:], waiting[:at])
			if open[message.CallID] = waiting[1:]; len(waiting) == 1 {
				delete(open, message.CallID)
			}
		}
	}
	return answers
}

// CanonicalArguments is the same for a call however a framework has rewritten its JSON.
func (c Call) CanonicalArguments() string {
	arguments := jsontext.Value(c.Arguments)
	if arguments.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return c.Arguments
	}
	return string(arguments)
}

// Key is the same for a call however it was rewritten, and whatever id a framework or the gateway gave it.
func (c Call) Key() string { return c.Name + " " + c.CanonicalArguments() }
