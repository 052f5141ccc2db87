package facts

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/profile"
)

// orderQuery is all of a call that bears on how its order's records are read.
type orderQuery struct {
	key, normalID, currency string
	unit                    profile.Unit
}

// orderSearch merges what the first `read` steps show of an order. For each
// field the most trustworthy record wins, and among equals the latest.
type orderSearch struct {
	orderQuery
	read                              int
	order                             Order
	bestTotal, bestMethods, bestOwner int
}

// lookUp returns what history shows of an order that one of a call's arguments names.
func (c *Conversation) lookUp(call *Step, argument profile.Found, history []*Step) *Order {
	if argument.Text == "" {
		return &Order{PaymentMethods: []string{}, aliases: []string{""}}
	}
	query := orderQuery{argument.Key, call.Tool.normalID(argument.Text), call.stated().currency, call.stated().unit}
	search := c.orders[query]
	if search == nil || search.read > len(history) {
		search = c.startSearch(query)
	}
	if search.read < c.before(history) {
		for _, at := range c.stepsAbout(query.normalID, search.read, history) {
			search.add(c, history[at], int(at))
		}
		search.read = c.before(history)
	}
	order := search.order
	order.ID = argument.Text
	return &order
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
		if !step.Witnessed() {
			return
		}
		// A record is trusted more when it names the order than when it only answers a call about it, and a total more if no convention guessed it.
		trust := rank(record.id.Exists())
		record.assumedCurrency = cmp.Or(order.Currency, s.currency)
		total, found := record.total(c, s.unit)
		if total != nil && trust+2*rank(found[0].By.Source != profile.Convention) >= s.bestTotal {
			s.bestTotal = trust + 2*rank(found[0].By.Source != profile.Convention)
			order.Total, order.Lookup, order.record, order.ownID = total, step.Name, record, ""
			order.Currency = cmp.Or(step.Tool.currencyAt(found[0].Match), order.Currency)
		}
		if order.Total != nil {
			order.noteRefunds(c, record, at, s.unit)
		}
		if methods := record.paymentMethods(); len(methods) > 0 && trust >= s.bestMethods {
			s.bestMethods, order.PaymentMethods = trust, methods
		}
		if owner := step.ownerAt(record.at, record.id); len(owner) > 0 && trust >= s.bestOwner {
			s.bestOwner, order.owner = trust, owner.or(order.owner)
		}
		// That a note was added to an order shows nothing of the order.
		if total != nil || step.Tool.Role == profile.Read || step.Tool.Role == profile.Verify {
			order.Shown, order.Lookup = true, cmp.Or(order.Lookup, step.Name)
		}
		ids := record.ids()
		if order.addAliases(ids); order.record == record && len(ids) > 0 {
			order.ownID = ids[0]
		}
	}
}

func rank(better bool) int {
	if better {
		return 1
	}
	return 0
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
func (o *Order) noteRefunds(c *Conversation, r record, at int, unit profile.Unit) {
	form := &r.step.Tool.Result
	figure, unread := r.listedRefunds(c, unit)
	remaining := r.amountAt(c, r.first(form.Remaining), unit)
	if remaining != nil {
		figure = decimal.Max(figure, o.Total.Sub(remaining.Decimal))
	}
	// A result that shows no refund may be one that never does.
	if figure.IsPositive() && !figure.LessThan(o.refunded.Decimal) {
		o.refunded, o.shownAt, o.refundsUnread = Money{figure}, at, ""
	}
	if figure.IsPositive() && remaining == nil && r.listsUnsizedRefund(c, unit) {
		o.refundsUnread = r.step.Name
	}
	// Some shops call an order refunded after a part of it was, so a figure outranks the word.
	if figure.IsZero() && remaining == nil {
		o.partlyRefunded = o.partlyRefunded || r.first(form.PartlyRefunded) != nil
		if unread || r.first(form.WasRefunded) != nil {
			o.refundsUnread = r.step.Name
		}
	}
}
