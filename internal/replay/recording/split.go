package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// Entry is the text of one conversation, or what is wrong at that place.
type Entry struct {
	File string
	Line int
	// Item counts from 1 in a file that is one JSON array, or a page of rows, and is otherwise 0.
	Item int
	Text []byte
	Err  error

	// rows stand in for Text where a tracing tool wrote the conversation.
	rows   []*row
	thread int
}

// Where names the entry's place.
func (e Entry) Where() string {
	if e.Item > 0 {
		return fmt.Sprintf("%s:%d#%d", e.File, e.Line, e.Item)
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

const longestEntry = 128 << 20

var errTooLong = fmt.Errorf("the conversation is larger than %d MB", longestEntry>>20)

// Split finds the conversations in a log, holding one at a time. It only matches
// brackets, so that parsing can go on in parallel and a broken line spoils no other.
func Split(name string, r io.Reader) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		text, err := textfile.NewReader(r)
		if err != nil {
			yield(Entry{File: name, Line: 1, Err: err})
			return
		}
		s := &splitter{input: bufio.NewReaderSize(text, 64<<10), line: 1}
		for s.skipSpace() {
			entry, found := s.next()
			if entry.File = name; found && !yield(entry) {
				return
			}
		}
		if !errors.Is(s.err, io.EOF) {
			yield(Entry{File: name, Line: s.line, Err: fmt.Errorf("the rest of the file can't be read: %w", s.err)})
		} else if s.items > 0 {
			yield(Entry{File: name, Line: s.line, Err: errors.New("the file ends before its array does")})
		}
	}
}

type splitter struct {
	input *bufio.Reader
	line  int
	err   error
	// items counts the conversations of the array that is open, if one is.
	items int
	// lineByLine is set once a whole conversation has stood on one line.
	lineByLine bool
}

func (s *splitter) next() (entry Entry, found bool) {
	entry.Line = s.line
	closed := false
	switch first := s.peek(); {
	case first == ',', first == ']' && s.items > 0:
		if s.read(); first == ']' {
			s.items = 0
		}
		return entry, false
	case first == '[' && s.items == 0:
		s.read()
		if !s.skipSpace() || s.peek() == ']' {
			if s.read(); s.err != nil {
				s.items = 1
			}
			return entry, false
		}
		opened := entry.Line
		entry.Line = s.line
		entry.Text, closed = s.value(nil, 0)
		if closed && isMessage(entry.Text) {
			entry.Line = opened
			entry.Text, closed = s.value(append([]byte{'['}, entry.Text...), 1)
		} else if closed || entry.Line > opened {
			s.items = 1
		}
	default:
		if s.items > 0 {
			s.items++
		}
		entry.Text, closed = s.value(nil, 0)
	}
	entry.Item = s.items
	s.lineByLine = s.lineByLine || closed && s.items == 0 && s.line == entry.Line
	if len(entry.Text) >= longestEntry {
		entry.Text, entry.Err = nil, errTooLong
	}
	return entry, true
}

// value reads on until every bracket is closed, or until it is plain that one never will be.
func (s *splitter) value(text []byte, depth int) (_ []byte, closed bool) {
	bracketed := depth > 0 || s.peek() == '{' || s.peek() == '['
	inString, escaped := false, false
	for {
		c := s.read()
		if s.err != nil {
			return text, false
		}
		if c == '\n' && (!bracketed || inString || s.startsAnother(text)) {
			return text, false
		}
		if len(text) < longestEntry {
			text = append(text, c)
		}
		switch {
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 && bracketed {
				return text, true
			}
		}
	}
}

// startsAnother tells the line after a truncated one from the next line of indented JSON.
func (s *splitter) startsAnother(text []byte) bool {
	if next := s.peek(); next != '{' && next != '[' {
		return false
	}
	text = bytes.TrimSpace(text)
	if s.lineByLine || !bytes.ContainsAny(text[len(text)-1:], ",[:") {
		return true
	}
	firstKey, _, hasKey := bytes.Cut(text[:min(len(text), 64)], []byte(":"))
	ahead, _ := s.input.Peek(len(firstKey)) // a short peek is only unequal
	return hasKey && bytes.Equal(ahead, firstKey)
}

// read gives every kind of line end as one \n.
func (s *splitter) read() byte {
	if s.err != nil {
		return 0
	}
	var c byte
	if c, s.err = s.input.ReadByte(); c == '\r' {
		if c = '\n'; s.peek() == '\n' {
			_, s.err = s.input.ReadByte()
		}
	}
	if c == '\n' {
		s.line++
	}
	return c
}

func (s *splitter) peek() byte {
	if s.err != nil {
		return 0
	}
	next, err := s.input.Peek(1)
	if err != nil {
		s.err = err
		return 0
	}
	return next[0]
}

// skipSpace reports whether anything follows. Files that were joined have byte order marks in the middle.
func (s *splitter) skipSpace() bool {
	const mark, dosEnd = "\ufeff", 0x1a
	for {
		switch s.peek() {
		case ' ', '\t', '\r', '\n', dosEnd:
			s.read()
		case mark[0]:
			if ahead, _ := s.input.Peek(len(mark)); string(ahead) != mark {
				return true
			}
			_, s.err = s.input.Discard(len(mark))
		default:
			return s.err == nil
		}
	}
}

// isMessage tells the first item of one conversation from the first of a list of conversations.
func isMessage(text []byte) bool {
	item, err := jsondoc.Parse(text)
	if err != nil {
		return bytes.HasPrefix(bytes.TrimLeft(text, "{ \t\n"), []byte(`"role"`))
	}
	_, traced := spansIn(item)
	return has(item, "role", "type") && (!traced || has(item, "role", "call_id")) && !member(item, "messages", "input", "request", "function").Exists()
}
