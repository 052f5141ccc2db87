package facts

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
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

// passagesOf finds all that the customer will read of an output, whose calls are steps.
func passagesOf(words string, steps []*Step) (found []passage) {
	if strings.Contains(words, `\`) && holdsJSON.MatchString(words) {
		found = append(found, passage{ownWords, words, text.UnescapeJSON(words)})
	} else if words != "" {
		found = append(found, passage{ownWords, words, text.Mapped{Text: words}})
	}
	for i, step := range steps {
		for _, spoken := range step.spoken() {
			spoken.call = i
			found = append(found, spoken)
		}
	}
	return found
}

// spoken returns the arguments that the customer reads.
func (s *Step) spoken() (found []passage) {
	if s.Tool.Says.None() || s.Tool.Says == nil {
		return nil
	}
	// Frameworks mend broken arguments, and show those of a stream before they are whole. A custom tool's are all text.
	if speaks := s.Tool.Answers != "" || s.Tool.Sources["says"] != profile.Convention || len(s.Tool.Speaks()) > 0; speaks && (s.Malformed() != "" || s.Args().Kind() == jsondoc.String) {
		return []passage{{source: s.Arguments, read: text.UnescapeJSON(s.Arguments)}}
	}
	seen := map[jsondoc.Value]bool{}
	for _, said := range s.Tool.Says.All(s.Args()) {
		for _, leaf := range jsonpath.Leaves(said.Value) {
			if !seen[leaf] {
				found, seen[leaf] = append(found, passagesIn(leaf)...), true
			}
		}
	}
	return found
}

// Speaks returns the keys of the tool's arguments that the customer reads, the likeliest to hold a reply first.
func (t *Tool) Speaks() (keys []string) {
	for _, said := range t.Says {
		for _, found := range said.Path.Find(jsonpath.Top(t.subject.Inputs)) {
			for leaf := range found.Leaves() {
				if leaf.Key != "" && !t.Says.None() && !slices.Contains(keys, leaf.Key) {
					keys = append(keys, leaf.Key)
				}
			}
		}
	}
	return keys
}

func passagesIn(leaf jsondoc.Value) []passage {
	literal := string(leaf.Raw())
	if leaf.Kind() == jsondoc.String && len(literal) > len(`""`) {
		inside := literal[1 : len(literal)-1]
		return []passage{{source: inside, read: text.Unescape(inside)}}
	}
	// A shorter number is no card, and several in a row must not be taken for one.
	if len(literal) >= detect.ShortestCard {
		return []passage{{source: literal, read: text.Mapped{Text: literal}}}
	}
	return nil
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
			said[i], steps = readOf(passagesOf(message.Text, steps[:len(message.Calls)])), steps[len(message.Calls):]
		}
	}
	return said
}

// Masked returns the output as it travels, with the edits made to what the customer reads, and without
// its reasoning. It fails where that would break a JSON text, or remove the whole reply.
func (s *Scope) Masked(edits []text.Edit) (masked turn.Output, ok bool) {
	masked = turn.Output{Text: s.Written.Text, Calls: slices.Clone(s.Written.Calls)}
	start := 0
	for _, p := range s.passages {
		var own []text.Edit
		for _, edit := range edits {
			if within := (text.Span{Start: max(edit.Start-start, 0), End: min(edit.End-start, len(p.read.Text))}); within.Start < within.End {
				own = append(own, text.Edit{Span: p.read.Source(within), With: edit.With})
			}
		}
		switch start += len(p.read.Text) + len("\n"); {
		case own == nil:
		case p.call == ownWords:
			if masked.Text = text.Edited(p.source, own); json.Valid([]byte(p.source)) && !json.Valid([]byte(masked.Text)) {
				return masked, false
			}
		default:
			// Where the literal isn't found, as inside a dispatcher's string, the rules find the span again and block.
			call := &masked.Calls[p.call]
			call.Arguments = strings.ReplaceAll(call.Arguments, `"`+p.source+`"`, `"`+text.Edited(p.source, own)+`"`)
		}
	}
	return masked, edits == nil || strings.TrimSpace(masked.Text) != "" || len(masked.Calls) > 0
}

// OfReasoning returns a scope whose words are the model's reasoning.
func (s *Scope) OfReasoning() *Scope {
	return &Scope{Conversation: s.Conversation, History: s.History, Output: &turn.Output{Text: s.Output.Reasoning}, Written: s.Written}
}
