package facts

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// A passage is one stretch of what the customer reads: a reply's own words, or a string among a call's arguments.
type passage struct {
	// call is the index of that call, or ownWords.
	call int
	// source is as it travels, which for a string is its JSON literal without the quotes.
	source string
	read   text.Mapped
}

const ownWords = -1

var holdsJSON = regexp.MustCompile(`^\s*(?:` + "```" + `(?:json)?\s*)?(?:[{"]|\[\s*["{\[])|\{\s*"[^"]+"\s*:`)

// passages finds all that the customer will read of an output, whose calls are steps.
func (c *Conversation) passages(words string, steps []*Step) (found []passage) {
	if strings.Contains(words, `\`) && holdsJSON.MatchString(words) {
		found = append(found, passage{ownWords, words, text.UnescapeJSON(words)})
	} else if words != "" {
		found = append(found, passage{ownWords, words, text.Mapped{Text: words}})
	}
	for i, step := range steps {
		for _, spoken := range c.spokenIn(step) {
			spoken.call = i
			found = append(found, spoken)
		}
	}
	return found
}

func (c *Conversation) spokenIn(step *Step) (found []passage) {
	tool, forced := step.Tool, c.turn.MustCall
	kind, guessed := tool.voice(forced), len(tool.Says) == 0
	// Frameworks mend broken arguments, and show those of a stream before they are whole.
	if (guessed && kind > asides || !guessed && len(tool.Speaks(forced, step.Args())) > 0) && step.Malformed() != "" {
		return []passage{{source: step.Arguments, read: text.UnescapeJSON(step.Arguments)}}
	}
	var values []jsondoc.Value
	switch {
	case !guessed || kind >= unnamed:
		values = tool.valuesSaid(forced, step.Args())
	case kind != silent:
		values = kind.commentsIn(step.Args())
	}
	for _, value := range values {
		// A tool that only may be for output, and is given a card number and no more, is one that pays.
		if !guessed || kind != unnamed || !secrets.IsCard(value.Scalar()) || (field{key: names.Snake(value.Name())}).isText() {
			found = append(found, passagesIn(value)...)
		}
	}
	return found
}

func (t *Tool) valuesSaid(forced bool, args jsondoc.Value) (values []jsondoc.Value) {
	atDesk := ticketWords.hasAny(t.words) || slices.Contains(t.words, "comment")
	for _, path := range t.Speaks(forced, args) {
		for _, value := range atPath(args, strings.TrimPrefix(path, wholeValue)) {
			// A declared path is overruled only at a help desk, where one argument takes both comments and notes.
			if path == wholeValue || len(t.Says) > 0 && !atDesk || strings.HasPrefix(path, "public") || !isNote(value, atDesk) && !isNote(args, atDesk) {
				values = append(values, value)
			}
		}
	}
	return values
}

func passagesIn(value jsondoc.Value) (found []passage) {
	// A shorter number is no card, and several in a row must not be taken for one.
	for _, leaf := range leaves("", value) {
		if literal := string(leaf.Raw()); leaf.Kind() == jsondoc.String && len(literal) > len(`""`) {
			inside := literal[1 : len(literal)-1]
			found = append(found, passage{source: inside, read: text.Unescape(inside)})
		} else if len(literal) >= shortestCard {
			found = append(found, passage{source: literal, read: text.Mapped{Text: literal}})
		}
	}
	return found
}

// readOf puts each passage on a line of its own.
func readOf(passages []passage) string {
	if len(passages) == 1 {
		return passages[0].read.Text
	}
	lines := make([]string, len(passages))
	for i, p := range passages {
		lines[i] = p.read.Text
	}
	return strings.Join(lines, "\n")
}

// Said returns the words of each message of the history, with what the agent said through its tools.
func (c *Conversation) Said() []string {
	said, steps := make([]string, len(c.turn.Messages)), c.steps
	for i, message := range c.turn.Messages {
		if said[i] = message.Text; len(message.Calls) > 0 {
			said[i], steps = readOf(c.passages(message.Text, steps[:len(message.Calls)])), steps[len(message.Calls):]
		}
	}
	return said
}

// Masked returns the output as it travels, with mask in place of the given spans of what the
// customer reads, and without its reasoning. It fails where that would break a JSON text.
func (s *Scope) Masked(spans []text.Span, mask string) (masked turn.Output, ok bool) {
	masked = turn.Output{Text: s.Written.Text, Calls: slices.Clone(s.Written.Calls)}
	start := 0
	for _, p := range s.passages {
		var own []text.Span
		for _, span := range spans {
			if within := (text.Span{Start: max(span.Start-start, 0), End: min(span.End-start, len(p.read.Text))}); within.Start < within.End {
				own = append(own, p.read.Source(within))
			}
		}
		switch start += len(p.read.Text) + len("\n"); {
		case own == nil:
		case p.call == ownWords:
			if masked.Text = text.Replace(p.source, own, mask); json.Valid([]byte(p.source)) && !json.Valid([]byte(masked.Text)) {
				return masked, false
			}
		default:
			// Where the literal isn't found, as inside a dispatcher's string, the rules find the span again and block.
			call := &masked.Calls[p.call]
			call.Arguments = strings.ReplaceAll(call.Arguments, `"`+p.source+`"`, `"`+text.Replace(p.source, own, mask)+`"`)
		}
	}
	return masked, true
}

// OfReasoning returns a scope whose words are the model's reasoning.
func (s *Scope) OfReasoning() *Scope {
	return &Scope{Conversation: s.Conversation, History: s.History, Output: &turn.Output{Text: s.Output.Reasoning}, Written: s.Written}
}
