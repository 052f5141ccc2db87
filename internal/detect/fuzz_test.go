package detect_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/detect"
)

func FuzzMask(f *testing.F) {
	for _, seed := range []string{"4242 4242 4242 4242", "３７８２-822463-10005, 12/29", `\nsk-abcdefghijklmnop0123456789`, "order 1234567890123"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		matches, masked, start := detect.FindSecrets(text), detect.Mask(text), 0
		for _, match := range matches {
			require.True(t, start <= match.Start && match.Start < match.End && match.End <= len(text), "%v", matches)
			start = match.Start
		}
		require.True(t, (len(matches) == 0) == (masked == text) || strings.Contains(text, `\u`))
		require.True(t, utf8.ValidString(masked) || !utf8.ValidString(text), "a character was split: %q", masked)

		const card = "5555 5555 5555 4444"
		require.NotContains(t, detect.Mask(text+"; card: "+card+" or "+text), "; card: "+card+" or ", "no text around a card hides it")
	})
}
