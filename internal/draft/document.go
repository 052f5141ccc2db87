package draft

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A document is a written policy whose sentences are numbered from 1, so that each can be cited and accounted for.
type document struct {
	sentences []string
	// numbered is the whole text, headings too, with "[N]" before each sentence.
	numbered string
}

var (
	// wrapped finds a line break inside a sentence: before a small letter, a sum, or a number that marks no list.
	wrapped  = regexp.MustCompile(`(?m)^([^#\n].*[\p{L}\p{N},]) *\n *([\p{Ll}\p{Sc}]|\d+([.,]\d+)?( \p{Ll}|%))`)
	heading  = regexp.MustCompile(`^\s*(#+ |</?[\w -]+>\s*$)`)
	listMark = regexp.MustCompile(`^\s*([-*•]|\d+[.)])?\s+|^\s*`)
)

func newDocument(text string) document {
	for wrapped.MatchString(text) {
		text = wrapped.ReplaceAllString(text, "$1 $2")
	}
	var (
		d   document
		out strings.Builder
	)
	for line := range strings.Lines(text) {
		if heading.MatchString(line) || !strings.ContainsFunc(line, unicode.IsLetter) {
			out.WriteString(line)
			continue
		}
		mark := listMark.FindString(line)
		out.WriteString(mark)
		for rest, state := line[len(mark):], -1; strings.TrimSpace(rest) != ""; {
			var sentence string
			sentence, rest, state = uniseg.FirstSentenceInString(rest, state)
			d.sentences = append(d.sentences, strings.TrimSpace(sentence))
			fmt.Fprintf(&out, "[%d] %s ", len(d.sentences), strings.TrimSpace(sentence))
		}
		out.WriteString("\n")
	}
	d.numbered = out.String()
	return d
}

func (d document) has(number int) bool { return number >= 1 && number <= len(d.sentences) }

func (d document) cite(numbers []int) string {
	cited := make([]string, len(numbers))
	for i, number := range numbers {
		cited[i] = d.sentences[number-1]
	}
	return strings.Join(cited, " ")
}
