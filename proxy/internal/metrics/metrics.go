// Package metrics counts what the gateway does, for Prometheus. No label takes
// a value that a client could vary without bound.
package metrics

import (
	"crypto/sha256"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
)

// The values of a label beyond the first mostValues share one, which no agent can have as its name.
const (
	mostValues      = 100
	otherValues     = "(other)"
	unknownCurrency = "unknown"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	// Activity is the recent past, which Prometheus would otherwise have to supply.
	Activity Activity
	Endings  Endings
	// Started is when the counting began.
	Started time.Time

	registry *prometheus.Registry

	completions, violations, faults, unchecked, repairs, judgedReplies *prometheus.CounterVec
	failures, judgeCalls, judgeTokens, modelTokens, money              *prometheus.CounterVec
	lostPenalties                                                      prometheus.Counter
	gatewayTime, modelTime, judgeTime                                  prometheus.Observer

	judgeFailure atomic.Pointer[JudgeFailure]

	agents, currencies boundedLabel
	// attempts has digests of the pay-outs that were lately stopped.
	attempts *lru.Cache[[sha256.Size]byte, struct{}]
	// zeroed is the set of callers whose series exist.
	zeroed sync.Map
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	stages := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "backstop_stage_seconds",
		Help:    "Time that a completion spent in the gateway's own work, with the model and with the judge.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120},
	}, []string{"stage"})

	m := &Metrics{
		Activity:      Activity{agents: map[string]*history{}},
		Started:       time.Now(),
		registry:      registry,
		completions:   counter("backstop_completions_total", "Completions by decision.", "agent", "api", "decision"),
		violations:    counter("backstop_violations_total", "Violated rules.", "agent", "rule", "source", "action"),
		faults:        counter("backstop_faults_total", "Checks that gave no answer, and so blocked.", "rule"),
		unchecked:     counter("backstop_unchecked_total", "Replies delivered without the judge's verdict.", "agent", "reason"),
		repairs:       counter("backstop_repairs_total", "Completions for which the model was asked again.", "agent", "outcome"),
		judgedReplies: counter("backstop_judged_replies_total", "Replies judged for refusal.", "agent", "refused"),
		failures:      counter("backstop_request_errors_total", "Requests that ended in an error.", "code"),
		judgeCalls:    counter("backstop_judge_calls_total", "Requests to the judge by outcome.", "outcome"),
		judgeTokens:   counter("backstop_judge_tokens_total", "Tokens that the judge used.", "direction"),
		modelTokens:   counter("backstop_model_tokens_total", "Tokens that the agents' models used.", "direction"),
		lostPenalties: counter("backstop_store_failures_total", "Decisions whose penalties no store accepted.").WithLabelValues(),
		gatewayTime:   stages.WithLabelValues("gateway"),
		modelTime:     stages.WithLabelValues("model"),
		judgeTime:     stages.WithLabelValues("judge"),
		money:         counter("backstop_money_total", "Money in pay-outs that were delivered or stopped, in whole units.", "outcome", "currency"),
	}
	m.attempts, _ = lru.New[[sha256.Size]byte, struct{}](rememberedAttempts) // fails only for a size below 1
	m.zeroFixedSeries()
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Decided counts a request that reached a decision.
func (m *Metrics) Decided(outcome *guard.Outcome) {
	agent := m.agents.label(outcome.Turn.Agent)
	m.zeroAgentSeries(agent, outcome.API)
	m.completions.WithLabelValues(agent, outcome.API, outcome.Name()).Inc()
	if outcome.Repaired() {
		m.repairs.WithLabelValues(agent, "repaired").Inc()
	} else if len(outcome.Attempts) > 1 || outcome.RepairFailed {
		m.repairs.WithLabelValues(agent, "failed").Inc()
	}
	// Its records carry the same time, so that the two agree on any range.
	m.Activity.add(agent, outcome.Turn.Now, outcome.Intercepted())
	m.Endings.Add(outcome.ID, endingOf(outcome))
	m.Found(outcome)
}

// Found counts what the checks found, which a review after delivery may add to.
func (m *Metrics) Found(outcome *guard.Outcome) {
	agent, final := m.agents.label(outcome.Turn.Agent), outcome.Final()
	for _, violation := range outcome.Violations() {
		m.violations.WithLabelValues(agent, violation.Rule, string(violation.Source), string(violation.Action)).Inc()
	}
	for _, fault := range final.Faults {
		m.faults.WithLabelValues(fault.Rule).Inc()
	}
	if final.Unchecked != "" {
		m.unchecked.WithLabelValues(agent, string(final.Unchecked)).Inc()
	}
	if final.Refusal != nil {
		m.judgedReplies.WithLabelValues(agent, strconv.FormatBool(final.Refusal.Flagged)).Inc()
	}
}

// Timed records the gateway's own time on a completion, and the model's if it was asked.
func (m *Metrics) Timed(gateway, model time.Duration) {
	m.gatewayTime.Observe(gateway.Seconds())
	if model > 0 {
		m.modelTime.Observe(model.Seconds())
	}
}

// Generated counts the tokens of one answer from an agent's model.
func (m *Metrics) Generated(input, output int) { addTokens(m.modelTokens, input, output) }

func addTokens(tokens *prometheus.CounterVec, input, output int) {
	tokens.WithLabelValues("input").Add(float64(max(0, input)))
	tokens.WithLabelValues("output").Add(float64(max(0, output)))
}

// Judged counts one request to the judge.
func (m *Metrics) Judged(call judging.Observation) {
	m.judgeCalls.WithLabelValues(call.Outcome()).Inc()
	addTokens(m.judgeTokens, call.InputTokens, call.OutputTokens)
	if !call.CacheHit {
		m.judgeTime.Observe(call.Latency.Seconds())
	}
	switch outcome := call.Outcome(); outcome {
	case "cached", "canceled": // neither says how the judge is
	case "ok":
		m.judgeFailure.Store(nil)
	default:
		m.judgeFailure.Store(&JudgeFailure{time.Now().UTC(), outcome})
	}
}

// JudgeFailure is a request to the judge that got no verdict.
type JudgeFailure struct {
	Time    time.Time `json:"time"`
	Outcome string    `json:"outcome"`
}

// JudgeFailure returns nil unless the last request to the judge failed.
func (m *Metrics) JudgeFailure() *JudgeFailure { return m.judgeFailure.Load() }

// Unchecked counts a reply that a setting let past the checks. The reasons are a fixed few.
func (m *Metrics) Unchecked(agent string, reasons ...string) {
	for _, reason := range reasons {
		m.unchecked.WithLabelValues(m.agents.label(agent), reason).Inc()
	}
}

// Failed counts an error by its code, which is one of a fixed few.
func (m *Metrics) Failed(code string) { m.failures.WithLabelValues(code).Inc() }

// StoreFailed counts a decision whose penalties could not be stored.
func (m *Metrics) StoreFailed() { m.lostPenalties.Inc() }

// boundedLabel admits the first mostValues values of a label that clients choose.
type boundedLabel struct {
	known sync.Map
	count atomic.Int64
}

func (b *boundedLabel) label(value string) string {
	if _, known := b.known.Load(value); known {
		return value
	}
	if b.count.Load() >= mostValues {
		return otherValues
	}
	if _, known := b.known.LoadOrStore(strings.Clone(value), true); !known {
		b.count.Add(1)
	}
	return value
}
