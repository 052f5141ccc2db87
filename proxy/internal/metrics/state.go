package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
)

// State is what is read afresh at each scrape.
type State struct {
	Version, Mode string
	Policies      *rules.Watcher
	OutboxDepth   func() int
	StoreLost     func() bool
	BytesInFlight func() int64
}

var (
	infoDesc       = prometheus.NewDesc("backstop_info", "The gateway's version and mode.", []string{"version", "mode"}, nil)
	policyDesc     = prometheus.NewDesc("backstop_policy_info", "The policy version in force.", []string{"version"}, nil)
	reloadsDesc    = prometheus.NewDesc("backstop_policy_reloads_total", "Policy reloads by result.", []string{"result"}, nil)
	lastReloadDesc = prometheus.NewDesc("backstop_policy_last_reload_successful", "0 while the policy folder holds an edit that can't be loaded.", nil, nil)
	unreadableDesc = prometheus.NewDesc("backstop_unreadable_results_total", "Tool results whose outcome couldn't be told.", []string{"role"}, nil)
	outboxDesc     = prometheus.NewDesc("backstop_outbox_depth", "Penalties and actions on disk that wait for Redis.", nil, nil)
	lostDesc       = prometheus.NewDesc("backstop_store_lost", "1 while pay-outs are stopped because Redis has lost its data.", nil, nil)
	inFlightDesc   = prometheus.NewDesc("backstop_in_flight_bytes", "Bytes of requests and completions being held.", nil, nil)
)

// Watch adds the gateway's state to the metrics.
func (m *Metrics) Watch(state State) {
	m.registry.MustRegister(state)
	m.zeroFaults(guard.Checks(state.Policies.Current().For("")))
}

// Describe implements prometheus.Collector.
func (s State) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, descs) }

// Collect implements prometheus.Collector.
func (s State) Collect(out chan<- prometheus.Metric) {
	status, successful := s.Policies.Status(), 1.0
	if status.Err != nil {
		successful = 0
	}
	out <- prometheus.MustNewConstMetric(infoDesc, prometheus.GaugeValue, 1, s.Version, s.Mode)
	out <- prometheus.MustNewConstMetric(policyDesc, prometheus.GaugeValue, 1, s.Policies.Current().Version)
	out <- prometheus.MustNewConstMetric(reloadsDesc, prometheus.CounterValue, float64(status.Reloads), "success")
	out <- prometheus.MustNewConstMetric(reloadsDesc, prometheus.CounterValue, float64(status.Failures), "failure")
	out <- prometheus.MustNewConstMetric(lastReloadDesc, prometheus.GaugeValue, successful)
	out <- prometheus.MustNewConstMetric(outboxDesc, prometheus.GaugeValue, float64(s.OutboxDepth()))
	out <- prometheus.MustNewConstMetric(inFlightDesc, prometheus.GaugeValue, float64(s.BytesInFlight()))
	lost := 0.0
	if s.StoreLost() {
		lost = 1
	}
	out <- prometheus.MustNewConstMetric(lostDesc, prometheus.GaugeValue, lost)
	for _, role := range []profile.Role{profile.Verify, profile.Refund, profile.Write} {
		out <- prometheus.MustNewConstMetric(unreadableDesc, prometheus.CounterValue, float64(s.Policies.Current().Unreadable(role)), string(role))
	}
}
