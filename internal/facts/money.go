package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
)

// Money is an exact amount in major units.
type Money struct{ decimal.Decimal }

// A comma is read only where it surely groups thousands. "1,200" could be 1.2, but no currency with a sign has three decimal places.
const (
	currencySign  = `[\p{Sc}円元원]`
	grouped       = `-?\d{1,3}(?:,\d{3}){1,5}`
	writtenNumber = grouped + `(?:\.\d{1,8}|,\d{3})|-?\d{1,18}(?:\.\d{1,18})?(?:[eE][+-]?\d{1,2})?`
	anyCurrency   = `(?:` + currencySign + `|[A-Z]{3})?`
)

var writtenAmount = regexp.MustCompile(`^(?:` + anyCurrency + ` ?(` + writtenNumber + `) ?` + anyCurrency + `|` + currencySign + ` ?(` + grouped + `)|(` + grouped + `) ?` + currencySign + `)$`)

func readAmount(written string) (amount decimal.Decimal, ok bool) {
	const longestPlain = 18
	if len(written) > longestPlain || strings.Trim(written, "0123456789.") != "" || strings.ContainsAny(written, "eE,") {
		match := writtenAmount.FindStringSubmatch(written)
		if match == nil {
			return amount, false
		}
		written = strings.ReplaceAll(cmp.Or(match[1:]...), ",", "")
	}
	amount, err := decimal.NewFromString(written)
	return amount, err == nil
}

// figureIn looks into an object such as {"value": "9.50", "currency": "EUR"} for its one figure. Anything else is returned as it is.
func (t *Tool) figureIn(found profile.Found) profile.Found {
	if found.Kind() != jsondoc.Object {
		return found
	}
	figures := slices.DeleteFunc(slices.Collect(found.Leaves()), func(leaf *jsonpath.Match) bool { return !strings.ContainsAny(leaf.Scalar(), "0123456789") })
	// Beside a count of cents may stand the number of its digits.
	if at := slices.IndexFunc(figures, func(leaf *jsonpath.Match) bool { return t.MinorKeys.Has(leaf.Key) }); at >= 0 && len(figures) == 2 && len(figures[1-at].Raw()) == 1 {
		figures = figures[at : at+1]
	}
	if len(figures) == 0 || slices.ContainsFunc(figures, func(other *jsonpath.Match) bool { return other.Scalar() != figures[0].Scalar() }) {
		return found
	}
	return profile.Found{Match: figures[0], Text: strings.TrimSpace(figures[0].Scalar()), By: found.By}
}

// unitOf returns the unit that the profile gives a figure, if it gives one.
func (t *Tool) unitOf(figure profile.Found) profile.Unit {
	source := t.Sources["unit"]
	switch {
	case figure.By.Unit != "" && !source.Outranks(figure.By.Source):
		return figure.By.Unit
	case source != profile.Policy && t.MinorKeys.Has(figure.Key):
		return profile.Minor
	}
	return t.Unit
}

// currencySigns are those that stand for one currency, which $ and ¥ don't.
var currencySigns = map[string]string{
	"₹": "INR", "₩": "KRW", "원": "KRW", "円": "JPY", "₫": "VND", "₱": "PHP", "₦": "NGN", "₺": "TRY", "₴": "UAH", "₽": "RUB", "฿": "THB", "₪": "ILS",
}

// currencyAt finds the currency that is nearest to a value, in capitals.
func (t *Tool) currencyAt(value *jsonpath.Match) string {
	for at := range value.Outward() {
		for _, found := range bestSource(t.Currency, at, value) {
			return cmp.Or(currencySigns[found.Text], strings.ToUpper(found.Text))
		}
	}
	return ""
}

// takesCurrency reports whether the tool's schema leaves room for a currency.
func (t *Tool) takesCurrency() bool {
	inputs := t.subject.Inputs
	return len(t.mayOmit) == 0 || slices.ContainsFunc(t.Currency, func(f profile.Field) bool {
		return len(f.Path.Steps) > 0 && f.Path.AtAnyDepth().Find(jsonpath.Top(inputs)) != nil
	})
}

// money reads a figure in a result. A whole number is taken to be in the refund's own unit unless the profile says otherwise.
func (r record) money(c *Conversation, found profile.Found, refundUnit profile.Unit) *Money {
	tool := r.step.Tool
	found = tool.figureIn(found)
	amount, ok := readAmount(found.Text)
	if !ok {
		return nil
	}
	unit := tool.unitOf(found)
	if unit == "" && strings.ContainsFunc(found.Text, func(r rune) bool { return r == '.' || unicode.Is(unicode.Sc, r) }) {
		unit = profile.Major
	}
	return c.inMajor(amount, cmp.Or(unit, refundUnit), func() string { return cmp.Or(tool.currencyAt(found.Match), r.assumedCurrency) })
}

// inMajor asks for the currency only where its digits matter.
func (c *Conversation) inMajor(amount decimal.Decimal, unit profile.Unit, currency func() string) *Money {
	if unit != profile.Minor {
		return &Money{amount}
	}
	return &Money{amount.Shift(-int32(c.settings.Refunds.Digits(currency)))}
}
