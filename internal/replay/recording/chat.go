package recording

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
)

// addChat reads a list in Chat Completions form, or in any that has no adapter.
func (c *Conversation) addChat(request, list jsondoc.Value, items []jsondoc.Value) error {
	if system := systemPromptOf(request); system != "" {
		c.add(0, "", turn.Message{Role: turn.System, Text: system})
	}
	for i, item := range items {
		read, err := readMessage(item, "")
		// A misspelt "assistant" would go unchecked. Where the entry says what to check, the rest is only history.
		if _, onlyRole := errors.AsType[unknownRoleError](err); err != nil && (!onlyRole || !request.Get("check").Exists()) {
			return fmt.Errorf("%s[%d] %w", list.Name(), i, err)
		}
		if i > 0 && len(read) == 1 && read[0].Role == turn.Assistant && areOneAnswer(items[i-1], item) && c.endsWithAnswer() {
			c.extend(read[0], word(item, "role") == "model")
		} else {
			c.add(i, reasoningOf(item), read...)
		}
	}
	c.length = len(items)
	return nil
}

// areOneAnswer is true of the chunks of a stream, which Gemini's SDKs keep apart, and of calls that stand beside their message.
func areOneAnswer(earlier, later jsondoc.Value) bool {
	return word(earlier, "role") == "model" && word(later, "role") == "model" ||
		fromModel(earlier) && fromModel(later) && (!has(earlier, "role") || !has(later, "role"))
}

func reasoningOf(message jsondoc.Value) string {
	return cmp.Or(word(message, "reasoning"), word(message, "reasoning_content"))
}

func readChoices(list jsondoc.Value) []turn.Output {
	var outputs []turn.Output
	items := slices.Collect(list.Items())
	for i, message := range chat.ReadMessages(list) {
		outputs = append(outputs, outputOf(reasoningOf(items[i]), message))
	}
	return outputs
}
