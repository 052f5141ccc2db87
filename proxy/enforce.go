package proxy

import (
	"context"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// enforcement keeps a completion from its client until it has been decided.
type enforcement struct {
	*inspection
	ctx    context.Context
	client *client
	// early is nil unless the first answer may go out sentence by sentence.
	early *earlyStream
	// rulings is what each request to the model says of approvals, or empty.
	rulings string
}

// complete serves a completion. It recalls the history, asks the model,
// decides, repairs and commits, and only then answers.
func (x *exchange) complete() error {
	if x.inShadow() {
		return x.shadow()
	}
	return x.once(x.enforce)
}

func (x *exchange) enforce() error {
	inspected, err := x.inspect(x.ctx)
	if err != nil {
		return err
	}
	e := &enforcement{inspection: inspected, ctx: x.ctx, client: x.client}
	if err := e.reroute(); err != nil {
		return err
	}
	if slices.Contains(x.unchecked, string(wire.Background)) {
		return x.forwardUnchecked()
	}
	e.rulings = rulingsNote(e.run.Rulings(x.ctx))
	answer, err := e.ask(x.ctx, e.instructed(e.lessons()))
	if err != nil {
		return err
	}
	if answer.completion == nil {
		return e.relayFailure(answer)
	}
	e.decide(x.ctx, answer, e.early.released())
	answer = e.repair(answer)
	return e.conclude(x.ctx, func() error { return e.deliver(answer) })
}

// reroute rewrites the request if it refers to an id that the gateway made up or to a response that was
// withheld, or has a turn that the API would reject. Otherwise the request is left as it is.
func (e *enforcement) reroute() (err error) {
	body := e.session.Rerouted(e.ctx)
	if mender, ok := e.request.(wire.Mender); ok && body == nil {
		body = mender.Mended()
	}
	if body == nil {
		return nil
	}
	e.outward = e.outward.withBody(body)
	e.request, err = e.route.api.ReadRequest(body)
	e.session.Request = e.request
	return err
}

// instructed returns the request with note added to its system prompt, where there is a note and the API can take it.
// Rulings quote the model's calls, so they follow the history instead.
func (e *enforcement) instructed(note string) outwardRequest {
	if e.rulings != "" {
		return e.outward.withBody(e.request.Corrected(note, wire.Correction{Draft: noRulingsYet, Note: e.rulings}))
	}
	if note == "" {
		return e.outward
	}
	if body := e.request.Instructed(note); body != nil {
		return e.outward.withBody(body)
	}
	return e.outward
}

// ask sends a request upstream and buffers the whole reply.
func (e *enforcement) ask(ctx context.Context, outward outwardRequest) (*answer, error) {
	defer func(asked time.Time) { e.modelTime += time.Since(asked) }(time.Now())
	response, err := e.upstream.send(ctx, outward)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	// Until the upstream has accepted the request, its status may still need passing on.
	if response.succeeded() && e.request.Summary().Streamed {
		e.client.keepAlive(e.started, e.config.KeepAlive)
	}
	answer, err := e.readAnswer(response, response, e.releaseEarly)
	if err != nil {
		err = upstreamFailure(response.ctx, err, unreadable)
		spans.Fail(response.span, problemOf(err).Code)
		return nil, err
	}
	traceUsage(response.span, e.request.Summary().Prompt.Model, answer.completion)
	if answer.streamed {
		response.drain()
	}
	return answer, nil
}
