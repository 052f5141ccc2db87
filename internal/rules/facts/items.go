package facts

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	itemKeys     = keysOf("item items line_item line_items product sku skus ticket seat", "id ids name names")
	itemCostKeys = keysOf("line_total total amount price unit_price", "cents")
	quantityKeys = setOf("quantity qty")
)

// items lists the parts of an order that a refund is for.
func (s *Step) items() []string {
	var items []string
	for key, value := range leaves("", s.Args()) {
		if itemKeys.has(key) {
			items = append(items, NormalID(value.Scalar()))
		}
	}
	return items
}

// costOf returns the most that a refund of these items can come to, or nil unless the record prices them all.
func (r record) costOf(c *Conversation, items []string, unit settings.Unit) *Money {
	var sum decimal.Decimal
	for _, id := range items {
		item := findItem(r.value, id)
		key, value := bestField(item, itemCostKeys)
		cost := r.money(c, key, value, unit)
		if cost == nil {
			return nil
		}
		_, count := bestField(item, quantityKeys)
		if quantity, ok := readAmount(count); ok && lastWord(key) == "price" {
			cost.Decimal = cost.Mul(quantity)
		}
		sum = sum.Add(cost.Decimal)
	}
	return &Money{sum}
}

func findItem(parent jsondoc.Value, id string) jsondoc.Value {
	for _, child := range children(parent) {
		for key, value := range fields(child) {
			if (itemKeys.has(key) || recordIDKeys.has(key)) && NormalID(value.Scalar()) == id {
				return child
			}
		}
		if item := findItem(child, id); item.Exists() {
			return item
		}
	}
	return jsondoc.Value{}
}

// sameAs tells a repeat from a refund of another item at the same price.
func (p payment) sameAs(other payment) bool {
	sameAmount := p.rest && other.rest || p.amount != nil && other.amount != nil && p.amount.Equal(other.amount.Decimal)
	items, otherItems := p.step.items(), other.step.items()
	return sameAmount && (len(items) == 0 || len(otherItems) == 0 || slices.ContainsFunc(items, func(item string) bool {
		return slices.Contains(otherItems, item)
	}))
}
