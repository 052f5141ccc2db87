package detect

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/text"
)

// proseLabel starts a line, or follows another field on it.
var proseLabel = regexp.MustCompile(`(?:^|[,;|])([^:,;|]+):`)

// Labelled yields the labels in prose such as "Date of birth: 1985-03-04", each with its value.
func Labelled(prose string) iter.Seq2[string, string] {
	return func(yield func(label, value string) bool) {
		for line := range strings.Lines(prose) {
			end := len(line)
			for _, at := range slices.Backward(proseLabel.FindAllStringSubmatchIndex(line, -1)) {
				if !yield(line[at[2]:at[3]], strings.Trim(line[at[1]:end], " \t\r\n*.")) {
					return
				}
				end = at[0]
			}
		}
	}
}

// FindRewritten finds a value as people repeat it: a street abbreviated, a date in another order, a phone number spaced anew.
func (in *Searched) FindRewritten(value string) []text.Span {
	if year, a, b := partsOfDate(value); year != "" && !strings.Contains(in.Text, year) {
		return nil // which spares compiling a pattern
	} else if year != "" {
		return in.Matches(datePattern(year, a, b))
	}
	return append(in.Find(value), findAbbreviated(in.Folded, value)...)
}

// TellingParts are the numbered parts of an address, each of which is private by itself, or else the whole value.
func TellingParts(value string) (parts []string) {
	// A house number may follow its street after a comma.
	for part := range strings.SplitSeq(houseNumber.ReplaceAllString(value, "\x00$1"), ",") {
		part = strings.ReplaceAll(part, "\x00", ",")
		if part = strings.TrimSpace(part); strings.Contains(part, " ") && strings.ContainsAny(part, "0123456789") {
			parts = append(parts, part)
		}
	}
	if year, _, _ := partsOfDate(value); len(parts) == 0 || year != "" {
		return []string{value}
	}
	return parts
}

var houseNumber = regexp.MustCompile(`,( \d{1,4}[a-zA-Z]?(?:,|$))`)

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

// partsOfDate returns a date's year, and its month and day in either order. They are empty for anything else.
func partsOfDate(value string) (year, a, b string) {
	for _, layout := range []string{"January 2 2006", "Jan 2 2006", "2 January 2006", "2 Jan 2006"} {
		if date, err := time.Parse(layout, strings.ReplaceAll(value, ",", "")); err == nil {
			value = date.Format(time.DateOnly)
		}
	}
	if parts := yearFirst.FindStringSubmatch(value); parts != nil {
		return parts[1], parts[2], parts[3]
	} else if parts := yearLast.FindStringSubmatch(value); parts != nil {
		return parts[3], parts[1], parts[2]
	}
	return "", "", ""
}

// datePattern matches a date with its parts in any usual order. Which is the day often can't be told, so either may be.
func datePattern(year, a, b string) *regexp.Regexp {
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
