package facts

import (
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
)

// item is a part of an order that a refund is for.
type item struct {
	id string
	// quantity is zero if the call gives none.
	quantity decimal.Decimal
}

func (s *Step) items() (items []item) {
	for _, found := range s.Tool.Items.First(s.Args()) {
		if found.Text != "" {
			items = append(items, item{s.Tool.normalID(found.Text), s.Tool.quantityOf(holderOf(found.Match))})
		}
	}
	return items
}

func (t *Tool) quantityOf(line *jsonpath.Match) (quantity decimal.Decimal) {
	for _, found := range bestSource(t.Quantity, line, nil) {
		quantity, _ = readAmount(found.Text)
	}
	return quantity.Abs()
}

// costOf returns what a refund of items comes to, or nil unless the record prices all that it is for.
func (r record) costOf(c *Conversation, refund *Step) *Money {
	stated, tool := refund.stated(), r.step.Tool
	if stated.unpriced {
		return nil
	}
	lines := map[string]*jsonpath.Match{}
	for i := range tool.Result.Items.ID {
		for _, found := range r.find(&tool.Result.Items.ID[i]) {
			lines[tool.normalID(found.Text)] = cmp.Or(lines[tool.normalID(found.Text)], holderOf(found.Match))
		}
	}
	sum := c.inMajor(stated.extra, stated.unit, func() string { return r.assumedCurrency }).Decimal
	for _, asked := range refund.items() {
		line := record{step: r.step, at: lines[asked.id], assumedCurrency: r.assumedCurrency}
		if line.at == nil {
			return nil
		}
		cost := line.itemCost(c, asked, stated.unit)
		if cost == nil {
			return nil
		}
		sum = sum.Add(cost.Decimal)
	}
	return &Money{sum}
}

// itemCost takes a record of one line of an order.
func (r record) itemCost(c *Conversation, asked item, unit profile.Unit) *Money {
	const mostMinorDigits = 3
	form, bought := &r.step.Tool.Result.Items, r.step.Tool.quantityOf(r.at)
	// The line's own figures count, and not those of the order around it.
	within := func(fields profile.Fields) []profile.Found { return bestSource(fields, r.at, nil) }
	cost := r.amountAt(c, within(form.Total), unit)
	if cost == nil {
		if cost = r.amountAt(c, within(form.Price), unit); cost == nil {
			return nil
		}
		if bought.IsZero() {
			bought = decimal.Max(asked.quantity, decimal.NewFromInt(1))
		}
		cost.Decimal = cost.Mul(bought)
		for _, found := range within(form.Discount) {
			if discount := r.money(c, found, unit); discount != nil {
				cost.Decimal = cost.Sub(discount.Decimal)
			}
		}
	}
	if asked.quantity.IsPositive() && bought.IsPositive() {
		cost.Decimal = cost.Mul(asked.quantity).Div(bought).Truncate(mostMinorDigits)
	}
	return cost
}
