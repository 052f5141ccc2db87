package wire

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// argumentsWithin is how far after a tool's name its arguments are looked for.
const argumentsWithin = 300

var (
	// A call shows as a chat template's markup, as labelled arguments, or as a name with arguments attached.
	writtenCall = regexp.MustCompile(`<function=|<tool_call>|<invoke\s|\[TOOL_CALLS\]` +
		`|\b(?:arguments|args|parameters)\W{1,6}\{` +
		`|["']name\\*["']\s*:[^{}]*["']input\\*["']\s*:` +
		`|\b[a-z][\w-]*(?:\(\w+=|\(?\{\s*\\*["'])`)
	argumentsFollow = regexp.MustCompile(`^\W(?:[^{.]{0,24}\{\s*\\*["'])|^[({]`)

	identifier    = regexp.MustCompile(`[A-Za-z][\w-]*`)
	compoundName  = regexp.MustCompile(`^[A-Za-z]+(?:[_-][A-Za-z]+|[A-Z][a-z]+)+$`)
	introducesOne = regexp.MustCompile(`(?i)\b(?:call|invok|tool|function)[a-z]*(?: to)?\W{1,3}$`)
	sentenceEnd   = regexp.MustCompile(`[.!?]\s+[A-Z]|\n\s*[A-Z]`)
	// A value has a digit or an @, and stands apart from paths such as tools[0].function.
	valueInProse = regexp.MustCompile(`(?:^|[\s'":=$€£#(])([\w.+-]*[\d@][\w@-]*)`)
	// A place in the request, or an HTTP status, is no argument's value.
	placeInProse = regexp.MustCompile(`\b(?:position|index|status) \d+\b`)
	// firstArgument opens an object whose first member is a plain value, as a schema's properties don't.
	firstArgument = regexp.MustCompile(`\{\s*\\*["'](\w+)\\*["']\s*:\s*[^{\s]`)
	assignment    = regexp.MustCompile(`(\w+)\\*["']?\s*(?:=|:\s*[\\"'\d])|\b(?:with|using) (\w+) \W?\w`)
)

// cutAtCall cuts a text short where it begins to quote a call.
func cutAtCall(text string, tools *turn.Toolset) string {
	start := len(text)
	if found := writtenCall.FindStringIndex(text); found != nil {
		start = found[0]
	}
	if start = min(start, describedCall(text, tools)); start == len(text) {
		return text
	}
	// The call may have begun with an object that holds what was found.
	if brace := strings.IndexByte(text[:start], '{'); brace >= 0 {
		start = brace
	}
	return text[:start] + callWithheld
}

// describedCall returns where a tool's name is first followed by arguments, or else the text's length.
// A name alone is no call, and complaints about a tool's definition need it.
func describedCall(text string, tools *turn.Toolset) int {
	offered := map[string]turn.ToolSpec{}
	for _, tool := range tools.All() {
		offered[tool.Name[strings.LastIndexAny(tool.Name, "./:")+1:]] = tool
	}
	for at := 0; ; {
		found := identifier.FindStringIndex(text[at:])
		if found == nil {
			return len(text)
		}
		start := at + found[0]
		at += found[1]
		name, after := text[start:at], text[at:min(at+argumentsWithin, len(text))]
		tool, isOffered := offered[name]
		isCompound := strings.ContainsAny(name[1:], "_ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		if !isOffered && !isCompound {
			continue
		}
		// A tool may be named by an everyday word, and a model may call one that wasn't offered.
		introduced := introducesOne.MatchString(text[max(0, start-24):start])
		isTool := isOffered && (isCompound || introduced) || introduced && compoundName.MatchString(name)
		if isOffered {
			if before := argumentsIn(text[:start], tool.Parameters); before >= 0 {
				return before
			}
		}
		if isOffered && argumentsFollow.MatchString(after) || isTool && givesArguments(after, tool.Parameters) {
			return start
		}
	}
}

// argumentsIn returns where a text first holds an object of a tool's arguments, or -1.
func argumentsIn(text string, schema []byte) int {
	parsed, _ := jsondoc.Parse(schema) // absent for a tool that has none
	from := max(0, len(text)-argumentsWithin)
	for _, found := range firstArgument.FindAllStringSubmatchIndex(text[from:], -1) {
		key := text[from+found[2] : from+found[3]]
		if parsed.Get("properties").Get(key).Exists() && !slices.Contains(errorFields, key) && key != "name" {
			return from + found[0]
		}
	}
	return -1
}

// givesArguments reports whether the words after a tool's name set one of its parameters, or hold a value that its schema doesn't.
func givesArguments(after string, schema []byte) bool {
	parsed, _ := jsondoc.Parse(schema) // absent for a tool that has none
	for _, set := range assignment.FindAllStringSubmatch(after, -1) {
		if parsed.Get("properties").Get(set[1] + set[2]).Exists() {
			return true
		}
	}
	own := values(string(schema))
	return slices.ContainsFunc(values(placeInProse.ReplaceAllString(sentenceEnd.Split(after, 2)[0], "")), func(value string) bool { return !slices.Contains(own, value) })
}

func values(text string) (found []string) {
	for _, match := range valueInProse.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
