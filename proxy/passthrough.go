package proxy

import (
	"bytes"
	"context"
	"io"
	"time"
)

// passThrough serves a route that generates nothing.
func (x *exchange) passThrough() error {
	_, _, err := x.forward(io.Discard)
	return err
}

// forward sends the request upstream and its response to the client as it
// arrives, with a copy to witness. whole reports that all of it got there.
func (x *exchange) forward(witness io.Writer) (_ *response, whole bool, _ error) {
	defer func(asked time.Time) { x.modelTime += time.Since(asked) }(time.Now())
	response, err := x.upstream.send(x.ctx, x.outward)
	if err != nil {
		return nil, false, err
	}
	defer response.Close()

	body := io.TeeReader(response, witness)
	// A modest body of known length is sent in one piece, which keeps the client's connection open.
	const modest = 1 << 20
	if response.length >= 0 && response.length <= modest {
		content, err := readAll(body, response.length)
		if err != nil {
			return nil, false, upstreamFailure(response.ctx, err, unreachable)
		}
		return response, x.client.send(response.status, response.header, content, false), nil
	}
	x.client.begin(response.status, response.header)
	if _, err := io.CopyBuffer(x.client, body, make([]byte, 4<<10)); err != nil {
		x.client.abort()
		x.parts.Logger.Warn("a forwarded reply broke off", "id", x.id, "error", upstreamFailure(response.ctx, err, unreachable).Error())
		return response, false, nil
	}
	return response, true, nil
}

// shadow delivers a completion untouched and at once, and decides on a copy afterwards.
func (x *exchange) shadow() error {
	witness := &witness{lease: x.held}
	response, whole, err := x.forward(witness)
	if err != nil || !whole {
		return err
	}
	// What follows must not touch the client, whose buffers fasthttp is about to reuse.
	after := *x
	after.client, after.held = nil, x.held.handOver()
	x.later(func(ctx context.Context) {
		defer after.held.release()
		if err := after.decideInShadow(ctx, response, witness); err != nil {
			after.parts.Metrics.Failed("shadow_unchecked")
			after.parts.Logger.Warn("enforcement would have refused this exchange", "id", after.id, "agent", after.caller.Agent, "error", err.Error())
		}
	})
	return nil
}

func (x *exchange) decideInShadow(ctx context.Context, response *response, witness *witness) error {
	if witness.err != nil {
		return witness.err
	}
	if err := x.understandRequest(); err != nil {
		return err
	}
	answer, err := x.readAnswer(response, &witness.copy)
	if err != nil {
		return upstreamFailure(ctx, err, unreadable)
	} else if answer.completion == nil {
		return nil
	}
	outcome := x.newOutcome()
	x.decide(ctx, outcome, answer.completion)
	// Each logs its failure, and there is no client left to tell.
	_ = x.rememberHistory(outcome, answer)
	_ = x.storePenalties(outcome)
	x.report(outcome)
	x.reviewLater(outcome)
	return nil
}

// witness copies a reply for as long as the limits allow, and never fails the reply itself.
type witness struct {
	lease *lease
	copy  bytes.Buffer
	err   error
}

func (w *witness) Write(p []byte) (int, error) {
	if w.err == nil && w.copy.Len()+len(p) > maxBody {
		w.err = errReplyTooLarge
	}
	if w.err == nil {
		w.err = w.lease.take(len(p))
		w.copy.Write(p)
	}
	return len(p), nil
}
