package penaltyapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// intercept is a record without its conversation, small enough for the console to poll.
type intercept struct {
	ID         string          `json:"id"`
	DecisionID string          `json:"decision_id"`
	Time       time.Time       `json:"time"`
	Agent      string          `json:"agent"`
	Rule       string          `json:"rule"`
	Action     string          `json:"action"`
	Source     feedback.Source `json:"source"`
	Reason     string          `json:"reason"`
	Repaired   bool            `json:"repaired"`
	Enforced   bool            `json:"enforced"`
	Label      feedback.Label  `json:"label,omitempty"`
}

type interceptPage struct {
	Data []intercept `json:"data"`
	Next *string     `json:"next"`
}

func (a *api) intercepts(r *http.Request) (interceptPage, error) {
	records, err := a.list(r)
	page := interceptPage{Data: []intercept{}, Next: records.Next}
	for _, p := range records.Data {
		page.Data = append(page.Data, intercept{p.ID, p.DecisionID, p.Time, p.Agent, p.Rule, p.Action, p.Source, p.Reason, p.Repaired, p.Enforced, p.Label})
	}
	return page, err
}

// example answers with a file for `backstop test`.
func (a *api) example(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	penalty, err := a.store.Get(ctx, r.PathValue("id"))
	if err != nil {
		fail(w, err)
		return
	}
	if penalty.Label != feedback.FalseBlock {
		Refuse(w, http.StatusConflict, "invalid_request_error", "label this record false_block first: its example expects the rule not to fire")
		return
	}
	content, err := example.FromPenalty(r.Context(), penalty, a.inForce().For(penalty.Agent))
	if err != nil {
		Refuse(w, http.StatusUnprocessableEntity, "invalid_request_error", fmt.Sprintf("this record makes no example: %v", err))
		return
	}
	w.Header().Set("Content-Type", "application/yaml")
	w.Header().Set("Content-Disposition", "attachment")
	_, _ = w.Write(content) // It fails only when the client has left.
}

// tally sums up the newest records.
type tally struct {
	Records int         `json:"records"`
	Agents  []string    `json:"agents"`
	Rules   []ruleTally `json:"rules"`
}

type ruleTally struct {
	Rule        string `json:"rule"`
	Records     int    `json:"records"`
	Enforced    int    `json:"enforced"`
	Shadow      int    `json:"shadow"`
	Monitored   int    `json:"monitored"`
	FalseBlocks int    `json:"false_blocks"`
}

const talliedRecords = 1000

// tallyCache spares the gateway from reading a thousand conversations at each poll of each open console.
type tallyCache struct {
	mu      sync.Mutex
	tally   tally
	expires time.Time
}

func (c *tallyCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expires = time.Time{}
}

func (a *api) rules(r *http.Request) (tally, error) {
	if r.URL.RawQuery != "" {
		return tally{}, invalid("this route takes no parameters")
	}
	a.cache.mu.Lock()
	defer a.cache.mu.Unlock()
	started := time.Now()
	if started.Before(a.cache.expires) {
		return a.cache.tally, nil
	}
	fresh, err := a.count(r.Context())
	if err != nil {
		return tally{}, err
	}
	// Resting in proportion keeps the counting to a fiftieth of the time, whatever the records' size.
	const rest, longestRest = 50, time.Minute
	a.cache.tally, a.cache.expires = fresh, time.Now().Add(min(rest*time.Since(started), longestRest))
	return fresh, nil
}

func (a *api) count(ctx context.Context) (tally, error) {
	sum := tally{Agents: []string{}, Rules: []ruleTally{}}
	agents, rules := map[string]bool{}, map[string]ruleTally{}
	for query := (feedback.Query{NewestFirst: true}); sum.Records < talliedRecords; {
		query.Limit = min(feedback.DefaultLimit, talliedRecords-sum.Records)
		page, err := a.store.List(ctx, query)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return tally{}, err
		}
		for _, penalty := range page.Data {
			agents[penalty.Agent], rules[penalty.Rule] = true, rules[penalty.Rule].plus(penalty)
		}
		sum.Records += len(page.Data)
		if page.Next == nil {
			break
		}
		query.After = *page.Next
	}
	sum.Agents, sum.Rules = slices.AppendSeq(sum.Agents, maps.Keys(agents)), slices.AppendSeq(sum.Rules, maps.Values(rules))
	slices.Sort(sum.Agents)
	slices.SortFunc(sum.Rules, func(a, b ruleTally) int { return cmp.Or(b.Records-a.Records, cmp.Compare(a.Rule, b.Rule)) })
	return sum, nil
}

func (t ruleTally) plus(penalty feedback.Penalty) ruleTally {
	t.Rule = penalty.Rule
	t.Records++
	switch {
	case penalty.Enforced:
		t.Enforced++
	case penalty.Action == string(settings.Monitor):
		t.Monitored++
	default:
		t.Shadow++
	}
	if penalty.Label == feedback.FalseBlock {
		t.FalseBlocks++
	}
	return t
}
