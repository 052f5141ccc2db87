package messages

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// Replacement takes nothing from the original but its id, model and token counts.
func (c *completion) Replacement(reply wire.Reply, usage []byte) []byte {
	output := reply.Outputs[0]
	stop := c.stopOf(reply)
	// Under a schema, the SDKs throw on any text that isn't JSON, whatever the stop reason.
	if c.request.structured && reply.Prose && output.Text != "" {
		details := jsondoc.NewObject(jsondoc.SetText("type", "refusal"), jsondoc.SetNull("category"), jsondoc.SetText("explanation", output.Text))
		stop, output.Text = []jsondoc.Member{jsondoc.SetText("stop_reason", "refusal"), jsondoc.Set("stop_details", details)}, ""
	}
	message := func(blocks [][]byte, usage []byte, stop ...jsondoc.Member) []byte {
		return jsondoc.NewObject(append([]jsondoc.Member{
			jsondoc.SetText("id", cmp.Or(c.content.ID, "msg_"+reply.Token)),
			jsondoc.SetText("type", "message"),
			jsondoc.SetText("role", "assistant"),
			jsondoc.SetText("model", cmp.Or(c.content.Model, c.request.summary.Prompt.Model)),
			jsondoc.Set("content", jsondoc.NewArray(blocks...)),
			jsondoc.Set("usage", usage),
			jsondoc.SetNull("stop_sequence"),
		}, stop...)...)
	}

	var w writer
	w.send(wire.NewEvent("message_start", jsondoc.Set("message", message(nil, startUsage(usage), jsondoc.SetNull("stop_reason")))))
	if output.Text != "" {
		w.startBlock(textBlock(""), textBlock(output.Text))
		w.endBlock(textDelta(w.index, output.Text))
	}
	if w.end(output.Calls, stop, usage); c.request.summary.Streamed {
		return w.events
	}
	return message(w.blocks, fullUsage(usage), stop...)
}

// writer builds a message block by block, and the events that tell of it.
type writer struct {
	index  int
	blocks [][]byte
	events []byte
}

func (w *writer) send(event sse.Event) { w.events = sse.Append(w.events, event) }

func (w *writer) startBlock(empty, whole []byte) {
	w.send(wire.NewEvent("content_block_start", jsondoc.SetInt("index", w.index), jsondoc.Set("content_block", empty)))
	w.blocks = append(w.blocks, whole)
}

func (w *writer) endBlock(delta sse.Event) {
	w.send(delta)
	w.send(wire.NewEvent("content_block_stop", jsondoc.SetInt("index", w.index)))
	w.index++
}

func (w *writer) end(calls []turn.Call, stop []jsondoc.Member, usage []byte) {
	for _, call := range calls {
		input := jsondoc.NewObject()
		// A read's arguments may be broken, and here they are part of the body's own JSON.
		if parsed, err := jsondoc.Parse([]byte(call.Arguments)); err == nil {
			input = parsed.Raw()
		}
		w.startBlock(toolBlock(call, jsondoc.NewObject()), toolBlock(call, input))
		w.endBlock(delta(w.index, "input_json_delta", jsondoc.SetText("partial_json", string(input))))
	}
	w.send(wire.NewEvent("message_delta",
		jsondoc.Set("delta", jsondoc.NewObject(append(stop, jsondoc.SetNull("stop_sequence"))...)),
		jsondoc.Set("usage", fullUsage(usage)),
	))
	w.send(wire.NewEvent("message_stop"))
}

// cutOffs are the reasons for stopping that leave an answer unfinished.
var cutOffs = []string{"max_tokens", "model_context_window_exceeded", "refusal", "server_timeout", "schema_enforcement_failed"}

func (c *completion) stopOf(reply wire.Reply) []jsondoc.Member {
	reason := "end_turn"
	if reply.Redacted && slices.Contains(cutOffs, c.stopReason) {
		reason = c.stopReason
	} else if len(reply.Outputs[0].Calls) > 0 {
		reason = "tool_use"
	}
	return []jsondoc.Member{jsondoc.SetText("stop_reason", reason)}
}

func textBlock(text string) []byte {
	return jsondoc.NewObject(jsondoc.SetText("type", "text"), jsondoc.SetText("text", text))
}

func toolBlock(call turn.Call, input []byte) []byte {
	return jsondoc.NewObject(jsondoc.SetText("type", "tool_use"), jsondoc.SetText("id", call.ID), jsondoc.SetText("name", call.Name), jsondoc.Set("input", input))
}

func textDelta(index int, text string) sse.Event {
	return delta(index, "text_delta", jsondoc.SetText("text", text))
}

func delta(index int, kind string, content jsondoc.Member) sse.Event {
	return wire.NewEvent("content_block_delta", jsondoc.SetInt("index", index), jsondoc.Set("delta", jsondoc.NewObject(jsondoc.SetText("type", kind), content)))
}

// fullUsage adds the two counters that the SDKs can't do without.
func fullUsage(usage []byte) []byte {
	return wire.AddUsage(usage, []byte(`{"input_tokens":0,"output_tokens":0}`))
}

// startUsage is the usage before any output.
func startUsage(usage []byte) []byte {
	counts, _ := jsondoc.Parse(fullUsage(usage)) // just built
	return counts.With(jsondoc.SetInt("output_tokens", 0))
}
