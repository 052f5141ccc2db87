package history

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Merge puts back what a request has dropped of a remembered conversation. The
// request's system prompt comes first, then what was dropped, then the rest of it.
//
// A request has the latest turns, so repeats are matched from the end. A call
// keeps the first result that it was seen with, since agents also blank old results.
func Merge(remembered, sent []turn.Message) []turn.Message {
	sent, dropped := compare(remembered, sent)
	return slices.Insert(sent, systemPromptEnd(sent), dropped...)
}

// Join adds to a conversation what only a request that overlapped its latest turn has seen.
func Join(latest, overlapping []turn.Message) []turn.Message {
	latest, more := compare(overlapping, latest)
	return append(latest, more...)
}

// compare returns sent with its first results, and what it lacks of remembered.
func compare(remembered, sent []turn.Message) (_, dropped []turn.Message) {
	sent = slices.Clone(sent)
	sentResults, rememberedResults := turn.Answers(sent), turn.Answers(remembered)
	asRemembered := passcodeMasker(remembered)
	unmatchedCalls, unmatchedTexts := repeatedCalls(remembered, sent, asRemembered), map[string]int{}
	for _, message := range sent {
		unmatchedTexts[asRemembered(textKey(message))]++
	}

	// Built backwards, so each result goes in before its call.
	for i, message := range slices.Backward(remembered) {
		for j, call := range slices.Backward(message.Calls) {
			result, answered := rememberedResults[turn.Place{Message: i, Call: j}]
			places := unmatchedCalls[callKey(call)]
			if len(places) > 0 {
				unmatchedCalls[callKey(call)] = places[:len(places)-1]
				at, sentToo := sentResults[places[len(places)-1]]
				if sentToo && answered && detect.MaskResult(sent[at].Text) != remembered[result].Text {
					sent[at].Text, sent[at].Failed = remembered[result].Text, remembered[result].Failed
				}
				if sentToo || !answered {
					continue
				}
			}
			if answered {
				dropped = append(dropped, remembered[result])
			}
			dropped = append(dropped, turn.Message{Role: turn.Assistant, Calls: []turn.Call{call}})
		}
		if message.Role == turn.Tool || message.Role == turn.System || message.Text == "" {
			continue
		}
		if unmatchedTexts[textKey(message)]--; unmatchedTexts[textKey(message)] < 0 {
			dropped = append(dropped, turn.Message{Role: message.Role, Text: message.Text})
		}
	}
	slices.Reverse(dropped)
	return sent, dropped
}

func systemPromptEnd(messages []turn.Message) int {
	if end := slices.IndexFunc(messages, func(m turn.Message) bool { return m.Role != turn.System }); end >= 0 {
		return end
	}
	return len(messages)
}

// repeatedCalls finds where a request has each remembered call. If it has one more
// often than is remembered, the last are new calls, with results of their own.
func repeatedCalls(remembered, sent []turn.Message, asRemembered func(string) string) map[string][]turn.Place {
	times, places := map[string]int{}, map[string][]turn.Place{}
	for _, message := range remembered {
		for _, call := range message.Calls {
			times[callKey(call)]++
		}
	}
	for i, message := range sent {
		for j, call := range message.Calls {
			if key := asRemembered(callKey(call)); len(places[key]) < times[key] {
				places[key] = append(places[key], turn.Place{Message: i, Call: j})
			}
		}
	}
	return places
}

// Remembered text is masked, so it is compared that way.
func textKey(message turn.Message) string { return string(message.Role) + detect.Mask(message.Text) }

func callKey(call turn.Call) string { return detect.Mask(call.Key()) }

// passcodeMasker returns a function that gives a key as it is remembered, if that differs only by its masked passcodes.
func passcodeMasker(remembered []turn.Message) func(key string) string {
	const mostMasked = 64
	var masked []string
	for _, message := range slices.Backward(remembered) {
		if strings.Contains(message.Text, facts.PasscodeMask) && message.Role != turn.Tool {
			masked = append(masked, textKey(message))
		}
		for _, call := range message.Calls {
			if strings.Contains(call.Arguments, facts.PasscodeMask) {
				masked = append(masked, callKey(call))
			}
		}
	}
	masked = masked[:min(len(masked), mostMasked)]
	// The longest is the most particular.
	slices.SortFunc(masked, func(a, b string) int { return len(b) - len(a) })
	return func(key string) string {
		if at := slices.IndexFunc(masked, func(pattern string) bool { return fits(key, pattern) }); at >= 0 {
			return masked[at]
		}
		return key
	}
}

// fits reports whether masking passcodes in a key could give the pattern. A masked number has gained quotes.
func fits(key, pattern string) bool {
	parts := strings.Split(strings.ReplaceAll(pattern, `"`+facts.PasscodeMask+`"`, facts.PasscodeMask), facts.PasscodeMask)
	rest, fitting := strings.CutPrefix(key, parts[0])
	for _, part := range parts[1:max(1, len(parts)-1)] {
		if fitting {
			_, rest, fitting = strings.Cut(rest, part)
		}
	}
	return fitting && strings.HasSuffix(rest, parts[len(parts)-1])
}
