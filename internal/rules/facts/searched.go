package facts

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/text"
)

func isPhone(detail string) bool {
	const fewestDigits = 9
	digits := spacers.Replace(detail)
	return len(digits) >= fewestDigits && digits == secrets.Digits(detail)
}

// findDetail is searchedText.find for one search, which costs less than an index of words.
func findDetail(in text.Folded, detail string) []text.Span {
	return append(findToken(in, strings.ToLower(detail)), (&searchedText{Folded: in}).findPhone(detail)...)
}

// searchedText is a text in which many details are looked for.
type searchedText struct {
	text.Folded
	words  set
	phones map[string][]text.Span
}

// find also finds a phone number that is spaced differently.
func (in *searchedText) find(detail string) []text.Span {
	var spans []text.Span
	if token := strings.ToLower(detail); in.hasWordsOf(token) {
		spans = findToken(in.Folded, token)
	}
	return append(spans, in.findPhone(detail)...)
}

func (in *searchedText) findPhone(detail string) []text.Span {
	if !isPhone(detail) {
		return nil
	}
	if in.phones == nil {
		in.phones = map[string][]text.Span{}
		for _, span := range in.Matches(digitRun) {
			number := localNumber(span.In(in.Written))
			in.phones[number] = append(in.phones[number], span)
		}
	}
	return in.phones[localNumber(detail)]
}

func (in *searchedText) hasWordsOf(token string) bool {
	outsideWord := func(r rune) bool { return r >= utf8.RuneSelf || !isWordByte(byte(r)) }
	if in.words == nil {
		in.words = set{}
		for word := range strings.FieldsFuncSeq(strings.ToLower(in.Text+" "+in.Written), outsideWord) {
			in.words[word] = 1
		}
	}
	return !slices.ContainsFunc(strings.FieldsFunc(token, outsideWord), func(word string) bool { return !in.words.has(word) })
}
