package proxy

import (
	"bytes"
	"context"
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// shadow delivers a completion untouched and at once, and inspects a copy afterwards.
func (x *exchange) shadow() error {
	copied := &replyCopy{lease: x.lease}
	response, whole, err := x.forward(copied)
	if err != nil || !whole {
		return err
	}
	in := x.inbound
	in.lease = x.lease.handOver()
	x.afterResponse(x.ctx, "shadow", func(ctx context.Context) {
		defer in.lease.free()
		if err := copied.inspect(ctx, &in, response); err != nil {
			in.metrics.Failed("shadow_unchecked")
			in.metrics.Endings.Add(in.id, metrics.Ending{Unchecked: "shadow_unchecked"})
			spans.Fail(trace.SpanFromContext(ctx), "shadow_unchecked")
			in.config.Logger.Warn("enforcement would have refused this exchange", "id", in.id, "agent", in.caller.Agent, "error", err.Error())
		}
	})
	return nil
}

// replyCopy keeps a copy of a reply for shadow mode. Past a size limit it notes
// an error and stops copying, but never fails the reply itself.
type replyCopy struct {
	lease *lease
	body  bytes.Buffer
	err   error
}

func (w *replyCopy) Write(p []byte) (int, error) {
	if w.err == nil && w.body.Len()+len(p) > maxBody {
		w.err = errReplyTooLarge
	}
	if w.err == nil {
		w.err = w.lease.take(len(p))
		w.body.Write(p)
	}
	return len(p), nil
}

func (w *replyCopy) inspect(ctx context.Context, in *inbound, response *response) error {
	if w.err != nil {
		return w.err
	}
	i, err := in.inspect(ctx)
	if err != nil {
		return err
	}
	answer, err := i.readAnswer(response, &w.body, func(wire.Stream, http.Header) *earlyStream { return nil })
	if err != nil {
		return upstreamFailure(ctx, err, unreadable)
	} else if answer.completion == nil {
		in.reportUpstreamError(answer.status)
		return nil
	}
	i.decide(ctx, answer, "")
	return i.conclude(ctx, func() error { return nil })
}
