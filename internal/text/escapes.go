package text

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var escape = regexp.MustCompile(`^(?:\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt])`)

// Unescape decodes the escapes in the inside of a JSON string.
func Unescape(escaped string) Mapped {
	return unescape(escaped, func(decoded string) string { return decoded })
}

// UnescapeJSON decodes the escapes in a JSON text as far as it stays JSON, and even if it
// is cut off. So quotes and backslashes stay escaped, and a line break becomes a space.
func UnescapeJSON(document string) Mapped {
	return unescape(document, func(decoded string) string {
		switch {
		case decoded == `"` || decoded == `\`:
			return `\` + decoded
		case decoded < " ":
			return " "
		}
		return decoded
	})
}

func unescape(source string, fit func(decoded string) string) Mapped {
	return mapped(source, func(m *mapper) {
		for start, at := range matchesAt(source, `\`, escape) {
			span := Span{start, start + at[1]}
			var decoded string
			_ = json.Unmarshal([]byte(`"`+span.In(source)+`"`), &decoded) // the pattern takes only valid escapes
			m.replace(span, fit(decoded))
		}
	})
}

// Replace puts with in place of each span of source. Spans that overlap are replaced as one.
func Replace(source string, spans []Span, with string) string {
	var out strings.Builder
	done := 0
	for i, span := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.Start - b.Start }) {
		if i == 0 || span.Start >= done {
			out.WriteString(source[done:span.Start] + with)
		}
		done = max(done, span.End)
	}
	return out.String() + source[done:]
}
