package facts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// payouts keeps running sums of the refunds that didn't fail, so that each is read once however many follow it.
type payouts struct {
	// read is the history that it covers, and posted its refunds.
	read   []*Step
	posted []*summed
	// A refund is in one account for its currency, and one for the orders that it names together.
	byCurrency, byOrders map[string]*account
	naming               map[string][]*account
}

type summed struct {
	payout
	turn.Likeness
	accounts [2]*account
}

type account struct{ balances []balance }

// balance is an account as it stood after a refund.
type balance struct {
	*summed
	sum decimal.Decimal
	// unknown is the first refund whose size can't be told.
	unknown *summed
	unread  bool
}

// before returns the balances that precede a place in history.
func (a *account) before(at int) []balance {
	if a == nil {
		return nil
	}
	end, _ := slices.BinarySearchFunc(a.balances, at, func(b balance, at int) int { return cmp.Compare(b.at, at) })
	return a.balances[:end]
}

func closing(balances []balance) balance {
	if len(balances) == 0 {
		return balance{}
	}
	return balances[len(balances)-1]
}

// earlierPayouts is the payouts up to a place in history. It holds until they are asked for another history.
type earlierPayouts struct {
	*payouts
	end int
}

// paidBefore takes back the refunds of any other completion, and adds those that are new in history.
func (c *Conversation) paidBefore(history []*Step) earlierPayouts {
	l := &c.payouts
	shared := min(len(l.read), len(history))
	for shared > 0 && l.read[shared-1] != history[shared-1] {
		shared--
	}
	if shared < len(history) {
		l.takeBack(shared)
		for at := shared; at < len(history); at++ {
			if step := history[at]; step.Tool.Role == profile.Refund && step.Status() != Failed {
				l.post(c.madePayout(history[:at+1], earlierPayouts{l, at}))
			}
		}
		l.read = append(l.read, history[shared:]...)
	}
	return earlierPayouts{l, len(history)}
}

func (l *payouts) takeBack(from int) {
	l.read = l.read[:from]
	for last := len(l.posted) - 1; last >= 0 && l.posted[last].at >= from; last-- {
		for _, a := range l.posted[last].accounts {
			a.balances = a.balances[:len(a.balances)-1]
		}
		l.posted = l.posted[:last]
	}
}

func (l *payouts) post(p payout) {
	if l.naming == nil {
		l.byCurrency, l.byOrders, l.naming = map[string]*account{}, map[string]*account{}, map[string][]*account{}
	}
	orders := fmt.Sprintf("%q", p.orders)
	if l.byOrders[orders] == nil {
		l.byOrders[orders] = &account{}
		for _, id := range p.orders {
			l.naming[id] = append(l.naming[id], l.byOrders[orders])
		}
	}
	if l.byCurrency[p.currency] == nil {
		l.byCurrency[p.currency] = &account{}
	}
	entry := &summed{p, p.likeness(), [2]*account{l.byCurrency[p.currency], l.byOrders[orders]}}
	for _, a := range entry.accounts {
		next := closing(a.balances)
		next.unread = next.unread || p.step.unread()
		if next.summed = entry; p.amount != nil {
			next.sum = next.sum.Add(p.amount.Abs())
		} else if p.problem != nil {
			next.unknown = cmp.Or(next.unknown, entry)
		}
		a.balances = append(a.balances, next)
	}
	l.posted = append(l.posted, entry)
}

// hasUnread reports whether any of the refunds counts only because no profile says what its result means.
func (e earlierPayouts) hasUnread() bool {
	for _, inCurrency := range e.byCurrency {
		if closing(inCurrency.before(e.end)).unread {
			return true
		}
	}
	return false
}

// inCurrency sums the refunds that count toward the cap in a currency, or returns the first of unknown size.
func (e earlierPayouts) inCurrency(limit *settings.Cap, currency string) (sum decimal.Decimal, unknown *summed) {
	for name, refunds := range e.byCurrency {
		last := closing(refunds.before(e.end))
		if sum = sum.Add(limit.Share(last.sum, name, currency)); last.unknown != nil && (unknown == nil || last.unknown.at < unknown.at) {
			unknown = last.unknown
		}
	}
	return sum, unknown
}

func (e earlierPayouts) accountsOf(order *Order) map[*account]bool {
	accounts := map[*account]bool{}
	for _, alias := range order.aliases {
		for _, a := range e.naming[alias] {
			accounts[a] = true
		}
	}
	return accounts
}

// onOrder sums the refunds on an order that precede a place in history.
func (e earlierPayouts) onOrder(order *Order, at int) (sum decimal.Decimal) {
	for a := range e.accountsOf(order) {
		sum = sum.Add(closing(a.before(at)).sum)
	}
	return sum
}

// latestLike returns the latest refund on an order that p repeats, or nil.
func (e earlierPayouts) latestLike(p payout, order *Order) (latest *summed) {
	like := p.likeness()
	for a := range e.accountsOf(order) {
		for _, earlier := range slices.Backward(a.before(e.end)) {
			if latest != nil && earlier.at < latest.at {
				break
			} else if earlier.Repeats(like) {
				latest = earlier.summed
			}
		}
	}
	return latest
}

func (p payout) likeness() turn.Likeness {
	like := turn.Likeness{OfRest: p.rest, Items: map[string]bool{}}
	if p.amount != nil {
		like.Size = p.amount.String()
	}
	if p.amount == nil && p.problem == nil {
		// Two pay-outs that have no amount are alike only if they are the same call.
		like.OfRest, like.Size = false, fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.step.Key())))
	}
	for _, one := range p.step.items() {
		like.Items[one.id] = true
	}
	return like
}
