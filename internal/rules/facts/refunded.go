package facts

import (
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	alreadyRefunded = keysOf("amount_refunded refunded_amount total_refunded refunded_total already_refunded refunded", "cents minor money set")
	refundableKeys  = keysOf("refundable_amount amount_refundable remaining_refundable max_refundable", "cents")
	// termKeys hold numbers that are about refunds or their list, and count none.
	termKeys  = regexp.MustCompile(`days|hours|page|limit`)
	pastWords = setOf("history previous prior past existing issued")
	// aboutRefundsKeys hold what is said about refunds, and never one that was made.
	aboutRefundsKeys = setOf("policy policies links")
)

// tally adds up the refunds that a result lists.
type tally struct {
	record
	conversation *Conversation
	unit         settings.Unit
	// unread is set by a refund whose size can't be told.
	unread bool
}

// paidBack is what a record shows of earlier refunds.
type paidBack struct {
	sum decimal.Decimal
	// unread is set if it lists refunds whose size can't be told, and partly if it only says that there was one.
	unread, partly bool
}

// refunded returns what the record shows as paid back, in whichever way it says so.
func (r record) refunded(c *Conversation, total decimal.Decimal, refundUnit settings.Unit) paidBack {
	t := tally{record: r, conversation: c, unit: refundUnit}
	path := r.step.Tool.Result.Refunded
	if path != "" {
		if sum, found := t.atPath(path); found {
			return paidBack{sum: sum, unread: t.unread}
		}
	}
	var stated, ofRefund decimal.Decimal
	said, hasFigure := noRefund, false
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
		case amountKeys.has(key) && amount != nil:
			ofRefund = amount.Abs()
		default:
			said = max(said, extentIn(key, value))
		}
	}
	// Until the record says that a refund was made, its refund_amount may be a quote.
	if said != noRefund {
		stated = decimal.Max(stated, ofRefund)
	}
	// Some shops call an order refunded after a part of it was, so a figure outranks the word.
	figure := decimal.Max(stated, t.listedIn(r.value))
	if figure.IsPositive() || said != wholeRefund {
		return paidBack{sum: figure, unread: t.unread && !hasFigure, partly: said == someRefund && figure.IsZero()}
	}
	return paidBack{sum: total}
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
		case child.Kind() < jsondoc.Array, personWords.has(key), aboutRefundsKeys.has(key):
		case key == "":
			listed = listed.Add(t.listedIn(child))
		case holdsRefunds(key, child):
			listed = decimal.Max(listed, t.sum(child))
		case paymentGroups.has(key):
			listed = decimal.Max(listed, t.amongPayments(child), t.listedIn(child))
		default:
			listed = decimal.Max(listed, t.listedIn(child))
		}
	}
	return listed
}

func holdsRefunds(key string, value jsondoc.Value) bool {
	switch {
	case !strings.Contains(key, "refund"):
		return false
	case key == "refunds", pastWords.hasAny(strings.Split(key, "_")):
		return value.Kind() == jsondoc.Array || showsRefund(value)
	}
	return lastWord(key) == "refund" && paidStatuses.has(strings.ToLower(firstAtPath(value, "status").Scalar()))
}

// showsRefund tells an object with a refund in it from an empty page, a link or the terms for one.
func showsRefund(object jsondoc.Value) bool {
	for key, leaf := range leaves("", object) {
		if text := leaf.Scalar(); strings.ContainsAny(text, "123456789") && !strings.Contains(text, "/") && !termKeys.MatchString(key) || IsIDKey(key) {
			return true
		}
	}
	return false
}

// amongPayments adds up the entries of a list of payments that call themselves refunds.
func (t *tally) amongPayments(list jsondoc.Value) (sum decimal.Decimal) {
	for entry := range list.Children() {
		for key, value := range fields(entry) {
			if (lastWord(key) == "kind" || lastWord(key) == "type") && strings.EqualFold(value.Scalar(), "refund") {
				sum = sum.Add(t.sum(entry))
				break
			}
		}
	}
	return sum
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
	for _, key := range []string{"transactions", "data", "nodes", "edges", "node", "results", "amount_set", "refund", "refund_create"} {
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
