package detect_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/detect"
)

const jwt = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiJDMSJ9.dBjftJeZ4CVPmB92K27uhbUJU1p1r"

func TestSecretsAreMaskedHoweverTheyAreWritten(t *testing.T) {
	// Keys are split so that secret scanners pass over this file.
	for text, want := range map[string]string{
		"redis://app:Zq81mTr5Lw@cache.example:6379":    "redis://app:[password]@cache.example:6379",
		"amqp://:p@ssw0rd@mq":                          "amqp://:[password]@mq",
		"app:Zq81mTr5Lw@tcp(db:3306)/shop":             "app:[password]@tcp(db:3306)/shop",
		"Server = db; Password = Zq81mTr5Lw; Uid = sa": "Server = db; Password = [password]; Uid = sa",
		"Server=db;Uid=sa;Pwd=Zq81mTr5Lw;":             "Server=db;Uid=sa;Pwd=[password];",
		`{"e":"host=db password='Zq81mTr5Lw'"}`:        `{"e":"host=db password='[password]'"}`,
		"Bearer " + jwt:                                "Bearer [secret key]",
		"https://api.example/?access_token=" + jwt:     "https://api.example/?access_token=[secret key]",
		"4242424242424242":                             "[card number]",
		"Card 4242 4242 4242 4242 12/29":               "Card [card number] 12/29",
		"5555-5555-5555-4444.":                         "[card number].",
		"3782 822463 10005":                            "[card number]",
		"4242\u00a04242\u20134242\u200b4242":           "[card number]",
		"卡号４２４２４２４２４２４２４２４２":                           "卡号[card number]",
		"۴۲۴۲ ४२४२ ৪২৪২ ๔๒๔๒":                          "[card number]",
		"4242 4242 4242 **4242**":                      "[card number]**",
		`"4242 4242 4242 \u0664\u0662\u0664\u0662"`:    `"[card number]"`,
		"4 2 4 2 4 2 4 2 4 2 4 2 4 2 4 2":              "[card number]",
		"1. 4242 4242 4242 4242":                       "1. [card number]",
		`{"a":"x\n4242424242424242"}`:                  `{"a":"x\n[card number]"}`,
		"key sk-" + "proj-Ab3dEf6hIj9kLm2nOp5q":        "key [secret key]",
		"sk_live" + "_Ab3dEf6hIj9kLm2nOp5q":            "[secret key]",
		"AKIA" + "IOSFODNN7EXAMPLE.":                   "[secret key].",
	} {
		assert.Equal(t, want, detect.Mask(text))
	}
}

func TestLookAlikesAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"4242424242424241", "1234567812345670", "ending in 4242", "**** **** **** 4242", "0.4242424242424242",
		"9400 4242 4242 4242 4242 00", "DE89 4242 4242 4242 4242 00", "1Z4242424242424242", "42424242424242424242",
		"424-242-4242 424-242", "call +4915123456787.", "task-management-for-everyone-2026", "sk-ii-facial-treatment-essence",
		"https://shop.example/sk-ii-moisturizing-cream-5f3a9c2e7b1d", "sk-xxxxxxxxxxxxxxxxxxxxxxxx",
		"postgres://user:password@host", "redis://app:****@cache", "redis://app:[password]@cache", "Password=<yours>;", "Login = your email; password = whatever you chose", "password=${DB_PASSWORD}",
		"https://shop.example:8443/u/lee@example.org", "ssh://git@host:22", "https://meet.example/j/1?pwd=Zq81mTr5Lw", "/login?reset_password=true",
		"https://shop.example/label?token=" + jwt, "eyJhbGciOiJIUzI1NiJ9",
	} {
		assert.Empty(t, detect.FindSecrets(text), text)
	}
}

func TestAResultKeepsOnlyDigitsThatItGivesAsSomethingElse(t *testing.T) {
	const digits = "4242424242424242"
	for _, kept := range []string{`{"gtin":"%s"}`, "FedEx %s", `{"paid":"card","trackingNumbers":["%s"]}`} {
		assert.Contains(t, detect.MaskResult(fmt.Sprintf(kept, digits)), digits)
	}
	for _, masked := range []string{"%s", `{"number":"%s"}`, `{"card":{"full":"%s"}}`, `{"kreditkarte":"%s"}`} {
		assert.NotContains(t, detect.MaskResult(fmt.Sprintf(masked, digits)), digits)
	}
}

func TestAnAnswerKeepsWhatWasGivenAsSomethingElse(t *testing.T) {
	t.Parallel()
	const digits = "4000056655665556"
	assert.Contains(t, detect.MaskAnswer("", "My order number is "+digits), digits)
	assert.Contains(t, detect.MaskAnswer("What is your order number?", digits), digits)
	assert.NotContains(t, detect.MaskAnswer("What is your order number?", "My card is "+digits), digits)
	assert.NotContains(t, detect.MaskAnswer("How can I help?", digits), digits)
}
