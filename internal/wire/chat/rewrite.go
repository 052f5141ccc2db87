package chat

import (
	"errors"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire"
)

var errOnlySnapshots = errors.New(`the stream has a whole "message" in place of deltas, which clients read in different ways`)

// Original sends a regular stream on as it came. An irregular one is rewritten
// so that every client assembles what was checked: each call whole in one delta,
// under one id, with no snapshots.
func (s *stream) Original(usage []byte) []byte {
	held := s.instructed.Cleared(s.held, true)
	if !s.irregular && usage == nil {
		return held
	}
	unsent := map[int]callSet{}
	for index, c := range s.choices {
		unsent[index] = c.calls
	}
	return wire.EditEvents(held, func(chunk jsondoc.Value) []byte {
		var changes []jsondoc.Member
		if usage != nil && chunk.Get("usage").Exists() {
			changes = append(changes, jsondoc.Set("usage", usage))
		}
		if s.irregular && !chunk.Get("choices").Empty() {
			choices := wire.EditChildren(chunk.Get("choices"), func(entry jsondoc.Value) []byte { return rewriteChoice(entry, unsent) })
			changes = append(changes, jsondoc.SetText("id", s.content.ID), jsondoc.SetText("object", chunkKind), jsondoc.Set("choices", choices))
		}
		return chunk.With(changes...)
	})
}

// rewriteChoice sends all of a choice's calls in the delta where the first began.
func rewriteChoice(entry jsondoc.Value, unsent map[int]callSet) []byte {
	index, delta := entry.Get("index").Int(), entry.Get("delta")
	set := unsent[index]
	var toolCalls, functionCall []byte
	if set.calls != nil && !delta.Get("tool_calls").Empty() {
		var calls [][]byte
		for position, call := range set.calls {
			calls = append(calls, encodeCall(call.Call, jsondoc.SetInt("index", position)))
		}
		toolCalls, set.calls = jsondoc.NewArray(calls...), nil
	}
	if set.legacy != nil && !delta.Get("function_call").Empty() {
		functionCall, set.legacy = encodeFunction(set.legacy.Call), nil
	}
	unsent[index] = set
	return entry.With(
		jsondoc.Set("delta", delta.With(jsondoc.Set("tool_calls", toolCalls), jsondoc.Set("function_call", functionCall))),
		jsondoc.Set("message", nil),
	)
}
