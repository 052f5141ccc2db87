package text

import (
	"html"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A mark is a piece of markup, and what a reader sees in its place.
type mark struct {
	Span
	shown string
}

// The tags are those that only style or break text. One that links stays, so that its address is checked.
var htmlOrEscape = regexp.MustCompile(`(?i)^(?:</?(?:[bius]|em|strong|span|code|mark|small|font|wbr)(?: [^<>/]*)?/?>|(</?(?:br|p|div|li|td)(?: [^<>/]*)?/?>)|` +
	`(&#?\w{2,8};)|\\([_*.@#+-]))`)

// markup finds, in order, the Markdown and HTML that a reader doesn't see as it is written.
func markup(source string) (marks []mark) {
	for start, at := range matchesAt(source, `<&\`, htmlOrEscape) {
		found := mark{Span: Span{start, start + at[1]}}
		switch isBreak, isEntity, isEscape := at[2] >= 0, at[4] >= 0, at[6] >= 0; {
		case isBreak:
			found.shown = "\n"
		case isEntity:
			found.shown = FoldValue(html.UnescapeString(found.In(source)))
		case isEscape:
			found.shown = source[start+at[6] : found.End]
		}
		marks = append(marks, found)
	}
	for _, span := range emphasis(source) {
		marks = append(marks, mark{Span: span})
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return a.Start - b.Start })
	return marks
}

// matchesAt tries an anchored pattern at each of the openers, and yields where it matches and its groups, counted from there.
func matchesAt(source, openers string, pattern *regexp.Regexp) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		for at := 0; ; {
			next := strings.IndexAny(source[at:], openers)
			if next < 0 {
				return
			}
			at += next
			if groups := pattern.FindStringSubmatchIndex(source[at:]); groups == nil {
				at++
			} else if yield(at, groups) {
				at += groups[1]
			} else {
				return
			}
		}
	}
}
