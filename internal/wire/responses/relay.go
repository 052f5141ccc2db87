package responses

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// relay keeps what the client has been sent, because the last snapshot has to repeat it.
type relay struct {
	writer
	open message
	text strings.Builder
}

func (s *stream) Relay() wire.Relay { return &relay{writer: writer{completion: &s.completion}} }

func (r *relay) Pass(event sse.Event) sse.Event {
	kind, data, _ := wire.ReadEvent(event) // Add has read it
	switch kind {
	case "response.created":
		r.id = data.Get("response").Get("id").Scalar()
	case "response.output_item.done":
		r.items = append(r.items, data.Get("item").Raw())
	case "response.output_text.delta":
		r.open.id = data.Get("item_id").Scalar()
		r.text.WriteString(data.Get("delta").Text())
	}
	// Splitting an event adds one, so all are numbered afresh.
	event.Data = data.With(jsondoc.SetInt("sequence_number", r.sequence))
	r.sequence++
	return event
}

func (r *relay) PassPart(event sse.Event, text string) sse.Event {
	data, _ := jsondoc.Parse(event.Data) // Add has parsed it
	return r.Pass(sse.Event{Name: event.Name, Data: data.With(jsondoc.SetText("delta", text))})
}

func (r *relay) End(reply wire.Reply, usage []byte) []byte {
	output := reply.Outputs[0]
	r.redacted = reply.Redacted
	r.endMessage(r.open, output.Text, r.text.String()+output.Text, r.status(len(output.Calls) == 0))
	r.end(output.Calls, usage)
	return r.events
}
