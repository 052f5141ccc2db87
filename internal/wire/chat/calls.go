package chat

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// callSet assembles the tool calls of one streamed choice.
type callSet struct {
	calls   []*streamedCall
	byIndex map[int]*streamedCall
	legacy  *streamedCall
}

type streamedCall struct {
	turn.Call
	arguments strings.Builder
}

// add takes a delta's fragments, and reports whether every SDK would join them the same way.
func (s *callSet) add(delta jsondoc.Value) (regular bool) {
	regular = true
	for entry := range delta.Get("tool_calls").Items() {
		fragment := readCall(entry)
		call, inPlace := s.place(entry.Get("index"), fragment)
		if call.Name != "" && call.Freeform != fragment.Freeform && fragment.Name+fragment.Arguments != "" {
			entry.Failf("is both a function call and a custom call")
		}
		joined := call.extend(fragment)
		regular = regular && inPlace && joined && entry.Get("function").Get("arguments").Kind() != jsondoc.Object
	}
	if function := delta.Get("function_call"); !function.Empty() {
		if s.legacy == nil {
			s.legacy = new(streamedCall)
		}
		regular = s.legacy.extend(readFunction(function)) && regular
	}
	return regular
}

// place finds the call that a fragment belongs to. Gemini sends no index, and
// Ollama gives distinct calls the same one, so a new call is also told by its content.
func (s *callSet) place(index jsondoc.Value, fragment turn.Call) (call *streamedCall, inPlace bool) {
	if index.Exists() {
		call = s.byIndex[index.Int()]
	} else if len(s.calls) > 0 {
		call = s.calls[len(s.calls)-1]
	}
	if call != nil && !call.endsBefore(fragment) {
		return call, index.Exists()
	}

	inPlace = call == nil && index.Exists() && index.Int() == len(s.calls)
	call = new(streamedCall)
	s.calls = append(s.calls, call)
	s.byIndex[index.Int()] = call
	return call, inPlace
}

func (c *streamedCall) endsBefore(fragment turn.Call) bool {
	if fragment.Name == "" || c.Name == "" {
		return false
	}
	if fragment.ID != "" && c.ID != "" && fragment.ID != c.ID {
		return true
	}
	if !strings.HasPrefix(fragment.Arguments, "{") {
		return false
	}
	_, err := jsondoc.Parse([]byte(c.arguments.String()))
	return err == nil
}

// extend adds a fragment. Node replaces a name that comes twice where Python and
// Go append it, so a second name or id is irregular.
func (c *streamedCall) extend(fragment turn.Call) (regular bool) {
	regular = (fragment.Name == "" || c.Name == "") && (fragment.ID == "" || c.ID == "")
	if fragment.Name != c.Name {
		c.Name += fragment.Name
	}
	if c.ID == "" {
		c.ID = fragment.ID
	}
	if fragment.Signature != nil {
		c.Signature = fragment.Signature
	}
	c.Freeform = c.Freeform || fragment.Freeform
	c.arguments.WriteString(fragment.Arguments)
	c.Arguments = c.arguments.String()
	return regular
}

func (s *callSet) whole() []turn.Call {
	var calls []turn.Call
	for _, call := range s.calls {
		calls = append(calls, call.Call)
	}
	if s.legacy != nil {
		calls = append(calls, s.legacy.Call)
	}
	return calls
}
