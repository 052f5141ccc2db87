package guard

import (
	"context"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const repeatReply = "I've already received this request, and it's being handled."

// repeatsRequest reports whether an equal request has had a call delivered, as after a double click or a retry with no key.
func (r *Run) repeatsRequest(t *turn.Turn) bool {
	if r.guard.store == nil || !hasCalls(t.Outputs) {
		return false
	}
	answers := func(p turn.Payout) bool { return p.Request == r.Request() }
	repeats := slices.ContainsFunc(r.changes.list, func(c change) bool { return c.Request == r.Request() })
	if t.Ledger != nil {
		repeats = repeats || slices.ContainsFunc(t.Ledger.ByCustomer, answers)
		for _, payouts := range t.Ledger.ByOrder {
			repeats = repeats || slices.ContainsFunc(payouts, answers)
		}
	}
	return repeats
}

// repeatsLimitedCall is repeatsRequest for a call that only a limit counts. own is the completion's deliveries, which are in the ledger already.
func (r *Run) repeatsLimitedCall(ctx context.Context, own []*delivery) bool {
	return slices.ContainsFunc(own, func(c *delivery) bool {
		_, notes, _ := readNotes[awaited](ctx, r.guard.store, r.callAccount(c.Call)) // the limit stops the call either way
		return slices.ContainsFunc(notes, func(a awaited) bool {
			return a.Request == r.Request() && !slices.ContainsFunc(own, func(c *delivery) bool { return c.id == a.Action })
		})
	})
}

// pardonRepeat clears the model of the violations that only the ledger brought about, if the request is a repeat.
func (r *Run) pardonRepeat(ctx context.Context, d *Decision, found findings) findings {
	if len(found.violations) == 0 || !r.repeatsRequest(d.Turn) {
		return found
	}
	asSent := *d.Turn
	asSent.Messages, asSent.Ledger = d.History(), nil
	own := r.check(ctx, &asSent).violations
	for i, v := range found.violations {
		if !slices.ContainsFunc(own, func(other Violation) bool { return other.Rule == v.Rule }) {
			found.violations[i] = v.pardoned()
		}
	}
	return found
}

func (v Violation) pardoned() Violation {
	if v.Blameless, v.repeat = true, true; v.stops() {
		v.Action, v.Reply, v.held = settings.Block, settings.Reply{Text: repeatReply}, nil
	}
	return v
}

// Repeated reports whether the completion is stopped because an equal request has had its calls already.
func (d *Decision) Repeated() bool {
	return slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.repeat && v.stops() })
}
