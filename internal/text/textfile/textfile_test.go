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
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(clean)
		require.NoError(t, err)
		return encoded
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte("\ufeff" + clean))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())

	for name, saved := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\ufeff" + clean,
		"CRLF":             "reply: Désolé 抱歉\r\ncap: 5\r\n",
		"CR":               "reply: Désolé 抱歉\rcap: 5\r",
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE no mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"gzip":             zipped.String(),
	} {
		text, err := textfile.Clean([]byte(saved))
		require.NoError(t, err, name)
		require.Equal(t, clean, string(text), name)
	}
}

func TestALegacyCodePageNamesItsLine(t *testing.T) {
	_, err := textfile.Clean([]byte("cap: 5\nreply: D\xe9sol\xe9\n"))
	require.EqualError(t, err, "line 2 is not UTF-8: save the file as UTF-8")
}
