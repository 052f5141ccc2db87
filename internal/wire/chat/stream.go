package chat

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

const (
	doneMarker = "[DONE]"
	chunkKind  = "chat.completion.chunk"
)

// stream holds a streamed completion, and assembles it as the events arrive.
type stream struct {
	completion
	held       []byte
	instructed wire.Instruction
	choices    map[int]*choice
	// failed is the output quoted in an error event.
	failed                []turn.Output
	done, broken, relayed bool
	// irregular is set once the SDKs would disagree on what the events add up to.
	irregular bool
	// splitting is the unsent text of an event whose first part has gone, with its role and reasoning.
	splitting string
}

type choice struct {
	prose
	calls        callSet
	finishReason string
	// snapshot marks a whole message, which Perplexity sends beside its deltas.
	snapshot bool
}

func (r *request) NewStream() wire.Stream {
	return &stream{completion: completion{request: r}, instructed: r.instructed, choices: map[int]*choice{}}
}

func (s *stream) Add(event sse.Event) (wire.Piece, error) {
	if string(bytes.TrimSpace(event.Data)) == doneMarker {
		s.held, s.done = sse.Append(s.held, sse.Event{Data: []byte(doneMarker)}), true
		return wire.Piece{Last: true}, nil
	}
	chunk, err := jsondoc.Parse(event.Data)
	if err != nil {
		return wire.Piece{}, err
	}
	if failure := chunk.Get("error"); failure.Exists() {
		if !s.finished() {
			return wire.Piece{}, &wire.StreamError{Event: sse.Event{Data: jsondoc.NewObject(jsondoc.Set("error", wire.BareError(failure)))}}
		}
		s.failed = append(s.failed, wire.FailedGenerations(failure)...)
	}
	event.Data = wire.WithCheckedError(event.Data, chunk, s.request.summary.Prompt.Tools)
	if usage := chunk.Get("usage"); usage.Exists() {
		s.content.Usage = usage.Raw()
	} else if usage := chunk.Get("x_groq").Get("usage"); usage.Exists() {
		s.content.Usage = usage.Raw()
	}
	if choices := chunk.Get("choices"); !choices.Empty() {
		s.addIdentity(chunk)
		for entry := range choices.Items() {
			s.addChoice(entry)
		}
	}
	s.held = sse.Append(s.held, event)
	if s.relayed {
		return s.piece(chunk), chunk.Err()
	}
	return wire.Piece{}, chunk.Err()
}

// addIdentity notes chunks that Go's accumulator or Python's would skip.
func (s *stream) addIdentity(chunk jsondoc.Value) {
	id := chunk.Get("id").Scalar()
	s.content.ID, s.content.Model = cmp.Or(s.content.ID, id), cmp.Or(s.content.Model, chunk.Get("model").Scalar())
	s.irregular = s.irregular || id != s.content.ID || chunk.Get("object").Scalar() != chunkKind
}

func (s *stream) addChoice(entry jsondoc.Value) {
	index := entry.Get("index").Int()
	if index < 0 {
		entry.Failf("has a negative index")
	}
	c := s.choices[index]
	if c == nil {
		c = &choice{prose: prose{gaps: &s.content.Gaps}, calls: callSet{byIndex: map[int]*streamedCall{}}}
		s.choices[index] = c
	}
	delta := entry.Get("delta")
	c.add(delta)
	if !c.calls.add(delta) {
		s.irregular = true
	}
	if !entry.Get("message").Empty() {
		c.snapshot, s.irregular = true, true
	}
	if text := entry.Get("text"); !text.Empty() && !delta.Exists() {
		text.Failf("belongs to the legacy Completions API, which can't be checked")
	}
	if reason := entry.Get("finish_reason").Scalar(); reason == "error" {
		s.broken = true
	} else if reason != "" {
		c.finishReason = reason
	}
}

func (s *stream) finished() bool {
	for _, c := range s.choices {
		if c.finishReason == "" {
			return false
		}
	}
	return len(s.choices) > 0
}

func (s *stream) Finish() (wire.Completion, error) {
	if s.broken || !s.done && !s.finished() {
		return nil, wire.ErrIncomplete
	}
	for _, index := range slices.Sorted(maps.Keys(s.choices)) {
		c := s.choices[index]
		output := s.addOutput(&c.prose, c.calls.whole(), c.finishReason)
		if c.snapshot && output.Text == "" && len(output.Calls) == 0 {
			return nil, errOnlySnapshots
		}
	}
	s.content.Outputs = append(s.content.Outputs, s.failed...)
	return s, nil
}
