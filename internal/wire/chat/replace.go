package chat

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

var assistantRole = jsondoc.SetText("role", "assistant")

var noUsage = []byte(`{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`)

// notFromTheModel is the signature that Gemini takes on a call that it didn't make.
const notFromTheModel = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// Replacement takes nothing from the original but its id, model, token counts and shape.
func (c *completion) Replacement(reply wire.Reply, usage []byte) []byte {
	if c.request.summary.Streamed {
		return c.replacementStream(reply, usage, assistantRole)
	}
	var choices [][]byte
	for index, output := range reply.Outputs {
		choices = append(choices, encodeChoice(index, jsondoc.Set("message", c.encodeMessage(output, reply.Prose, assistantRole)), c.finishReason(reply, index)))
	}
	return c.envelope("chat.completion")(choices, wire.AddUsage(usage, noUsage))
}

func (c *completion) replacementStream(reply wire.Reply, usage []byte, role jsondoc.Member) []byte {
	var stream []byte
	chunk := c.envelope(chunkKind)
	send := func(usage []byte, choices ...[]byte) {
		stream = sse.Append(stream, sse.Event{Data: chunk(choices, usage)})
	}
	for index, output := range reply.Outputs {
		send(nil, encodeChoice(index, jsondoc.Set("delta", c.encodeMessage(output, reply.Prose, role)), ""))
		finish := encodeChoice(index, jsondoc.Set("delta", jsondoc.NewObject()), c.finishReason(reply, index))
		// A client that didn't ask for usage may not survive a chunk without choices.
		if index == len(reply.Outputs)-1 && !c.request.wantsUsage {
			send(usage, finish)
		} else {
			send(nil, finish)
		}
	}
	if c.request.wantsUsage {
		send(wire.AddUsage(usage, noUsage))
	}
	return sse.Append(stream, sse.Event{Data: []byte(doneMarker)})
}

// envelope returns what wraps a reply's choices, under one id.
func (c *completion) envelope(object string) func(choices [][]byte, usage []byte) []byte {
	id, created := cmp.Or(c.content.ID, "chatcmpl-"+rand.Text()), int(time.Now().Unix())
	return func(choices [][]byte, usage []byte) []byte {
		return jsondoc.NewObject(
			jsondoc.SetText("id", id),
			jsondoc.SetText("object", object),
			jsondoc.SetInt("created", created),
			jsondoc.SetText("model", cmp.Or(c.content.Model, c.request.summary.Prompt.Model)),
			jsondoc.Set("choices", jsondoc.NewArray(choices...)),
			jsondoc.Set("usage", usage),
		)
	}
}

func encodeChoice(index int, message jsondoc.Member, finishReason string) []byte {
	finish := jsondoc.SetNull("finish_reason")
	if finishReason != "" {
		finish = jsondoc.SetText("finish_reason", finishReason)
	}
	return jsondoc.NewObject(jsondoc.SetInt("index", index), message, finish)
}

// cutOffs are the reasons for finishing that leave an answer unfinished. The second is Mistral's.
var cutOffs = []string{"length", "model_length", "content_filter"}

// finishReason never gives a block as "content_filter", on which the SDKs' parse helpers throw.
func (c *completion) finishReason(reply wire.Reply, index int) string {
	switch {
	case reply.Redacted && index < len(c.finishReasons) && slices.Contains(cutOffs, c.finishReasons[index]):
		return c.finishReasons[index]
	case len(reply.Outputs[index].Calls) == 0:
		return "stop"
	case c.request.legacy:
		return "function_call"
	}
	return "tool_calls"
}

func (c *completion) encodeMessage(output turn.Output, prose bool, role jsondoc.Member) []byte {
	r, members := c.request, []jsondoc.Member{role}
	if r.wantsReasoning() {
		members = append(members, jsondoc.SetText("reasoning_content", ""))
	}
	switch text, refusal := r.format.Fit(output.Text, prose); {
	case refusal:
		members = append(members, jsondoc.SetNull("content"), jsondoc.SetText("refusal", text))
	case text == "" && len(output.Calls) > 0:
		members = append(members, jsondoc.SetNull("content"))
	default:
		members = append(members, jsondoc.SetText("content", text))
	}

	if len(output.Calls) > 0 && r.legacy {
		members = append(members, jsondoc.Set("function_call", encodeFunction(output.Calls[0])))
	} else if len(output.Calls) > 0 {
		var calls [][]byte
		for index, call := range output.Calls {
			var position jsondoc.Member
			if r.summary.Streamed {
				position = jsondoc.SetInt("index", index)
			}
			if index == 0 && call.Signature == nil && r.wantsSignature() {
				call.Signature = []byte(notFromTheModel)
			}
			calls = append(calls, encodeCall(call, position))
		}
		members = append(members, jsondoc.Set("tool_calls", jsondoc.NewArray(calls...)))
	}
	return jsondoc.NewObject(members...)
}

func encodeCall(call turn.Call, position jsondoc.Member) []byte {
	kind, body := "function", encodeFunction(call)
	if call.Freeform {
		kind, body = "custom", jsondoc.NewObject(jsondoc.SetText("name", call.Name), jsondoc.SetText("input", call.Arguments))
	}
	return jsondoc.NewObject(
		position,
		jsondoc.SetText("id", cmp.Or(call.ID, rand.Text()[:9])),
		jsondoc.SetText("type", kind),
		jsondoc.Set(kind, body),
		jsondoc.Set("extra_content", call.Signature),
	)
}

func encodeFunction(call turn.Call) []byte {
	return jsondoc.NewObject(jsondoc.SetText("name", call.Name), jsondoc.SetText("arguments", call.Arguments))
}
