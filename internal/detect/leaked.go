package detect

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/text"
)

// thinkingTag matches a tag, giving its slash and its name, or a chat template's token. A closing token gives only the third group.
var thinkingTag = regexp.MustCompile(`[<\[◁](/?)(?:\w+:)?((?i:thinking|think|reasoning|thoughts?|scratchpad))(?:\s+\w+=[^<>]*)?\s*[>\]▷]` +
	`|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|thought)|<\|(?i:(?:start|begin)_(?:of_)?(?:think|thought))\w*\|>` +
	`|(<\|channel\|>final<\|message\|>|<channel\|>|<\|(?i:end_(?:of_)?(?:think|thought))\w*\|>)`)

// Thinking returns the places of a model's thinking, with its tags. A tag that is never closed runs to the end.
// One that was never opened runs from the start, since some chat templates write the opening tag themselves.
func Thinking(reply string) (spans []text.Span) {
	tags := thinkingTag.FindAllStringSubmatchIndex(reply, -1)
	if tags == nil {
		return nil
	}
	prose, open, start, done := withoutCode(reply), "", 0, 0
	for _, tag := range tags {
		closes, name := tag[3] > tag[2] || tag[6] >= 0, "token"
		if tag[4] >= 0 {
			name = reply[tag[4]:tag[5]]
		}
		switch {
		// Only Mistral's [THINK] is in brackets. Anything else there may be a link's text.
		case reply[tag[0]] == '[' && name != "THINK":
		case open == "" && prose[tag[0]] != reply[tag[0]]:
		case open == "" && !closes:
			open, start = name, tag[0]
		case open == "" || closes && strings.EqualFold(name, open):
			done = tag[1]
			if start == 0 || unicode.IsSpace(rune(reply[start-1])) {
				done = len(reply) - len(strings.TrimLeft(reply[done:], " \t\r\n"))
			}
			spans = append(spans, text.Span{Start: start, End: done})
			// A stray backtick in the thinking must not turn what follows into code.
			if open != "" && strings.Count(reply[start:done], "`")%2 == 1 {
				prose = reply
			}
			open, start = "", done
		}
	}
	if open != "" {
		spans = append(spans, text.Span{Start: start, End: len(reply)})
	}
	return spans
}

const (
	argumentsLabel = `(?i:arguments|args|parameters|params|input)`
	nameLabel      = `["'](?:name|tool|tool_name|function)["']\s*:\s*["'](?:\w+\.)?`
	// callSyntax is what may stand between a name and its arguments: a template's tokens, punctuation and labels, but no prose.
	callSyntax = `(?:<[^<>]{1,40}>|\[[A-Z_]+\]\w*|[^\pL{}.!?]|(?i:json|code|commentary|action|tool)|` + argumentsLabel + `)*`
)

var (
	// argumentsFollow knows name{"a": …}, name<parameter>, name(a=…) and [name()].
	argumentsFollow = regexp.MustCompile(`^` + callSyntax + `(?:\{\s*(?:\\?["'}]|\w+:)|<(?:parameter|arg))|^\(\s*(?:\w+\s*=|["']|\)\])`)
	// addressedTo knows markup that takes a tool's name, such as <invoke name=" and to=functions.
	addressedTo   = regexp.MustCompile(`(?:<[^\s<>]+(?: name)?=["']?|\bto=\w+\.|(?i:[<\[][^\s<>]*(?:tool|function)[^\s<>]*[>\]])[\s\[{]*(?:` + nameLabel + `)?)$`)
	elementGoesOn = regexp.MustCompile(`^(?:>\s*<|\s*/>|\s+\w+=)`)
	namedInObject = regexp.MustCompile(nameLabel + `$`)
	hasArguments  = regexp.MustCompile(`["']` + argumentsLabel + `["']\s*:\s*["']?\{`)
)

// WritesCall reports whether a reply holds a call to the tool, in any chat template's form. The name alone is no call.
func WritesCall(reply, tool string) bool {
	const reach = 160
	// A model may leave out the tool's namespace.
	name := strings.ToLower(tool[strings.LastIndexAny(tool, "./:")+1:])
	named := false
	for span := range text.EachToken(reply, name) {
		before, after := reply[max(0, span.Start-reach):span.Start], reply[span.End:min(len(reply), span.End+reach)]
		if argumentsFollow.MatchString(after) || addressedTo.MatchString(before) || strings.HasSuffix(before, "<") && elementGoesOn.MatchString(after) {
			return true
		}
		named = named || namedInObject.MatchString(before)
	}
	// An object's members may come in any order.
	return named && hasArguments.MatchString(reply)
}
