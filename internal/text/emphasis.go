package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// emphasis finds, in order, the pairs of Markdown marks that a reader sees as bold, italic, struck out or code.
// A mark with no partner, an underscore inside a word and the stars of a masked number are text.
func emphasis(source string) []Span {
	const symbols, longestMark = "*_~`", 3
	var marks []Span
	var open [len(symbols)][]Span
	for at := 0; ; {
		next := strings.IndexAny(source[at:], symbols)
		if next < 0 {
			break
		}
		run := Span{at + next, at + next}
		symbol := source[run.Start]
		for run.End < len(source) && source[run.End] == symbol {
			run.End++
		}
		at = run.End
		if size := run.End - run.Start; size > longestMark || symbol == '~' && size != 2 {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(source[:run.Start])
		after, _ := utf8.DecodeRuneInString(source[run.End:])
		waiting := &open[strings.IndexByte(symbols, symbol)]
		switch last := len(*waiting) - 1; {
		case last >= 0 && !unicode.IsSpace(before) && (symbol != '_' || !isAlphanumeric(after)):
			marks, *waiting = append(marks, (*waiting)[last], run), (*waiting)[:last]
		case !unicode.IsSpace(after) && (symbol != '_' || !isAlphanumeric(before)):
			*waiting = append(*waiting, run)
		}
	}
	slices.SortFunc(marks, func(a, b Span) int { return a.Start - b.Start })
	return marks
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
