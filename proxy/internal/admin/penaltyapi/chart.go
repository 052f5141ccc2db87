package penaltyapi

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// chart has the whole store's records, beside the traffic that this process has seen since Started.
type chart struct {
	metrics.Series
	Bars    []bar     `json:"buckets"`
	Started time.Time `json:"started"`
	// Forgotten counts the completions from before the oldest record, if retention has removed records of theirs.
	Forgotten int32 `json:"forgotten,omitempty"`
	// Since is the filter's, which a window has been turned into.
	Since time.Time `json:"since,omitzero"`
}

type bar struct {
	counts
	metrics.Counts
	// Matching counts the completions here that have one of the records.
	Matching int `json:"matching"`
}

func (a *api) chart(all, records []*store.Summary, filter feedback.Filter, bars int) chart {
	c := chart{Started: a.traffic.Started.UTC(), Since: filter.Since.UTC()}
	shown := a.rangeOf(records, filter)
	c.Series = a.traffic.Activity.Between(filter.Agent, shown, bars)
	if len(all) > 0 && all[0].Time.After(shown.From) {
		shown.From = all[0].Time
		whole, kept := c.Total(), a.traffic.Activity.Between(filter.Agent, shown, bars).Total()
		if shown.From.After(shown.To) {
			kept = metrics.Counts{}
		}
		if whole.Intercepted > kept.Intercepted {
			c.Forgotten = whole.Completions - kept.Completions
		}
	}
	for _, bucket := range c.Buckets {
		c.Bars = append(c.Bars, bar{Counts: bucket})
	}
	// A request that ended in an error may leave a record, but it is no completion.
	settled := a.traffic.Endings.Failed()
	for _, record := range records {
		b := &c.Bars[max(c.Index(record.Time), 0)]
		b.add(record)
		if !a.store.Wrote(record) {
			continue
		}
		if id, err := uuid.Parse(record.DecisionID); err == nil && !settled[id] {
			settled[id] = true
			b.Matching++
		}
	}
	return c
}

// rangeOf closes an open end of the filter's range where the records and the traffic end.
func (a *api) rangeOf(records []*store.Summary, filter feedback.Filter) metrics.Range {
	known := a.traffic.Activity.Ends(filter.Agent)
	if len(known)+len(records) == 0 || !filter.Since.IsZero() {
		known = append(known, time.Now())
	}
	for _, record := range records {
		known = append(known, record.Time)
	}
	r := metrics.Range{From: filter.Since, To: filter.Until.Add(-time.Nanosecond), OpenFrom: filter.Since.IsZero(), OpenTo: filter.Until.IsZero()}
	if r.OpenTo {
		r.To = slices.MaxFunc(known, time.Time.Compare)
	}
	if r.OpenFrom {
		r.From = slices.MinFunc(append(known, r.To), time.Time.Compare)
	}
	return r
}
