package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/store"
)

// recordActions stores an action for each write and pay-out that is about to be delivered. Only a pay-out is withheld for want of one.
func (r *Run) recordActions(ctx context.Context) error {
	if r.Final().Verdict.Stops() {
		return nil
	}
	var actions []store.Action
	for _, c := range r.Final().deliveries {
		if c.Call.Tool.Changes() {
			action := r.actionOf(c.Scope)
			action.ID = c.id
			for _, h := range r.Final().approved {
				if h.call == c.Call.CallDigest() {
					action.ApprovalID, action.ApprovedBy = h.ID, h.By
				}
			}
			r.Actions, actions = append(r.Actions, action), append(actions, store.Action{Action: action, Entries: c.entries()})
		}
	}
	if len(actions) == 0 {
		return nil
	}
	if err := r.guard.store.AddActions(ctx, actions...); err != nil && slices.ContainsFunc(r.Final().deliveries, func(c *delivery) bool { return isPayout(c.Call) }) {
		return fmt.Errorf("%w: %w", ErrNotEntered, err)
	}
	return nil
}

// withdrawActions removes the records of calls that weren't delivered after all.
func (r *Run) withdrawActions(ctx context.Context) {
	for _, action := range r.Actions {
		_ = r.guard.store.WithdrawActions(ctx, action.ID) // one that stays can be released
	}
	r.Actions = nil
}

// Stopped describes the pay-outs that a rule, a limit or the judge kept from the client. A repeat of a request was counted with the first.
func (o *Outcome) Stopped() (attempts []feedback.Action) {
	for _, d := range o.Attempts {
		for _, scope := range d.calls() {
			if isPayout(scope.Call) && d.Verdict.Stops() && d.Verdict != Hold && !d.Failed() && !d.Repeated() && !o.Shadow {
				attempts = append(attempts, o.actionOf(scope))
			}
		}
		if attempts != nil {
			break // A repair only tries the same again.
		}
	}
	return attempts
}

func (o *Outcome) actionOf(scope *facts.Scope) feedback.Action {
	identity := scope.Identity()
	action := feedback.Action{
		DecisionID: o.ID, Time: o.Turn.Now, Agent: o.Turn.Agent, Conversation: o.Turn.Conversation, Customer: detect.Mask(customerName(identity.Customer)),
		Tool: recordText(scope.Call.Name), CallID: scope.Call.Outer.ID, Arguments: recordText(scope.Call.MaskedArguments()), Order: recordText(scope.Order().ID),
	}
	if identity.Verified {
		action.Verified = &feedback.Verification{Customer: action.Customer, Method: "header"}
		for _, step := range scope.History {
			if step.Tool.Role == profile.Verify && step.Status() == facts.OK {
				action.Verified.Method, action.Verified.Tool = "tool", step.Name
			}
		}
	}
	if isPayout(scope.Call) {
		if payout := scope.Payout(); payout.Amount != nil {
			action.Amount, action.Currency = json.Number(payout.Amount.String()), payout.Currency
		}
	}
	return action
}
