package penaltyapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// overview answers for a whole page of the console, under one filter and at one moment.
type overview struct {
	Chart chart `json:"chart"`
	// StoreError is why nothing is known of the records. The traffic still is.
	StoreError  string      `json:"store_error,omitempty"`
	OutboxDepth int         `json:"outbox_depth"`
	Total       counts      `json:"total"`
	Rules       []ruleTally `json:"rules"`
	// Agents are all that there are, whatever the filter.
	Agents   []string  `json:"agents"`
	Data     []row     `json:"data"`
	Next     string    `json:"next,omitempty"`
	Decision *decision `json:"decision,omitempty"`
}

type row struct {
	ID       string           `json:"id"`
	Time     time.Time        `json:"time"`
	Agent    string           `json:"agent"`
	Rule     string           `json:"rule"`
	Action   string           `json:"action"`
	Outcome  feedback.Outcome `json:"outcome"`
	Enforced bool             `json:"enforced"`
	Reason   string           `json:"reason"`
	Label    feedback.Label   `json:"label,omitempty"`
}

// decision is what is known of the filter's decision id.
type decision struct {
	// Time is zero for an id that no gateway gave.
	Time time.Time `json:"time,omitzero"`
	// Records counts them whatever the other filters.
	Records int             `json:"records"`
	Ending  *metrics.Ending `json:"ending"`
}

func (a *api) overview(r *http.Request) (view overview, _ error) {
	query, bars, err := parseOverview(r)
	if err != nil {
		return view, err
	}
	all, err := a.store.Summaries(r.Context())
	picked := slices.DeleteFunc(slices.Clone(all), func(record *store.Summary) bool { return !record.Matches(query.Filter) })
	if err == nil {
		view.Data, view.Next, err = a.page(r.Context(), picked, query)
	}
	if err != nil {
		view.StoreError, picked = err.Error(), nil
	}
	for _, record := range picked {
		view.Total.add(record)
	}
	view.Rules, view.Agents = tallyByRule(picked), agentsOf(all, a.traffic.Activity.Agents())
	view.Chart, view.OutboxDepth = a.chart(all, picked, query.Filter, bars), a.store.OutboxDepth()
	if query.DecisionID != "" {
		view.Decision = a.decision(query.DecisionID, all)
	}
	return view, nil
}

func parseOverview(r *http.Request) (query feedback.Query, bars int, err error) {
	if query, err = parseQuery(r, slices.Concat(filterParameters, []string{"window", "bars", "limit", "after"})); err != nil {
		return query, 0, err
	}
	if id, err := uuid.Parse(query.DecisionID); err == nil {
		query.DecisionID = id.String() // a ticket or a log may have it in capitals, or without its dashes
	}
	if text := r.URL.Query().Get("window"); text != "" {
		window, err := time.ParseDuration(text)
		if err != nil || window <= 0 || !query.Since.IsZero() || !query.Until.IsZero() {
			return query, 0, invalid("window must be a duration such as 15m or 24h, in place of since and until")
		}
		query.Since = metrics.WindowStart(time.Now(), window)
	}
	bars, err = strconv.Atoi(cmp.Or(r.URL.Query().Get("bars"), strconv.Itoa(metrics.MostBuckets)))
	if err != nil || bars < 2 || bars > metrics.MostBuckets {
		return query, 0, invalid("bars must be from 2 to %d", metrics.MostBuckets)
	}
	return query, bars, nil
}

// page lists penalties and faults together, newest first. Its cursor is a record's time and id.
func (a *api) page(ctx context.Context, records []*store.Summary, query feedback.Query) (rows []row, next string, _ error) {
	newestFirst := func(x, y *store.Summary) int {
		if x.Time.Equal(y.Time) {
			return strings.Compare(x.ID, y.ID)
		}
		return y.Time.Compare(x.Time)
	}
	slices.SortFunc(records, newestFirst)
	if query.After != "" {
		text, id, _ := strings.Cut(query.After, "_")
		last, _ := time.Parse(time.RFC3339, text) // a cursor that no page gave is past the end
		at, found := slices.BinarySearchFunc(records, &store.Summary{Time: last, ID: id}, newestFirst)
		if records = records[at:]; found {
			records = records[1:]
		}
	}
	if limit := min(cmp.Or(query.Limit, feedback.DefaultLimit), feedback.MaxLimit); len(records) > limit {
		records = records[:limit]
		next = fmt.Sprint(records[limit-1].Time.Format(time.RFC3339Nano), "_", records[limit-1].ID)
	}
	complete, err := a.store.WithReasons(ctx, records)
	rows = []row{}
	for _, s := range complete {
		rows = append(rows, row{s.ID, s.Time, s.Agent, s.Rule, s.Action, s.Outcome, s.Enforced, s.Reason, s.Label})
	}
	return rows, next, err
}

func (a *api) decision(id string, all []*store.Summary) *decision {
	d := &decision{}
	for _, record := range all {
		if record.DecisionID == id {
			d.Records++
		}
	}
	if parsed, err := uuid.Parse(id); err == nil && parsed.Version() == 7 {
		d.Time, d.Ending = time.Unix(parsed.Time().UnixTime()).UTC(), a.traffic.Endings.Find(parsed)
	}
	return d
}
