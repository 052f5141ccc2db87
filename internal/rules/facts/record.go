package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

var (
	totalKeys = keysOf(`amount_received amount_captured amount_paid total_paid paid_amount order_total grand_total
		total total_amount amount_total invoice_total bill_total booking_total total_price total_cost total_charged total_due order_amount`, "cents in_cents minor pence usd eur gbp money set")
	// weakTotalKeys are totals in a payment's record, and other things elsewhere.
	weakTotalKeys = keysOf("amount price cost fare amount_due", "cents in_cents minor pence usd eur gbp money")
	moneyWrappers = setOf("payment totals price pricing summary billing amounts financials")
	stripeObjects = setOf("charge payment_intent invoice")
	currencyKeys  = setOf("currency currency_code")

	methodKeys    = keysOf("payment_method original_payment_method payment_source payment_instrument paid_with card source method payment", "id")
	methodIDKeys  = setOf("id token type last_4 last_four")
	paymentGroups = setOf("payment payments payment_history payment_methods payment_details payment_info transactions billing charges")
)

// total returns the order's total and how far to trust it. A whole number is
// taken to be in the refund's own unit unless something says otherwise.
func (r record) total(c *Conversation, refundUnit settings.Unit) (*Money, int) {
	const strongKey, configured = 10, 100
	if r.value.Kind() == jsondoc.String {
		return totalInProse(r.value.Text()), r.trust
	}
	if path := r.step.Tool.Result.Total; path != "" {
		return r.money(c, pathKey(path), r.step.configured(r.value, path), refundUnit), configured
	}
	// What a refund's status calls a total is the refund's.
	aboutRefunds := refundWords.hasAny(r.step.Tool.words)
	if key, value := bestField(r.value, totalKeys, moneyWrappers); key != "" && (!aboutRefunds || strings.HasPrefix(key, "order_")) {
		if total := r.money(c, key, value, refundUnit); total != nil {
			return total, strongKey + r.trust
		}
	}
	if aboutRefunds || r.step.Tool.Role != settings.Read || r.trust == implied {
		return nil, 0
	}
	key, value := bestField(r.priced(), weakTotalKeys, moneyWrappers)
	return r.money(c, key, value, refundUnit), r.trust
}

func (r record) money(c *Conversation, key string, value jsondoc.Value, refundUnit settings.Unit) *Money {
	amount, ok := readAmount(value)
	if !ok {
		return nil
	}
	unit := refundUnit
	if strings.ContainsAny(string(value.Raw()), ".$€£") {
		unit = settings.Major
	} else if r.step.Tool.saysMinor || stripeObjects.has(firstAtPath(r.value, "object").Scalar()) {
		unit = settings.Minor
	}
	return c.inMajor(amount, cmp.Or(r.step.Tool.Unit, unitInKey(key), unitInShape(key, value), unit), func() string {
		return cmp.Or(currencyIn(value), r.currency(), r.assumedCurrency)
	})
}

func (r record) currency() string { return currencyIn(r.priced()) }

// priced is the part of the record that holds its price: PayPal keeps that in a purchase unit.
func (r record) priced() jsondoc.Value {
	if units := atPath(r.value, "purchase_units.*"); len(units) == 1 {
		return units[0]
	}
	return r.value
}

func (r record) aliases() []string {
	var aliases []string
	for key, value := range fields(r.value) {
		// Many invoices share one subscription, so that is no alias.
		if (key == "id" || orderKeys.has(key) && !strings.HasPrefix(key, "subscription")) && isBareID(value.Scalar()) {
			aliases = append(aliases, NormalID(value.Scalar()))
		}
	}
	return aliases
}

func (r record) paymentMethods() []string {
	var methods []string
	switch path := r.step.Tool.Result.PaymentMethod; {
	case r.value.Kind() == jsondoc.String:
		for match := range methodInProse.matches(r.value.Text()) {
			methods = append(methods, match[1], strings.ReplaceAll(match[1], " ", "_"))
		}
	case path != "":
		for _, value := range r.step.allConfigured(r.value, path) {
			methods = append(methods, value.Scalar())
		}
	default:
		methods = methodsIn(r.value, false)
	}
	return slices.Compact(slices.DeleteFunc(methods, func(method string) bool { return method == "" }))
}

// methodsIn looks only where payments are described, so a customer's other saved cards don't count.
func methodsIn(value jsondoc.Value, inPayment bool) []string {
	var methods []string
	for key, child := range children(value) {
		// Outside a payment, "source" and "method" may be about marketing or shipping.
		isMethod := methodKeys.has(key) && (inPayment || key != "source" && key != "method")
		switch {
		case child.Scalar() != "" && (isMethod || inPayment && (key == "" || methodIDKeys.has(key))):
			methods = append(methods, child.Scalar())
		case isMethod, paymentGroups.has(key), inPayment && key == "":
			methods = append(methods, methodsIn(child, true)...)
		}
	}
	return methods
}

var (
	amountInProse = cuedBy("total|amount|paid|charged", `(?:total(?:l?ing|s)?(?: (?:amount|price|paid|cost))?|amount(?: paid)?|paid|charged)(?: (?:is|was|of))?[\s:=*]*(?:[$€£¥₹]|usd|eur|gbp)? ?(\d[\d,.]*\d|\d)( items?| cents|[-/]\d)?`)
	methodInProse = cuedBy("payment|paid", `(?:payment[ _]method(?: is| was)?|paid (?:with|by|via|using)|payment(?::| via| by))[\s:=*]*((?:(?:credit|debit|gift) )?[\w-]+)`)
)

// totalInProse gives nothing if the text has several totals.
func totalInProse(text string) *Money {
	var total *Money
	for match := range amountInProse.matches(text) {
		if match[2] != "" {
			continue
		}
		amount, ok := readAmount(jsondoc.NewString(match[1]))
		if !ok || total != nil && !total.Equal(amount) {
			return nil
		}
		total = &Money{amount}
	}
	return total
}

// inProse takes a whole answer about the order, or else the lines of a list that name it.
func (r *recordSearch) inProse(prose jsondoc.Value, asked bool, owner person) []record {
	text, trust := prose.Text(), r.step.impliedTrust()
	if !asked {
		var lines []string
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ';' }) {
			if amountInProse.occursIn(line) && hasToken(line, r.id) {
				lines = append(lines, line)
			}
		}
		if text, trust = strings.Join(lines, "\n"), implied; text == "" {
			return nil
		}
		prose = jsondoc.NewString(text)
	}
	return []record{{step: r.step, value: prose, owner: personInText(text).or(owner), trust: trust}}
}
