package text

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a character can move a terminal's cursor, give it orders or reorder a line.
// Joiners and the marks that ordinary Arabic and Hebrew need don't.
func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u2028' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// Printable writes what could steer a terminal as a \u escape, so JSON keeps its value. Bytes that aren't UTF-8 become U+FFFD.
func Printable(text string) string {
	if !strings.ContainsFunc(text, steers) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steers(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine is Printable with one space for each run of white space.
func OneLine(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// Shorten cuts a text to most characters, of which the last is then an ellipsis.
func Shorten(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}

// Terminal makes all that is written to it Printable. It is safe for concurrent use.
type Terminal struct {
	// Raw is where it goes.
	Raw io.Writer

	mu sync.Mutex
	// begun is a character that the last write ended in the middle of.
	begun string
}

func (t *Terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.begun + string(data)
	whole := len(text)
	for at := max(0, whole-utf8.UTFMax+1); at < whole; at++ {
		if !utf8.FullRuneInString(text[at:]) {
			whole = at
		}
	}
	t.begun = strings.Clone(text[whole:])
	if _, err := io.WriteString(t.Raw, Printable(text[:whole])); err != nil {
		return 0, err
	}
	return len(data), nil
}
