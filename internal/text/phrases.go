package text

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/cases"
)

// Matches returns the spans of the written text that a pattern matches, as it is or folded.
func (f Folded) Matches(pattern *regexp.Regexp) []Span {
	return f.Search(func(text string) (spans []Span) {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			if match[0] < match[1] {
				spans = append(spans, Span{match[0], match[1]})
			}
		}
		return spans
	})
}

// Phrases returns the spans of the written text that are one of the phrases: whole words, in any case and spacing.
func (f Folded) Phrases(phrases []string) []Span {
	var wanted [][]string
	for _, phrase := range phrases {
		if words := strings.Fields(caseless(FoldValue(phrase)).Text); len(words) > 0 {
			wanted = append(wanted, words)
		}
	}
	return f.Search(func(text string) (spans []Span) {
		lower := caseless(text)
		for _, words := range wanted {
			for at := 0; ; at++ {
				next := strings.Index(lower.Text[at:], words[0])
				if next < 0 {
					break
				}
				at += next
				if rest, ok := cutWords(lower.Text[at:], words); ok {
					if span := lower.Source(Span{at, len(lower.Text) - len(rest)}); isWhole(text, span) {
						spans = append(spans, span)
					}
				}
			}
		}
		return spans
	})
}

func cutWords(text string, words []string) (rest string, ok bool) {
	rest = text[len(words[0]):]
	for _, word := range words[1:] {
		next := trimGap(rest)
		if len(next) == len(rest) || !strings.HasPrefix(next, word) {
			return "", false
		}
		rest = next[len(word):]
	}
	return rest, true
}

// linkEdge is where a link's label begins or ends. Folding keeps these, so that the address is checked too.
var linkEdge = regexp.MustCompile(`^(?:\[|\]\([^()]{0,512}\)|</?a(?: [^<>]{0,512})?>)`)

// trimGap cuts off what a reader sees only as the space between two words.
func trimGap(text string) string {
	for {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '*' || r == '_' || Invisible(r) })
		if text == "" || !strings.ContainsAny(text[:1], "[]<") {
			return text
		}
		edge := linkEdge.FindString(text)
		if edge == "" {
			return text
		}
		text = text[len(edge):]
	}
}

func caseless(source string) Mapped {
	if IsASCII(source) {
		return Mapped{Text: strings.ToLower(source)}
	}
	return mapped(source, func(m *mapper) {
		folder := cases.Fold()
		for at, r := range source {
			if !unicode.In(r, unicode.Upper, unicode.Lower) {
				continue
			}
			// By way of upper case, Turkish İ and ı both meet i.
			if lower := folder.String(string(unicode.ToLower(unicode.ToUpper(r)))); lower != string(r) {
				m.replace(Span{at, at + utf8.RuneLen(r)}, lower)
			}
		}
	})
}

// isWhole looks past underscores, which join the words of a name but not those at its edge.
func isWhole(text string, span Span) bool {
	before, after := strings.TrimRight(text[:span.Start], "_"), strings.TrimLeft(text[span.End:], "_")
	return !oneWord(before, span.In(text)) && !oneWord(span.In(text), after)
}

// oneWord reports whether a word runs on from left into right. Unicode's rules see only
// the two characters that meet, so that "Falcon" is found in "Falcon's" and "Falcon.com".
func oneWord(left, right string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(left, func(r rune) bool { return unicode.IsMark(r) || r == '\u00ad' }))
	first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(right, "\u00ad"))
	// Katakana has no spaces between words, and Korean none before a particle.
	unspaced := func(r rune) bool { return unicode.In(r, unicode.Katakana, unicode.Hangul) || r == 'ー' }
	if !isAlphanumeric(last) || Invisible(first) || unspaced(last) || unspaced(first) {
		return false
	}
	_, rest, _ := uniseg.FirstWordInString(string(last)+string(first), -1)
	return rest == ""
}
