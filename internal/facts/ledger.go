package facts

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// Delivered is a pay-out that the ledger has and the history doesn't show.
const Delivered Status = "delivered"

// LedgerIDs returns the ids under which the ledger keeps the pay-outs on the call's order.
// Each maps to true if it is one that other orders may share, such as a payment's.
func (s *Scope) LedgerIDs() (indirect map[string]bool) { return s.Order().ledgerIDs() }

func (o *Order) ledgerIDs() (indirect map[string]bool) {
	const mostAliases = 8
	indirect = map[string]bool{}
	for _, alias := range o.aliases[:min(len(o.aliases), mostAliases)] {
		indirect[alias] = alias != o.aliases[0]
	}
	indirect[o.ownID] = false
	delete(indirect, "")
	return indirect
}

// deliveredOn returns the ledger's pay-outs on an order, once each. Two orders that only share a payment don't see each other's.
func (c *Conversation) deliveredOn(order *Order) map[string]turn.Payout {
	if c.turn.Ledger == nil {
		return nil
	}
	delivered := map[string]turn.Payout{}
	for id, indirect := range order.ledgerIDs() {
		for _, p := range c.turn.Ledger.ByOrder[id] {
			if !indirect || !p.Indirect {
				delivered[p.Action] = p
			}
		}
	}
	return delivered
}

// refundedOn sums all that is known to be refunded on an order, and the part of that which didn't pass through the gateway.
//
// The shop's own figure may or may not include a refund from before the lookup or from another chat, so only the
// larger of the two counts. If the shop shows 50 and the ledger has 50, that is one refund, unless the shop
// already showed its 50 when the ledger's was delivered.
func (c *Conversation) refundedOn(order *Order, paid earlierPayouts) (sum, elsewhere decimal.Decimal) {
	var inLedger, otherChats decimal.Decimal
	for _, p := range c.deliveredOn(order) {
		// What was left for an earlier call doesn't depend on what the ledger has now.
		if paid.end < len(c.steps) {
			break
		}
		if elsewhere = decimal.Max(elsewhere, p.Elsewhere); p.Amount == nil {
			continue
		}
		if inLedger = inLedger.Add(*p.Amount); !p.InHistory {
			otherChats = otherChats.Add(*p.Amount)
		}
	}
	beforeLookup, all := paid.onOrder(order, order.shownAt), paid.onOrder(order, paid.end)
	pending := all.Sub(paid.onOrder(order, min(paid.end, len(c.steps))))
	ours := beforeLookup.Add(otherChats)
	sum = decimal.Max(decimal.Max(ours, order.refunded.Decimal).Add(all.Sub(beforeLookup)), elsewhere.Add(inLedger).Add(pending))
	return sum, decimal.Max(elsewhere, order.refunded.Sub(ours))
}

// repeatsDelivered reports whether the ledger has the same pay-out from the last day.
func (s *Scope) repeatsDelivered(this turn.Payout) bool {
	repeats := func(p turn.Payout) bool { return s.turn.Now.Sub(p.At) < turn.Day && p.Repeats(this.Likeness) }
	for _, p := range s.deliveredOn(s.Order()) {
		if repeats(p) {
			return true
		}
	}
	return !this.OnOrder && slices.ContainsFunc(s.turn.Ledger.ByCustomer, func(p turn.Payout) bool { return !p.OnOrder && repeats(p) })
}

// customersDay adds a pay-out to its customer's others of the last day, and to those before it in its completion.
// It returns the sum in the pay-out's currency, and how many have no amount.
func (s *Scope) customersDay(this turn.Payout) (sum decimal.Decimal, unpriced int) {
	day := append(slices.Clip(s.turn.Ledger.ByCustomer), this)
	for _, earlier := range s.paidBefore(s.History).posted {
		if earlier.at >= len(s.steps) && earlier.at < len(s.History) {
			day = append(day, s.Earlier(earlier.at).noteOf(earlier.payout))
		}
	}
	for _, p := range day {
		if p.Amount == nil {
			unpriced++
		} else {
			sum = sum.Add(s.settings.Refunds.Cap.Share(*p.Amount, p.Currency, this.Currency))
		}
	}
	return sum, unpriced
}

// Payout describes the scope's call for the ledger.
func (s *Scope) Payout() turn.Payout {
	paid := s.paidBefore(s.History)
	note := s.noteOf(s.payout(s.Call, s.History, paid))
	_, note.Elsewhere = s.refundedOn(s.Order(), paid)
	return note
}

func (s *Scope) noteOf(p payout) turn.Payout {
	order := s.lookUp(s.Call, s.Call.orderArgument(), s.History)
	note := turn.Payout{At: s.turn.Now, Likeness: p.likeness(), OnOrder: order.ID != "", Currency: cmp.Or(p.currency, s.Call.stated().currency, order.Currency)}
	if p.amount != nil {
		note.Amount = new(p.amount.Abs())
	}
	return note
}

// OrderID returns the order that a call names, in normal form, or "".
func (s *Step) OrderID() string { return s.Tool.normalID(s.orderArgument().Text) }

// RefundedAccordingTo returns what a lookup says has been refunded on the order that it asked for.
// It is nil unless the result gives a figure: that refunds go unmentioned shows nothing.
func (c *Conversation) RefundedAccordingTo(lookup *Step) (refunded *Money) {
	form := &lookup.Tool.Result
	for _, r := range lookup.recordsOf(lookup.orderArgument().Key, lookup.OrderID()) {
		figure, unread := r.listedRefunds(c, "")
		stated := figure.IsPositive() || r.amountAt(c, r.first(form.Refunded), "") != nil
		if total, remaining := r.amountAt(c, r.first(form.Total), ""), r.amountAt(c, r.first(form.Remaining), ""); total != nil && remaining != nil {
			figure, stated = decimal.Max(figure, total.Sub(remaining.Decimal)), true
		}
		if unread || figure.IsZero() && (r.first(form.WasRefunded) != nil || r.first(form.PartlyRefunded) != nil) {
			return nil
		} else if stated && (refunded == nil || figure.GreaterThan(refunded.Decimal)) {
			refunded = &Money{figure}
		}
	}
	return refunded
}
