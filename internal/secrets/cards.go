package secrets

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/text"
)

const shortestCard, longestCard = 13, 19

// issuers lists ranges of leading digits, with the lengths that each network issues.
var issuers = []struct {
	from, to string
	lengths  []int
}{
	{"4", "4", []int{13, 16, 19}},           // Visa
	{"51", "55", []int{16}},                 // Mastercard
	{"2221", "2720", []int{16}},             // Mastercard
	{"2200", "2204", []int{16, 17, 18, 19}}, // Mir
	{"34", "34", []int{15}},                 // American Express
	{"37", "37", []int{15}},                 // American Express
	{"300", "305", []int{14, 16}},           // Diners Club
	{"36", "36", []int{14, 16}},             // Diners Club
	{"38", "39", []int{14, 16}},             // Diners Club
	{"3528", "3589", []int{16, 17, 18, 19}}, // JCB
	{"6011", "6011", []int{16, 17, 18, 19}}, // Discover
	{"644", "659", []int{16, 17, 18, 19}},   // Discover, RuPay
	{"62", "62", []int{16, 17, 18, 19}},     // UnionPay
	{"6759", "6763", []int{16, 18, 19}},     // Maestro
}

// group is a run of digits at text[start:end].
type group struct {
	digits     string
	start, end int
}

func findCards(prose string) []text.Span {
	var spans []text.Span
	for at := 0; at < len(prose); {
		if !isDigit(prose[at]) {
			at++
			continue
		}
		groups := readGroups(prose, at)
		at = groups[len(groups)-1].end
		spans = append(spans, cardsIn(prose, groups)...)
	}
	return spans
}

// readGroups reads digits from at, and on across the separators that people put in a card number.
func readGroups(text string, at int) []group {
	const longestGap = 3 // " - "
	var groups []group
	for {
		start := at
		for at < len(text) && isDigit(text[at]) {
			at++
		}
		if at == start {
			return groups
		}
		groups = append(groups, group{text[start:at], start, at})
		for range longestGap {
			if r, size := utf8.DecodeRuneInString(text[at:]); isSeparator(r) {
				at += size
			}
		}
	}
}

// cardsIn finds cards among the groups, since an expiry date may follow one with only a space between.
func cardsIn(prose string, groups []group) []text.Span {
	var matches []text.Span
	for first := 0; first < len(groups); first++ {
		if !startsNumber(prose, groups, first) {
			continue
		}
		digits := ""
		for last := first; last < len(groups) && len(digits)+len(groups[last].digits) <= longestCard; last++ {
			digits += groups[last].digits
			if isCard(digits) && !isPhone(prose[:groups[first].start], digits) && writtenAsCard(groups[first:last+1]) && endsNumber(prose, groups, last) {
				matches = append(matches, text.Span{Start: groups[first].start, End: groups[last].end})
				first = last
				break
			}
		}
	}
	return matches
}

// startsNumber rules out the middle of an IBAN, a tracking number or a decimal fraction.
func startsNumber(text string, groups []group, at int) bool {
	if at == 0 {
		return startsWord(text, groups[0].start)
	}
	before := groups[at-1]
	if len(groups[at].digits) >= shortestCard {
		// A list's "1. " is a gap; the point in "0.4" is not.
		return text[before.end:groups[at].start] != "."
	}
	return startsWord(text, groups[0].start) && len(before.digits) != 4 ||
		strings.Contains(text[before.end:groups[at].start], "\n")
}

// isPhone knows the international form, which has at most 15 digits.
func isPhone(before, digits string) bool {
	const longestPhone = 15
	return strings.HasSuffix(before, "+") && len(digits) <= longestPhone
}

func endsNumber(text string, groups []group, at int) bool {
	end := groups[at].end
	return end == len(text) || !isAlphanumeric(text[end])
}

// writtenAsCard accepts one run, groups of four, 4-6-5, or digit by digit. Other
// groupings are lists of phone numbers, dates and prices, one in ten of which passes Luhn.
func writtenAsCard(groups []group) bool {
	lengths := make([]int, len(groups))
	for i, g := range groups {
		lengths[i] = len(g.digits)
	}
	leading, last := lengths[:len(lengths)-1], lengths[len(lengths)-1]
	switch {
	case len(leading) == 0, slices.Max(lengths) == 1, slices.Equal(leading, []int{4, 6}):
		return true
	case slices.Equal(lengths, []int{8, 8}):
		return true
	}
	return slices.Min(leading) == 4 && slices.Max(leading) == 4 && last <= 4
}

func isCard(digits string) bool {
	for _, issuer := range issuers {
		if !slices.Contains(issuer.lengths, len(digits)) {
			continue
		}
		if prefix := digits[:len(issuer.from)]; issuer.from <= prefix && prefix <= issuer.to {
			return passesLuhn(digits)
		}
	}
	return false
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit*2/10
		}
		sum += digit
	}
	return sum%10 == 0
}

// IsCard reports whether a value is a card number and nothing more.
func IsCard(value string) bool {
	found := Find(value)
	return len(found) == 1 && found[0] == Match{Card, 0, len(value)}
}

// IsBarcode reports whether digits are a valid EAN-13. One in ten of those that start with 4 could also be an old Visa number.
func IsBarcode(digits string) bool {
	const length = 13
	sum := 0
	for i, digit := range digits {
		sum += int(digit-'0') * (1 + i%2*2)
	}
	return len(digits) == length && sum%10 == 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isSeparator takes in Markdown's marks, which in a stream may not have closed yet.
func isSeparator(r rune) bool {
	return strings.ContainsRune(".*_~`", r) || unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf)
}

// Digits returns the digits of a number as ASCII, without its separators.
func Digits(number string) string { return strings.Map(text.Digit, number) }
