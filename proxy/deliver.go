package proxy

import (
	"errors"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// deliver sends the completion as it was checked, or its replacement.
func (e *enforcement) deliver(a *answer) error {
	var body []byte
	//exhaustive:enforce
	switch final := e.run.Final(); final.Verdict {
	case guard.Allow:
		body = e.original(a)
	case guard.Redact:
		body = e.replacement(a, wire.Reply{Outputs: final.Reply, Redacted: true})
	case guard.Block, guard.Handoff, guard.Hold:
		body = e.replacement(a, wire.Reply{Outputs: final.Reply, Prose: final.Prose})
	}
	if a.streamed && !strings.HasPrefix(a.header.Get("Content-Type"), eventStream) {
		a.header["Content-Type"] = []string{eventStream}
	}
	if e.early.begun() {
		e.unchecked = append(e.unchecked, string(guard.EarlyStream))
	}
	e.describe(a.header)
	e.claim.keep(e.ctx, e.run.Final(), a.status, a.header, body)
	if e.client.send(a.status, a.header, body, a.streamed) {
		return nil
	} else if e.claim != nil && e.claim.answered {
		e.client.abort() // A retry will get the answer, so its calls stand.
		return nil
	}
	return unreadable(errors.New("it answered a streamed request with a plain body, after the stream had begun"))
}

func (e *enforcement) original(a *answer) []byte {
	if a.usage != nil || a.streamed {
		dropDigests(a.header)
	}
	if e.early.begun() {
		return e.early.rest(a.completion.Original(nil))
	}
	return a.completion.Original(a.usage)
}

// replacement also makes the answer's status and headers those of an ordinary turn.
func (e *enforcement) replacement(a *answer, reply wire.Reply) []byte {
	a.status, a.streamed, a.header["Content-Type"] = http.StatusOK, e.request.Summary().Streamed, []string{"application/json"}
	dropDigests(a.header)
	usage := a.usage
	if usage == nil {
		usage = wire.AddUsage(a.completion.Content().Usage, nil)
	}
	if e.early.begun() {
		return e.early.end(reply, usage)
	}
	reply.Token = e.session.Token()
	return a.completion.Replacement(reply, usage)
}

// dropDigests removes the headers that describe a body that is not the one being sent.
func dropDigests(header http.Header) {
	for _, name := range []string{"Etag", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest"} {
		delete(header, name)
	}
}

// relayFailure passes on an upstream error that has no output in it. Its message
// may still quote some, so calls are cut and secrets masked.
func (e *enforcement) relayFailure(a *answer) error {
	e.metrics.Failed("upstream_error")
	e.reportUpstreamError(a.status)
	body := detect.Mask(string(wire.WithoutQuotedCalls(a.body, e.request.Summary().Prompt.Tools)))
	if body != string(a.body) {
		dropDigests(a.header)
	}
	if !e.client.send(a.status, a.header, []byte(body), false) {
		return failure(http.StatusBadGateway, "upstream_error", "the upstream answered with an error (%d)", a.status)
	}
	return nil
}
