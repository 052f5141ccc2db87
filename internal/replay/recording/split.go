package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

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

	// root is Text, once it has been parsed.
	root jsondoc.Value
	// rows stand in for Text where a tracing tool wrote the conversation.
	rows []*row
}

// Where names the entry's place.
func (e Entry) Where() string {
	if e.Item > 0 {
		return fmt.Sprintf("%s:%d#%d", e.File, e.Line, e.Item)
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

const longestEntry = 128 << 20

// Split finds the conversations in a log, holding one at a time. It only matches brackets, so that a broken line spoils no other.
func Split(name string, r io.Reader) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		s := &splitter{line: 1}
		if s.input, s.err = textfile.NewReader(r); s.skipSpace() && s.peek(0) != '{' && s.peek(0) != '[' {
			if err := nameFormat(unreadFiles, s.ahead(0, 8<<10)); err != nil {
				yield(Entry{File: name, Line: s.line, Err: err})
				return
			}
		}
		for s.skipSpace() {
			entry, found := s.next()
			if entry.File = name; found && !yield(entry) {
				return
			}
		}
		if !errors.Is(s.err, io.EOF) {
			yield(Entry{File: name, Line: s.line, Err: fmt.Errorf("the rest of the file can't be read: %w", s.err)})
		} else if s.inArray {
			yield(Entry{File: name, Line: s.line, Err: errors.New("the file ends before its array does")})
		}
	}
}

type splitter struct {
	input io.Reader
	// rest has been read from input, and not yet taken. It begins on line.
	rest []byte
	line int
	err  error
	// inArray is set within an array of conversations, of which items have been taken.
	inArray bool
	items   int
	// lineByLine is set once a whole conversation has stood on one line.
	lineByLine bool
}

func (s *splitter) next() (entry Entry, found bool) {
	switch first := s.peek(0); {
	case first == ',':
	case first == ']' && s.inArray:
		s.inArray, s.items = false, 0
	case first == '[' && !s.inArray && s.opensConversations():
		s.inArray = true
	default:
		if s.inArray {
			s.items++
		}
		end, closed := s.endOfValue(0)
		entry = Entry{Line: s.line, Item: s.items, Text: s.take(end)}
		s.lineByLine = s.lineByLine || closed && !s.inArray && s.line == entry.Line
		if end >= longestEntry {
			entry.Text, entry.Err = nil, fmt.Errorf("the conversation is larger than %d MB", longestEntry>>20)
			s.rest, s.err = nil, entry.Err
		}
		return entry, true
	}
	s.take(1)
	return entry, false
}

// opensConversations tells an array of conversations from one conversation's array of messages, by its first item.
func (s *splitter) opensConversations() bool {
	start := 1
	for isSpace(s.peek(start)) {
		start++
	}
	if first := s.peek(start); first == ']' || first == 0 {
		return true
	}
	end, closed := s.endOfValue(start)
	item, err := jsondoc.Parse(s.rest[start:end])
	if err != nil {
		isMessage := bytes.HasPrefix(bytes.TrimLeft(s.rest[start:end], "{ \t\r\n"), []byte(`"role"`))
		return closed && !isMessage || !closed && bytes.ContainsAny(s.rest[:start], "\r\n")
	}
	_, traced := spansIn(item)
	return !has(item, "role", "type") || traced && !has(item, "role", "call_id") || member(item, "messages", "input", "request", "function").Exists()
}

// endOfValue reads on from start until every bracket is closed, or until it is plain that one never will be.
func (s *splitter) endOfValue(start int) (end int, closed bool) {
	bracketed, depth, inString := s.peek(start) == '{' || s.peek(start) == '[', 0, false
	for end = start; end < longestEntry && (end < len(s.rest) || len(s.ahead(end, 1)) > 0); end++ {
		switch c := s.rest[end]; {
		case c == '\n' || c == '\r':
			if !bracketed || inString || s.startsAnother(s.rest[start:end], end+1) {
				return end, false
			}
		case c == '"':
			inString = !inString
		case c == '\\' && inString:
			if next := s.peek(end + 1); next == '"' || next == '\\' {
				end++
			}
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 && bracketed {
				return end + 1, true
			}
		}
	}
	return end, false
}

// startsAnother tells the line after a truncated text from the next line of indented JSON.
func (s *splitter) startsAnother(text []byte, line int) bool {
	if next := s.peek(line); next != '{' && next != '[' {
		return false
	}
	text = bytes.TrimSpace(text)
	firstKey, _, hasKey := bytes.Cut(text[:min(len(text), 64)], []byte(":"))
	return s.lineByLine || !bytes.ContainsAny(text[len(text)-1:], ",[:") || hasKey && bytes.Equal(s.ahead(line, len(firstKey)), firstKey)
}

// ahead returns n bytes of rest from start, or fewer at the end of the input.
func (s *splitter) ahead(start, n int) []byte {
	for len(s.rest) < start+n && s.err == nil {
		var read int
		s.rest = slices.Grow(s.rest, 4<<10)
		read, s.err = s.input.Read(s.rest[len(s.rest):cap(s.rest)])
		s.rest = s.rest[:len(s.rest)+read]
	}
	return s.rest[min(start, len(s.rest)):min(start+n, len(s.rest))]
}

// peek returns 0 at the end of the input.
func (s *splitter) peek(at int) byte {
	if next := s.ahead(at, 1); len(next) > 0 {
		return next[0]
	}
	return 0
}

// take counts every kind of line end as one line.
func (s *splitter) take(n int) []byte {
	s.line += bytes.Count(s.rest[:n], []byte("\n")) + bytes.Count(s.rest[:n], []byte("\r")) - bytes.Count(s.ahead(0, n+1), []byte("\r\n"))
	taken := s.rest[:n:n]
	s.rest = s.rest[n:]
	return taken
}

// skipSpace reports whether anything follows. Files that were joined have byte order marks in the middle.
func (s *splitter) skipSpace() bool {
	for {
		if mark := "\ufeff"; string(s.ahead(0, len(mark))) == mark {
			s.take(len(mark))
		} else if isSpace(s.peek(0)) {
			s.take(1)
		} else {
			return len(s.rest) > 0
		}
	}
}

// isSpace includes the mark with which DOS ends a file.
func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == 0x1a }
