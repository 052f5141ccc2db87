// Package sse reads and writes server-sent events. The gateway sends on only
// what Append writes, so a client never has to agree with Reader about framing.
package sse

import (
	"bufio"
	"bytes"
	"io"
	"slices"
)

// KeepAlive is a comment, which clients skip.
const KeepAlive = ": keep-alive\n\n"

// Event is one event. Name is empty in streams that send only data.
type Event struct {
	Name string
	Data []byte
}

// Append writes an event whose data is JSON, or any other single line.
func Append(stream []byte, event Event) []byte {
	// A held stream grows by many small events, and append would copy it more often.
	if need := len(event.Name) + len(event.Data) + len("event: \ndata: \n\n"); cap(stream)-len(stream) < need {
		stream = slices.Grow(stream, need+len(stream))
	}
	if event.Name != "" {
		stream = append(append(append(stream, "event: "...), event.Name...), '\n')
	}
	stream = append(append(stream, "data: "...), event.Data...)
	// Outside its strings JSON may hold line breaks, where a space means the same.
	data := stream[len(stream)-len(event.Data):]
	if bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0 {
		for i, c := range data {
			if c == '\n' || c == '\r' {
				data[i] = ' '
			}
		}
	}
	return append(stream, "\n\n"...)
}

// Reader reads events. The caller bounds how much its source may send.
type Reader struct {
	lines   *bufio.Scanner
	started bool
	afterCR bool
	scanned int
	cut     bool
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader {
	r := &Reader{lines: bufio.NewScanner(source)}
	r.lines.Buffer(make([]byte, 2048), 1<<30)
	r.lines.Split(r.splitLines)
	return r
}

// Next returns the next event that has data, or io.EOF. The data is never written over.
func (r *Reader) Next() (Event, error) {
	var name string
	var data []byte
	for r.lines.Scan() {
		line := r.lines.Bytes()
		if !r.started {
			line, r.started = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(field) == "data":
			if len(data) > 0 {
				data = append(data, '\n')
			}
			data = append(data, value...)
		case string(field) == "event":
			name = string(value)
		case len(line) == 0 && len(data) > 0:
			return Event{name, data}, nil
		case len(line) == 0:
			name = ""
		}
	}
	if err := r.lines.Err(); err != nil {
		return Event{}, err
	}
	// Some servers end without the blank line. If the data was cut, its JSON says so.
	if r.cut = len(data) > 0; r.cut {
		return Event{name, data}, nil
	}
	return Event{}, io.EOF
}

// Cut reports whether the source ended within the last event.
func (r *Reader) Cut() bool { return r.cut }

// splitLines ends lines at LF, CRLF or CR, without waiting to see what follows a CR.
func (r *Reader) splitLines(buffered []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(buffered) > 0 && buffered[0] == '\n' {
		start = 1
	}
	// Resuming the search keeps a long line that arrives in small pieces linear.
	from := max(start, r.scanned)
	end := len(buffered)
	if lf := bytes.IndexByte(buffered[from:], '\n'); lf >= 0 {
		end = from + lf
	}
	if cr := bytes.IndexByte(buffered[from:end], '\r'); cr >= 0 {
		end = from + cr
	}
	switch {
	case end < len(buffered):
		r.afterCR, r.scanned = buffered[end] == '\r', 0
		return end + 1, buffered[start:end], nil
	case !atEOF:
		r.scanned = end
		return 0, nil, nil
	}
	if r.scanned = 0; end > start {
		return end, buffered[start:], nil
	}
	return 0, nil, nil
}
