// Package textfile reads text as people really save it: with a byte order
// mark, as UTF-16 from PowerShell, with Windows line ends, or gzipped.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var gzipMagic = []byte{0x1f, 0x8b}

// NewReader returns r's content as UTF-8 without a byte order mark. It leaves line ends alone.
func NewReader(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	// A short or failed peek is reported by the first read.
	if head, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(head, gzipMagic) {
		inflated, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("read gzip: %w", err)
		}
		return NewReader(inflated)
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}

// Clean returns a whole file as UTF-8 with Unix line ends. A legacy code page, or UTF-16 with
// no byte order mark, is an error, because a guess would put wrong letters before customers.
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
		// Read as UTF-8, the ASCII in UTF-16 is valid, with a NUL beside each letter.
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
		}
	}
	return text, nil
}

// Read is Clean for the file at path.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Clean(content)
}
