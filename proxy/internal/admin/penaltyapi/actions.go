package penaltyapi

import (
	"net/http"

	"github.com/backstop-gateway/backstop/feedback"
)

var actionParameters = []string{"agent", "decision_id", "conversation", "customer", "order_id", "status", "since", "until", "limit", "after", "order"}

func (a *api) actions(r *http.Request) (page feedback.PageOf[feedback.Action], _ error) {
	query, err := parseQuery(r, actionParameters, feedback.Statuses()...)
	if err != nil {
		return page, err
	}
	return a.store.Actions(r.Context(), query)
}

func (a *api) release(r *http.Request) (feedback.Action, error) {
	return a.store.ReleaseAction(r.Context(), r.PathValue("id"))
}

func (a *api) resume(r *http.Request) (struct{}, error) {
	return struct{}{}, a.store.Resume(r.Context())
}
