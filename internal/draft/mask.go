package draft

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// shortestCredential spares a placeholder such as 0 or "", which would be masked all over the conversation.
const shortestCredential = 3

var (
	// field reads JSON, and also Python's way of printing it.
	field = regexp.MustCompile(`["']([\w -]+)["']\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|\d+)`)
	// unquote leaves only the quotes that were inside a string.
	unquote = strings.NewReplacer(`\"`, `"`, `"`, " ")
	// credential matches the end of a name, since "pin_status" and "token_count" hold none.
	credential = regexp.MustCompile(`\b(pass ?(word|code|phrase)|pin|otp|cvv|cvc|ssn|secret|token|(api|secret|private|access) ?key|(otp|pin|security|verification|one time) code|security answer)$`)
)

// A masker hides one conversation's secrets. A password has no shape to know it by, so it goes
// by the fields that name one, and hides their values wherever else they were said.
type masker struct{ credentials *regexp.Regexp }

func newMasker(messages []turn.Message) masker {
	values := map[string]bool{}
	for _, message := range messages {
		text := message.Text + "\n" + callsText(message.Calls)
		// A dispatcher's arguments and an MCP result may be JSON within a string.
		nested := unquote.Replace(text)
		for _, pair := range append(field.FindAllStringSubmatch(text, -1), field.FindAllStringSubmatch(nested, -1)...) {
			if credential.MatchString(strings.Join(names.Words(pair[1]), " ")) {
				written := strings.Trim(pair[2], `"'`)
				said := written
				_ = json.Unmarshal([]byte(pair[2]), &said) // Only a JSON string has escapes to undo.
				values[written], values[said] = true, true
			}
		}
	}
	var patterns []string
	// The longest goes first, as one may begin with another.
	for _, value := range slices.SortedFunc(maps.Keys(values), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= shortestCredential {
			patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD")))
		}
	}
	if patterns == nil {
		return masker{}
	}
	return masker{regexp.MustCompile(strings.Join(patterns, "|"))}
}

func (m masker) mask(said string) string {
	// Cards go first, since a PIN may be part of one.
	said = detect.Mask(said)
	if m.credentials == nil {
		return said
	}
	var spans []text.Span
	for _, at := range m.credentials.FindAllStringIndex(said, -1) {
		if !splitsNumber(said, at[0]) && !splitsNumber(said, at[1]) {
			spans = append(spans, text.Span{Start: at[0], End: at[1]})
		}
	}
	return text.Replace(said, spans, "[credential]")
}

// splitsNumber tells a PIN from the same digits in an order's number.
func splitsNumber(text string, at int) bool {
	return at > 0 && at < len(text) && strings.Trim(text[at-1:at+1], "0123456789") == ""
}

// quote masks before it clips, which could leave half of a secret.
func (m masker) quote(text string) string { return clip(m.mask(text), messageBytes) }
