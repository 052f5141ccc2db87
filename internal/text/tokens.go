package text

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// HasToken reports whether a text holds a folded, lower-case token whole, in any case and form.
func HasToken(written, token string) bool {
	for range EachToken(written, token) {
		return true
	}
	if folded := Fold(written).Text; folded != written {
		for range EachToken(folded, token) {
			return true
		}
	}
	return false
}

// FindToken returns each place where HasToken would find the token.
func FindToken(folded Folded, token string) []Span {
	return folded.Search(func(form string) []Span { return slices.Collect(EachToken(form, token)) })
}

// EachToken yields each place where a text, as it is, holds a lower-case token whole.
func EachToken(form, token string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for from := 0; from < len(form) && token != ""; {
			at := IndexFold(form[from:], token)
			if at < 0 {
				return
			}
			at += from
			if standsAlone(form, at, token) && !yield(Span{Start: at, End: at + len(token)}) {
				return
			}
			from = at + 1
		}
	}
}

// MayHold is a quick test of whether JSON that hasn't been parsed holds a folded word. It errs toward yes.
func MayHold(raw, word string) bool {
	return IndexFold(raw, word) >= 0 || !IsASCII(raw) || strings.Contains(raw, `\u`)
}

func standsAlone(form string, at int, token string) bool {
	return !continues(form, at-1, -1, token) && !continues(form, at+len(token), +1, token)
}

// continues reports whether the token runs on into text[at], in the given direction.
// Only ASCII does, since Chinese puts no space around an id.
func continues(text string, at, direction int, token string) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	joiners := "_"
	if strings.Contains(token, "@") {
		joiners = "_.+-"
	}
	// A joiner at a word's edge is Markdown or punctuation.
	if beyond := at + direction; strings.IndexByte(joiners, text[at]) >= 0 && beyond >= 0 && beyond < len(text) {
		return IsWordByte(text[beyond])
	}
	return IsWordByte(text[at])
}

// IsWordByte reports whether c is an ASCII letter or digit.
func IsWordByte(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// IndexFold finds lower-case needle in text, in any case, without copying text.
func IndexFold(text, needle string) int {
	if needle == "" {
		return 0
	}
	// Anchor on a byte that has no other case, if there is one, since IndexByte is fast.
	anchor := strings.IndexFunc(needle, func(r rune) bool { return r < 'a' })
	if anchor < 0 {
		return indexFoldSlowly(text, needle)
	}
	for from := anchor; from < len(text); from++ {
		found := strings.IndexByte(text[from:], needle[anchor])
		if found < 0 {
			break
		}
		from += found
		if start := from - anchor; start+len(needle) <= len(text) && strings.EqualFold(text[start:start+len(needle)], needle) {
			return start
		}
	}
	return -1
}

func indexFoldSlowly(text, needle string) int {
	for at := 0; at+len(needle) <= len(text); at++ {
		if (text[at]|0x20 == needle[0] || needle[0] >= utf8.RuneSelf) && strings.EqualFold(text[at:at+len(needle)], needle) {
			return at
		}
	}
	return -1
}

// NormalID is the form in which ids are compared: any case, width and digits, a leading # ignored.
func NormalID(id string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(FoldValue(id)), "#"))
}
