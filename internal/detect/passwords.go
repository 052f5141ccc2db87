package detect

import (
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/text"
)

// A password stops at a quote or a backslash, so that masking it never breaks a JSON text.
const (
	inAddress = `([^\s"'\\@]+(?:@[^\s"'\\@/,]+)*)@`
	inSetting = `=(?:\\?["'])?([^\s"'\\;&,:)][^\s"'\\;&,)]{3,})`
)

// passwordFormats each have a hint, which lets a text without it skip the pattern.
var passwordFormats = []struct {
	hint    string
	pattern *regexp.Regexp
}{
	{"://", regexp.MustCompile(`://[^\s"'\\:/?#\[]*:` + inAddress + `[\w\[]`)},
	{"@tcp(", regexp.MustCompile(`\w:` + inAddress + `tcp\(`)},
	{"password=", regexp.MustCompile(`(?i)password` + inSetting)},
	// With spaces, only a semicolon tells a connection string from a sentence.
	{" = ", regexp.MustCompile(`(?i);\s*(?:password|pwd) = (?:\\?["'])?([^\s"'\\;]{4,})(?:\\?["']|\s*;|\s*$)`)},
	// After ? or &, pwd is the passcode of a meeting's link, which is meant to be shared.
	{"pwd=", regexp.MustCompile(`(?i)(?:^|[;\s])pwd` + inSetting)},
	{"key=", regexp.MustCompile(`(?i)(?:account|sharedaccess)key` + inSetting)},
}

// noPassword knows a placeholder, a mask, a flag, and a port with the path after it.
var noPassword = regexp.MustCompile(`^(?:<.*|\[.*\]\W*|\$?\{[\w{}]+\}|\$[A-Z_]+|%\w+%|[*xX•.…]+|\d+[/?#].*|` +
	`(?i:(?:your|my|new)?[_-]?(?:pass|password|pwd|secret)(?:[_-]?here)?|true|false|null|none|reset|forgot|redacted))[.` + "`" + `]*$`)

// findPasswords finds the passwords in URLs and connection strings.
func findPasswords(prose string) (spans []text.Span) {
	for _, format := range passwordFormats {
		if !strings.Contains(prose, "=") && !strings.Contains(prose, "@") || text.IndexFold(prose, format.hint) < 0 {
			continue
		}
		for _, match := range format.pattern.FindAllStringSubmatchIndex(prose, -1) {
			if span := (text.Span{Start: match[2], End: match[3]}); !noPassword.MatchString(span.In(prose)) {
				spans = append(spans, span)
			}
		}
	}
	return spans
}
