package detect

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/text"
)

var spacers = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "", "+", "", "/", "", "–", "", "ー", "")

// Unspaced returns a text without what people put between the parts of a number.
func Unspaced(written string) string { return spacers.Replace(written) }

func isPhone(detail string) bool {
	const fewestDigits = 9
	digits := spacers.Replace(detail)
	return len(digits) >= fewestDigits && digits == Digits(detail)
}

// Searched is a text in which many details are looked for.
type Searched struct {
	text.Folded
	words  map[string]bool
	phones map[string][]text.Span
}

// Find returns the places of a folded detail. It also finds a phone number that is spaced differently.
func (in *Searched) Find(detail string) []text.Span {
	var spans []text.Span
	if token := strings.ToLower(detail); in.hasWordsOf(token) {
		spans = text.FindToken(in.Folded, token)
	}
	return append(spans, in.findPhone(detail)...)
}

func (in *Searched) findPhone(detail string) []text.Span {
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

func (in *Searched) hasWordsOf(token string) bool {
	outsideWord := func(r rune) bool { return r >= utf8.RuneSelf || !text.IsWordByte(byte(r)) }
	if in.words == nil {
		in.words = map[string]bool{}
		for word := range strings.FieldsFuncSeq(strings.ToLower(in.Text+" "+in.Written), outsideWord) {
			in.words[word] = true
		}
	}
	return !slices.ContainsFunc(strings.FieldsFunc(token, outsideWord), func(word string) bool { return !in.words[word] })
}
