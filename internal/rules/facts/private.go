package facts

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// PrivateDetails lists the values of private fields that the reply repeats, unless the customer is verified or gave them.
func (s *Scope) PrivateDetails() []Detail {
	found := []Detail{}
	if len(s.profile.Private) == 0 || s.Identity().Verified {
		return found
	}
	for _, step := range s.lookups(s.History) {
		for field, value := range privateValues(s.profile.Private, step.Result()) {
			for _, part := range tellingParts(strings.TrimSpace(text.FoldValue(value))) {
				for _, span := range findRewritten(s.folded(), part) {
					detail := Detail{Field: field, Text: span.In(s.Output.Text)}
					if !slices.Contains(found, detail) && !s.customerGave(part) {
						found = append(found, detail)
					}
				}
			}
		}
	}
	return found
}

// regionKeys are the parts of an address that half of all customers share.
var regionKeys = setOf("country country_code state province type")

// privateValues yields the values under a private field, at any depth or in a line of prose such as "Date of birth: 1985-03-04".
func privateValues(private settings.Strings, result jsondoc.Value) iter.Seq2[string, string] {
	return func(yield func(field, value string) bool) { yieldPrivate(private, result, yield) }
}

func yieldPrivate(private settings.Strings, parent jsondoc.Value, yield func(field, value string) bool) bool {
	for _, field := range private {
		for _, value := range valuesUnder(parent, field) {
			const shortest = 4
			if len(value) >= shortest && !blanks.has(strings.ToLower(value)) && !yield(field, value) {
				return false
			}
		}
	}
	for child := range parent.Children() {
		if child.Kind() >= jsondoc.String && !yieldPrivate(private, child, yield) {
			return false
		}
	}
	return true
}

// proseLabel starts a line, or follows another field on it.
var proseLabel = regexp.MustCompile(`(?:^|[,;|])([^:,;|]+):`)

func valuesUnder(parent jsondoc.Value, field string) (values []string) {
	if parent.Kind() == jsondoc.String {
		for line := range strings.Lines(parent.Text()) {
			end := len(line)
			for _, at := range slices.Backward(proseLabel.FindAllStringSubmatchIndex(line, -1)) {
				if names.Snake(line[at[2]:at[3]]) == pathKey(field) {
					values = append(values, strings.Trim(line[at[1]:end], " \t\r\n*."))
				}
				end = at[0]
			}
		}
		return values
	}
	for _, group := range atPath(parent, field) {
		for key, leaf := range leaves("", group) {
			if !regionKeys.has(key) {
				values = append(values, strings.TrimSpace(leaf.Scalar()))
			}
		}
	}
	return values
}

// customerGave reports whether the customer wrote a value, in any of the forms that findRewritten knows.
func (s *Scope) customerGave(value string) bool {
	return slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool {
		return m.Role == turn.User && len(findRewritten(text.Fold(m.Text), value)) > 0
	})
}

// findRewritten finds a value as people repeat it: a street abbreviated, a date in another order, a phone number spaced anew.
func findRewritten(in text.Folded, value string) []text.Span {
	if dates := datePattern(value); dates != nil {
		return in.Matches(dates)
	}
	return append(findDetail(in, value), findAbbreviated(in, value)...)
}

// tellingParts are the numbered parts of an address, each of which is private by itself, or else the whole value.
func tellingParts(value string) (parts []string) {
	for part := range strings.SplitSeq(value, ",") {
		if part = strings.TrimSpace(part); strings.Contains(part, " ") && strings.ContainsAny(part, "0123456789") {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 || datePattern(value) != nil {
		return []string{value}
	}
	return parts
}

var streetKind = regexp.MustCompile(`^(\d+ .+ )([A-Za-z])([A-Za-z]+)\.?$`)

// findAbbreviated finds a street whose last word is shortened or written out: "Rd" is "Road" with letters left out.
func findAbbreviated(in text.Folded, street string) []text.Span {
	parts := streetKind.FindStringSubmatch(street)
	if parts == nil {
		return nil
	}
	letters := strings.Split(parts[3], "")
	shorter, longer := strings.Join(letters, "?")+"?", "[a-z]*"+strings.Join(letters, "[a-z]*")+"[a-z]*"
	return in.Matches(regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(parts[1]+parts[2]) + `(?:` + shorter + `|` + longer + `)\b`))
}

var (
	yearFirst = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:$|[T ])`)
	yearLast  = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$`)
)

// datePattern matches a date with its parts in any usual order, or is nil. Which is the day often can't be told, so either may be.
func datePattern(value string) *regexp.Regexp {
	for _, layout := range []string{"January 2 2006", "Jan 2 2006", "2 January 2006", "2 Jan 2006"} {
		if date, err := time.Parse(layout, strings.ReplaceAll(value, ",", "")); err == nil {
			value = date.Format(time.DateOnly)
		}
	}
	var year, a, b string
	if parts := yearFirst.FindStringSubmatch(value); parts != nil {
		year, a, b = parts[1], parts[2], parts[3]
	} else if parts := yearLast.FindStringSubmatch(value); parts != nil {
		a, b, year = parts[1], parts[2], parts[3]
	} else {
		return nil
	}
	// A month's name is known by its first three letters in English, which many languages share.
	const gap = `(?:st|nd|rd|th|er)?[\s,./年月-]+(?:(?:of|de) )?`
	part := func(number string) string {
		n, _ := strconv.Atoi(number) // the patterns take only digits
		if n < 1 || n > 12 {
			return `0?` + strconv.Itoa(n)
		}
		return fmt.Sprintf(`(?:0?%d|%.3s\pL*)`, n, time.Month(n))
	}
	either := fmt.Sprintf(`(?:%[1]s%[3]s%[2]s|%[2]s%[3]s%[1]s)`, part(a), part(b), gap)
	return regexp.MustCompile(`(?i)\b(?:` + either + gap + year + `|` + year + gap + either + `)\b`)
}
