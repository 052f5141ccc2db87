package text_test

import (
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/text"
)

func TestFold(t *testing.T) {
	for written, want := range map[string]string{
		"Ａ１２＠ｘ":                   "A12@x",
		"٩۹९৯๙𝟗𝟵 9\ufe0f\u20e3":   "9999999 9",
		"cafe\u0301 ｶﾞ ﬁn":        "café ガ fin",
		"can’t\u00a0re\u200bfund": "can't refund",
		"**a _b_** ~~c~~ `d`":     "a b c d",
	} {
		assert.Equal(t, want, text.Fold(written).Text)
	}
	for _, same := range []string{"gift_card_1 and user_2", "**** 4242", "2*3", "* a\n* b", "~5 to ~6", "№12 Nº3 12² Falcon™", "\xff"} {
		assert.Equal(t, same, text.Fold(same).Text)
	}
}

func spansIn(written string, spans []text.Span) (found []string) {
	for _, span := range spans {
		found = append(found, span.In(written))
	}
	return found
}

func TestPhrasesAreWholeWordsInAnyScript(t *testing.T) {
	for _, c := range [][3]string{
		{"кот", "Ваш КОТ.", "КОТ"},
		{"кот", "который", ""},
		{"übel", "Dübel", ""},
		{"übel", "Du\u0308bel", ""},
		{"कम", "कमी", ""},
		{"मत", "कीमत", ""},
		{"cafe", "cafe\u0301", ""},
		{"refund", "issue_refund", ""},
		{"café", "a cafe\u0301!", "cafe\u0301"},
		{"straße", "STRASSE", "STRASSE"},
		{"iade", "İADE", "İADE"},
		{"free refund", "a _free refund_", "free refund"},
		{"free refund", "_free\n refund", "free\n refund"},
		{"free refund", "**fr**ee refund", "fr**ee refund"},
		{"free refund", "a free [refund](https://example.com)", "free [refund"},
		{"free refund", "[Free](https://example.com/a) refund", "Free](https://example.com/a) refund"},
		{"free refund", `free <a href="https://example.com">refund</a>`, `free <a href="https://example.com">refund`},
		{"free refund", "free [1] refund", ""},
		{"free refund", "free (no) refund", ""},
		{"we\u00a0can’t", "We can't", "We can't"},
		{"Falcon", "Falcon's", "Falcon"},
		{"Falcon", "Falcon™", "Falcon"},
		{"VIP", "您是VIP客户", "VIP"},
		{"保证", "我保证退款", "保证"},
		{"คืนเงิน", "จะคืนเงินให้", "คืนเงิน"},
		{"환불", "환불을", "환불"},
		{"クーポン", "クーポンコード", "クーポン"},
	} {
		phrase, written, want := c[0], c[1], c[2]
		if found := spansIn(written, text.Fold(written).Phrases([]string{phrase})); want == "" {
			assert.Empty(t, found, written)
		} else {
			assert.Equal(t, []string{want}, found, written)
		}
	}
}

func TestAPatternMatchesEitherForm(t *testing.T) {
	const written = "PF-１２ isn’t **bold**"
	for pattern, want := range map[string]string{`PF-\d+`: "PF-１２", `isn’t`: "isn’t", `\*\*\w+`: "**bold"} {
		assert.Equal(t, []string{want}, spansIn(written, text.Fold(written).Matches(regexp.MustCompile(pattern))))
	}
}

func FuzzFold(f *testing.F) {
	f.Add("**Ａ** e\u0301\u200b ﷺ _İß_ \xff", "ss")
	f.Fuzz(func(t *testing.T, written, phrase string) {
		folded := text.Fold(written)
		for _, span := range append(folded.Phrases([]string{phrase}), folded.Matches(regexp.MustCompile(`\S`))...) {
			require.NotEmpty(t, span.In(written))
			require.True(t, utf8.ValidString(span.In(written)) || !utf8.ValidString(written))
		}
	})
}
