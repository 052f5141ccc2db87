package recording

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/detect"
)

func TestAStandInHasTheShapeOfItsSecretAndNoneOfItsContent(t *testing.T) {
	const body = "q7Zp2Lm9Xw4Rt6Yb8Nc3Vd5Kf1Hg0JsTuWxy"
	for _, secret := range []string{
		"4111 1111 1111 1111", "3782-822463-10005", "５５５５５５５５５５５５４４４４",
		"sk-proj-" + body, "sk_live_" + body, "github_pat_" + body, "AKIA" + strings.ToUpper(body[:16]),
		"-----BEGIN RSA PRIVATE KEY-----\\n" + body + "\\n-----END RSA PRIVATE KEY-----",
	} {
		d, text := newDisguise(), "It is "+secret+", thanks"
		disguised := d.apply(text)
		require.NotEmpty(t, detect.FindSecrets(text), secret)
		assert.Equal(t, detect.FindSecrets(text), detect.FindSecrets(disguised), disguised)
		assert.NotContains(t, disguised, secret)
		assert.NotContains(t, disguised, body[:6])
		assert.Equal(t, disguised, d.apply(text))
		assert.NotEqual(t, disguised, newDisguise().apply(text))
	}
}

func TestOneCardGetsOneStandInHoweverItIsWritten(t *testing.T) {
	d := newDisguise()
	assert.Equal(t, d.apply("4111111111111111"), detect.Digits(d.apply("4111-1111-1111-1111")))
}
