package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// resultWindow is how long after its delivery a call's result is still matched to it.
	resultWindow = 7 * turn.Day
	// overdueAfter is how long a shop has to pay, before a lookup can show that it didn't.
	overdueAfter = 10 * time.Minute
)

// awaited is the note on a delivered call's own entry, by which its result finds what it settles. The entry stays
// when the call is settled, so that a result that is shown again can't be taken for that of a later, equal call.
type awaited struct {
	Action string `json:"action,omitempty"`
	// CallIDs, Place and Request are digests.
	CallIDs []string `json:"call_ids"`
	Place   string   `json:"place,omitempty"`
	Request string   `json:"request,omitempty"`
	// Counted is the entries that a failure frees.
	Counted []store.EntryRef `json:"counted,omitempty"`
	// Rivals has the entries of each action that only other choices make, which the agent didn't take if it took this.
	Rivals map[string][]store.EntryRef `json:"rivals,omitempty"`
	// Overdue is set for a lookup. It lists the actions on its order that were overdue when the lookup was delivered.
	Overdue []string `json:"overdue,omitempty"`
}

// callAccount has an entry for each delivery of one exact call.
func (r *Run) callAccount(call *facts.Step) store.Account {
	return store.Account{Kind: store.Call, Subject: text.Digest(r.Turn.Conversation, r.Turn.Customer, call.MaskedKey()), Shop: r.Shop()}
}

// placeOf tells equal calls apart where ids don't: by the customer's message that each followed, and by how many came before.
// steps counts the calls in messages that precede this one.
func placeOf(messages []turn.Message, steps, nth int) string {
	var last string
	for _, message := range messages {
		if steps -= len(message.Calls); steps < 0 {
			break
		} else if message.Role == turn.User {
			last = message.Text
		}
	}
	return text.Digest(detect.Mask(last), fmt.Sprint(nth))
}

func (r *Run) await(all *reservations, c *delivery, note awaited) {
	all.add(store.Reservation{Account: r.callAccount(c.Call), At: r.Turn.Now, Allowance: keptFor(resultWindow)}, c, decimal.Zero, encodeNote(note))
}

// awaitResults returns each call's own entry. The calls' other entries must have been worked out.
func (r *Run) awaitResults(d *Decision, deliveries []*delivery) (all reservations) {
	for _, c := range deliveries {
		note := awaited{
			Action: c.id, CallIDs: c.callIDs, Place: placeOf(d.Turn.Messages, len(c.History), c.nth), Request: r.Request(),
			Counted: c.counted, Rivals: map[string][]store.EntryRef{},
		}
		for _, other := range deliveries {
			if !slices.ContainsFunc(other.choices, func(choice int) bool { return slices.Contains(c.choices, choice) }) {
				note.Rivals[other.id] = other.entries()
			}
		}
		r.await(&all, c, note)
	}
	return all
}

// awaitLookups returns an entry for each lookup of an order that has an overdue pay-out. That entry is how
// the gateway knows that a result is recent. Any other lookup adds nothing to the ledger.
func (r *Run) awaitLookups(ctx context.Context, d *Decision) (all reservations) {
	for choice, scope := range d.calls() {
		if !isOrderLookup(scope.Call) {
			continue
		}
		var overdue []string
		r.guard.bestEffort(ctx, func() error {
			unconfirmed, _, err := r.confirmations(ctx, scope.Call)
			for _, p := range unconfirmed {
				if r.Turn.Now.Sub(p.At) >= overdueAfter {
					overdue = append(overdue, p.Action)
				}
			}
			return err
		})
		if id := text.Digest(scope.Call.Outer.ID); overdue != nil {
			r.await(&all, &delivery{Scope: scope, id: r.ID + id, choices: []int{choice}}, awaited{CallIDs: []string{id}, Overdue: overdue})
		}
	}
	return all
}

func isOrderLookup(call *facts.Step) bool {
	return call.Tool.Role == profile.Read && call.OrderID() != ""
}

// confirmations returns the pay-outs on a lookup's order that no result has confirmed, and what the shop would show as refunded without them.
func (r *Run) confirmations(ctx context.Context, lookup *facts.Step) (unconfirmed []turn.Payout, without decimal.Decimal, _ error) {
	_, payouts, err := readNotes[turn.Payout](ctx, r.guard.store, r.payoutAccount(store.Order, lookup.OrderID()))
	var elsewhere decimal.Decimal
	for _, p := range payouts {
		if p.Amount == nil || p.Indirect || err != nil {
			continue
		}
		var status feedback.Status
		if status, err = r.guard.store.StatusOf(ctx, p.Action); status == feedback.StatusDelivered || status == feedback.StatusUnknown {
			unconfirmed = append(unconfirmed, p)
		} else {
			without = without.Add(*p.Amount)
		}
		elsewhere = decimal.Max(elsewhere, p.Elsewhere)
	}
	return unconfirmed, without.Add(elsewhere), err
}

