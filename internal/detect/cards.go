package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/text"
)

// ShortestCard is the fewest digits that a card number has.
const ShortestCard, longestCard = 13, 19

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

// findCards tries each group of a run of digits, since an expiry date may follow a card with only a space between.
func findCards(prose string) []text.Span {
	var spans []text.Span
	for at := 0; at < len(prose); at++ {
		if !isDigit(prose[at]) {
			continue
		}
		var before text.Span
		opensWord := startsWord(prose, at)
		for group := digitsAt(prose, at); group.End > group.Start; before, group = group, nextGroup(prose, group) {
			if !startsNumber(prose, before, group, opensWord) {
				continue
			}
			if last, found := cardFrom(prose, group); found {
				spans, group = append(spans, text.Span{Start: group.Start, End: last.End}), last
			}
		}
		at = before.End
	}
	return spans
}

func digitsAt(prose string, start int) text.Span {
	end := start
	for end < len(prose) && isDigit(prose[end]) {
		end++
	}
	return text.Span{Start: start, End: end}
}

// nextGroup reads on across the separators that people put in a card number. It is empty where the run ends.
func nextGroup(prose string, group text.Span) text.Span {
	const longestGap = 3 // " - "
	at := group.End
	for range longestGap {
		r, size := utf8.DecodeRuneInString(prose[at:])
		if !isSeparator(r) {
			break
		}
		at += size
	}
	return digitsAt(prose, at)
}

// cardFrom returns the last group of a card that begins with first.
func cardFrom(prose string, first text.Span) (last text.Span, found bool) {
	digits, lengths := make([]byte, 0, longestCard), make([]int, 0, longestCard)
	for last = first; last.End > last.Start && len(digits)+last.End-last.Start <= longestCard; last = nextGroup(prose, last) {
		digits, lengths = append(digits, last.In(prose)...), append(lengths, last.End-last.Start)
		if len(digits) >= ShortestCard && writtenAsCard(lengths) && isCard(string(digits)) && !isInternationalPhone(prose[:first.Start], string(digits)) &&
			(last.End == len(prose) || !text.IsWordByte(prose[last.End])) {
			return last, true
		}
	}
	return last, false
}

// startsNumber rules out the middle of an IBAN, a tracking number or a decimal fraction. before is empty for a run's first group.
func startsNumber(prose string, before, group text.Span, opensWord bool) bool {
	if before.End == 0 {
		return opensWord
	}
	gap := prose[before.End:group.Start]
	if group.End-group.Start >= ShortestCard {
		// A list's "1. " is a gap; the point in "0.4" is not.
		return gap != "."
	}
	return opensWord && before.End-before.Start != 4 || strings.Contains(gap, "\n")
}

// isInternationalPhone knows the international form, which has at most 15 digits.
func isInternationalPhone(before, digits string) bool {
	const longestPhone = 15
	return strings.HasSuffix(before, "+") && len(digits) <= longestPhone
}

// writtenAsCard accepts one run, groups of four, 4-6-5, or digit by digit. Other
// groupings are lists of phone numbers, dates and prices, one in ten of which passes Luhn.
func writtenAsCard(lengths []int) bool {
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
	switch r {
	case ' ', '-', '.', '*', '_', '~', '`':
		return true
	}
	return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Pd, unicode.Cf)
}

// Digits returns the digits of a number as ASCII, without its separators.
func Digits(number string) string { return strings.Map(text.Digit, number) }
