package penaltyexport

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
)

// pair is a row of TRL's conversational preference format, with an explicit prompt.
type pair struct {
	Prompt   []message `json:"prompt"`
	Chosen   []message `json:"chosen"`
	Rejected []message `json:"rejected"`
	// Tools is JSON in a string, which TRL decodes. As objects, a table loader
	// may merge the schemas of different tools.
	Tools string `json:"tools"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Name       string     `json:"name,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// function holds its arguments as an object, as chat templates expect them.
type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// DPO writes a preference pair for each repaired output: the repair is chosen and
// the blocked output rejected. A safe reply is never chosen, since that would
// teach a model to refuse. An output that broke several rules gives one pair.
func DPO(w io.Writer, records Records) (Tally, error) {
	seen := map[[sha256.Size]byte]bool{}
	return export(w, records, func(p feedback.Penalty) (pair, bool) {
		if !p.Repaired || len(p.Context) == 0 {
			return pair{}, false
		}
		output := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", cmp.Or(p.DecisionID, p.ID), p.Blocked.Content, p.Blocked.ToolCalls))
		if seen[output] {
			return pair{}, false
		}
		seen[output] = true
		return pair{
			Prompt: messages(p.Context...), Chosen: messages(p.Reply), Rejected: messages(p.Blocked),
			Tools: cmp.Or(string(p.Tools), "[]"),
		}, true
	})
}

func messages(stored ...feedback.Message) []message {
	converted := make([]message, len(stored))
	for i, m := range stored {
		converted[i] = message{Role: cmp.Or(m.Role, "assistant"), Content: m.Content, ToolCallID: m.ToolCallID, Name: m.Name}
		if m.Role == "developer" {
			converted[i].Role = "system" // Open models' templates know only this name.
		}
		for _, call := range m.ToolCalls {
			converted[i].ToolCalls = append(converted[i].ToolCalls, toolCall{
				ID: call.ID, Type: "function",
				Function: function{Name: call.Function.Name, Arguments: arguments(call.Function.Arguments)},
			})
		}
	}
	return converted
}

// arguments keeps text that is no JSON object as the string that the model wrote.
func arguments(text string) json.RawMessage {
	trimmed := cmp.Or(strings.TrimSpace(text), "{}")
	if trimmed[0] == '{' && json.Valid([]byte(trimmed)) {
		return json.RawMessage(trimmed)
	}
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}
