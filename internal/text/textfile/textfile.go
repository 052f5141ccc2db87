// Package textfile reads text as people really save it: with a byte order
// mark, as UTF-16 from PowerShell, with Windows line ends, or gzipped.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var gzipMagic = []byte{0x1f, 0x8b}

// NewReader returns r's content as UTF-8 without a byte order mark. It leaves line ends alone.
func NewReader(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	// A short or failed peek is reported by the first read.
	head, _ := buffered.Peek(3)
	switch {
	case bytes.HasPrefix(head, gzipMagic):
		inflated, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("read gzip: %w", err)
		}
		return NewReader(inflated)
	case bytes.HasPrefix(head, []byte("\ufeff")):
		_, err := buffered.Discard(len(head))
		return buffered, err
	case len(head) < 2:
		return buffered, nil
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return fromUTF16(buffered, unicode.LittleEndian), nil
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return fromUTF16(buffered, unicode.BigEndian), nil
	}
	return buffered, nil
}

func fromUTF16(r io.Reader, order unicode.Endianness) io.Reader {
	return transform.NewReader(r, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}

// Clean returns a whole file as UTF-8 with Unix line ends. A legacy code page is
// an error, because guessing which one would put wrong letters before customers.
func Clean(content []byte) ([]byte, error) {
	r, err := NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
		}
	}
	return text, nil
}
