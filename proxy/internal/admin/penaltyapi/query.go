package penaltyapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

var filterParameters = []string{"agent", "rule", "decision_id", "conversation", "customer"}

// parseQuery refuses a parameter that it would otherwise ignore: a misspelt
// filter must not widen a listing, still less an erasure.
func parseQuery(r *http.Request, known []string) (feedback.Query, error) {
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

	query := feedback.Query{After: values.Get("after"), Filter: feedback.Filter{
		Agent: values.Get("agent"), Rule: values.Get("rule"), DecisionID: values.Get("decision_id"),
		Conversation: values.Get("conversation"), Customer: values.Get("customer"),
	}}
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

func invalid(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", store.ErrInvalid, fmt.Sprintf(format, arguments...))
}
