package wire

import (
	"errors"
	"fmt"
	"io"

	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// ErrIncomplete means that a stream ended before its completion did.
var ErrIncomplete = errors.New("the stream ended before the completion did")

// Stream gathers a streamed response. The Original of its Completion has one event for each that was added.
type Stream interface {
	// Add takes the next event, and says what it held.
	Add(sse.Event) (Piece, error)
	// Finish returns the completion, or ErrIncomplete.
	Finish() (Completion, error)
	// Relay prepares to send events on before the stream has ended. It comes before
	// the first Add, and without it a Piece need only say whether it is the Last.
	Relay() Relay
}

// ReadStream adds a body's events to a stream, and shows each but the last to watch.
func ReadStream(body io.Reader, stream Stream, watch func(sse.Event, Piece)) (Completion, error) {
	for events := sse.NewReader(body); ; {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return stream.Finish()
		} else if err != nil {
			return nil, err
		}
		piece, err := stream.Add(event)
		if _, theirs := errors.AsType[*StreamError](err); err != nil && !theirs && events.Cut() {
			return nil, fmt.Errorf("%w: %w", ErrIncomplete, err)
		} else if err != nil {
			return nil, err
		} else if piece.Last {
			return stream.Finish()
		}
		watch(event, piece)
	}
}

// Piece is what one event adds to a stream.
type Piece struct {
	Text, Reasoning string
	// Early is set if the event may go out before the verdict, once its words have
	// been checked. The first event that may not holds back all that follow it.
	Early bool
	Last  bool
}

// Relay follows what a client has been sent of a stream, so that it can end that stream properly.
type Relay interface {
	// Pass returns an event as it should be sent.
	Pass(sse.Event) sse.Event
	// PassPart is Pass for an event whose Piece had text, with only some of that text.
	PassPart(event sse.Event, text string) sse.Event
	// End closes the stream with reply in place of its remainder. Some text must have been passed.
	End(reply Reply, usage []byte) []byte
}

// StreamError is an error that the upstream sent in the middle of a stream.
type StreamError struct {
	// Event holds the error alone, without any output that came with it.
	Event sse.Event
}

func (*StreamError) Error() string { return "the upstream sent an error before the completion ended" }
