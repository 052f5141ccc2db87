package facts

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	alreadyRefunded   = keysOf("amount_refunded refunded_amount total_refunded refunded_total already_refunded refunded", "cents minor money set")
	refundableKeys    = keysOf("refundable_amount amount_refundable remaining_refundable max_refundable", "cents")
	paymentStatusKeys = setOf("status financial_status payment_status refund_status display_financial_status")
)

// tally adds up the refunds that a result lists.
type tally struct {
	record
	conversation *Conversation
	unit         settings.Unit
	// unread is set by a refund whose size can't be told.
	unread bool
}

// refunded returns what the record shows as paid back, in whichever way it says so.
// known is false if it lists refunds and their size can't be told.
func (r record) refunded(c *Conversation, total decimal.Decimal, refundUnit settings.Unit) (_ Money, known bool) {
	t := tally{record: r, conversation: c, unit: refundUnit}
	path := r.step.Tool.Result.Refunded
	if path != "" {
		if sum, found := t.atPath(path); found {
			return Money{sum}, !t.unread
		}
	}
	var stated decimal.Decimal
	whole, hasFigure := false, false
	for key, value := range flatFields(r.value, moneyWrappers) {
		var amount *Money
		if strings.Contains(key, "refund") {
			amount = r.money(c, key, value, refundUnit)
		}
		switch {
		case alreadyRefunded.has(key) && amount != nil:
			stated, hasFigure = decimal.Max(stated, amount.Abs()), true
		case refundableKeys.has(key) && amount != nil:
			stated, hasFigure = decimal.Max(stated, total.Sub(amount.Decimal)), true
		case key == "refunded" && isTrue(value), paymentStatusKeys.has(key) && strings.EqualFold(value.Scalar(), "refunded"):
			whole = true
		}
	}
	// Some shops call an order refunded after a part of it was, so a figure outranks the word.
	if figure := decimal.Max(stated, t.listedIn(r.value)); figure.IsPositive() || !whole {
		return Money{figure}, hasFigure || !t.unread
	}
	return Money{total}, true
}

func (t *tally) atPath(path string) (sum decimal.Decimal, found bool) {
	for _, value := range t.step.allConfigured(t.value, path) {
		if amount := t.money(t.conversation, pathKey(path), value, t.unit); amount != nil {
			sum = sum.Add(amount.Abs())
		} else {
			sum = sum.Add(t.sum(value))
		}
		found = true
	}
	return sum, found
}

// listedIn finds lists of refunds at any depth. A list's items add up, while two fields may show the same refunds.
func (t *tally) listedIn(value jsondoc.Value) (listed decimal.Decimal) {
	for key, child := range children(value) {
		switch {
		case child.Kind() < jsondoc.Array, personWords.has(key):
		case key == "":
			listed = listed.Add(t.listedIn(child))
		case key == "refunds":
			listed = decimal.Max(listed, t.sum(child))
		default:
			listed = decimal.Max(listed, t.listedIn(child))
		}
	}
	return listed
}

// sum reads one refund or a list of them, through Stripe's and GraphQL's wrappings.
func (t *tally) sum(value jsondoc.Value) (sum decimal.Decimal) {
	if value.Empty() || refusedStatuses.has(strings.ToLower(firstAtPath(value, "status").Scalar())) {
		return sum
	}
	if value.Kind() == jsondoc.Array {
		for item := range value.Children() {
			sum = sum.Add(t.sum(item))
		}
		return sum
	}
	for _, keys := range []set{amountKeys, alreadyRefunded} {
		key, figure := bestField(value, keys)
		if amount := t.money(t.conversation, key, figure, t.unit); amount != nil {
			return amount.Abs()
		}
	}
	for _, key := range []string{"transactions", "data", "nodes", "edges", "node", "amount_set", "refund", "refund_create"} {
		if inner := firstAtPath(value, key); inner.Kind() >= jsondoc.Array {
			if amount := t.money(t.conversation, key, inner, t.unit); amount != nil {
				return amount.Abs()
			}
			return t.sum(inner)
		}
	}
	t.unread = true
	return sum
}
