package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/currency"
)

// Cap is one amount for every currency, or an amount for each that may be refunded.
type Cap struct {
	// ByCurrency is keyed by ISO 4217 code, and is nil for a single amount.
	ByCurrency map[string]decimal.Decimal
	// All is the single amount.
	All decimal.Decimal
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (c *Cap) UnmarshalYAML(node *yaml.Node) error {
	var amount Amount
	if node.Kind != yaml.MappingNode {
		err := amount.UnmarshalYAML(node)
		*c = Cap{All: amount.Decimal}
		return err
	}
	*c = Cap{ByCurrency: map[string]decimal.Decimal{}}
	for pair := range slices.Chunk(flatten(node).Content, 2) {
		unit, err := currency.ParseISO(pair[0].Value)
		if err != nil {
			return fmt.Errorf("%q is not a currency's code, such as USD or KWD", pair[0].Value)
		}
		if _, repeated := c.ByCurrency[unit.String()]; repeated {
			return fmt.Errorf("%s is given twice", unit)
		}
		if err := amount.UnmarshalYAML(resolve(pair[1])); err != nil {
			return fmt.Errorf("%s: %w", unit, err)
		}
		c.ByCurrency[unit.String()] = amount.Decimal
	}
	if len(c.ByCurrency) == 0 {
		return errors.New("names no currency; write it like 500 or {USD: 500, JPY: 75000}")
	}
	return nil
}

// In returns the cap in a currency, and whether there is one.
func (c *Cap) In(code string) (decimal.Decimal, bool) {
	if c.ByCurrency == nil {
		return c.All, true
	}
	amount, ok := c.ByCurrency[cmp.Or(code, c.OnlyCurrency())]
	return amount, ok
}

// OnlyCurrency is what an amount with no currency is in. It is empty unless the cap names exactly one.
func (c *Cap) OnlyCurrency() string {
	if len(c.ByCurrency) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(c.ByCurrency))[0]
}

// MinorDigits returns the digits of a currency's minor unit.
func MinorDigits(code string) (digits int, known bool) {
	unit, err := currency.ParseISO(code)
	digits, _ = currency.Standard.Rounding(unit)
	return digits, err == nil
}
