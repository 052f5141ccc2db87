// Package text gives text the form in which it is checked, and keeps the way back to how it was written.
package text

import (
	"sort"
	"strings"
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Mapped is a text that was made from another, its source.
type Mapped struct {
	Text string
	// edits are the places where the two differ, in order.
	edits []edit
}

// edit is small, since a text may have one for each character.
type edit struct{ textStart, textEnd, sourceStart, sourceEnd int32 }

// Source returns the part of the source that a span of Text was made from. It takes in the whole of any replacement that the span touches.
func (m Mapped) Source(span Span) Span {
	return Span{m.sourceOf(span.Start).Start, m.sourceOf(span.End - 1).End}
}

func (m Mapped) sourceOf(at int) Span {
	next := sort.Search(len(m.edits), func(i int) bool { return int(m.edits[i].textStart) > at })
	if next == 0 {
		return Span{at, at + 1}
	}
	last := m.edits[next-1]
	if at < int(last.textEnd) {
		return Span{int(last.sourceStart), int(last.sourceEnd)}
	}
	at += int(last.sourceEnd - last.textEnd)
	return Span{at, at + 1}
}

// mapper makes a Mapped from replacements, given in order. With none it copies nothing.
type mapper struct {
	source string
	text   strings.Builder
	edits  []edit
	copied int
}

func (m *mapper) replace(span Span, with string) {
	if m.edits == nil {
		m.text.Grow(len(m.source))
	}
	m.text.WriteString(m.source[m.copied:span.Start])
	m.edits = append(m.edits, edit{int32(m.text.Len()), int32(m.text.Len() + len(with)), int32(span.Start), int32(span.End)})
	m.text.WriteString(with)
	m.copied = span.End
}

func (m *mapper) done() Mapped {
	if m.edits == nil {
		return Mapped{Text: m.source}
	}
	m.text.WriteString(m.source[m.copied:])
	return Mapped{m.text.String(), m.edits}
}
