package metrics

import "github.com/backstop-gateway/backstop/internal/guard"

// A counter that first appears at 1 has no rate, and one that never appears leaves
// its panel empty. So each series starts at 0 as soon as its labels are known.

func (m *Metrics) zeroFixedSeries() {
	for _, outcome := range []string{"ok", "cached", "breaker_open", "timeout", "canceled", "no_verdict", "error"} {
		m.judgeCalls.WithLabelValues(outcome)
	}
	addTokens(m.judgeTokens, 0, 0)
	addTokens(m.modelTokens, 0, 0)
	m.failures.WithLabelValues("upstream_error")
	m.zeroMoney(unknownCurrency)
}

func (m *Metrics) zeroMoney(currency string) {
	m.money.WithLabelValues("delivered", currency)
	m.money.WithLabelValues("stopped", currency)
}

func (m *Metrics) zeroFaults(checks []guard.Check) {
	for _, check := range checks {
		m.faults.WithLabelValues(check.Name)
	}
}

type caller struct{ agent, api string }

func (m *Metrics) zeroAgentSeries(agent, api string) {
	if _, done := m.zeroed.Load(caller{agent, api}); done {
		return
	}
	m.zeroed.Store(caller{agent, api}, true)
	for _, decision := range []string{string(guard.Allow), string(guard.Block), string(guard.Handoff), string(guard.Hold), string(guard.Redact), guard.Repair} {
		m.completions.WithLabelValues(agent, api, decision)
	}
	m.repairs.WithLabelValues(agent, "repaired")
	m.repairs.WithLabelValues(agent, "failed")
	m.judgedReplies.WithLabelValues(agent, "true")
	m.judgedReplies.WithLabelValues(agent, "false")
	m.unchecked.WithLabelValues(agent, string(guard.NotSampled))
	m.unchecked.WithLabelValues(agent, string(guard.JudgeError))
}
