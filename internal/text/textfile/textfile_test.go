package textfile_test

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

func TestEverySavedFormReadsLikeTheCleanFile(t *testing.T) {
	const clean = "reply: Désolé 抱歉\ncap: 5\n"
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return encoded
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte("\ufeff" + clean))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())

	for name, saved := range map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"CRLF":            "reply: Désolé 抱歉\r\ncap: 5\r\n",
		"CR":              "reply: Désolé 抱歉\rcap: 5\r",
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"gzip":            zipped.String(),
	} {
		text, err := textfile.Clean([]byte(saved))
		require.NoError(t, err, name)
		require.Equal(t, clean, string(text), name)
	}
}

func TestAnEncodingThatWouldBeAGuessNamesItsLine(t *testing.T) {
	for saved, line := range map[string]string{
		"cap: 5\nreply: D\xe9sol\xe9\n":       "line 2",
		"\ufeffcap: 5\nreply: D\xe9sol\xe9\n": "line 2",
		"a\x00:\x00 \x005\x00":                "line 1",
		"\x00a\x00:\x00 \x005":                "line 1",
	} {
		_, err := textfile.Clean([]byte(saved))
		require.EqualError(t, err, line+" is not UTF-8: save the file as UTF-8", "%q", saved)
	}
}
