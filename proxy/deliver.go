package proxy

import (
	"errors"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// deliver sends the completion as it was checked, or its replacement.
func (x *exchange) deliver(outcome *guard.Outcome, a *answer) error {
	final := outcome.Final()
	status, streamed := a.status, a.streamed
	if final.Verdict != guard.Allow {
		status, streamed, a.header["Content-Type"] = http.StatusOK, x.request.Summary().Streamed, []string{"application/json"}
	}
	if final.Verdict != guard.Allow || a.usage != nil || streamed {
		dropDigests(a.header)
	}
	if streamed && !strings.HasPrefix(a.header.Get("Content-Type"), eventStream) {
		a.header["Content-Type"] = []string{eventStream}
	}

	a.header[headerDecision], a.header[headerPolicy] = []string{string(outcome.Verdict())}, []string{x.policy.Version}
	if rules := outcome.Rules(); len(rules) > 0 {
		a.header[headerRules] = []string{strings.Join(rules, ",")}
	}
	if x.early.begun() {
		x.unchecked = append(x.unchecked, string(guard.EarlyStream))
	}
	x.parts.Metrics.Unchecked(x.caller.Agent, x.unchecked...)
	if final.Unchecked != "" && (final.Verdict == guard.Allow || final.Verdict == guard.Redact) {
		x.unchecked = append(x.unchecked, string(final.Unchecked))
	}
	if len(x.unchecked) > 0 {
		a.header[headerUnchecked] = []string{strings.Join(x.unchecked, ",")}
	}
	if !x.client.send(status, a.header, x.bodyFor(final, a), streamed) {
		return unreadable(errors.New("it answered a streamed request with a plain body, after the stream had begun"))
	}
	return nil
}

func (x *exchange) bodyFor(final *guard.Decision, a *answer) []byte {
	if final.Verdict == guard.Allow && x.early.begun() {
		return x.early.rest(a.completion.Original(nil))
	} else if final.Verdict == guard.Allow {
		return a.completion.Original(a.usage)
	}
	usage := a.usage
	if usage == nil {
		usage = wire.AddUsage(a.completion.Content().Usage, nil)
	}
	if x.early.begun() {
		return x.early.end(final.Reply[0], usage)
	}
	return a.completion.Replacement(wire.Reply{Outputs: final.Reply, Prose: final.Verdict != guard.Redact, Token: x.token()}, usage)
}

// dropDigests removes the headers that describe a body that is not the one being sent.
func dropDigests(header http.Header) {
	for _, name := range []string{"Etag", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest"} {
		delete(header, name)
	}
}

// relayFailure passes on an upstream's error that holds no output. Its message may still quote some, so secrets are masked.
func (x *exchange) relayFailure(a *answer) error {
	x.parts.Metrics.Failed("upstream_error")
	x.parts.Logger.Warn("upstream error", "id", x.id, "agent", x.caller.Agent, "status", a.status)
	if !x.client.send(a.status, a.header, []byte(secrets.Mask(string(a.body))), false) {
		return failure(http.StatusBadGateway, "upstream_error", "the upstream answered with an error (%d)", a.status)
	}
	return nil
}

// fail tells the client what went wrong: with a status if it still can, and otherwise as the stream's last event.
func (x *exchange) fail(err error) {
	problem, worded := errors.AsType[*problem](err)
	theirs, fromUpstream := errors.AsType[*wire.StreamError](err)
	if fromUpstream {
		problem = failure(http.StatusOK, "upstream_error", "%v", theirs)
	} else if !worded {
		problem = errInternal
	}
	x.parts.Metrics.Failed(problem.Code)
	x.parts.Logger.Warn("request failed", "id", x.id, "agent", x.caller.Agent, "status", problem.Status, "code", problem.Code, "error", err.Error())

	if fromUpstream {
		event := sse.Event{Name: theirs.Event.Name, Data: []byte(secrets.Mask(string(theirs.Event.Data)))}
		x.client.send(http.StatusOK, http.Header{"Content-Type": {eventStream}}, sse.Append(nil, event), true)
		return
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if !problem.retry {
		header.Set("X-Should-Retry", "false")
	} else if problem.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	api := x.route.api
	if !x.client.send(problem.Status, header, api.ErrorBody(problem.Problem), false) {
		x.client.send(problem.Status, nil, sse.Append(nil, api.ErrorEvent(problem.Problem)), true)
	}
}
