package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// exchange is one request on the agent port, from its first byte to its last.
type exchange struct {
	*Proxy
	id      string
	started time.Time
	// ctx ends, with a problem as its cause, when the client leaves.
	ctx    context.Context
	cancel context.CancelCauseFunc
	client *client
	held   *lease

	route  route
	caller turn.Caller
	// policy is pinned, so that a reload can't give one request two versions.
	policy  *rules.Agent
	outward outwardRequest
	request wire.Request
	// prompt is the request's, with any history that memory adds.
	prompt    turn.Prompt
	memoryErr error

	early *earlyStream
	// unchecked names what the operator let past the checks, and withheldIDs the upstream's responses that were not delivered.
	unchecked, withheldIDs []string
	modelTime              time.Duration
}

func (p *Proxy) newExchange(request *fasthttp.RequestCtx) *exchange {
	x := &exchange{Proxy: p, id: uuid.Must(uuid.NewV7()).String(), started: time.Now(), held: &lease{budget: &p.memory}}
	x.ctx, x.cancel = context.WithCancelCause(p.life)
	x.client = &client{request: request, gone: func() { x.cancel(errClientGone) }}
	x.route.endpoint = p.routes.unknown
	request.Response.Header.Set(headerID, x.id)
	return x
}

func (x *exchange) close() {
	x.client.finish()
	x.cancel(nil)
	// fasthttp writes the body after the handler returns, and a large one stays in memory until the client has read it.
	const socketBuffer = 64 << 10
	if request := x.client.request; len(request.Response.Body()) > socketBuffer {
		request.SetUserValue("lease", x.held.handOver())
	}
	x.held.release()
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
	if x.caller, err = x.identify(); err != nil {
		return err
	}
	x.policy = x.parts.Policies.Current().For(x.caller.Agent)
	if x.outward.body, err = x.readBody(); err != nil {
		return err
	}
	x.client.watchForDeparture()
	return x.route.serve(x)
}

// complete is the way of a completion: ask the model, decide, repair, store the penalties, and only then answer.
func (x *exchange) complete() error {
	if x.options.Shadow {
		return x.shadow()
	}
	if err := x.understandRequest(); err != nil {
		return err
	}
	if slices.Contains(x.unchecked, string(wire.Background)) {
		return x.forwardUnchecked()
	}
	answer, err := x.ask(x.instructed(x.lessons()))
	if err != nil {
		return err
	}
	if answer.completion == nil {
		return x.relayFailure(answer)
	}

	outcome := x.newOutcome()
	x.decide(x.ctx, outcome, answer.completion)
	answer = x.repair(outcome, answer)

	if err := x.settle(outcome, answer); err != nil {
		x.parts.Guard.Withdraw(x.ctx, outcome.Final())
		return err
	}
	x.report(outcome)
	x.reviewLater(outcome)
	return nil
}

// settle makes an outcome durable, and then delivers it.
func (x *exchange) settle(outcome *guard.Outcome, answer *answer) error {
	// A completion that is only monitored is worth more than its record.
	if err := x.storePenalties(outcome); err != nil && outcome.Verdict() != guard.Allow {
		return err
	}
	if err := x.ctx.Err(); err != nil {
		return upstreamFailure(x.ctx, err, unreachable)
	}
	if err := x.rememberHistory(outcome, answer); err != nil {
		return err
	}
	return x.deliver(outcome, answer)
}

func (x *exchange) understandRequest() error {
	body, err := x.inflate(x.outward)
	if err == nil {
		x.request, err = x.route.api.ReadRequest(body)
	}
	if err != nil {
		return invalidRequest(err)
	}
	if err := x.allow(http.StatusBadRequest, "this request", x.request.Summary().Gaps...); err != nil {
		return err
	}
	x.prompt = x.request.Summary().Prompt
	return x.recallHistory()
}

func (x *exchange) newOutcome() *guard.Outcome {
	return &guard.Outcome{ID: x.id, API: x.route.api.Name, Shadow: x.options.Shadow}
}

// decide judges a completion against the request as the agent wrote it, without any lessons that were added.
func (x *exchange) decide(ctx context.Context, outcome *guard.Outcome, completion wire.Completion) {
	outcome.Case = guard.Case{Policy: x.policy, Turn: x.turnWith(completion.Content()), Judge: x.judges.judgeOf(x), Released: x.early.released(), HistoryErr: x.memoryErr}
	outcome.Attempts = append(outcome.Attempts, x.parts.Guard.Decide(ctx, outcome.Case))
}

// token makes the ids of a replacement.
func (x *exchange) token() string { return strings.ReplaceAll(x.id, "-", "") }
