package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// inbound is what is known of a request apart from its connection, and so may outlive it.
type inbound struct {
	*agentPort
	id      string
	started time.Time
	route   route
	caller  turn.Caller
	// policy is pinned, so that a reload can't give one request two versions.
	policy  *rules.Agent
	outward outwardRequest
	lease   *lease
	// claim is nil unless the request holds an Idempotency-Key.
	claim *claim
	// unchecked names what the operator let past the checks.
	unchecked []string
	// These are spent waiting for the model, and for a person's approval.
	modelTime, staffTime time.Duration
}

// exchange is one request on the agent port, from its first byte to its last.
type exchange struct {
	inbound
	// ctx ends, with a problem as its cause, when the client leaves.
	ctx    context.Context
	cancel context.CancelCauseFunc
	client *client
	// keyOwner is the agent whose key the request carries, if the gateway issues keys.
	keyOwner string
	// failed is set once the gateway has answered with an error of its own.
	failed bool
}

func (p *agentPort) newExchange(request *fasthttp.RequestCtx) *exchange {
	x := &exchange{inbound: inbound{agentPort: p, id: uuid.Must(uuid.NewV7()).String(), started: time.Now(), lease: &lease{budget: &p.inFlight}}}
	x.ctx, x.cancel = context.WithCancelCause(p.lifetime)
	x.client = &client{request: request, timeout: p.config.ClientTimeout, gone: func() { x.cancel(errClientGone) }}
	x.route.endpoint = p.routes.unknown
	request.Response.Header.Set(headerID, x.id)
	return x
}

func (x *exchange) close() {
	x.client.finish()
	x.endTrace()
	x.cancel(nil)
	// fasthttp writes the body after the handler returns, so a large one keeps its lease until the client has read it.
	const socketBuffer = 64 << 10
	if request := x.client.request; len(request.Response.Body()) > socketBuffer {
		request.SetUserValue("lease", x.lease.handOver())
	}
	x.lease.free()
}

func (x *exchange) serve() (err error) {
	request := x.client.request
	if x.route, err = x.routes.find(string(request.Path())); err != nil {
		return err
	}
	if strings.EqualFold(string(request.Request.Header.Peek("Upgrade")), "websocket") {
		x.route.endpoint = &endpoint{method: http.MethodGet, api: x.route.api, serve: (*exchange).tunnel}
	}
	if x.route.method != anyMethod && string(request.Method()) != x.route.method {
		request.Response.Header.Set("Allow", x.route.method)
		return failure(http.StatusMethodNotAllowed, "method_not_allowed", "%s takes %s, not %.20s", x.route.path, x.route.method, request.Method())
	}
	x.outward = x.readHead()
	x.trace()
	if x.keys != nil {
		if x.keyOwner, err = x.keys.admit(x.outward.header); err != nil {
			return err
		}
	}
	if err := x.identify(turn.Caller{}); err != nil {
		return err
	}
	if x.outward.body, err = x.readBody(); err != nil {
		return err
	}
	x.client.watchForDeparture()
	return x.route.serve(x)
}

// fail tells the client what went wrong: with a status if it still can, and otherwise as the stream's last event.
func (x *exchange) fail(err error) {
	problem := problemOf(err)
	x.failed = true
	x.metrics.Failed(problem.Code)
	x.metrics.Endings.Add(x.id, metrics.Ending{Error: problem.Code, Status: problem.Status})
	spans.Fail(trace.SpanFromContext(x.ctx), problem.Code)
	x.config.Logger.Warn("request failed", "id", x.id, "agent", x.caller.Agent, "status", problem.Status, "code", problem.Code, "error", err.Error())

	if theirs, fromUpstream := errors.AsType[*wire.StreamError](err); fromUpstream {
		event := sse.Event{Name: theirs.Event.Name, Data: []byte(detect.Mask(string(theirs.Event.Data)))}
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
