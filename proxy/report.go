package proxy

import (
	"context"
	"log/slog"
	"time"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

func (p *agentPort) reportLostPenalties(outcome *guard.Outcome) {
	if outcome.StoreErr != nil {
		p.metrics.StoreFailed()
		p.config.Logger.Error("no store accepted a penalty", "id", outcome.ID, "rules", outcome.Rules(), "error", outcome.StoreErr.Error())
	}
}

// report writes a decision's one log line, and counts it.
func (in *inbound) report(outcome *guard.Outcome) {
	var judgeTime time.Duration
	for _, attempt := range outcome.Decisions() {
		judgeTime += attempt.JudgeTime
	}
	ownTime := time.Since(in.started) - in.modelTime - in.staffTime - judgeTime
	if in.recorder != nil {
		in.recorder.Record(outcome)
	}
	in.metrics.Decided(outcome)
	in.metrics.Delivered(outcome.Actions...)
	in.metrics.Stopped(outcome.Stopped()...)
	in.metrics.Timed(ownTime, in.modelTime)
	in.log("decision", outcome, milliseconds("gateway_ms", ownTime), milliseconds("model_ms", in.modelTime), milliseconds("judge_ms", judgeTime))
}

// reportUpstreamError notes an error of the upstream's own that was passed on to the client.
func (in *inbound) reportUpstreamError(status int) {
	in.metrics.Endings.Add(in.id, metrics.Ending{Error: "upstream_error", Status: status})
	in.config.Logger.Warn("upstream error", "id", in.id, "agent", in.caller.Agent, "status", status)
}

// reportReview logs and counts what the judge found after delivery.
func (p *agentPort) reportReview(review *guard.Outcome) {
	p.reportLostPenalties(review)
	p.metrics.Found(review)
	p.log("review", review)
}

func (p *agentPort) log(message string, outcome *guard.Outcome, timings ...slog.Attr) {
	final, level := outcome.Final(), slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 16),
		slog.String("id", outcome.ID),
		slog.String("agent", outcome.Turn.Agent),
		slog.String("api", outcome.API),
		slog.String("decision", outcome.Name()),
		slog.Bool("enforced", !outcome.Shadow),
		slog.String("policy_version", outcome.Policy.Version),
	)
	if rules := outcome.Rules(); len(rules) > 0 {
		attrs = append(attrs, slog.Any("rules", rules))
	}
	if len(outcome.Decisions()) > 1 {
		attrs = append(attrs, slog.Int("repairs", len(outcome.Decisions())-1))
	}
	if final.Unchecked != "" {
		attrs = append(attrs, slog.String("unchecked", string(final.Unchecked)))
	}
	if final.JudgeErr != nil {
		attrs, level = append(attrs, slog.String("judge_error", detect.Mask(final.JudgeErr.Error()))), slog.LevelWarn
	}
	for _, fault := range final.Faults {
		attrs, level = append(attrs, slog.String("fault."+fault.Rule, detect.Mask(outcome.Passcodes().Text(fault.Err.Error())))), slog.LevelError
	}
	if p.config.LogReasons {
		for _, violation := range outcome.Violations() {
			attrs = append(attrs, slog.String("reason."+violation.Rule, detect.Mask(outcome.Passcodes().Text(violation.Reasons.String()))))
		}
	}
	// A Logger would also walk the stack, for a source line that is always this one.
	if handler := p.config.Logger.Handler(); handler.Enabled(context.Background(), level) {
		record := slog.NewRecord(time.Now(), level, message, 0)
		record.AddAttrs(append(attrs, timings...)...)
		_ = handler.Handle(context.Background(), record) // as a Logger does
	}
}

func milliseconds(key string, d time.Duration) slog.Attr {
	return slog.Float64(key, float64(d.Microseconds())/1000)
}
