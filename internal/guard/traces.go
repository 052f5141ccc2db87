package guard

import (
	"context"

	"go.opentelemetry.io/otel/attribute"

	"github.com/backstop-gateway/backstop/internal/spans"
)

// traced does a stage's work in a span that names what it found.
func traced(ctx context.Context, name string, work func(context.Context) findings) findings {
	ctx, span := spans.Start(ctx, name)
	defer span.End()
	found := work(ctx)
	if span.IsRecording() {
		span.SetAttributes(attribute.StringSlice("backstop.rules", (&Decision{Violations: onePerRule(found.violations), Faults: found.faults}).Rules()))
		if len(found.faults) > 0 || found.withheld != nil || found.judgeReport != nil && found.judgeReport.JudgeErr != nil {
			spans.Fail(span, "fault")
		}
	}
	return found
}
