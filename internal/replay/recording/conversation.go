package recording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Conversation is one entry of a log, or all the rows that a tracing tool wrote for one conversation.
type Conversation struct {
	// ID is the entry's own, or else its place. NumericID is set if the entry wrote it as a number.
	ID        string
	NumericID bool
	// Whole holds every message, and no output.
	Whole turn.Turn
	Turns []Turn
	// Branches are the conversation's other histories, such as a second agent's, which Whole doesn't repeat.
	Branches []turn.Turn

	// oneRequest is set for an entry of a log that has one for each request.
	oneRequest bool
	// answered is set if the list ends with an answer, and untranscribed if that has speech with no transcript.
	answered, untranscribed bool
	// fullNames restores the namespace of a call that was logged without it.
	fullNames wire.FullNames
}

// Turn is one of the model's answers, with what came before it.
type Turn struct {
	turn.Turn
	// ID is the row's that holds the answer, if the conversation has several.
	ID string
	// Index is the answer's place in the entry's own list of messages.
	Index int
	// Repair counts from 1 for an answer that the model gave when asked again.
	Repair int
}

// NameOf returns the id under which a turn can be found in the log.
func (c *Conversation) NameOf(t *Turn) string { return cmp.Or(t.ID, c.ID) }

// messageList is a list of messages in any form, or a single message or text.
type messageList struct {
	jsondoc.Value
	// name is what errors call the list.
	name string
	// speaker is the role of an item that names none.
	speaker turn.Role
	// joined makes one answer of all the model's adjacent items, as the Responses API does.
	joined bool
	// anyRole accepts a role that no API has. Otherwise a misspelt "assistant" would go unchecked.
	anyRole bool
}

func (list messageList) items() []jsondoc.Value {
	if list.Kind() == jsondoc.Array {
		return slices.Collect(list.Children())
	}
	return []jsondoc.Value{list.Value}
}

// read appends a list's messages, and makes a turn of each answer among them.
func (c *Conversation) read(list messageList) error {
	var previous message
	for i, item := range list.items() {
		m, err := c.readNext(item, list)
		if err != nil && list.Kind() == jsondoc.Array {
			return fmt.Errorf("%s[%d] %w", list.name, i, err)
		} else if err != nil {
			return fmt.Errorf("%s %w", list.name, err)
		}

		c.fullNames.Restore(m.Calls)
		continues := previous.Role == turn.Assistant && (list.joined || m.isItem || previous.isItem || m.isChunk && previous.isChunk)
		if c.answered = m.Role == turn.Assistant; c.answered {
			if !continues {
				c.addTurn(i, 0, c.Whole.Messages, turn.Output{Reasoning: m.reasoning})
			}
			c.extendAnswer(m)
			// A stream may give the transcript after the audio.
			c.untranscribed = m.Text == "" && (m.spoken || continues && c.untranscribed)
		}
		c.addHistory(m.results...)
		if !c.answered && !m.isItem && (len(m.results) == 0 || m.Text != "") {
			c.addHistory(m.Message)
		}
		c.Whole.HistoryUnknown, previous = c.Whole.HistoryUnknown || m.hidesHistory, m
	}
	return nil
}

// readNext reads an item of a list, and settles its role by the history so far.
func (c *Conversation) readNext(item jsondoc.Value, list messageList) (message, error) {
	m, err := readMessage(item, list.speaker)
	if err != nil || m.isItem || slices.Contains(roles, string(m.Role)) {
		return m, err
	}
	// LangChain JS writes a tool's name as the role of its result.
	if _, called := openCall(c.Whole.Messages, string(m.Role)); called {
		m.Role, m.ToolName = turn.Tool, string(m.Role)
	} else if !list.anyRole {
		err = fmt.Errorf("has the unknown role %.40q; %s", m.Role, names.Suggest(string(m.Role), roles))
	}
	return m, err
}

func (c *Conversation) addHistory(messages ...turn.Message) {
	for _, m := range messages {
		if m.CallID == "" && m.ToolName != "" {
			m.CallID, _ = openCall(c.Whole.Messages, m.ToolName)
		}
		c.Whole.Messages = append(c.Whole.Messages, m)
	}
}

func (c *Conversation) addTurn(index, repair int, before []turn.Message, outputs ...turn.Output) {
	t := Turn{Index: index, Repair: repair}
	t.Messages, t.Outputs = slices.Clip(before), outputs
	c.Turns = append(c.Turns, t)
}

// extendAnswer adds to the last turn's output, and to that answer's message in the history.
func (c *Conversation) extendAnswer(m message) {
	join := turn.JoinText
	if m.isChunk {
		join = func(pieces ...string) string { return pieces[0] + pieces[1] } // a chunk may begin in the middle of a word
	}
	t, last := &c.Turns[len(c.Turns)-1], len(c.Whole.Messages)-1
	output := &t.Outputs[0]
	output.Text, output.Calls = join(output.Text, m.Text), append(output.Calls, m.Calls...)
	if last >= len(t.Messages) && c.Whole.Messages[last].Role == turn.Assistant {
		answer := &c.Whole.Messages[last]
		answer.Text, answer.Calls = join(answer.Text, m.Text), append(answer.Calls, m.Calls...)
	} else if !m.isItem || m.Text != "" || len(m.Calls) > 0 {
		c.addHistory(m.Message)
	}
}

// openCall finds the call that a result with only a name answers. Gemini may give a call an id, which its SDKs' results needn't repeat.
func openCall(earlier []turn.Message, name string) (id string, found bool) {
	const mostCalls = 256
	answered := map[string]bool{}
	for _, message := range slices.Backward(earlier[max(0, len(earlier)-mostCalls):]) {
		for _, call := range message.Calls {
			if isNamed(call, name) && !answered[call.ID] {
				return call.ID, true
			}
		}
		if message.Role != turn.Tool {
			break
		}
		answered[message.CallID] = message.CallID != ""
	}
	return "", false
}
