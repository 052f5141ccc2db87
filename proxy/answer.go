package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

const eventStream = "text/event-stream"

// answer is the upstream's whole reply.
type answer struct {
	status   int
	header   http.Header
	streamed bool
	// completion is nil for an error that holds no output; body is then that error.
	completion wire.Completion
	body       []byte
	// usage is set after a repair, to the sum over every attempt.
	usage []byte
}

// instructed returns the request with note added to its system prompt, where there is a note and the API can take it.
func (x *exchange) instructed(note string) outwardRequest {
	if note == "" {
		return x.outward
	}
	if body := x.request.Instructed(note); body != nil {
		return x.outward.withBody(body)
	}
	return x.outward
}

// ask sends a request upstream and holds the whole reply.
func (x *exchange) ask(outward outwardRequest) (*answer, error) {
	defer func(asked time.Time) { x.modelTime += time.Since(asked) }(time.Now())
	response, err := x.upstream.send(x.ctx, outward)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	// Until the upstream has accepted the request, its status may still need passing on.
	if response.succeeded() && x.request.Summary().Streamed {
		x.client.keepAlive(x.started, x.options.KeepAlive)
	}
	answer, err := x.readAnswer(response, response)
	if err != nil {
		return nil, upstreamFailure(response.ctx, err, unreadable)
	}
	if answer.streamed {
		response.drain()
	}
	return answer, nil
}

// readAnswer goes by what the upstream sent, since some servers ignore "stream" or mislabel their reply.
func (x *exchange) readAnswer(response *response, body io.Reader) (*answer, error) {
	a := &answer{status: response.status, header: response.header}
	body, err := decoded(body, a.header)
	if err != nil {
		return nil, err
	}
	delete(a.header, "Content-Encoding")
	body = x.metered(body, errReplyTooLarge)

	a.streamed = response.succeeded() && strings.HasPrefix(strings.ToLower(a.header.Get("Content-Type")), eventStream)
	if !a.streamed && response.succeeded() && x.request.Summary().Streamed {
		peeking := bufio.NewReader(body)
		first, _ := peeking.Peek(1) // an error comes again on reading
		a.streamed, body = len(first) > 0 && !bytes.ContainsAny(first, "{ \t\r\n<"), peeking
	}
	if a.streamed {
		a.completion, err = x.readStream(body, a.header)
	} else if a.body, err = readAll(body, response.length); err == nil {
		err = x.readPlain(a, response.succeeded())
	}
	if err != nil || a.completion == nil {
		return a, err
	}
	return a, x.allow(http.StatusBadGateway, "the upstream's reply", a.completion.Content().Gaps...)
}

func (x *exchange) readPlain(a *answer, succeeded bool) error {
	if !succeeded && !wire.MayHoldOutput(a.body) {
		return nil
	}
	completion, err := x.request.ReadCompletion(a.body)
	switch {
	case err != nil && succeeded:
		return err
	case err != nil:
		// The status is still worth passing on, but a body that may hold output is not.
		withheld := unreadable(err)
		withheld.Status = a.status
		a.body = x.route.api.ErrorBody(withheld.Problem)
	case len(completion.Content().Outputs) > 0:
		a.completion = completion
	}
	return nil
}

func (x *exchange) readStream(body io.Reader, header http.Header) (wire.Completion, error) {
	events, stream := sse.NewReader(body), x.request.NewStream()
	var early *earlyStream
	if x.mayGoEarly() {
		early = x.newEarlyStream(stream, header)
		x.early = early
	}
	for {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return stream.Finish()
		} else if err != nil {
			return nil, err
		}
		piece, err := stream.Add(event)
		if err != nil {
			return nil, err
		} else if piece.Last {
			return stream.Finish()
		}
		early.add(event, piece)
	}
}
