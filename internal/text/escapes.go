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

// Edit puts With in place of a span.
type Edit struct {
	Span
	With string
}

// Edited makes the edits to source. Those that overlap are made as one, with the first one's text.
func Edited(source string, edits []Edit) string {
	var out strings.Builder
	done := 0
	for i, edit := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return a.Start - b.Start }) {
		if i == 0 || edit.Start >= done {
			out.WriteString(source[done:edit.Start] + edit.With)
		}
		done = max(done, edit.End)
	}
	return out.String() + source[done:]
}

// Replace puts with in place of each span of source.
func Replace(source string, spans []Span, with string) string {
	edits := make([]Edit, len(spans))
	for i, span := range spans {
		edits[i] = Edit{span, with}
	}
	return Edited(source, edits)
}
