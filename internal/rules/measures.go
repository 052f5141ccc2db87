package rules

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// exactSum adds decimals, where Rego's own sum adds binary fractions.
func exactSum(_ rego.BuiltinContext, operand *ast.Term) (*ast.Term, error) {
	numbers, err := builtins.ArrayOperand(operand.Value, 1)
	if err != nil {
		return nil, err
	}
	var total decimal.Decimal
	for i := range numbers.Len() {
		number, err := decimal.NewFromString(numbers.Elem(i).String())
		if err != nil {
			return nil, err
		}
		total = total.Add(number)
	}
	return ast.NumberTerm(json.Number(total.String())), nil
}

// isWithin is undefined for what is no time or no duration, and for a time that is yet to come.
func isWithin(_ rego.BuiltinContext, value, window, present *ast.Term) (*ast.Term, error) {
	now, err := time.Parse(time.RFC3339, scalarText(present))
	length, badWindow := settings.ParseDuration(scalarText(window))
	moment, form, readable := readTime(scalarText(value))
	if err != nil || badWindow != nil || !readable || moment.Sub(now) > form.ahead {
		return nil, err
	}
	return ast.InternedTerm(now.Sub(moment.Add(form.lasts)) <= length), nil
}

func scalarText(value *ast.Term) string {
	if written, isText := value.Value.(ast.String); isText {
		return strings.TrimSpace(string(written))
	}
	return value.String()
}

type timeForm struct {
	layout string
	// ahead is how far in the future a time that has passed may seem to lie.
	ahead time.Duration
	// lasts lets the whole of a window's last day count.
	lasts time.Duration
}

const (
	clockSkew    = 5 * time.Minute
	furthestZone = 14 * time.Hour
)

var timeForms = []timeForm{
	{layout: time.RFC3339, ahead: clockSkew},
	{layout: "2006-01-02T15:04:05Z0700", ahead: clockSkew},
	{layout: "2006-01-02T15:04:05Z07", ahead: clockSkew},
	{layout: "2006-01-02T15:04:05 Z0700", ahead: clockSkew},
	{layout: "2006-01-02T15:04:05 UTC", ahead: clockSkew},
	{layout: "2006-01-02T15:04:05", ahead: furthestZone},
	{layout: "2006-01-02T15:04", ahead: furthestZone},
	{layout: time.DateOnly, ahead: furthestZone, lasts: 24*time.Hour - time.Second},
}

// readTime reads ISO 8601, as UTC if it names no zone, and Unix time in seconds or milliseconds.
func readTime(written string) (moment time.Time, form timeForm, ok bool) {
	// Smaller numbers are counts, or dates such as 20260501.
	const fewestSeconds, fewestMilliseconds, mostMilliseconds = 1e8, 1e11, 1e14
	if count, err := strconv.ParseFloat(written, 64); err == nil {
		ok = count >= fewestSeconds && count < mostMilliseconds
		if count < fewestMilliseconds {
			count *= 1000
		}
		return time.UnixMilli(int64(count)), timeForm{ahead: clockSkew}, ok
	}
	for _, form := range timeForms {
		if moment, err := time.Parse(form.layout, strings.Replace(strings.ToUpper(written), " ", "T", 1)); err == nil {
			return moment, form, true
		}
	}
	return moment, form, false
}
