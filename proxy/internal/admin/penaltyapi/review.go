package penaltyapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules"
)

// intercept is a record without its conversation, small enough for the console to poll.
type intercept struct {
	ID         string           `json:"id"`
	DecisionID string           `json:"decision_id"`
	Time       time.Time        `json:"time"`
	Agent      string           `json:"agent"`
	Rule       string           `json:"rule"`
	Action     string           `json:"action"`
	Source     feedback.Source  `json:"source"`
	Reason     string           `json:"reason"`
	Repaired   bool             `json:"repaired"`
	Enforced   bool             `json:"enforced"`
	Outcome    feedback.Outcome `json:"outcome"`
	Label      feedback.Label   `json:"label,omitempty"`
}

type interceptPage struct {
	Data []intercept `json:"data"`
	Next *string     `json:"next"`
}

func (a *api) intercepts(r *http.Request) (interceptPage, error) {
	records, err := a.list(r)
	page := interceptPage{Data: []intercept{}, Next: records.Next}
	for _, p := range records.Data {
		page.Data = append(page.Data, intercept{p.ID, p.DecisionID, p.Time, p.Agent, p.Rule, p.Action, p.Source, p.Reason, p.Repaired, p.Enforced, p.Outcome, p.Label})
	}
	return page, err
}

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

func judgeCase(_ context.Context, penalty feedback.Penalty, agent *rules.Agent) ([]byte, error) {
	if penalty.Judgement == nil {
		return nil, errors.New("the judge took no part in it")
	}
	return example.JudgeCase(penalty, agent)
}
