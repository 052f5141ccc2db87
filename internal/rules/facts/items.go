package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	itemKeys     = keysOf("item items line_item line_items product sku skus ticket seat", "id ids name names")
	itemCostKeys = keysOf("line_total discounted_total original_total total amount price unit_price discounted_unit_price original_unit_price", "cents set money")
	quantityKeys = setOf("quantity qty")
)

// items lists the parts of an order that a refund is for.
func (s *Step) items() []string { return itemsIn("", s.Args()) }

func itemsIn(parentKey string, parent jsondoc.Value) (items []string) {
	for key, value := range children(parent) {
		key = cmp.Or(key, parentKey)
		if id := value.Scalar(); id == "" {
			items = append(items, itemsIn(key, value)...)
		} else if itemKeys.has(key) || key == "id" && itemKeys.has(lastWord(parentKey)) {
			items = append(items, NormalID(id))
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
		if quantity, ok := readAmount(count); ok && strings.Contains(key, "price") {
			cost.Decimal = cost.Mul(quantity)
		}
		sum = sum.Add(cost.Decimal)
	}
	return &Money{sum}
}

func findItem(parent jsondoc.Value, id string) jsondoc.Value {
	for name, child := range children(parent) {
		// An earlier refund names its items too.
		if name == "refunds" {
			continue
		}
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
