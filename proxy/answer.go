package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/internal/wire"
)

const eventStream = "text/event-stream"

// answer is the upstream's whole reply.
type answer struct {
	status   int
	header   http.Header
	streamed bool
	// completion is nil for an error that has no output in it. body is then that error.
	completion wire.Completion
	body       []byte
	// usage is set after a repair, to the sum over every attempt.
	usage []byte
}

// A streamFollower sets up early release for a stream that is arriving, or returns nil if there is to be none.
type streamFollower func(wire.Stream, http.Header) *earlyStream

// readAnswer goes by what the upstream sent, since some servers ignore "stream" or mislabel their reply.
func (i *inspection) readAnswer(response *response, body io.Reader, follow streamFollower) (*answer, error) {
	a := &answer{status: response.status, header: response.header}
	body, err := decoded(body, a.header)
	delete(a.header, "Content-Encoding")
	switch {
	case err != nil && response.succeeded():
		return nil, err
	case errors.Is(err, io.EOF): // an empty error, labelled as compressed
		return a, nil
	case err != nil:
		i.withholdBody(a, err)
		return a, nil
	}
	body = i.lease.meter(body, errReplyTooLarge)

	a.streamed = response.succeeded() && strings.HasPrefix(strings.ToLower(a.header.Get("Content-Type")), eventStream)
	if !a.streamed && response.succeeded() && i.request.Summary().Streamed {
		peeking := bufio.NewReader(body)
		first, _ := peeking.Peek(1) // an error comes again on reading
		a.streamed, body = len(first) > 0 && !bytes.ContainsAny(first, "{ \t\r\n<"), peeking
	}
	if a.streamed {
		stream := i.request.NewStream()
		a.completion, err = wire.ReadStream(body, stream, follow(stream, a.header).add)
		if theirs, ok := errors.AsType[*wire.StreamError](err); ok {
			theirs.Event.Data = wire.WithoutQuotedCalls(theirs.Event.Data, i.request.Summary().Prompt.Tools)
		}
	} else if a.body, err = readAll(body, response.length); err == nil {
		err = i.readPlain(a, response.succeeded())
	} else if _, worded := errors.AsType[*problem](err); !worded && !response.succeeded() {
		i.withholdBody(a, err)
		return a, nil
	}
	if err != nil || a.completion == nil {
		return a, err
	}
	return a, i.allowGaps(statusWithheld, "the upstream's reply", a.completion.Content().Gaps...)
}

func (i *inspection) readPlain(a *answer, succeeded bool) error {
	if !succeeded && !wire.MayHoldOutput(a.body) {
		return nil
	}
	if err := i.lease.chargeForObjects(a.body); err != nil {
		return err
	}
	completion, err := i.request.ReadCompletion(a.body)
	switch {
	case err != nil && succeeded:
		return err
	case err != nil:
		i.withholdBody(a, err)
	case len(completion.Content().Outputs) > 0:
		a.completion = completion
	}
	return nil
}

// withholdBody replaces the body of an upstream error that can't be read, since it may contain
// unchecked output. The status and headers stay, to tell the client when to retry.
func (i *inspection) withholdBody(a *answer, cause error) {
	withheld := unreadable(cause)
	withheld.Status = a.status
	a.body, a.header["Content-Type"] = i.route.api.ErrorBody(withheld.Problem), []string{"application/json"}
	dropDigests(a.header)
}
