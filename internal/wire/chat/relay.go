package chat

import (
	"cmp"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// piece lets a chunk go early only if it holds nothing but words of the first choice.
func (s *stream) piece(chunk jsondoc.Value) wire.Piece {
	piece := wire.Piece{Early: !s.irregular && !chunk.Get("error").Exists()}
	for entry := range chunk.Get("choices").Items() {
		delta := entry.Get("delta")
		// Logprobs spell out the text, so they can't be split with it.
		for _, held := range []jsondoc.Value{entry.Get("finish_reason"), entry.Get("logprobs"), entry.Get("token_ids")} {
			piece.Early = piece.Early && held.Empty()
		}
		for name, value := range delta.Members() {
			switch name {
			case "role", "reasoning", "reasoning_content", "reasoning_details", "channel":
			case "content":
				piece.Early = piece.Early && value.Kind() != jsondoc.Array
			default:
				piece.Early = piece.Early && value.Empty()
			}
		}
		piece.Early = piece.Early && entry.Get("index").Int() == 0 && piece.Text == ""
		piece.Text, piece.Reasoning = delta.Get("content").Scalar(), cmp.Or(delta.Get("reasoning").Text(), delta.Get("reasoning_content").Text())
	}
	return piece
}

func (s *stream) Relay() wire.Relay {
	s.relayed = true
	return s
}

func (*stream) Pass(event sse.Event) sse.Event { return event }

func (s *stream) PassPart(event sse.Event, text string) sse.Event {
	chunk, _ := jsondoc.Parse(event.Data) // Add has parsed it
	choices := wire.EditChildren(chunk.Get("choices"), func(entry jsondoc.Value) []byte {
		delta := entry.Get("delta").With(jsondoc.SetText("content", text))
		if whole := entry.Get("delta").Get("content").Text(); s.splitting == "" {
			s.splitting = whole[len(text):]
		} else {
			delta, s.splitting = jsondoc.NewObject(jsondoc.SetText("content", text)), s.splitting[len(text):]
		}
		return entry.With(jsondoc.Set("delta", delta))
	})
	return sse.Event{Name: event.Name, Data: chunk.With(jsondoc.Set("choices", choices))}
}

// End sends no second role, which Python's accumulator would append to the first.
func (s *stream) End(reply wire.Reply, usage []byte) []byte {
	return s.replacementStream(reply, usage, jsondoc.Member{})
}
