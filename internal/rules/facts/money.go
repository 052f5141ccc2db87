package facts

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// Money is an exact amount in major units.
type Money struct{ decimal.Decimal }

// A comma is read only where a point after it shows that it groups thousands: "1,200" could be 1.2.
const writtenNumber = `-?(?:\d{1,3}(?:,\d{3})+\.\d{1,8}|\d{1,18}(?:\.\d{1,18})?(?:[eE][+-]?\d{1,2})?)`

var (
	writtenAmount = regexp.MustCompile(`^(?:[$€£¥₹]|[A-Z]{3})? ?(` + writtenNumber + `) ?(?:[$€£¥₹]|[A-Z]{3})?$`)
	moneyKeys     = setOf("amount value cent_amount amount_cents cents shop_money")
)

// readAmount reads a number, a string that holds one, or an object such as {"value": "9.50", "currency": "EUR"}.
func readAmount(value jsondoc.Value) (amount decimal.Decimal, ok bool) {
	for value.Kind() == jsondoc.Object {
		_, value = bestField(value, moneyKeys)
	}
	const longestPlainNumber = 18
	if text := value.Scalar(); value.Kind() == jsondoc.Number && len(text) <= longestPlainNumber && !strings.ContainsAny(text, "eE") {
		amount, err := decimal.NewFromString(text)
		return amount, err == nil
	}
	match := writtenAmount.FindStringSubmatch(strings.TrimSpace(value.Scalar()))
	if match == nil {
		return amount, false
	}
	amount, err := decimal.NewFromString(strings.ReplaceAll(match[1], ",", ""))
	return amount, err == nil
}

// unitInShape knows the money objects that count in minor units: commercetools' and Square's.
func unitInShape(key string, value jsondoc.Value) settings.Unit {
	innerKey, inner := bestField(value, moneyKeys)
	if lastWord(key) == "money" && inner.Kind() == jsondoc.Number && !strings.Contains(inner.Scalar(), ".") {
		return settings.Minor
	}
	return unitInKey(innerKey)
}

// inMajor asks for the currency only where the caps are by currency, and so the digits are too.
func (c *Conversation) inMajor(amount decimal.Decimal, unit settings.Unit, currency func() string) *Money {
	if unit != settings.Minor {
		return &Money{amount}
	}
	digits := c.profile.Refunds.MinorDigits
	if limit := c.profile.Refunds.Cap; limit.ByCurrency != nil {
		if own, known := settings.MinorDigits(cmp.Or(currency(), limit.OnlyCurrency())); known {
			digits = own
		}
	}
	return &Money{amount.Shift(-int32(digits))}
}

// currencyIn finds the currency of a call, a record or an amount, in capitals.
func currencyIn(value jsondoc.Value) string {
	_, currency := bestField(value, currencyKeys, wrappers, refundWrapper, amountKeys, moneyWrappers, totalKeys, moneyKeys)
	return strings.ToUpper(strings.TrimSpace(currency.Scalar()))
}

func isPositive(value jsondoc.Value) bool {
	amount, ok := readAmount(value)
	return ok && amount.IsPositive()
}
