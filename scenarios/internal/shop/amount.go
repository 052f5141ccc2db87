package shop

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"
)

// Amount is an exact number of dollars.
type Amount struct{ decimal.Decimal }

// plainNumber leaves out exponents, with which a few bytes could fill the memory.
var plainNumber = regexp.MustCompile(`^-?\d{1,15}(\.\d{1,20})?$`)

// ParseAmount reads a number such as 120 or 19.99.
func ParseAmount(text string) (Amount, error) {
	if !plainNumber.MatchString(text) {
		return Amount{}, errors.New("must be a number such as 120 or 19.99")
	}
	return Amount{decimal.RequireFromString(text)}, nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Amount) UnmarshalYAML(node *yaml.Node) (err error) {
	*a, err = ParseAmount(node.Value)
	return err
}

// UnmarshalJSON also takes a number in quotes, as models write them.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	*a, err = ParseAmount(strings.Trim(string(data), `"`))
	return err
}

// MarshalJSON writes a bare number.
func (a Amount) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }
