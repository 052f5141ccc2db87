package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/currency"
)

// Cap is one amount for every currency, or an amount for each that may be refunded.
// The zero Cap is the default: roughly 500 US dollars' worth.
type Cap struct {
	// amounts is keyed by ISO 4217 code.
	amounts map[string]decimal.Decimal
	single  *decimal.Decimal
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (c *Cap) UnmarshalYAML(node *yaml.Node) error {
	var amount Amount
	if node.Kind != yaml.MappingNode {
		err := amount.UnmarshalYAML(node)
		*c = Cap{single: &amount.Decimal}
		return err
	}
	*c = Cap{amounts: map[string]decimal.Decimal{}}
	for pair := range slices.Chunk(flatten(node).Content, 2) {
		unit, err := currency.ParseISO(pair[0].Value)
		if err != nil {
			return fmt.Errorf("%q is not a currency's code, such as USD or KWD", pair[0].Value)
		}
		if _, repeated := c.amounts[unit.String()]; repeated {
			return fmt.Errorf("%s is given twice", unit)
		}
		if err := amount.UnmarshalYAML(resolve(pair[1])); err != nil {
			return fmt.Errorf("%s: %w", unit, err)
		}
		c.amounts[unit.String()] = amount.Decimal
	}
	if len(c.amounts) == 0 {
		return errors.New("names no currency; write it like 500 or {USD: 500, JPY: 75000}")
	}
	return nil
}

// defaultCaps is coarse on purpose. A currency that it lacks gets the dollar's.
var defaultCaps = func() map[string]decimal.Decimal {
	caps := map[string]decimal.Decimal{}
	for amount, codes := range map[int64]string{
		150: "KWD", 200: "BHD OMR", 350: "JOD", 400: "GBP CHF", 500: "USD EUR", 700: "CAD SGD", 800: "AUD NZD BGN",
		1_500: "TND GEL", 2_000: "AED SAR QAR ILS PLN PEN MYR RON", 3_000: "BRL", 3_500: "CNY DKK", 4_000: "HKD",
		5_000: "SEK NOK MAD", 6_000: "GHS", 10_000: "MXN ZAR CZK", 15_000: "TWD THB", 20_000: "TRY UAH UYU", 25_000: "EGP", 30_000: "PHP DOP",
		45_000: "INR RUB", 60_000: "KES BDT ISK RSD DZD", 75_000: "JPY NPR", 150_000: "PKR LKR", 180_000: "HUF", 250_000: "KZT CRC",
		300_000: "XOF XAF", 500_000: "CLP", 700_000: "KRW NGN ARS IQD", 1_300_000: "TZS", 2_000_000: "COP UGX", 3_500_000: "PYG",
		6_000_000: "UZS", 8_000_000: "IDR", 13_000_000: "VND",
	} {
		for code := range strings.FieldsSeq(codes) {
			caps[code] = decimal.NewFromInt(amount)
		}
	}
	return caps
}()

// String is the cap as an operator reads it.
func (c *Cap) String() string {
	if c.single != nil {
		return c.single.String()
	} else if c.amounts == nil {
		return "about 500 US dollars' worth"
	}
	var each []string
	for _, code := range slices.Sorted(maps.Keys(c.amounts)) {
		each = append(each, c.amounts[code].String()+" "+code)
	}
	return strings.Join(each, ", ")
}

// IsDefault reports whether the policy sets no cap.
func (c *Cap) IsDefault() bool { return c.single == nil && c.amounts == nil }

// exceeds is false if c is set, and no higher than the cap in a currency that it names. A single amount is compared as dollars.
func (c *Cap) exceeds(limit *Cap) bool {
	for code, amount := range c.amounts {
		if most, _ := limit.In(code); !amount.GreaterThan(most) {
			return false
		}
	}
	most, _ := limit.In("")
	return c.single == nil || c.single.GreaterThan(most)
}

// ByCurrency reports whether the cap depends on the currency.
func (c *Cap) ByCurrency() bool { return c.single == nil }

// In returns the cap in a currency, and whether there is one.
func (c *Cap) In(code string) (decimal.Decimal, bool) {
	switch {
	case c.single != nil:
		return *c.single, true
	case c.amounts == nil:
		return cmp.Or(defaultCaps[code], defaultCaps["USD"]), true
	}
	amount, ok := c.amounts[cmp.Or(code, c.OnlyCurrency())]
	return amount, ok
}

// Share returns how much of the cap in one currency an amount in another uses up. The default cap is one allowance in
// any mix of currencies, while those of a policy stand apart. An amount in no known currency counts as it is.
func (c *Cap) Share(amount decimal.Decimal, from, to string) decimal.Decimal {
	if from == to || from == "" || to == "" && !c.IsDefault() {
		return amount
	} else if !c.IsDefault() {
		return decimal.Zero
	}
	fromCap, _ := c.In(from)
	toCap, _ := c.In(to)
	return amount.Mul(toCap).DivRound(fromCap, 3)
}

// OnlyCurrency is what an amount with no currency is in. It is empty unless the cap names exactly one.
func (c *Cap) OnlyCurrency() string {
	if len(c.amounts) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(c.amounts))[0]
}

// Digits returns the digits of the minor unit. They are the currency's own, unless the policy sets one cap for all, or gives them and no cap.
func (r *Refunds) Digits(code func() string) int {
	if r.Cap.amounts != nil || r.Cap.IsDefault() && r.MinorDigits == nil {
		if unit, err := currency.ParseISO(cmp.Or(code(), r.Cap.OnlyCurrency())); err == nil {
			digits, _ := currency.Standard.Rounding(unit)
			return digits
		}
	}
	return *cmp.Or(r.MinorDigits, new(2))
}
