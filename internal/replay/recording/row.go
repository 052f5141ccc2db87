package recording

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// row is a span that has been read: a call to a model, or the state of a graph or an agent.
type row struct {
	// place has no text, and the error of a row that can't be read.
	place                    Entry
	id, trace, session, time string
	isCall                   bool
	// header is a request with no messages, which says all else about the row. tools is kept apart, since rows share it.
	header []byte
	tools  string
	// messages end with the first of outputs, if the row has any.
	messages []turn.Message
	outputs  []turn.Output
	// fresh lists the answers among messages that no other row accounts for.
	fresh []int
}

var errNoMessages = errors.New("this call to a model was logged without its messages, or in a form that can't be read: " +
	"turn on the capture of content (in OpenTelemetry, of gen_ai.input.messages)")

// read returns nil for a span with no conversation in it, such as a tool's or a retriever's.
func (s span) read(place Entry) *row {
	input, output := unquoted(s.input), unquoted(s.output)
	if !s.isCall && !holdsMessages(input) && !holdsMessages(output) {
		return nil
	}
	r := &row{
		place: place, isCall: s.isCall,
		id: strings.Clone(s.id), trace: strings.Clone(s.trace), session: strings.Clone(s.session), time: strings.Clone(s.time),
	}
	r.tools = string(firstFilled(s.tools, member(input, "tools", "functions")).Raw())
	if err := r.readInput(input, firstFilled(s.system, member(input, "system", "instructions"))); s.isCall || holdsMessages(input) {
		r.place.Err = err
	}
	r.place.Err = cmp.Or(r.place.Err, r.readOutput(output))

	header := []jsondoc.Member{
		jsondoc.Set("messages", []byte("[]")), jsondoc.SetText("id", s.id), jsondoc.SetText("time", cmp.Or(s.time, word(s.root, "time", "timestamp"))),
		jsondoc.SetText("model", cmp.Or(s.model, word(input, "model"))), jsondoc.SetText("conversation", cmp.Or(word(s.root, "conversation"), s.session)),
		jsondoc.Set("tool_choice", member(input, "tool_choice").Raw()), flag("history_unknown", member(input, "previous_response_id").Exists()),
	}
	for _, key := range []string{"agent", "customer", "context"} {
		header = append(header, jsondoc.Set(key, member(s.root, key).Raw()))
	}
	r.header = jsondoc.NewObject(header...)
	return r
}

func holdsMessages(side jsondoc.Value) bool {
	return has(side, "messages", "choices") || slices.ContainsFunc([]jsondoc.Value{side, firstItem(side)}, func(item jsondoc.Value) bool {
		body, role := unwrapMessage(item)
		return (otherRoles[role] != "" || slices.Contains(roles, role)) && has(body, "content", "parts", "tool_calls")
	})
}

func (r *row) readInput(input, system jsondoc.Value) error {
	if input.Kind() == jsondoc.Object && !has(input, "role") {
		input = unquoted(member(input, "messages", "input", "contents", "prompt"))
	}
	if batch := firstItem(input); firstItem(batch).Kind() == jsondoc.Object && input.Len() == 1 {
		input = batch // LangChain logs a batch of one
	}
	if system.Exists() {
		prompt := message{Message: turn.Message{Role: turn.System}}
		if err := prompt.readContent(system, system.Kind() == jsondoc.Array); err != nil {
			return fmt.Errorf("the system prompt %w", err)
		}
		r.messages = append(r.messages, prompt.Message)
	}
	if input.Empty() {
		return errNoMessages
	}
	read, err := readSide(input, "input", turn.User)
	if len(read) == 1 && read[0].Text == "redacted-by-litellm" {
		return errNoMessages
	}
	// Langfuse's LangChain handler lists the tools on offer as messages that answer no call.
	var offered [][]byte
	for _, m := range read {
		if m.Role == turn.Tool && m.CallID == "" && isToolSpec(m.Text) {
			offered = append(offered, []byte(m.Text))
		} else {
			r.messages = append(r.messages, m)
		}
	}
	if len(offered) > 0 {
		r.tools = string(jsondoc.NewArray(offered...))
	}
	return err
}

func isToolSpec(text string) bool {
	spec, _ := jsondoc.ParseString(text) // prose is no spec
	return has(member(spec, "function"), "name") || has(spec, "name") && has(spec, "input_schema", "parameters")
}

