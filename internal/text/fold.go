package text

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Folded is a text in the one form in which it is checked: NFKC, with ASCII digits, spaces,
// hyphens and apostrophes, and with neither invisible characters nor markup. Case is kept.
type Folded struct {
	Mapped
	Written string
}

// Fold folds a text. It copies nothing if that changes nothing.
func Fold(written string) Folded {
	if !strings.ContainsAny(written, markupOpeners+emphasisSymbols) && IsASCII(written) {
		return Folded{Mapped{Text: written}, written}
	}
	return Folded{mapped(written, func(m *mapper) { m.fold(markup(written)) }), written}
}

// FoldValue folds a value that isn't prose, such as an id, in which * and _ stand for themselves.
func FoldValue(value string) string {
	if IsASCII(value) {
		return value
	}
	return mapped(value, func(m *mapper) { m.fold(nil) }).Text
}

// Search runs find on the folded text and on the written one, so that folding never hides a match.
// It returns spans of the written text, in order, without those that lie inside another.
func (f Folded) Search(find func(string) []Span) []Span {
	spans := find(f.Written)
	if f.edits != nil {
		for _, span := range find(f.Text) {
			spans = append(spans, f.Source(span))
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	outer := spans[:0]
	for _, span := range spans {
		if len(outer) == 0 || span.End > outer[len(outer)-1].End {
			outer = append(outer, span)
		}
	}
	return outer
}

// In returns the part of a text that the span covers.
func (s Span) In(text string) string { return text[s.Start:s.End] }

// IsASCII reports whether no character of the text has another form.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// fold also replaces the marks, which are in order.
func (m *mapper) fold(marks []mark) {
	source := m.source
	if len(marks) == 0 && IsASCII(source) {
		return
	}
	for at := 0; at < len(source); {
		end := at + 1
		switch {
		case len(marks) > 0 && int(marks[0].start) < at: // inside the last one
			end, marks = at, marks[1:]
		case len(marks) > 0 && int(marks[0].start) == at:
			end = int(marks[0].end)
			m.replace(Span{at, end}, marks[0].shown(source))
			marks = marks[1:]
		case source[at] < utf8.RuneSelf && (end == len(source) || source[end] < utf8.RuneSelf):
		case isTypedHyphen(source, at):
			end = at + len(longVowel)
			m.replace(Span{at, end}, "-")
		default:
			end = characterEnd(source, at)
			if folded := foldCharacter(source[at:end]); folded != source[at:end] {
				m.replace(Span{at, end}, folded)
			}
		}
		at = end
	}
}

const longVowel = "ー"

// isTypedHyphen knows what the hyphen key gives on a Japanese keyboard. Only after kana is it part of a word.
func isTypedHyphen(source string, at int) bool {
	if !strings.HasPrefix(source[at:], longVowel) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(source[:at])
	return unicode.IsDigit(before) || unicode.Is(unicode.Latin, before)
}

// isOptional knows the vowel points of Arabic and Hebrew, and the stroke that stretches a word.
func isOptional(r rune) bool {
	return r == '\u0640' || '\u064b' <= r && r <= '\u0652' || unicode.Is(unicode.Hebrew, r) && unicode.IsMark(r)
}

// characterEnd takes in what may combine with the character at source[at].
func characterEnd(source string, at int) int {
	_, size := utf8.DecodeRuneInString(source[at:])
	for at += size; at < len(source); at += size {
		if norm.NFKC.PropertiesString(source[at:]).BoundaryBefore() || source[at] < utf8.RuneSelf {
			break
		}
		_, size = utf8.DecodeRuneInString(source[at:])
	}
	return at
}

// foldedRunes remembers what each rune of the basic plane folds to when it stands alone, which is slow to work out.
var foldedRunes [1 << 16]atomic.Pointer[string]

func foldCharacter(character string) string {
	r, size := utf8.DecodeRuneInString(character)
	if size < len(character) || r >= utf8.RuneError {
		return normalForm(character)
	}
	known := foldedRunes[r].Load()
	if known == nil {
		known = new(normalForm(string(r)))
		foldedRunes[r].Store(known)
	}
	return *known
}

func normalForm(character string) string {
	first, _ := utf8.DecodeRuneInString(character)
	normal := norm.NFKC.String(strings.Map(foldRune, character))
	// Spelt out, a sign would run into its neighbour: №12 as No12, and 12² as 122.
	if first == utf8.RuneError || unicode.Is(unicode.No, first) || first == 'º' || first == 'ª' || unicode.Is(unicode.So, first) && utf8.RuneCountInString(normal) > 1 {
		return character
	}
	return normal
}

func foldRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsDigit(r):
		return Digit(r)
	case Invisible(r), isOptional(r):
		return -1
	case unicode.IsSpace(r):
		return ' '
	case strings.ContainsRune("‘’‛ʼ´′", r):
		return '\''
	case strings.ContainsRune("‐‑‒−", r):
		return '-'
	}
	return r
}

// Digit returns the ASCII form of any script's decimal digit, or else -1.
func Digit(r rune) rune {
	if !unicode.IsDigit(r) {
		return -1
	}
	// Unicode keeps each script's digits together, from zero to nine.
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

// Invisible reports whether a character shows nothing of its own.
func Invisible(r rune) bool {
	const keycap = '\u20e3'
	return r >= utf8.RuneSelf && (r == keycap || unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}
