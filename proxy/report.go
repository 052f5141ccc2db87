package proxy

import (
	"context"
	"log/slog"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/secrets"
)

// storePenalties returns once the outcome's records would survive a crash.
func (p *Proxy) storePenalties(outcome *guard.Outcome) error {
	penalties := outcome.Penalties()
	if len(penalties) == 0 {
		return nil
	}
	if err := p.parts.Store.Append(p.life, penalties...); err != nil {
		p.parts.Metrics.StoreFailed()
		p.parts.Logger.Error("no store accepted a penalty", "id", outcome.ID, "rules", outcome.Rules(), "error", err.Error())
		return errNotStored
	}
	return nil
}

// report writes a decision's one log line, and counts it.
func (x *exchange) report(outcome *guard.Outcome) {
	var judgeTime time.Duration
	for _, attempt := range outcome.Attempts {
		judgeTime += attempt.JudgeTime
	}
	ownTime := time.Since(x.started) - x.modelTime - judgeTime
	if x.options.Record != nil {
		x.options.Record(outcome)
	}
	x.parts.Metrics.Decided(outcome)
	x.parts.Metrics.Timed(ownTime, x.modelTime)
	x.log("decision", outcome, milliseconds("gateway_ms", ownTime), milliseconds("model_ms", x.modelTime), milliseconds("judge_ms", judgeTime))
}

// reviewLater asks the judge's questions that could wait until after delivery.
func (p *Proxy) reviewLater(outcome *guard.Outcome) {
	if !outcome.Final().HasDeferred() {
		return
	}
	p.later(func(ctx context.Context) {
		review := *outcome
		review.Attempts = []*guard.Decision{p.parts.Guard.Review(ctx, outcome.Case, outcome.Final())}
		_ = p.storePenalties(&review) // logged and counted, and there is no client left to tell
		p.parts.Metrics.Found(&review)
		p.log("review", &review)
	})
}

func (p *Proxy) log(message string, outcome *guard.Outcome, timings ...slog.Attr) {
	final, level := outcome.Final(), slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 16),
		slog.String("id", outcome.ID),
		slog.String("agent", outcome.Turn.Agent),
		slog.String("api", outcome.API),
		slog.String("decision", string(outcome.Verdict())),
		slog.Bool("enforced", !outcome.Shadow),
		slog.String("policy_version", outcome.Policy.Version),
	)
	if rules := outcome.Rules(); len(rules) > 0 {
		attrs = append(attrs, slog.Any("rules", rules))
	}
	if len(outcome.Attempts) > 1 {
		attrs = append(attrs, slog.Int("repairs", len(outcome.Attempts)-1))
	}
	if final.Unchecked != "" {
		attrs = append(attrs, slog.String("unchecked", string(final.Unchecked)))
	}
	if final.JudgeErr != nil {
		attrs, level = append(attrs, slog.String("judge_error", secrets.Mask(final.JudgeErr.Error()))), slog.LevelWarn
	}
	for _, fault := range final.Faults {
		attrs, level = append(attrs, slog.String("fault."+fault.Rule, secrets.Mask(fault.Err.Error()))), slog.LevelError
	}
	if p.options.LogReasons {
		for _, violation := range outcome.Violations() {
			attrs = append(attrs, slog.String("reason."+violation.Rule, secrets.Mask(violation.Reason)))
		}
	}
	p.parts.Logger.LogAttrs(context.Background(), level, message, append(attrs, timings...)...)
}

func milliseconds(key string, d time.Duration) slog.Attr {
	return slog.Float64(key, float64(d.Microseconds())/1000)
}