// readSide reads a text, a message or a list of messages.
func readSide(side jsondoc.Value, name string, speaker turn.Role) ([]turn.Message, error) {
	switch side.Kind() {
	case jsondoc.Array:
		if speaker == turn.User {
			speaker = "" // a list may hold anyone's messages
		}
		return readMessages(side, name, speaker)
	case jsondoc.Object:
		read, err := readMessage(side, speaker)
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		return read, nil
	}
	// What is left of a JSON text that an exporter cut short is not what anyone said.
	text := wire.HistoryText(side)
	if opening := strings.Join(strings.Fields(text[:min(len(text), 32)]), ""); strings.HasPrefix(opening, `[{"`) || strings.HasPrefix(opening, `{"`) {
		return nil, fmt.Errorf("%s is JSON that is broken or cut short", name)
	}
	return []turn.Message{{Role: speaker, Text: text}}, nil
}

func (r *row) readOutput(output jsondoc.Value) error {
	choices := choicesIn(output)
	for i, choice := range choices {
		read, err := readSide(choice, "output", turn.Assistant)
		if err != nil {
			return err
		}
		answers := !slices.ContainsFunc(read, func(m turn.Message) bool { return m.Role != turn.Assistant })
		switch {
		case r.isCall && answers:
			r.outputs = append(r.outputs, outputOf(word(choice, "reasoning", "reasoning_content"), read...))
			if i == 0 {
				r.messages = append(r.messages, turn.Message{Role: turn.Assistant, Text: r.outputs[0].Text, Calls: r.outputs[0].Calls})
			}
		case len(choices) > 1 && r.isCall:
			return errors.New("output has a choice that is not the model's")
		// A graph's state repeats its input, and a step's doesn't.
		case slices.ContainsFunc(read, func(m turn.Message) bool { return m.Role == turn.User }):
			r.messages = read
		default:
			r.messages = append(r.messages, read...)
		}
	}
	return nil
}

// choicesIn takes a provider's or a framework's envelope off an output. A call that failed has no choices.
func choicesIn(output jsondoc.Value) (choices []jsondoc.Value) {
	list := member(output, "choices", "generations", "candidates")
	switch inner := member(output, "messages", "output", "message"); {
	case output.Empty(), has(output, "output", "messages") && inner.Empty() && !has(output, "role", "content") && list.Empty():
		return nil
	case has(firstItem(output), "finish_reason"):
		return slices.Collect(output.Children())
	case list.Kind() == jsondoc.Array:
		if batch := firstItem(list); batch.Kind() == jsondoc.Array && list.Len() == 1 {
			list = batch
		}
		for choice := range list.Children() {
			if held := member(choice, "message", "content", "text"); held.Exists() {
				choice = held
			}
			choices = append(choices, choice)
		}
		return choices
	case inner.Exists() && !has(output, "role", "content", "tool_calls"):
		return choicesIn(inner)
	}
	return []jsondoc.Value{output}
}

// decodeRows makes one conversation of a thread's rows. Each turn keeps the id, time and tools of its own row.
func (d *Decoder) decodeRows(rows []*row) (*Conversation, error) {
	whole := new(Conversation)
	for _, r := range rows {
		header := r.place
		if header.Text = r.header; r.tools != "" {
			header.Text = slices.Concat([]byte(`{"tools":`), []byte(r.tools), []byte(","), r.header[1:])
		}
		c, err := d.Decode(header)
		if err != nil {
			return nil, err
		}
		for _, at := range r.fresh {
			t := Turn{Turn: c.Whole, ID: c.ID, Index: at}
			t.Messages, t.Outputs = r.messages[:at:at], []turn.Output{outputOf("", r.messages[at])}
			if at == len(r.messages)-1 && len(r.outputs) > 0 {
				t.Outputs = r.outputs
			}
			whole.Turns = append(whole.Turns, t)
		}
		if !continues(r.messages, whole.Whole.Messages) || len(c.Whole.Tools.All()) < len(whole.Whole.Tools.All()) {
			whole.Branches = append(whole.Branches, whole.Whole)
		}
		whole.ID, whole.Whole = cmp.Or(whole.ID, c.ID), c.Whole
		whole.Whole.Messages = slices.Clip(r.messages)
	}
	return whole, nil
}

func continues(later, earlier []turn.Message) bool {
	return len(earlier) == 0 || slices.Contains(prefixes(later), prefixes(earlier)[len(earlier)])
}
