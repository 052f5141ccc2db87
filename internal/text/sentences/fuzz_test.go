package sentences_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/text/sentences"
)

// Cuts don't depend on how the text arrives, and never fall inside a character or a card number.
func FuzzScanner(f *testing.F) {
	f.Add("Hello. It is 4242. 4242\n4242 4242! 好。Bye", uint8(3))
	f.Add("4242\n4242\n4242\n4242\n", uint8(0))
	f.Add("๔๒๔๒.\n\u3164４２４２ 4242\n**4242. Bye**", uint8(1))
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		var whole, pieces sentences.Scanner
		whole.Scan(text)
		found := detect.FindSecrets(text)
		for arrived := 0; arrived < len(text); {
			arrived = min(len(text), arrived+1+int(step))
			before := pieces.End
			require.Equal(t, pieces.Scan(text[:arrived]), pieces.End > before)
			require.True(t, before <= pieces.End && pieces.End <= arrived)
			if pieces.End == before {
				continue
			}
			require.True(t, utf8.ValidString(text[:pieces.End]) || !utf8.ValidString(text))
			for _, secret := range found {
				require.False(t, secret.Kind == detect.Card && secret.Start < pieces.End && pieces.End < secret.End, "released %q", text[:pieces.End])
			}
		}
		require.Equal(t, whole.End, pieces.End)
	})
}
