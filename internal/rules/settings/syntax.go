package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	oddIndent  = regexp.MustCompile(`^ *[\t\x{a0}]`)
	tightColon = regexp.MustCompile(`^([ -]*[\w.*-]+:)(\S)`)
	noColon    = regexp.MustCompile(`^( *\w[\w.*-]*)($| )`)
	tightDash  = regexp.MustCompile(`^( *-)([^ -])`)
)

func messageOf(err error) string {
	if placed, ok := errors.AsType[*yaml.LoadError](err); ok {
		return placed.Message
	}
	return err.Error()
}

// syntaxError gives the file and the line and, where text is given, shows that line.
func syntaxError(name string, text []byte, err error) error {
	placed, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || placed.Mark.Line == 0 {
		return fmt.Errorf("%s: %s", name, messageOf(err))
	} else if text == nil {
		return fmt.Errorf("%s:%d: %s", name, placed.Mark.Line, placed.Message)
	}
	lines := strings.Split(string(text), "\n")
	at, message := cause(lines, placed)
	return fmt.Errorf("%s:%d: %s\n%5[2]d | %.200[4]s", name, at+1, message, lines[at])
}

// cause returns the index of the line at fault, which may be above the one where the parser noticed.
func cause(lines []string, err *yaml.LoadError) (at int, message string) {
	noticed := min(err.Mark.Line, len(lines)) - 1
	for i, line := range lines[:noticed+1] {
		switch {
		case oddIndent.MatchString(line):
			return i, "indent with plain spaces; YAML allows no tabs or non-breaking spaces there"
		case strings.Contains(line, ":\u00a0"):
			return i, "the space after the colon is a non-breaking one; type it again"
		case strings.HasPrefix(line, "```"):
			return i, "remove this Markdown fence"
		}
	}
	if at, message, found := oneCharacterOff(lines, noticed); found {
		return at, message
	}
	// A quote or a bracket that is never closed is at fault where it opens.
	if opened := err.ContextMark.Line; opened > 0 && opened <= noticed && !strings.Contains(err.ContextMsg, "block") {
		return opened - 1, err.Message + " " + err.ContextMsg
	}
	if strings.Contains(err.Message, "mapping values") {
		return noticed, `a line takes one "key: value"; indent an inner key on a line of its own, or put text that holds a colon in quotes`
	}
	return noticed, err.Message
}

// oneCharacterOff looks for a nearby line on which one space more or less, or a colon, makes the whole text parse.
func oneCharacterOff(lines []string, noticed int) (at int, message string, found bool) {
	const reach = 40
	for i := noticed; i >= max(0, noticed-reach); i-- {
		line := lines[i]
		mends := [][2]string{
			{tightColon.ReplaceAllString(line, "$1 $2"), "a space is missing after the colon"},
			{tightDash.ReplaceAllString(line, "$1 $2"), "a space is missing after the dash"},
			{noColon.ReplaceAllString(line, "$1:$2"), "a colon is missing after the key"},
		}
		// Of two lines that disagree, the one at an odd depth is the slip.
		if indent := len(line) - len(strings.TrimLeft(line, " ")); indent%2 == 1 {
			mends = append(mends, [2]string{" " + line, "this line's indentation is one space off"}, [2]string{line[1:], "this line's indentation is one space off"})
		}
		for _, mend := range mends {
			mended := slices.Concat(lines[:i], mend[:1], lines[i+1:])
			if mend[0] != line && yaml.Unmarshal([]byte(strings.Join(mended, "\n")), new(yaml.Node)) == nil {
				return i, mend[1], true
			}
		}
	}
	return 0, "", false
}
