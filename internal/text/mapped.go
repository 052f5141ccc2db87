// Package text gives text the form in which it is checked, and keeps the way back to how it was written.
package text

import (
	"sort"
	"strings"
	"sync"
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Mapped is a text that was made from another, its source.
type Mapped struct {
	Text string
	// edits gives the places where the two differ, in order, and is nil if there are none.
	edits func() []edit
}

// edit is small, since a text may have one for each character.
type edit struct{ textStart, textEnd, sourceStart, sourceEnd int32 }

// Source returns the part of the source that a span of Text was made from. It takes in the whole of any replacement that the span touches.
func (m Mapped) Source(span Span) Span {
	return Span{m.sourceOf(span.Start).Start, m.sourceOf(span.End - 1).End}
}

func (m Mapped) sourceOf(at int) Span {
	var edits []edit
	if m.edits != nil {
		edits = m.edits()
	}
	next := sort.Search(len(edits), func(i int) bool { return int(edits[i].textStart) > at })
	if next == 0 {
		return Span{at, at + 1}
	}
	last := edits[next-1]
	if at < int(last.textEnd) {
		return Span{int(last.sourceStart), int(last.sourceEnd)}
	}
	at += int(last.sourceEnd - last.textEnd)
	return Span{at, at + 1}
}

// mapped makes a text from the replacements that rewrite gives, in order. With none it copies nothing.
// The way back is larger than the text and seldom asked for, so only then is rewrite run again to note it.
func mapped(source string, rewrite func(*mapper)) Mapped {
	m := mapper{source: source}
	if rewrite(&m); m.count == 0 {
		return Mapped{Text: source}
	}
	m.text.WriteString(source[m.copied:])
	count := m.count
	return Mapped{m.text.String(), sync.OnceValue(func() []edit {
		again := mapper{source: source, edits: make([]edit, 0, count)}
		rewrite(&again)
		return again.edits
	})}
}

type mapper struct {
	source string
	text   strings.Builder
	// edits is nil unless they are wanted.
	edits         []edit
	copied, count int
}

func (m *mapper) replace(span Span, with string) {
	if m.count++; m.count == 1 {
		m.text.Grow(len(m.source))
	}
	m.text.WriteString(m.source[m.copied:span.Start])
	if m.edits != nil {
		m.edits = append(m.edits, edit{int32(m.text.Len()), int32(m.text.Len() + len(with)), int32(span.Start), int32(span.End)})
	}
	m.text.WriteString(with)
	m.copied = span.End
}
