package penaltyapi

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/notify"
)

func (a *api) approvals(r *http.Request) (page feedback.PageOf[feedback.Approval], _ error) {
	query, err := parseQuery(r, append([]string{"rule"}, actionParameters...), feedback.ApprovalStatuses()...)
	if err != nil {
		return page, err
	}
	return a.store.Approvals(r.Context(), query)
}

func (a *api) approval(r *http.Request) (feedback.Approval, error) {
	return a.store.Approval(r.Context(), r.PathValue("id"))
}

// rule answers only once the decision and its webhook are both stored. After an error, the same request finishes the job.
func (a *api) rule(r *http.Request) (approval feedback.Approval, _ error) {
	var ruling feedback.Ruling
	if err := readBody(r, &ruling); err != nil || ruling.Status != feedback.StatusApproved && ruling.Status != feedback.StatusDenied {
		return approval, invalid(`the body must be {"status": "approved", "by": "…", "note": "…"} or the same with "denied", in at most %d KB`, maxBody>>10)
	}
	ruling.By = cmp.Or(strings.TrimSpace(ruling.By), "operator")
	ctx := context.WithoutCancel(r.Context())
	approval, err := a.store.RuleOn(ctx, r.PathValue("id"), ruling)
	if err != nil {
		return approval, err
	}
	return approval, a.webhook.Post(ctx, notify.ApprovalDecided(approval))
}
