package text

import (
	"html"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A mark is a piece of markup. It is small, since half of a text may be marks.
type mark struct {
	start, end int32
	isBreak    bool
}

// shown is what a reader sees in the mark's place.
func (m mark) shown(source string) string {
	switch written := source[m.start:m.end]; {
	case m.isBreak:
		return "\n"
	case written[0] == '&':
		return FoldValue(html.UnescapeString(written))
	case written[0] == '\\':
		return written[1:]
	}
	return ""
}

const markupOpeners = `<&\`

// The tags are those that only style or break text. One that links stays, so that its address is checked.
var htmlOrEscape = regexp.MustCompile(`(?i)^(?:</?(?:[bius]|em|strong|span|code|mark|small|font|wbr)(?: [^<>/]*)?/?>|(</?(?:br|p|div|li|td)(?: [^<>/]*)?/?>)|` +
	`&#?\w{2,8};|\\[_*.@#+-])`)

// markup finds, in order, the Markdown and HTML that a reader doesn't see as it is written.
func markup(source string) []mark {
	var marks []mark
	for start, at := range matchesAt(source, markupOpeners, htmlOrEscape) {
		marks = append(marks, mark{int32(start), int32(start + at[1]), at[2] >= 0})
	}
	marks = appendEmphasis(marks, source)
	slices.SortFunc(marks, func(a, b mark) int { return int(a.start - b.start) })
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
