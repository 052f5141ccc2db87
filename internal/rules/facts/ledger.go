package facts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// ledger keeps running sums of the refunds that didn't fail, so that each is read once however many follow it.
type ledger struct {
	// read is the history that it covers, and posted its refunds.
	read   []*Step
	posted []*posting
	// A refund is in one account for its currency, and one for the orders that it names together.
	byCurrency, byOrders map[string]*account
	naming               map[string][]*account
}

type posting struct {
	payment
	likeness
	accounts [2]*account
}

type account struct{ balances []balance }

// balance is an account as it stood after a refund.
type balance struct {
	*posting
	sum decimal.Decimal
	// unknown is the first refund whose size can't be told.
	unknown *posting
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

// earlierPayments is a ledger up to a place in history. It holds until the ledger is asked for another history.
type earlierPayments struct {
	*ledger
	end int
}

// ledger takes back the refunds of any other completion, and adds those that are new in history.
func (c *Conversation) ledger(history []*Step) earlierPayments {
	l := &c.payments
	shared := min(len(l.read), len(history))
	for shared > 0 && l.read[shared-1] != history[shared-1] {
		shared--
	}
	if shared < len(history) {
		l.takeBack(shared)
		for at := shared; at < len(history); at++ {
			if step := history[at]; step.Tool.Role == settings.Refund && step.Status() != Failed {
				l.post(c.madePayment(history[:at+1], earlierPayments{l, at}))
			}
		}
		l.read = append(l.read, history[shared:]...)
	}
	return earlierPayments{l, len(history)}
}

func (l *ledger) takeBack(from int) {
	l.read = l.read[:from]
	for last := len(l.posted) - 1; last >= 0 && l.posted[last].at >= from; last-- {
		for _, a := range l.posted[last].accounts {
			a.balances = a.balances[:len(a.balances)-1]
		}
		l.posted = l.posted[:last]
	}
}

func (l *ledger) post(p payment) {
	if l.naming == nil {
		l.byCurrency, l.byOrders, l.naming = map[string]*account{}, map[string]*account{}, map[string][]*account{}
	}
	orders := fmt.Sprintf("%q", p.orders)
	if l.byOrders[orders] == nil {
		l.byOrders[orders] = &account{}
		for _, id := range p.orders {
			l.naming[NormalID(id)] = append(l.naming[NormalID(id)], l.byOrders[orders])
		}
	}
	if l.byCurrency[p.currency] == nil {
		l.byCurrency[p.currency] = &account{}
	}
	entry := &posting{p, p.likeness(), [2]*account{l.byCurrency[p.currency], l.byOrders[orders]}}
	for _, a := range entry.accounts {
		next := closing(a.balances)
		if next.posting = entry; p.amount != nil {
			next.sum = next.sum.Add(p.amount.Abs())
		} else {
			next.unknown = cmp.Or(next.unknown, entry)
		}
		a.balances = append(a.balances, next)
	}
	l.posted = append(l.posted, entry)
}

// inCurrency sums the refunds in a currency with those in none, or returns the first of unknown size.
func (e earlierPayments) inCurrency(currency string) (sum decimal.Decimal, unknown *posting) {
	for _, name := range slices.Compact([]string{"", currency}) {
		last := closing(e.byCurrency[name].before(e.end))
		if sum = sum.Add(last.sum); last.unknown != nil && (unknown == nil || last.unknown.at < unknown.at) {
			unknown = last.unknown
		}
	}
	return sum, unknown
}

func (e earlierPayments) accountsOf(order *Order) map[*account]bool {
	accounts := map[*account]bool{}
	for _, alias := range order.aliases {
		for _, a := range e.naming[alias] {
			accounts[a] = true
		}
	}
	return accounts
}

// onOrder sums the refunds on an order. Those made before it was shown may be in the shop's own figure already.
func (e earlierPayments) onOrder(order *Order) decimal.Decimal {
	var before, all decimal.Decimal
	for a := range e.accountsOf(order) {
		before, all = before.Add(closing(a.before(order.shownAt)).sum), all.Add(closing(a.before(e.end)).sum)
	}
	return decimal.Max(before, order.refunded.Decimal).Add(all.Sub(before))
}

// latestLike returns the latest refund on an order that p repeats, or nil.
func (e earlierPayments) latestLike(p payment, order *Order) (latest *posting) {
	like := p.likeness()
	for a := range e.accountsOf(order) {
		for _, earlier := range slices.Backward(a.before(e.end)) {
			if latest != nil && earlier.at < latest.at {
				break
			} else if earlier.repeats(like) {
				latest = earlier.posting
			}
		}
	}
	return latest
}

// likeness is what tells a repeat from another refund, such as one of another item at the same price.
type likeness struct {
	ofRest bool
	// size is empty if it is unknown.
	size  string
	items set
}

func (p payment) likeness() likeness {
	like := likeness{ofRest: p.rest, items: set{}}
	if p.amount != nil {
		like.size = p.amount.String()
	}
	for _, one := range p.step.items() {
		like.items[one.id] = 1
	}
	return like
}

func (l likeness) repeats(other likeness) bool {
	if (!l.ofRest || !other.ofRest) && (l.size == "" || l.size != other.size) {
		return false
	}
	for id := range l.items {
		if other.items.has(id) {
			return true
		}
	}
	return len(l.items) == 0 || len(other.items) == 0
}
