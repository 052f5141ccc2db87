package scenarios

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/text"
)

const (
	defaultWidth = 100
	labelWidth   = 10
	entryIndent  = "    "
)

// ink is an ANSI style.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	dim    ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

// page lays out text for a terminal.
type page struct {
	strings.Builder
	color bool
	width int
}

func (p *page) blank() { p.WriteByte('\n') }

// line lets no model or customer steer the terminal.
func (p *page) line(style ink, words string) {
	words = text.Printable(strings.ReplaceAll(words, "\n", " "))
	if p.color && style != plain {
		words = "\x1b[" + string(style) + "m" + words + "\x1b[0m"
	}
	p.WriteString(words + "\n")
}

func (p *page) paragraph(style ink, text string) {
	for _, line := range wrap(text, p.width) {
		p.line(style, line)
	}
}

// entry writes text beside its label.
func (p *page) entry(label string, style ink, text string) {
	for _, line := range wrap(text, p.width-len(entryIndent)-labelWidth) {
		p.line(style, fmt.Sprintf("%s%-*s%s", entryIndent, labelWidth, label, line))
		label = ""
	}
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
