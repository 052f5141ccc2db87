package facts

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// orderQuery is all of a call that bears on how its order's records are read.
type orderQuery struct {
	key, normalID, currency string
	unit                    settings.Unit
}

// orderSearch merges what the first `read` steps show of an order. For each
// field the most trustworthy record wins, and among equals the latest.
type orderSearch struct {
	orderQuery
	read                              int
	order                             Order
	owner                             person
	bestTotal, bestMethods, bestOwner int
}

// lookUp returns what history shows of an order that call acts on, and whose it is.
func (c *Conversation) lookUp(call *Step, key, id string, history []*Step) (*Order, person) {
	if id == "" {
		return &Order{PaymentMethods: []string{}, aliases: []string{""}}, person{}
	}
	query := orderQuery{key, NormalID(id), currencyIn(call.Args()), call.amountUnit()}
	search := c.orders[query]
	if search == nil || search.read > len(history) {
		search = c.startSearch(query)
	}
	if search.read < c.settled(history) {
		for _, at := range c.stepsAbout(query.normalID, search.read, history) {
			search.add(c, history[at], int(at))
		}
		search.read = c.settled(history)
	}
	order := search.order
	order.ID = id
	return &order, search.owner
}

// startSearch begins with the application's own orders, which come before all results.
func (c *Conversation) startSearch(query orderQuery) *orderSearch {
	search := &orderSearch{orderQuery: query, order: Order{PaymentMethods: []string{}, aliases: []string{query.normalID}}}
	for _, step := range c.lookups(nil) {
		search.add(c, step, 0)
	}
	if c.orders == nil {
		c.orders = map[orderQuery]*orderSearch{}
	}
	c.orders[query] = search
	return search
}

func (s *orderSearch) add(c *Conversation, step *Step, at int) {
	order := &s.order
	for _, record := range step.recordsOf(s.key, s.normalID) {
		record.assumedCurrency = cmp.Or(order.Currency, s.currency)
		total, trust := record.total(c, s.unit)
		if total != nil && trust >= s.bestTotal {
			s.bestTotal, order.Total, order.Lookup = trust, total, step.Name
			order.record, order.Currency = record, cmp.Or(record.currency(), order.Currency)
			order.noteRefunds(c, record, at, s.unit)
		} else if order.Total != nil && step.Tool.Result.Refunded != "" {
			order.noteRefunds(c, record, at, s.unit)
		}
		if methods := record.paymentMethods(); len(methods) > 0 && record.trust >= s.bestMethods {
			s.bestMethods, order.PaymentMethods = record.trust, methods
		}
		if !record.owner.unknown() && record.trust >= s.bestOwner {
			s.bestOwner, s.owner = record.trust, record.owner.or(s.owner)
		}
		// That a note was added to an order shows nothing of the order.
		if total != nil || step.Tool.Role != settings.Write {
			order.Shown, order.Lookup = true, cmp.Or(order.Lookup, step.Name)
		}
		order.addAliases(record.aliases())
	}
}

// addAliases leaves out those of the latest few records, which another lookup of the order repeats.
func (o *Order) addAliases(aliases []string) {
	const recent = 16
	for _, alias := range aliases {
		if !slices.Contains(o.aliases[max(0, len(o.aliases)-recent):], alias) {
			o.aliases = append(o.aliases, alias)
		}
	}
}

// noteRefunds keeps the highest figure, since a later result may leave the refunds out.
func (o *Order) noteRefunds(c *Conversation, r record, at int, unit settings.Unit) {
	shown := r.refunded(c, o.Total.Decimal, unit)
	if !shown.sum.LessThan(o.refunded.Decimal) {
		o.refunded, o.shownAt, o.refundsUnread = Money{shown.sum}, at, ""
	}
	o.partlyRefunded = o.partlyRefunded || shown.partly
	if shown.unread {
		o.refundsUnread = r.step.Name
	}
}
