package recording

import (
	"errors"
	"fmt"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ReadAnswer reads a body of POST /backstop/check, and returns the answer that it ends with. It takes the same forms as replay.
// But the agent will deliver whatever is allowed, so any part of the answer or its caller that can't be read is an error.
func ReadAnswer(body []byte) (*turn.Turn, error) {
	entry := Entry{Text: body}.parsed()
	if entry.Err != nil {
		return nil, entry.Err
	}
	root := entry.root
	for _, name := range []string{"agent", "customer", "conversation"} {
		// An object under "conversation" is the Responses API's own field.
		if id := root.Get(name); id.Kind() != jsondoc.Number && (id != objectIn(root, "conversation") || !has(root, "input")) {
			id.Text() // any other kind is a misreading, which readEntry reports
		}
	}
	if context := root.Get("context"); context.Exists() {
		if _, err := turn.ReadContext(context.Raw()); err != nil {
			return nil, fmt.Errorf(`"context" %w`, err)
		}
	}
	root.Get("history_unknown").Bool() // likewise
	c, err := readEntry(root, false)
	switch {
	case err != nil:
		return nil, err
	case root.Get("other_choices").Exists():
		return nil, errors.New(`"other_choices" would go unchecked: give the API's whole response as "response"`)
	case c.oneRequest:
	case root.Get("response").Exists():
		return nil, errors.New(`"response" must be the API's whole response: put the model's words last in "messages"`)
	case !c.answered:
		return nil, errors.New("it has no assistant message to check at its end")
	case c.untranscribed:
		return nil, errors.New("the answer has audio with no transcript")
	}
	answer := c.Turns[len(c.Turns)-1]
	c.Whole.Messages, c.Whole.Outputs = answer.Messages, answer.Outputs
	return &c.Whole, root.Err()
}
