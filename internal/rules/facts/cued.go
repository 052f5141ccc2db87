package facts

import (
	"iter"
	"regexp"
	"strings"
)

// cued is a pattern, in any case, that starts a word with one of a few cues. It is tried
// only where one stands, since a regular expression is slow to search a long text.
type cued struct {
	byInitial [256][]string
	pattern   *regexp.Regexp
}

// cuedBy takes lower-case cues with | between them, one of which every match of the pattern must begin with.
func cuedBy(cues, pattern string) *cued {
	c := &cued{pattern: regexp.MustCompile(`(?i)^(?:` + pattern + `)`)}
	for cue := range strings.SplitSeq(cues, "|") {
		c.byInitial[cue[0]] = append(c.byInitial[cue[0]], cue)
	}
	return c
}

// matches yields each match with its groups.
func (c *cued) matches(text string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for at := 0; at < len(text); at++ {
			if c.byInitial[text[at]|0x20] == nil || !c.isCue(text, at) {
				continue
			}
			if match := c.pattern.FindStringSubmatch(text[at:]); match != nil {
				if !yield(match) {
					return
				}
				at += len(match[0]) - 1
			}
		}
	}
}

func (c *cued) isCue(text string, at int) bool {
	if at > 0 && (isWordByte(text[at-1]) || text[at-1] == '_') {
		return false
	}
	for _, cue := range c.byInitial[text[at]|0x20] {
		if strings.EqualFold(text[at:min(len(text), at+len(cue))], cue) {
			return true
		}
	}
	return false
}

func (c *cued) occursIn(text string) bool {
	for range c.matches(text) {
		return true
	}
	return false
}