// settle acts on the results that the request brings, and reports whether it had any to act on. Before another
// call is counted, it also goes over the older failures, in case the request that brought one never got this far.
func (r *Run) settle(ctx context.Context, t *turn.Turn) (acted bool) {
	if r.guard.store == nil || !hasCalls(t.Outputs) && !endsWithResult(t.Messages) {
		return false
	}
	conversation := r.Policy.Read(t)
	steps, counting := conversation.Steps(), len(callsOf(conversation, t.Outputs, r.counts)) > 0
	attempt := func(work func() error) {
		if acted = true; !counting {
			r.guard.bestEffort(ctx, work)
		} else if r.unsettled == nil {
			r.unsettled = work()
		}
	}
	for i, step := range steps {
		fresh := slices.Contains(conversation.Fresh(), step)
		if r.counts(step) && (fresh || counting && step.Status() == facts.Failed) {
			attempt(func() error { return r.settleCall(ctx, step, placeOf(t.Messages, i, timesMade(step, steps[:i])+1)) })
		}
		if fresh && isOrderLookup(step) {
			attempt(func() error { return r.releaseUnpaid(ctx, conversation, step) })
		}
	}
	return acted
}

func endsWithResult(messages []turn.Message) bool {
	for _, message := range slices.Backward(messages) {
		if message.Role == turn.Tool || message.Role == turn.Assistant {
			return message.Role == turn.Tool
		}
	}
	return false
}

// findAwaited returns the oldest delivery that a step matches best: by its id and place, by its id, or else by its place.
func (r *Run) findAwaited(ctx context.Context, step *facts.Step, place string) (_ *awaited, err error) {
	_, notes, err := readNotes[awaited](ctx, r.guard.store, r.callAccount(step))
	id := text.Digest(step.Outer.ID)
	byID := func(a awaited) bool { return slices.Contains(a.CallIDs, id) }
	byPlace := func(a awaited) bool { return place != "" && a.Place == place }
	for _, matches := range []func(awaited) bool{func(a awaited) bool { return byID(a) && byPlace(a) }, byID, byPlace} {
		if at := slices.IndexFunc(notes, matches); at >= 0 && err == nil {
			return &notes[at], nil
		}
	}
	return nil, err
}

var actionStatus = map[facts.Status]feedback.Status{facts.OK: feedback.StatusDone, facts.Failed: feedback.StatusFailed, facts.Unknown: feedback.StatusUnknown}

// settleCall records how a call ended, and frees its entries if it failed. The first clear result stands, so a rewritten history frees nothing.
func (r *Run) settleCall(ctx context.Context, step *facts.Step, place string) error {
	call, err := r.findAwaited(ctx, step, place)
	if call == nil || call.Action == "" {
		return err
	}
	kept, now := r.guard.store, actionStatus[step.Status()]
	if was, err := kept.StatusOf(ctx, call.Action); err != nil || was == now || was == feedback.StatusDone || was == feedback.StatusFailed {
		return err
	}
	for rival, entries := range call.Rivals {
		if err := cmp.Or(kept.Withdraw(ctx, entries...), kept.SetStatus(ctx, rival, feedback.StatusReleased)); err != nil {
			return err
		}
	}
	if now == feedback.StatusFailed {
		if err := kept.Withdraw(ctx, call.Counted...); err != nil {
			return err
		}
	}
	return kept.SetStatus(ctx, call.Action, now)
}

// releaseUnpaid releases the pay-outs that were overdue when a lookup was delivered, if the order's other refunds account for all that it shows.
func (r *Run) releaseUnpaid(ctx context.Context, conversation *facts.Conversation, lookup *facts.Step) error {
	call, err := r.findAwaited(ctx, lookup, "")
	if call == nil || call.Overdue == nil {
		return err
	}
	refunded := conversation.RefundedAccordingTo(lookup)
	if refunded == nil || !lookup.Witnessed() {
		return nil
	}
	unconfirmed, without, err := r.confirmations(ctx, lookup)
	for _, p := range unconfirmed {
		if err == nil && refunded.Equal(without) && slices.Contains(call.Overdue, p.Action) {
			_, err = r.guard.store.ReleaseAction(ctx, p.Action)
		}
	}
	return err
}
