package sse_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

func rewrite(t *testing.T, source io.Reader) string {
	t.Helper()
	var written []byte
	for events := sse.NewReader(source); ; {
		event, err := events.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return string(written)
		}
		written = sse.Append(written, event)
	}
}

func TestEveryFramingReadsAlike(t *testing.T) {
	const clean = "event: a\ndata: [1, 2]\n\ndata: 3\n\n"
	for _, stream := range []string{
		clean,
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(strings.TrimSuffix(clean, "\n"), "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		"\ufeffevent:a\n: comment\nid: 7\ndata:[1,\ndata:2]\n\nevent: empty\n\n\ndata:3",
	} {
		require.Equal(t, clean, rewrite(t, strings.NewReader(stream)))
		require.Equal(t, clean, rewrite(t, iotest.OneByteReader(strings.NewReader(stream))))
	}
}

func FuzzSplitsDoNotMatter(f *testing.F) {
	f.Add("data: a\r\n\r\ndata: b\r\revent: c\ndata\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole := rewrite(t, strings.NewReader(stream))
		require.Equal(t, whole, rewrite(t, iotest.OneByteReader(strings.NewReader(stream))))
		require.Equal(t, whole, rewrite(t, strings.NewReader(whole)))
	})
}
