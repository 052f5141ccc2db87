package penaltyapi

import (
	"context"
	"fmt"
	"net/http"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules"
)

// download answers with a false block as a file that tests its mending.
func (a *api) download(contentType string, write func(context.Context, feedback.Penalty, *rules.Agent) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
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
		content, err := write(ctx, penalty, a.inForce().For(penalty.Agent))
		if err != nil {
			Refuse(w, http.StatusUnprocessableEntity, "invalid_request_error", fmt.Sprintf("this record makes no example: %v", err))
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Disposition", "attachment")
		_, _ = w.Write(content) // It fails only when the client has left.
	}
}
