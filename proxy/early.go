package proxy

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/text/sentences"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// Each release checks all the text so far. Past eagerBytes, a release waits until
// the text has grown by an eighth, which keeps the total cost linear in its length.
const (
	eagerBytes = 4 << 10
	batchShare = 8
)

// earlyStream releases a stream's text sentence by sentence, for --stream sentence.
// A nil one has released nothing.
type earlyStream struct {
	relay wire.Relay
	// preview decides on the text so far, and send writes to the client.
	preview func(turn.Output) *guard.Decision
	send    func(events []byte)

	text, reasoning strings.Builder
	sentences       sentences.Scanner
	waiting         []earlyEvent
	// stopped is set once the rest has to wait for the verdict.
	stopped bool

	sentEvents, sentText, checked int
	// split is set while only part of waiting[0] has been sent.
	split bool
}

type earlyEvent struct {
	sse.Event
	// text is what is still to be sent of the event's.
	text string
}

// releaseEarly sets up early release for a stream, or returns nil where that isn't allowed.
func (e *enforcement) releaseEarly(stream wire.Stream, header http.Header) *earlyStream {
	summary := e.request.Summary()
	// Early text shows the client the upstream's ids. Without memory, nothing
	// would stop it from using them to continue a blocked response.
	chain, chained := e.request.(wire.Chained)
	unprotected := chained && chain.Stored() && e.history.TTL == 0
	// A safe reply that is a JSON body can't follow part of another.
	whole := summary.Whole || e.run.Policy.Settings.ReplyAs.JSON.Fill("") != ""
	// Only a first answer goes early: a repair comes after a violation, and has its usage rewritten.
	if !e.config.StreamSentences || !summary.Streamed || whole || unprotected || len(e.run.Attempts) > 0 {
		return nil
	}
	e.early = &earlyStream{
		relay:   stream.Relay(),
		preview: func(soFar turn.Output) *guard.Decision { return e.run.Preview(e.ctx, soFar) },
		send: func(events []byte) {
			if !e.early.begun() {
				header := header.Clone()
				dropDigests(header)
				header["Content-Type"], header[headerUnchecked] = []string{eventStream}, []string{string(guard.EarlyStream)}
				e.client.begin(http.StatusOK, header)
			}
			e.claim.add(events)
			_, _ = e.client.Write(events) // a failure cancels the exchange
		},
	}
	return e.early
}

func (e *earlyStream) begun() bool { return e != nil && e.sentText > 0 }

func (e *earlyStream) add(event sse.Event, piece wire.Piece) {
	if e == nil || e.stopped {
		return
	}
	if e.stopped = !piece.Early; e.stopped {
		return
	}
	e.waiting = append(e.waiting, earlyEvent{event, piece.Text})
	e.text.WriteString(piece.Text)
	e.reasoning.WriteString(piece.Reasoning)

	size := e.text.Len() + e.reasoning.Len()
	due := e.text.Len() <= eagerBytes || size-e.checked >= e.checked/batchShare
	if !e.sentences.Scan(e.text.String()) || !due {
		return
	}
	// Part of a tag, an image or a written call may mean something that the whole doesn't, so markup waits for the verdict.
	next := e.text.String()[e.sentText:e.sentences.End]
	if e.stopped = strings.ContainsAny(next, "<{") || strings.Contains(next, "!["); e.stopped {
		return
	}
	e.checked = size
	soFar := e.preview(turn.Output{Text: e.text.String(), Reasoning: e.reasoning.String()})
	if e.stopped = soFar.Verdict != guard.Allow || soFar.Suspected() || soFar.WantsRevision(); !e.stopped {
		e.release(e.sentences.End - e.sentText)
	}
}

// release sends events until n more bytes of text have gone, splitting the last if need be.
func (e *earlyStream) release(n int) {
	var events []byte
	for left := n; left > 0; {
		next := &e.waiting[0]
		part := next.text[:min(left, len(next.text))]
		left, next.text = left-len(part), next.text[len(part):]
		if e.split || next.text != "" {
			events = sse.Append(events, e.relay.PassPart(next.Event, part))
		} else {
			events = sse.Append(events, e.relay.Pass(next.Event))
		}
		if e.split = next.text != ""; !e.split {
			e.waiting, e.sentEvents = e.waiting[1:], e.sentEvents+1
		}
	}
	e.send(events)
	e.sentText += n
}

// rest returns what the client hasn't had of an allowed stream.
func (e *earlyStream) rest(original []byte) []byte {
	var events []byte
	all := sse.NewReader(bytes.NewReader(original))
	for number := 0; ; number++ {
		event, err := all.Next()
		switch {
		case err != nil:
			return events
		case number == e.sentEvents && e.split:
			events = sse.Append(events, e.relay.PassPart(event, e.waiting[0].text))
		case number >= e.sentEvents:
			events = sse.Append(events, e.relay.Pass(event))
		}
	}
}

func (e *earlyStream) released() string {
	if e == nil {
		return ""
	}
	return e.text.String()[:e.sentText]
}

// end closes the stream with a decision's reply, which begins with the text that was released.
func (e *earlyStream) end(reply wire.Reply, usage []byte) []byte {
	rest := reply.Outputs[0]
	rest.Text = strings.TrimPrefix(rest.Text, e.released())
	reply.Outputs = []turn.Output{rest}
	return e.relay.End(reply, usage)
}
