package facts

import (
	"cmp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	itemKeys     = keysOf("item items line_item line_items product sku skus ticket seat", "id ids name names")
	itemCostKeys = keysOf("line_total discounted_total original_total total amount price unit_price discounted_unit_price original_unit_price", "cents set money")
	shippingKeys = keysOf("total_shipping_price", "set")
	discountKeys = keysOf("amount allocated_amount", "set")
	quantityKeys = setOf("quantity qty")
)

// item is a part of an order that a refund is for.
type item struct {
	id string
	// quantity is zero if the call gives none.
	quantity decimal.Decimal
}

func (s *Step) items() []item { return itemsIn("", s.Args()) }

func itemsIn(parentKey string, parent jsondoc.Value) (items []item) {
	for key, value := range children(parent) {
		key = cmp.Or(key, parentKey)
		if value.Scalar() == "" {
			items = append(items, itemsIn(key, value)...)
		} else if itemKeys.has(key) || key == "id" && itemKeys.has(lastWord(parentKey)) {
			items = append(items, item{itemID(value), quantityIn(parent)})
		}
	}
	return items
}

// itemID is the same for Shopify's gid://shopify/LineItem/7 and its 7.
func itemID(id jsondoc.Value) string {
	return strings.TrimPrefix(NormalID(id.Scalar()), "gid://shopify/lineitem/")
}

func quantityIn(line jsondoc.Value) decimal.Decimal {
	_, count := bestField(line, quantityKeys)
	quantity, _ := readAmount(count)
	return quantity.Abs()
}

// argument finds an argument by its key, also within a wrapper such as input.
func (s *Step) argument(key string) jsondoc.Value {
	_, value := bestField(s.Args(), setOf(key), wrappers, refundWrapper)
	return value
}

// byLineItems reports whether the call is shaped like Shopify's, which takes no amount of its own.
func (s *Step) byLineItems() bool { return s.argument("refund_line_items").Exists() }

// transactionsSum is what a call shaped like Shopify's pays out, shipping included, if it lists its transactions.
func (s *Step) transactionsSum() (total jsondoc.Value) {
	var sum decimal.Decimal
	for transaction := range s.argument("transactions").Children() {
		amount, ok := readAmount(transaction)
		if !ok || amount.IsNegative() {
			return jsondoc.Value{}
		}
		sum = sum.Add(amount)
		total = jsondoc.NewString(sum.String())
	}
	return total
}

// costOf returns the most that a refund of items can come to, or nil unless the record prices all that it is for.
func (r record) costOf(c *Conversation, refund *Step) *Money {
	unit, shipping := refund.amountUnit(), refund.argument("shipping")
	if isTrue(firstAtPath(shipping, "full_refund")) {
		if _, shipping = bestField(r.value, shippingKeys); !shipping.Exists() {
			return nil
		}
	}
	var sum decimal.Decimal
	if cost := r.money(c, "shipping", shipping, unit); cost != nil {
		sum = cost.Abs()
	}
	items, lines := refund.items(), map[string]jsondoc.Value{}
	for _, asked := range items {
		lines[asked.id] = jsondoc.Value{}
	}
	findItems(r.value, lines)
	for _, asked := range items {
		cost := r.itemCost(c, asked, lines[asked.id], unit)
		if cost == nil {
			return nil
		}
		sum = sum.Add(cost.Decimal)
	}
	return &Money{sum}
}

func (r record) itemCost(c *Conversation, asked item, line jsondoc.Value, unit settings.Unit) *Money {
	key, value := bestField(line, itemCostKeys)
	cost := r.money(c, key, value, unit)
	if cost == nil {
		return nil
	}
	total, bought := cost.Decimal, quantityIn(line)
	if bought.IsPositive() && strings.Contains(key, "price") {
		total = total.Mul(bought)
	}
	// Shopify's price comes before the line's share of the order's discounts.
	if key == "price" || strings.HasPrefix(key, "original") {
		for _, allocation := range atPath(line, "discount_allocations.*") {
			name, share := bestField(allocation, discountKeys)
			if discount := r.money(c, name, share, unit); discount != nil {
				total = total.Sub(discount.Decimal)
			}
		}
	}
	switch {
	case asked.quantity.IsZero():
	case bought.IsPositive():
		const mostMinorDigits = 3
		total = total.Mul(asked.quantity).Div(bought).Truncate(mostMinorDigits)
	case strings.Contains(key, "price"):
		total = total.Mul(asked.quantity)
	}
	return &Money{total}
}

// findItems fills in the first line that has each of the ids.
func findItems(parent jsondoc.Value, lines map[string]jsondoc.Value) {
	for name, child := range children(parent) {
		// An earlier refund names its items too.
		if name == "refunds" {
			continue
		}
		for key, value := range fields(child) {
			if !itemKeys.has(key) && !recordIDKeys.has(key) {
				continue
			}
			if line, wanted := lines[itemID(value)]; wanted && !line.Exists() {
				lines[itemID(value)] = child
			}
		}
		findItems(child, lines)
	}
}
