package penaltyapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
)

var filterParameters = []string{"agent", "rule", "decision_id", "conversation", "customer", "outcome", "label", "since", "until"}

var outcomes = []feedback.Outcome{
	feedback.OutcomeBlocked, feedback.OutcomeHandedOff, feedback.OutcomeRedacted, feedback.OutcomeRepaired,
	feedback.OutcomeUnrevised, feedback.OutcomeMonitored, feedback.OutcomeShadow, feedback.OutcomeFault, feedback.OutcomeHeld,
}

// parseQuery refuses a parameter that it would otherwise ignore: a misspelt
// filter must not widen a listing, still less an erasure.
func parseQuery(r *http.Request, known []string, statuses ...feedback.Status) (feedback.Query, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return feedback.Query{}, invalid("%v", err)
	}
	for name, given := range values {
		if !slices.Contains(known, name) {
			return feedback.Query{}, invalid("unknown parameter %q: this route takes %s", name, strings.Join(known, ", "))
		}
		if len(given) > 1 {
			return feedback.Query{}, invalid("%s is given more than once", name)
		}
	}

	query := feedback.Query{After: values.Get("after")}
	if query.Filter, err = parseFilter(values, statuses); err != nil {
		return feedback.Query{}, err
	}
	if limit := values.Get("limit"); limit != "" {
		if query.Limit, err = strconv.Atoi(limit); err != nil || query.Limit < 1 {
			return feedback.Query{}, invalid("limit must be a positive whole number, not %q", limit)
		}
	}
	switch order := values.Get("order"); order {
	case "", "oldest":
	case "newest":
		query.NewestFirst = true
	default:
		return feedback.Query{}, invalid("order must be oldest or newest, not %q", order)
	}
	return query, nil
}

func parseFilter(values url.Values, statuses []feedback.Status) (_ feedback.Filter, err error) {
	f := feedback.Filter{
		Agent: values.Get("agent"), Rule: values.Get("rule"), DecisionID: values.Get("decision_id"),
		Conversation: values.Get("conversation"), Customer: values.Get("customer"),
		Outcome: feedback.Outcome(values.Get("outcome")), Label: feedback.Label(values.Get("label")),
		Order: values.Get("order_id"), Status: feedback.Status(values.Get("status")),
	}
	for name, bound := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		if text := values.Get(name); text != "" {
			if *bound, err = settings.ParseTime(text); err != nil {
				return f, invalid("%s must be a time such as 2026-03-01T14:00:00Z or 2026-03-01, not %q", name, text)
			}
		}
	}
	switch {
	case f.Outcome != "" && !slices.Contains(outcomes, f.Outcome):
		return f, invalid("outcome must be one of %v, not %q", outcomes, f.Outcome)
	case f.Status != "" && !slices.Contains(statuses, f.Status):
		return f, invalid("status must be one of %v, not %q", statuses, f.Status)
	case f.Label != "" && f.Label != feedback.FalseBlock:
		return f, invalid("label must be %s, not %q", feedback.FalseBlock, f.Label)
	case !f.Until.IsZero() && !f.Until.After(f.Since):
		return f, invalid("the range ends before it begins: until must be later than since")
	}
	return f, nil
}

func invalid(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", store.ErrInvalid, fmt.Sprintf(format, arguments...))
}
