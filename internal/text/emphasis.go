package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const emphasisSymbols = "*_~`"

// appendEmphasis finds the pairs of Markdown marks that a reader sees as bold, italic, struck out or code.
// A mark with no partner, an underscore inside a word and the stars of a masked number are text.
func appendEmphasis(marks []mark, source string) []mark {
	const longestMark, manyMarks = 3, 1024
	var open [len(emphasisSymbols)][]mark
	for at := 0; ; {
		next := strings.IndexAny(source[at:], emphasisSymbols)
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
		waiting := &open[strings.IndexByte(emphasisSymbols, symbol)]
		this := mark{start: int32(run.Start), end: int32(run.End)}
		switch last := len(*waiting) - 1; {
		case last >= 0 && !unicode.IsSpace(before) && (symbol != '_' || !isAlphanumeric(after)):
			if len(marks) >= manyMarks && cap(marks)-len(marks) < 2 {
				// Grown step by step, a long list would leave four times its size in garbage.
				marks = slices.Grow(marks, max(len(marks), 2+strings.Count(source[at:], string(symbol))))
			}
			marks, *waiting = append(marks, (*waiting)[last], this), (*waiting)[:last]
		case !unicode.IsSpace(after) && (symbol != '_' || !isAlphanumeric(before)):
			*waiting = append(*waiting, this)
		}
	}
	return marks
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
