package text_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/text"
)

func TestEscapesAreDecodedWithAWayBack(t *testing.T) {
	const source = `Zo\u00eb:\n\"a\\n\" \ud83d\ude00 \/`
	read := text.Unescape(source)
	require.Equal(t, "Zoë:\n\"a\\n\" 😀 /", read.Text)
	for part, written := range map[string]string{"Zoë": `Zo\u00eb`, "😀": `\ud83d\ude00`, `a\n`: `a\\n`, ":": ":"} {
		at := strings.Index(read.Text, part)
		span := read.Source(text.Span{Start: at, End: at + len(part)})
		assert.Equal(t, written, source[span.Start:span.End])
	}
}

func FuzzUnescapedJSONIsStillJSON(f *testing.F) {
	f.Add(`{"a":"\u0022\u005c\n\\n\ud800 \u00eb"}`)
	f.Fuzz(func(t *testing.T, document string) {
		read := text.UnescapeJSON(document).Text
		if json.Valid([]byte(document)) {
			require.True(t, json.Valid([]byte(read)), read)
		}
	})
}

func TestSpansThatOverlapAreReplacedAsOne(t *testing.T) {
	assert.Equal(t, "x d x", text.Replace("abc d e", []text.Span{{Start: 6, End: 7}, {Start: 1, End: 3}, {Start: 0, End: 2}}, "x"))
}
