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
	event, sent := -1, map[int]int{}
	return wire.EditEvents(held, func(chunk jsondoc.Value) []byte {
		event++
		return s.rewriteChunk(chunk, event, usage, sent)
	})
}

func (s *stream) rewriteChunk(chunk jsondoc.Value, event int, usage []byte, sent map[int]int) []byte {
	var changes []jsondoc.Member
	if usage != nil && chunk.Get("usage").Exists() {
		changes = append(changes, jsondoc.Set("usage", usage))
	}
	if s.irregular && !chunk.Get("choices").Empty() {
		var choices [][]byte
		for entry := range chunk.Get("choices").Items() {
			choices = append(choices, s.rewriteChoice(entry, event, sent))
		}
		changes = append(changes,
			jsondoc.SetText("id", s.content.ID),
			jsondoc.SetText("object", chunkKind),
			jsondoc.Set("choices", jsondoc.NewArray(choices...)),
		)
	}
	return chunk.With(changes...)
}

// rewriteChoice sends the calls that began in this event. sent counts each choice's calls so far.
func (s *stream) rewriteChoice(entry jsondoc.Value, event int, sent map[int]int) []byte {
	index := entry.Get("index").Int()
	set := &s.choices[index].calls

	var calls [][]byte
	for ; sent[index] < len(set.calls) && set.calls[sent[index]].firstEvent == event; sent[index]++ {
		calls = append(calls, encodeCall(set.calls[sent[index]].Call, jsondoc.SetInt("index", sent[index])))
	}
	var toolCalls, functionCall []byte
	if len(calls) > 0 {
		toolCalls = jsondoc.NewArray(calls...)
	}
	delta := entry.Get("delta")
	if set.legacy != nil && set.legacy.firstEvent == event && !delta.Get("function_call").Empty() {
		functionCall = encodeFunction(set.legacy.Call)
	}
	return entry.With(
		jsondoc.Set("delta", delta.With(jsondoc.Set("tool_calls", toolCalls), jsondoc.Set("function_call", functionCall))),
		jsondoc.Set("message", nil),
	)
}
