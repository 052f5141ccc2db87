package wire

import (
	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Tokens reads any API's usage object. Cached input and hidden reasoning count, and what is missing is 0.
func Tokens(usage []byte) (input, output int) {
	counts, _ := jsondoc.Parse(usage) // what doesn't parse is absent
	count := func(name string) int { return counts.Get(name).Int() }
	if counts.Get("prompt_tokens").Exists() {
		input = count("prompt_tokens")
		// Gemini's thinking shows only in the total.
		return input, max(count("completion_tokens"), count("total_tokens")-input)
	}
	return count("input_tokens") + count("cache_creation_input_tokens") + count("cache_read_input_tokens"), count("output_tokens")
}

// AddUsage sums two usage objects field by field, so that it needs no list of
// each provider's counters. Either may be nil. Only numbers are kept, which
// makes the result safe to send in place of blocked output.
func AddUsage(a, b []byte) []byte {
	// What doesn't parse is absent, and adds nothing.
	left, _ := jsondoc.Parse(a)
	right, _ := jsondoc.Parse(b)
	return add(left, right)
}

func add(a, b jsondoc.Value) []byte {
	if !a.Exists() {
		a, b = b, jsondoc.Value{}
	}
	if b.Kind() != a.Kind() {
		b = jsondoc.Value{}
	}
	switch a.Kind() {
	case jsondoc.Number:
		return addNumbers(a.Raw(), b.Raw())
	case jsondoc.Object:
		var sums []jsondoc.Member
		for name, value := range a.Members() {
			sums = append(sums, jsondoc.Set(name, add(value, b.Get(name))))
		}
		for name, value := range b.Members() {
			if a.Get(name).Kind() == jsondoc.Absent {
				sums = append(sums, jsondoc.Set(name, add(value, jsondoc.Value{})))
			}
		}
		return jsondoc.NewObject(sums...)
	}
	return nil
}

func addNumbers(a, b []byte) []byte {
	// Adding rescales to the smaller exponent, which must not be the upstream's to choose.
	const maxExponent = 40
	x, errX := decimal.NewFromString(string(a))
	y, errY := decimal.NewFromString(string(b))
	if errX != nil || errY != nil || max(x.Exponent(), -x.Exponent(), y.Exponent(), -y.Exponent()) > maxExponent {
		return a
	}
	return []byte(x.Add(y).String())
}
