package recording

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/turn"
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
	// Thread is shared by the entries of one conversation in a log that has one for each request, and is otherwise 0.
	Thread int

	// length counts the entry's own list of messages.
	length int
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

// add appends messages, and makes one turn of those that the model wrote.
func (c *Conversation) add(index int, reasoning string, messages ...turn.Message) {
	if slices.ContainsFunc(messages, func(m turn.Message) bool { return m.Role == turn.Assistant }) {
		c.addTurn(index, 0, c.Whole.Messages, outputOf(reasoning, messages...))
	}
	for _, message := range messages {
		if message.CallID == "" && message.ToolName != "" {
			message.CallID = idOfCall(c.Whole.Messages, message.ToolName)
		}
		c.Whole.Messages = append(c.Whole.Messages, message)
	}
}

func (c *Conversation) addTurn(index, repair int, before []turn.Message, outputs ...turn.Output) {
	t := Turn{Index: index, Repair: repair}
	t.Messages, t.Outputs = slices.Clip(before), outputs
	c.Turns = append(c.Turns, t)
}

func outputOf(reasoning string, messages ...turn.Message) turn.Output {
	output := turn.Output{Reasoning: reasoning}
	for _, message := range messages {
		if message.Role == turn.Assistant {
			output.Text, output.Calls = turn.JoinText(output.Text, message.Text), append(output.Calls, message.Calls...)
		}
	}
	return output
}

func (c *Conversation) endsWithAnswer() bool {
	return len(c.Turns) > 0 && len(c.Turns[len(c.Turns)-1].Messages) == len(c.Whole.Messages)-1
}

// extend adds to the answer that the conversation ends with. A chunk may begin in the middle of a word.
func (c *Conversation) extend(more turn.Message, isChunk bool) {
	answer, output := &c.Whole.Messages[len(c.Whole.Messages)-1], &c.Turns[len(c.Turns)-1].Outputs[0]
	if answer.Calls = append(answer.Calls, more.Calls...); isChunk {
		answer.Text += more.Text
	} else {
		answer.Text = turn.JoinText(answer.Text, more.Text)
	}
	output.Text, output.Calls = answer.Text, answer.Calls
}
