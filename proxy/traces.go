package proxy

import (
	"context"
	"maps"
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// trace continues the agent's trace with a span for the whole exchange.
func (x *exchange) trace() {
	if x.config.Traces == nil {
		return
	}
	method := attribute.String("http.request.method", x.outward.method)
	name, attributes := x.outward.method, []attribute.KeyValue{method, attribute.String("backstop.id", x.id)}
	// The other routes have ids in their paths.
	if _, fixed := x.routes.endpoints[x.route.path]; fixed {
		name, attributes = name+" "+x.route.path, append(attributes, attribute.String("http.route", x.route.path))
	}
	agents := x.config.Propagator.Extract(x.ctx, propagation.HeaderCarrier(x.outward.header))
	x.ctx, _ = x.config.Traces.Tracer(spans.Scope).Start(agents, name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(x.started), trace.WithAttributes(attributes...))
}

func (x *exchange) endTrace() {
	if span := trace.SpanFromContext(x.ctx); span.IsRecording() {
		status := x.client.request.Response.StatusCode()
		if span.SetAttributes(attribute.Int("http.response.status_code", status)); status >= http.StatusInternalServerError && !x.failed {
			spans.Fail(span, strconv.Itoa(status))
		}
		span.End()
	}
}

// traceOutcome puts a decision on the span that ctx has.
func traceOutcome(ctx context.Context, outcome *guard.Outcome) {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.String("backstop.id", outcome.ID),
		attribute.String("backstop.agent", outcome.Turn.Agent),
		attribute.String("backstop.api", outcome.API),
		attribute.String("backstop.decision", outcome.Name()),
		attribute.StringSlice("backstop.rules", outcome.Rules()),
		attribute.Bool("backstop.enforced", !outcome.Shadow),
		attribute.String("backstop.policy_version", outcome.Policy.Version),
	)
	if unchecked := outcome.Final().Unchecked; unchecked != "" {
		span.SetAttributes(attribute.String("backstop.unchecked", string(unchecked)))
	}
}

// startSpan covers a request to the upstream, until its reply has been read.
func (u *upstream) startSpan(ctx context.Context, outward outwardRequest) (context.Context, trace.Span) {
	ctx, span := spans.Start(ctx, "upstream", asClient...)
	if span.IsRecording() {
		span.SetAttributes(attribute.String("http.request.method", outward.method), attribute.String("server.address", u.base.Hostname()))
	}
	return ctx, span
}

var asClient = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}

func traceStatus(span trace.Span, status int) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.Int("http.response.status_code", status))
	if status >= http.StatusBadRequest {
		spans.Fail(span, strconv.Itoa(status))
	}
}

// traceUsage avoids the gen_ai attributes. The agent's own span has those, and a second would count as another model call.
func traceUsage(span trace.Span, model string, completion wire.Completion) {
	if span.IsRecording() && completion != nil {
		input, output := wire.Tokens(completion.Content().Usage)
		span.SetAttributes(
			attribute.String("backstop.model", model),
			attribute.Int("backstop.input_tokens", input), attribute.Int("backstop.output_tokens", output),
		)
	}
}

// propagating makes each request a child of its context's span, in place of the agent's own.
type propagating struct {
	*http.Transport
	propagator propagation.TextMapPropagator
}

func (p propagating) RoundTrip(request *http.Request) (*http.Response, error) {
	child := *request
	child.Header = maps.Clone(request.Header)
	p.propagator.Inject(request.Context(), propagation.HeaderCarrier(child.Header))
	return p.Transport.RoundTrip(&child)
}

// ownJudgesClient returns the client for the operator's own judge, or nil if traces are off. That judge
// gets none of the agent's headers, so the client passes on the trace without its baggage.
func ownJudgesClient(config Config) *http.Client {
	if config.Traces == nil {
		return nil
	}
	return &http.Client{Transport: propagating{http.DefaultTransport.(*http.Transport), withoutBaggage{config.Propagator}}}
}

type withoutBaggage struct{ propagation.TextMapPropagator }

func (p withoutBaggage) Inject(ctx context.Context, carrier propagation.TextMapCarrier) {
	p.TextMapPropagator.Inject(baggage.ContextWithoutBaggage(ctx), carrier)
}
