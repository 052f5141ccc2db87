package wire

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// ReadEvent parses an event of an API that gives each one a type, both as its name and in its data.
func ReadEvent(event sse.Event) (kind string, data jsondoc.Value, err error) {
	if data, err = jsondoc.Parse(event.Data); err != nil {
		return "", data, err
	}
	kind = cmp.Or(data.Get("type").Text(), event.Name)
	// Some clients go by the one and some by the other.
	if event.Name != "" && event.Name != kind {
		return "", data, errors.New("an event's name and its type differ")
	}
	return kind, data, data.Err()
}

// NewEvent builds such an event.
func NewEvent(kind string, members ...jsondoc.Member) sse.Event {
	return sse.Event{Name: kind, Data: jsondoc.NewObject(append([]jsondoc.Member{jsondoc.SetText("type", kind)}, members...)...)}
}

// EditEvents returns a held stream with the data of each JSON event replaced by what edit makes of it. Nil drops the event.
func EditEvents(held []byte, edit func(data jsondoc.Value) []byte) []byte {
	edited := make([]byte, 0, len(held))
	for events := sse.NewReader(bytes.NewReader(held)); ; {
		event, err := events.Next()
		if err != nil {
			return edited
		}
		if data, err := jsondoc.Parse(event.Data); err == nil {
			if event.Data = edit(data); event.Data == nil {
				continue
			}
		}
		edited = sse.Append(edited, event)
	}
}
