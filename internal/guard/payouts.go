package guard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// deliveredPayouts is the accounts of a completion's orders and customer, as one request read them.
type deliveredPayouts struct {
	// ledger is nil if the completion has no pay-out.
	ledger *turn.Ledger
	seen   map[store.Account][]store.EntryRef
	// err is why the accounts can't be relied on.
	err error
}

func (r *Run) payoutAccount(kind store.AccountKind, subject string) store.Account {
	return store.Account{Kind: kind, Subject: subject, Limit: "pay-outs", Shop: r.Shop()}
}

// ledgerIDs returns the ids under which a pay-out is entered, which are none if orders aren't remembered.
func (r *Run) ledgerIDs(payout *facts.Scope) (indirect map[string]bool) {
	if r.Policy.Settings.Refunds.Remember == 0 {
		return nil
	}
	return payout.LedgerIDs()
}

// readPayouts reads what was delivered in any chat on the orders of t's pay-outs, and to their customer.
func (r *Run) readPayouts(ctx context.Context, t *turn.Turn) deliveredPayouts {
	if r.guard.store == nil || !hasCalls(t.Outputs) {
		return deliveredPayouts{}
	}
	conversation := r.Policy.Read(t)
	conversation.Interrupt = rules.Deadline(ctx)
	payouts := callsOf(conversation, t.Outputs, isPayout)
	if len(payouts) == 0 {
		return deliveredPayouts{}
	}
	// A failed call that the store wouldn't free would count as paid.
	p := deliveredPayouts{ledger: &turn.Ledger{ByOrder: map[string][]turn.Payout{}}, seen: map[store.Account][]store.EntryRef{}, err: r.unsettled}
	read := func(account store.Account, window time.Duration) (notes []turn.Payout) {
		if p.err == nil {
			p.seen[account], notes, p.err = readNotes[turn.Payout](ctx, r.guard.store, account)
		}
		return markHistory(slices.DeleteFunc(notes, func(note turn.Payout) bool { return t.Now.Sub(note.At) >= window }), conversation.Steps())
	}
	for _, payout := range payouts {
		if p.err = cmp.Or(p.err, conversation.Interrupt()); p.err != nil {
			return p
		}
		for id := range r.ledgerIDs(payout) {
			if _, known := p.ledger.ByOrder[id]; !known {
				p.ledger.ByOrder[id] = read(r.payoutAccount(store.Order, id), time.Duration(r.Policy.Settings.Refunds.Remember))
			}
		}
	}
	if customer := payouts[0].Identity().Customer; customer != "" {
		p.ledger.ByCustomer = read(r.payoutAccount(store.Customer, customerName(customer)), turn.Day)
	}
	return p
}

// markHistory marks one pay-out for each time that the history shows its call. It doesn't go by ids, since frameworks change those.
func markHistory(payouts []turn.Payout, history []*facts.Step) []turn.Payout {
	for _, step := range history {
		if len(payouts) == 0 || !isPayout(step) || step.Status() == facts.Failed {
			continue
		}
		call := text.Digest(step.MaskedKey())
		if at := slices.IndexFunc(payouts, func(p turn.Payout) bool { return p.Call == call && !p.InHistory }); at >= 0 {
			payouts[at].InHistory = true
		}
	}
	return payouts
}

// payoutReservations returns the entries for the completion's pay-outs. The store will refuse them if an account has gained an entry since it was read.
func (r *Run) payoutReservations(d *Decision, deliveries []*delivery) (all reservations) {
	for _, c := range deliveries {
		if !isPayout(c.Call) {
			continue
		}
		note := c.Payout()
		note.Action, note.Call, note.Request = c.id, text.Digest(c.key), r.Request()
		enter := func(account store.Account, window time.Duration) {
			terms := store.Reservation{Account: account, At: d.Turn.Now, Allowance: keptFor(window), Exclusive: true, Seen: r.payouts.seen[account]}
			c.counted = append(c.counted, all.add(terms, c, decimal.Zero, encodeNote(note)))
		}
		if d.Customer() != "" {
			enter(r.payoutAccount(store.Customer, d.Customer()), turn.Day)
		}
		for id, indirect := range r.ledgerIDs(c.Scope) {
			note.Indirect = indirect
			enter(r.payoutAccount(store.Order, id), time.Duration(r.Policy.Settings.Refunds.Remember))
		}
	}
	// Requests that take their accounts in one order collide less.
	slices.SortFunc(all, func(a, b store.Reservation) int { return cmp.Compare(a.Subject, b.Subject) })
	return all
}

func callsOf(conversation *facts.Conversation, outputs []turn.Output, wanted func(*facts.Step) bool) (calls []*facts.Scope) {
	for i := range outputs {
		// The rules refuse a completion with more.
		if len(outputs[i].Calls) <= mostCalls {
			calls = append(calls, slices.DeleteFunc(conversation.Scopes(&outputs[i])[1:], func(s *facts.Scope) bool { return !wanted(s.Call) })...)
		}
	}
	return calls
}

func hasCalls(outputs []turn.Output) bool {
	return slices.ContainsFunc(outputs, func(output turn.Output) bool { return len(output.Calls) > 0 })
}
