package recording

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// row is a span that has been read: a call to a model, or the state of a graph or an agent.
type row struct {
	// place has no text, and the error of a row that can't be read.
	place Entry
	spanInfo
	// Turn's messages end with the first of its outputs, if it has any.
	turn.Turn
	// fresh lists the answers among the messages that no other row accounts for.
	fresh []int
	// isState is set if the output is a whole history, as a graph's is.
	isState bool
}

// read returns nil for a span with no conversation in it, such as a tool's or a retriever's.
func (s span) read(place Entry) *row {
	input, output := unquoted(s.input), unquoted(s.output)
	r := &row{place: place, spanInfo: s.spanInfo}
	if !s.isCall && !holdsMessages(input) && !holdsMessages(output) && (!s.isRun || firstFilled(input, output).Empty()) {
		return nil
	}
	fullNames, inputErr := r.readInput(s, input)
	if !s.isCall && !holdsMessages(input) {
		inputErr = nil // a step's input may be anything
	}
	outputErr := r.readOutput(output, fullNames)
	caller, callerErr := readCaller(s.root)
	r.Caller, r.place.Err = caller, cmp.Or(checkLogged(r.Messages, r.Outputs), inputErr, outputErr, callerErr)
	r.Conversation, r.Model, r.time = cmp.Or(r.Conversation, s.session), cmp.Or(s.model, r.Model), cmp.Or(s.time, word(s.root, "time", "timestamp"))
	switch {
	case !s.isCall && !r.showsWork() && (r.place.Err == nil || !has(output, "messages")):
		r.place.Err = errNoCall
	case s.isCall && r.place.Err == nil && len(choicesIn(output)) == 0 && !saysItFailed(s.written):
		r.place.Err = errNoAnswer
	}
	return r
}

// showsWork reports whether a step shows what the model did after the customer last spoke.
// One that has only a question and the final words would hide every tool call between them.
func (r *row) showsWork() bool {
	for _, m := range slices.Backward(r.Messages) {
		if len(m.Calls) > 0 || m.Role == turn.User {
			return r.isState || len(m.Calls) > 0
		}
	}
	return false
}

func holdsMessages(side jsondoc.Value) bool {
	return has(side, "messages", "choices") || slices.ContainsFunc([]jsondoc.Value{side, firstItem(side)}, func(item jsondoc.Value) bool {
		body, role := unwrapMessage(item)
		return isRole(role) && has(body, "content", "parts", "tool_calls")
	})
}

func (r *row) readInput(s span, input jsondoc.Value) (wire.FullNames, error) {
	asked, missing := requestOf(input), errNoMessages
	if input.Kind() == jsondoc.Object && !has(input, "role") {
		names := []string{"messages", "input", "contents", "prompt"}
		if !input.Empty() && !has(input, names...) {
			missing = errOtherInput
		}
		input = unquoted(member(input, names...))
	}
	if batch := firstItem(input); firstItem(batch).Kind() == jsondoc.Object && input.Len() == 1 {
		input = batch // LangChain logs a batch of one
	}
	if input.Empty() {
		return nil, explainMissing(s.written, missing)
	}
	if asked.list.Value, asked.list.name = input, "input"; input.Kind() != jsondoc.Array {
		asked.list.speaker = turn.User
	}
	asked.tools, asked.system = firstFilled(s.tools, asked.tools), firstFilled(s.system, asked.system, member(asked.body, "instructions"))
	// Langfuse's LangChain handler lists the tools on offer as messages that answer no call.
	var offered, said [][]byte
	for _, item := range asked.list.items() {
		if spec := unquoted(member(item, "content")); word(item, "role") == "tool" && !has(item, "tool_call_id") && isToolSpec(spec) {
			offered = append(offered, spec.Raw())
		} else {
			said = append(said, item.Raw())
		}
	}
	if len(offered) > 0 {
		asked.tools, asked.list.Value = array(offered...), array(said...)
	}
	c, read, err := asked.read(jsondoc.Value{})
	if err != nil {
		return nil, err
	}
	if r.Prompt = c.Whole.Prompt; len(said) == 1 && len(r.Messages) > 0 && placeholder.MatchString(r.Messages[len(r.Messages)-1].Text) {
		return nil, errNoMessages
	}
	return read.Summary().FullNames, nil
}

func isToolSpec(spec jsondoc.Value) bool {
	return has(member(spec, "function"), "name") || has(spec, "name") && has(spec, "input_schema", "parameters")
}

func (r *row) readOutput(output jsondoc.Value, fullNames wire.FullNames) error {
	choices := choicesIn(output)
	for i, choice := range choices {
		c := Conversation{fullNames: fullNames}
		if err := c.read(messageList{Value: choice, name: "output", speaker: turn.Assistant, joined: r.isCall}); err != nil {
			return err
		}
		switch read := c.Whole.Messages; {
		case r.isCall && len(c.Turns) == 1 && len(read) <= 1:
			answer := c.Turns[0].Outputs[0]
			if word(choice, "finish_reason") == "tool_calls" && len(answer.Calls) == 0 {
				return errLostCalls
			}
			if r.Outputs = append(r.Outputs, answer); i == 0 {
				r.Messages = append(r.Messages, turn.Message{Role: turn.Assistant, Text: answer.Text, Calls: answer.Calls})
			}
		case len(choices) > 1 && r.isCall:
			return errors.New("output has a choice that is not the model's")
		// A graph's state repeats its input, and a step's doesn't.
		case slices.ContainsFunc(read, func(m turn.Message) bool { return m.Role == turn.User }):
			r.Messages, r.isState = read, true
		default:
			r.Messages = append(r.Messages, read...)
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
			choices = append(choices, cmp.Or(member(choice, "message", "content", "text"), choice))
		}
		return choices
	case inner.Exists() && !has(output, "role", "content", "tool_calls"):
		return choicesIn(inner)
	case has(member(output, "content"), "parts") && !has(output, "role"): // Google ADK's response
		return []jsondoc.Value{member(output, "content")}
	}
	return []jsondoc.Value{output}
}

// decodeRows makes one conversation of a thread's rows. Each turn keeps the id, time and tools of its own row.
func (d *Decoder) decodeRows(rows []*row) (*Conversation, error) {
	c := &Conversation{ID: rows[0].name()}
	for _, r := range rows {
		whole := r.Turn
		if err := d.complete(&whole, r.time); err != nil {
			return nil, fmt.Errorf("%s: %w", r.place.Where(), err)
		}
		whole.Messages, whole.Outputs = slices.Clip(r.Messages), nil
		for _, at := range r.fresh {
			t := Turn{Turn: whole, ID: r.name(), Index: at}
			t.Messages, t.Outputs = r.Messages[:at:at], []turn.Output{{Text: r.Messages[at].Text, Calls: r.Messages[at].Calls}}
			if at == len(r.Messages)-1 && len(r.Outputs) > 0 {
				t.Outputs = r.Outputs
			}
			c.Turns = append(c.Turns, t)
		}
		earlier := c.Whole.Messages
		if len(earlier) > 0 && !slices.Contains(prefixes(r.Messages), prefixes(earlier)[len(earlier)]) || len(whole.Tools.All()) < len(c.Whole.Tools.All()) {
			c.Branches = append(c.Branches, c.Whole)
		}
		c.Whole = whole
	}
	return c, nil
}

func (r *row) name() string { return cmp.Or(r.id, r.place.Where()) }
