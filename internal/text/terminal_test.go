package text_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/text"
)

func TestATerminalGetsOnlyTextHoweverItIsSplit(t *testing.T) {
	const ordinary = "Grüße\t谢谢\u3000👩\u200d👩\u200d👧 ❤\ufe0f می\u200cخواهم שלום\u200f C:\\new \ufffd\n"
	for written, want := range map[string]string{
		ordinary:                      ordinary,
		"\x1b[2J\x1b]0;title\a":       `\u001b[2J\u001b]0;title\u0007`,
		"FAIL\rok\b\x00\x7f":          `FAIL\u000dok\u0008\u0000\u007f`,
		"\u009b31m\u0085":             `\u009b31m\u0085`,
		"\u202e001\u202c\u2067\u2028": `\u202e001\u202c\u2067\u2028`,
		"\x9b31m \xe2\x80.":           "\ufffd31m \ufffd\ufffd.",
	} {
		for size := 1; size <= len(written); size++ {
			var shown strings.Builder
			terminal := &text.Terminal{Raw: &shown}
			for piece := range slices.Chunk([]byte(written), size) {
				n, err := terminal.Write(piece)
				require.NoError(t, err)
				require.Len(t, piece, n)
			}
			require.Equal(t, want, shown.String(), "in pieces of %d", size)
		}
	}
}

func TestPrintableJSONKeepsItsValue(t *testing.T) {
	const value = "\\\u009b \\\u202e \x7f \x1b\r é 👍"
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	assert.JSONEq(t, string(encoded), text.Printable(string(encoded)))
}

func TestOneLineAndShorten(t *testing.T) {
	assert.Equal(t, `a b c\u001b`, text.OneLine(" a\r\n\tb\u2028c\x1b "))
	assert.Equal(t, "éé…", text.Shorten("éééé", 3))
	assert.Equal(t, "ééé", text.Shorten("ééé", 3))
}
