package messages

import (
	"cmp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// stream holds a streamed message. The SDKs file deltas by index or by order of
// arrival, so a stream is taken only if its blocks come one after another.
type stream struct {
	completion
	held []byte
	// blocks counts those begun, and open is the type of the latest.
	blocks    int
	open      string
	arguments strings.Builder
	spoken    bool
	done      bool
	// relayed is the index of the block that the client has open.
	relayed int
}

// deltaBlocks says which kind of block each kind of delta belongs to.
var deltaBlocks = map[string]string{
	"text_delta": "text", "citations_delta": "text", "input_json_delta": "tool_use",
	"thinking_delta": "thinking", "signature_delta": "thinking", "compaction_delta": "compaction",
}

func (r *request) NewStream() wire.Stream {
	return &stream{completion: completion{request: r, instructed: r.instructed}}
}

func (s *stream) Add(event sse.Event) (wire.Piece, error) {
	kind, data, err := wire.ReadEvent(event)
	if err != nil {
		return wire.Piece{}, err
	}
	var piece wire.Piece
	switch kind {
	case "error":
		return piece, &wire.StreamError{Event: wire.NewEvent(kind, jsondoc.Set("error", wire.BareError(data.Get("error"))))}
	case "ping":
		piece.Early = true
	case "message_start":
		piece.Early = s.start(data.Get("message"))
	case "content_block_start":
		piece.Early = s.startBlock(data)
	case "content_block_delta":
		piece = s.addDelta(data)
	case "content_block_stop":
		piece.Early = s.open != "text"
	case "message_delta":
		s.addUsage(data.Get("usage"))
		s.stopReason = cmp.Or(data.Get("delta").Get("stop_reason").Scalar(), s.stopReason)
	case "message_stop":
		piece.Last, s.done = true, true
	default:
		s.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of event")
	}
	// An instructed answer may go without its thinking, which shifts every index.
	piece.Early = piece.Early && len(s.content.Gaps) == 0 && !s.losesThinking()
	// The SDKs discard an event that has no name.
	s.held = sse.Append(s.held, sse.Event{Name: kind, Data: event.Data})
	return piece, data.Err()
}

func (s *stream) start(message jsondoc.Value) (early bool) {
	if s.blocks > 0 {
		message.Failf("starts again after content")
	}
	s.content.ID, s.content.Model = message.Get("id").Scalar(), message.Get("model").Scalar()
	s.addUsage(message.Get("usage"))
	for block := range message.Get("content").Items() {
		s.addBlock(block)
		s.blocks++
	}
	return s.blocks == 0
}

func (s *stream) startBlock(data jsondoc.Value) (early bool) {
	if data.Get("index").Int() != s.blocks {
		data.Failf("skips or repeats a block's index")
	}
	block := data.Get("content_block")
	s.blocks, s.open = s.blocks+1, block.Get("type").Text()
	s.arguments.Reset()
	before := s.text.Len() + s.reasoning.Len() + s.citations.Len()
	s.addBlock(block)
	return s.open != "tool_use" && !s.spoken && s.text.Len()+s.reasoning.Len()+s.citations.Len() == before
}

func (s *stream) addDelta(data jsondoc.Value) wire.Piece {
	delta := data.Get("delta")
	kind := delta.Get("type").Text()
	owner, known := deltaBlocks[kind]
	if !known {
		s.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of delta")
		return wire.Piece{}
	}
	if data.Get("index").Int() != s.blocks-1 || !strings.HasSuffix(s.open, owner) {
		data.Failf("adds to a block that isn't the open one")
		return wire.Piece{}
	}

	switch kind {
	case "text_delta":
		text := delta.Get("text").Text()
		s.text.WriteString(text)
		s.spoken = true
		return wire.Piece{Text: text, Early: true}
	case "thinking_delta", "compaction_delta":
		reasoning := delta.Get("thinking").Text() + delta.Get("content").Scalar()
		s.reasoning.WriteString(reasoning)
		return wire.Piece{Reasoning: reasoning, Early: true}
	case "citations_delta":
		s.addCitation(delta.Get("citation"))
		return wire.Piece{}
	case "input_json_delta":
		s.addArguments(delta)
	}
	return wire.Piece{Early: s.open != "tool_use"}
}

func (s *stream) addArguments(delta jsondoc.Value) {
	fragment := delta.Get("partial_json").Text()
	if s.open != "tool_use" || fragment == "" {
		return
	}
	call := &s.calls[len(s.calls)-1]
	if s.arguments.Len() == 0 && strings.Trim(call.Arguments, "{ }") != "" {
		delta.Failf("adds to an input that was already given")
	}
	s.arguments.WriteString(fragment)
	call.Arguments = s.arguments.String()
}

// addUsage lays later counts over earlier ones, since they are running totals.
func (s *stream) addUsage(usage jsondoc.Value) {
	var counts []jsondoc.Member
	for name, count := range usage.Members() {
		if count.Exists() {
			counts = append(counts, jsondoc.Set(name, count.Raw()))
		}
	}
	earlier, _ := jsondoc.Parse(s.content.Usage) // absent at first
	s.content.Usage = earlier.With(counts...)
}

func (s *stream) Finish() (wire.Completion, error) {
	if !s.done {
		return nil, wire.ErrIncomplete
	}
	s.finish()
	return s, nil
}

func (s *stream) Original(usage []byte) []byte {
	held := s.held
	if s.losesThinking() {
		held = wire.EditEvents(held, new(thinkingFilter).event)
	}
	if usage == nil {
		return held
	}
	return wire.EditEvents(held, func(data jsondoc.Value) []byte {
		if message := data.Get("message"); message.Exists() {
			return data.With(jsondoc.Set("message", message.With(jsondoc.Set("usage", startUsage(usage)))))
		} else if data.Get("usage").Exists() {
			return data.With(jsondoc.Set("usage", usage))
		}
		return data.Raw()
	})
}

func (s *stream) Relay() wire.Relay { return s }

func (s *stream) Pass(event sse.Event) sse.Event {
	kind, data, _ := wire.ReadEvent(event) // Add has read it
	if kind == "content_block_start" {
		s.relayed = data.Get("index").Int()
	}
	return sse.Event{Name: kind, Data: event.Data}
}

func (s *stream) PassPart(_ sse.Event, text string) sse.Event { return textDelta(s.relayed, text) }

func (s *stream) End(reply wire.Reply, usage []byte) []byte {
	w, output := writer{index: s.relayed}, reply.Outputs[0]
	w.endBlock(textDelta(w.index, output.Text))
	w.end(output.Calls, s.stopOf(reply), usage)
	return w.events
}
