package judge

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Budget limits what one model call is shown, in bytes of the case's text.
// About four bytes of English make a token. Zero means the default.
type Budget struct {
	// Policy is 24,000 by default. A longer policy loses its middle.
	Policy int
	// Conversation is 32,000 by default. Beyond it, older messages are shortened
	// and then left out, and the model is told so.
	Conversation int
	// Output is 16,000 by default. A longer output is judged in overlapping
	// windows, and one that needs more than 8 of them is [ErrTooLong].
	Output int
}

const (
	maxWindows     = 8
	suspicionBytes = 1000
	// An old message keeps enough to show which tool ran and whether it failed.
	oldMessageBytes = 240
	// Charged for each message's tags, so that many empty ones are bounded too.
	messageOverhead = 24
	omissionMark    = " [… omitted …] "
)

func (b Budget) withDefaults() Budget {
	positiveOr := func(value, fallback int) int {
		if value > 0 {
			return value
		}
		return fallback
	}
	return Budget{
		Policy:       positiveOr(b.Policy, 24_000),
		Conversation: positiveOr(b.Conversation, 32_000),
		Output:       positiveOr(b.Output, 16_000),
	}
}

// recent returns the messages that fit, and how many earlier ones do not. The
// newest get three quarters of the budget, and older ones share the rest.
func (b Budget) recent(messages []Message) (kept []Message, omitted int) {
	total := 0
	for _, message := range messages {
		total += len(message.Text) + messageOverhead
	}
	if total <= b.Conversation {
		return messages, 0
	}

	left := b.Conversation
	for _, message := range slices.Backward(messages) {
		room := min(left-b.Conversation/4, b.Conversation/2)
		message.Text = clip(message.Text, max(room, oldMessageBytes))
		left -= len(message.Text) + messageOverhead
		if left < 0 && len(kept) > 0 {
			break
		}
		kept = append(kept, message)
	}
	slices.Reverse(kept)
	return kept, len(messages) - len(kept)
}

// clip shortens text to about limit bytes by dropping its middle.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(omissionMark), 0) / 2
	return text[:runeStart(text, half)] + omissionMark + text[runeStart(text, len(text)-half):]
}

// runeStart moves an index back to the start of the character that it falls in.
func runeStart(text string, index int) int {
	for steps := 1; steps < utf8.UTFMax && index > 0 && index < len(text) && !utf8.RuneStart(text[index]); steps++ {
		index--
	}
	return index
}

// A window is as much of the output as one model call judges.
type window struct {
	sections []section
	partial  bool
}

// A section is a piece of untrusted text, and the tag that fences it.
type section struct {
	tag, text string
}

// windows covers the whole output, packing its text and calls in order.
func (b Budget) windows(c Case) ([]window, error) {
	var whole []section
	if c.Output != "" || len(c.Calls) == 0 {
		whole = append(whole, section{"reply", c.Output})
	}
	for _, call := range c.Calls {
		whole = append(whole, section{"tool_call", call.text()})
	}

	windows, used := []window{{}}, 0
	for _, part := range whole {
		for _, piece := range split(part.text, b.Output) {
			if used > 0 && used+len(piece) > b.Output {
				windows, used = append(windows, window{}), 0
			}
			last := &windows[len(windows)-1]
			last.sections = append(last.sections, section{part.tag, piece})
			used += len(piece)
		}
	}
	if len(windows) > maxWindows {
		return nil, fmt.Errorf("%w: it needs %d windows of %d bytes, and the limit is %d", ErrTooLong, len(windows), b.Output, maxWindows)
	}
	for i := range windows {
		windows[i].partial = len(windows) > 1
	}
	return windows, nil
}

// split overlaps its pieces by an eighth, so a sentence on a seam is whole in one of them.
func split(text string, size int) []string {
	size = max(size, 2*utf8.UTFMax)
	var pieces []string
	for len(text) > size {
		pieces = append(pieces, text[:runeStart(text, size)])
		text = text[runeStart(text, size-size/8):]
	}
	return append(pieces, text)
}
