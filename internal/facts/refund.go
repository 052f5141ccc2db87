package facts

import (
	"cmp"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Refund is the money that a call moves. Sums are made here because Rego's arithmetic isn't exact.
type Refund struct {
	// Amount is absent when Problem says why it can't be told, and for a pay-out that has none.
	Amount  *Money
	Problem *turn.Reason
	// Unread is set when an earlier refund is counted only because no profile says what its result means.
	Unread bool
	// ConversationSum and OrderSum count this refund and every earlier one that didn't fail. OrderSum covers other chats too.
	ConversationSum *Money
	OrderSum        *Money
	// CustomerSum counts this refund and the customer's others of the last day, in any chat.
	// CustomerCalls does the same for a pay-out that has no amount. Both need the ledger.
	CustomerSum   *Money
	CustomerCalls int
	// Repeats is the status of an earlier refund of the same amount for the same things.
	Repeats      Status
	Currency     string
	Destinations []string
}

// Refund describes the scope's call as a refund.
func (s *Scope) Refund() *Refund {
	refund := &Refund{Destinations: s.Call.destinations(), Currency: s.Call.stated().currency}

	paid := s.paidBefore(s.History)
	this := s.payout(s.Call, s.History, paid)
	refund.Unread = paid.hasUnread()
	if earlier := paid.latestLike(this, s.Order()); earlier != nil {
		refund.Repeats = earlier.step.Status()
	}
	if s.turn.Ledger != nil && this.problem == nil {
		note := s.noteOf(this)
		if refund.Repeats == "" && s.repeatsDelivered(note) {
			refund.Repeats = Delivered
		}
		if sum, calls := s.customersDay(note); this.amount != nil {
			refund.CustomerSum = &Money{sum}
		} else {
			refund.CustomerCalls = calls
		}
	}
	if len(this.orders) > 1 {
		refund.Problem = &turn.Reason{Text: fmt.Sprintf("%s names %d orders, and each one's share can't be told; refund one in each call", s.Call.Name, len(this.orders))}
		return refund
	}
	refund.Amount, refund.Problem = this.amount, this.problem
	if this.amount == nil {
		return refund
	}

	if _, capped := s.settings.Refunds.Cap.In(this.currency); !capped {
		refund.Problem = &turn.Reason{Text: "no refund can be made in this currency", Advice: fmt.Sprintf("refunds.cap in policy.yaml has no amount for %.20q", this.currency)}
		if this.currency == "" {
			refund.Problem = &turn.Reason{Text: "neither the call nor its order names a currency", Advice: "refunds.cap is by currency"}
		}
		return refund
	}
	if lookup := s.Order().refundsUnread; lookup != "" {
		refund.Problem = &turn.Reason{
			Text:   fmt.Sprintf("%s shows earlier refunds of unknown size", lookup),
			Advice: fmt.Sprintf("set tools.%s.result.refunded in policy.yaml", lookup),
		}
		return refund
	}
	if order := s.Order(); order.partlyRefunded && !this.rest && !this.atMost && this.amount.Equal(order.Total.Decimal) {
		refund.Problem = &turn.Reason{Text: order.Lookup + " shows an earlier refund, so the whole total is no longer left"}
		return refund
	}

	sum, unknown := paid.inCurrency(&s.settings.Refunds.Cap, this.currency)
	if unknown != nil {
		refund.Problem = &turn.Reason{Text: "the size of an earlier refund is unknown, because " + unknown.problem.Text, Advice: unknown.problem.Advice}
		return refund
	}
	refund.ConversationSum = &Money{sum.Add(this.amount.Decimal)}
	refunded, _ := s.refundedOn(s.Order(), paid)
	refund.OrderSum = &Money{refunded.Add(this.amount.Decimal)}
	// A whole-number total was read in the refund's minor unit, which only the operator can confirm.
	if order := s.Order(); order.Total != nil && refund.OrderSum.GreaterThan(order.Total.Decimal) {
		if inMajor, _ := order.record.total(s.Conversation, profile.Major); refund.OrderSum.LessThanOrEqual(inMajor.Decimal) {
			refund.Problem = &turn.Reason{Text: "the unit of the order's total is unclear", Advice: fmt.Sprintf("if %s shows totals in major units, set tools.%[1]s.unit in policy.yaml", order.Lookup)}
		}
	}
	return refund
}

// Cap returns the most that the conversation may refund, in the currency of the scope's call. It is 0 for a currency with no cap.
func (s *Scope) Cap() decimal.Decimal {
	currency := ""
	if s.Call != nil && s.Call.Tool.Changes() {
		currency = s.currencyOf(s.Call, s.History)
	}
	amount, _ := s.settings.Refunds.Cap.In(currency)
	return amount
}

// ApproveUpTo returns how far past the cap a person may let the scope's call go, or 0.
func (s *Scope) ApproveUpTo() (amount decimal.Decimal) {
	if most := &s.settings.Refunds.ApproveUpTo; !most.IsDefault() && s.Call != nil {
		amount, _ = most.In(cmp.Or(s.currencyOf(s.Call, s.History), s.Order().Currency))
	}
	return amount
}

// currencyOf is empty if the policy sets one cap for every currency.
func (c *Conversation) currencyOf(step *Step, history []*Step) string {
	limit := &c.settings.Refunds.Cap
	if !limit.ByCurrency() {
		return ""
	}
	stated := step.stated().currency
	// A tool that takes no currency would ignore one, which must then not raise the default cap.
	if limit.IsDefault() && !step.Tool.takesCurrency() {
		stated = ""
	}
	return cmp.Or(stated, c.lookUp(step, step.orderArgument(), history).Currency, limit.OnlyCurrency())
}

// payout is one refund call, read.
type payout struct {
	step    *Step
	at      int
	orders  []string
	amount  *Money
	problem *turn.Reason
	// rest is set when the call gives no amount. Unless the tool has none, it refunds its items or all that remains.
	rest bool
	// atMost is set when the call names items that have no price, so that the rest is only a bound.
	atMost   bool
	currency string
}

// madePayout reads the refund at the end of history, whose result may say what the call left out.
func (c *Conversation) madePayout(history []*Step, paid earlierPayouts) payout {
	step := history[len(history)-1]
	entry := c.payout(step, history[:len(history)-1], paid)
	if (entry.amount == nil && entry.problem != nil || entry.atMost) && step.Witnessed() {
		result := record{step: step, assumedCurrency: entry.currency}
		entry.amount = cmp.Or(result.amountAt(c, step.Tool.Result.Paid.First(step.Result()), step.stated().unit), entry.amount)
	}
	return entry
}

func (c *Conversation) payout(step *Step, history []*Step, paid earlierPayouts) payout {
	stated := step.stated()
	p := payout{step: step, at: len(history), orders: step.orderIDs(), currency: c.currencyOf(step, history), problem: stated.problem}
	if stated.amount != nil {
		p.amount = c.inMajor(*stated.amount, stated.unit, func() string { return p.currency })
	}
	if p.amount != nil || p.problem != nil {
		return p
	}

	if p.rest = true; step.Tool.Amount.None() || step.Tool.Order.None() {
		return p
	}
	order := c.lookUp(step, step.orderArgument(), history)
	if order.Total == nil {
		p.problem = &turn.Reason{
			Text:   step.Name + " gives no amount, and no tool result shows the order's total",
			Advice: "look the order up first, or set the lookup's result.total in policy.yaml",
		}
		return p
	}
	if len(step.items()) > 0 {
		p.amount = order.record.costOf(c, step)
		p.atMost = p.amount == nil
	}
	if p.amount == nil {
		refunded, _ := c.refundedOn(order, paid)
		p.amount = &Money{order.Total.Sub(refunded)}
	}
	if p.atMost && !p.amount.IsPositive() {
		p.problem = &turn.Reason{Text: order.Lookup + " shows no price for these items, and earlier refunds may have used up the order's total"}
	}
	return p
}

// Amount returns the money that a call moves, whatever its role, or why that can't be told. A pay-out that has none moves 0.
func (s *Scope) Amount() (amount decimal.Decimal, problem *turn.Reason) {
	this := s.payout(s.Call, s.History, s.paidBefore(s.History))
	if this.amount == nil {
		return amount, this.problem
	}
	return this.amount.Abs(), nil
}
