// Package spans adds OpenTelemetry spans beneath the one that a context has. With none there, it costs nothing.
//
// A span carries ids, names and counts. It never carries a conversation's words, nor an error's, which may quote them.
package spans

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Scope names the instrumentation.
const Scope = "github.com/backstop-gateway/backstop"

// Start returns a span that must be ended.
func Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	parent := trace.SpanFromContext(ctx)
	if !parent.SpanContext().IsSampled() {
		return ctx, idle
	}
	return parent.TracerProvider().Tracer(Scope).Start(ctx, name, options...)
}

var idle = trace.SpanFromContext(context.Background())

// Fail marks a span with the kind of its failure, which must be one of a fixed few.
func Fail(span trace.Span, kind string) {
	span.SetStatus(codes.Error, kind)
	span.SetAttributes(attribute.String("error.type", kind))
}
