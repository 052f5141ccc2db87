package responses

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

var empty = jsondoc.NewArray()

// writer builds a response item by item, and the events that tell of it.
type writer struct {
	*completion
	id       string
	items    [][]byte
	events   []byte
	sequence int
	redacted bool
}

// Replacement takes nothing from the original but its model, its token counts and, if redacted, why it was cut off.
func (c *completion) Replacement(reply wire.Reply, usage []byte) []byte {
	w := &writer{completion: c, id: ownResponse + reply.Token, redacted: reply.Redacted}
	w.send("created", jsondoc.Set("response", w.response("in_progress", []byte("null"))))
	output := reply.Outputs[0]
	if text, refusal := c.request.format.Fit(output.Text, reply.Prose); text != "" {
		message := message{id: ownMessage + reply.Token, refusal: refusal}
		w.send("output_item.added", w.index(), jsondoc.Set("item", message.encode("in_progress")))
		w.send("content_part.added", append(w.place(message), jsondoc.Set("part", message.part("")))...)
		w.endMessage(message, text, text, w.status(len(output.Calls) == 0))
	}
	if response := w.end(output.Calls, usage); !c.request.summary.Streamed {
		return response
	}
	return w.events
}

func (w *writer) send(kind string, members ...jsondoc.Member) {
	w.events = sse.Append(w.events, wire.NewEvent("response."+kind, append(members, jsondoc.SetInt("sequence_number", w.sequence))...))
	w.sequence++
}

// status is that of an item, or of the whole response. A cut falls in the last item.
func (w *writer) status(last bool) string {
	if last && w.redacted && w.cutOff {
		return "incomplete"
	}
	return "completed"
}

func (w *writer) index() jsondoc.Member { return jsondoc.SetInt("output_index", len(w.items)) }

func (w *writer) place(m message) []jsondoc.Member {
	return []jsondoc.Member{jsondoc.SetText("item_id", m.id), w.index(), jsondoc.SetInt("content_index", 0)}
}

// endMessage sends the last of a message's text, and closes it with the whole.
func (w *writer) endMessage(m message, last, whole, status string) {
	kind, field, logprobs := "output_text", "text", jsondoc.Set("logprobs", empty)
	if m.refusal {
		kind, field, logprobs = "refusal", "refusal", jsondoc.Member{}
	}
	w.send(kind+".delta", append(w.place(m), jsondoc.SetText("delta", last), logprobs)...)
	w.send(kind+".done", append(w.place(m), jsondoc.SetText(field, whole), logprobs)...)
	w.send("content_part.done", append(w.place(m), jsondoc.Set("part", m.part(whole)))...)
	w.endItem(m.encode(status, m.part(whole)))
}

func (w *writer) endItem(item []byte) {
	w.send("output_item.done", w.index(), jsondoc.Set("item", item))
	w.items = append(w.items, item)
}

// end adds the calls and returns the finished response.
func (w *writer) end(calls []turn.Call, usage []byte) []byte {
	for i, call := range calls {
		call = w.request.addressed(call)
		id, begun := ownCall+rand.Text(), call
		begun.Arguments = ""
		kind, field := "function_call_arguments", "arguments"
		if call.Freeform {
			kind, field = "custom_tool_call_input", "input"
		}
		w.send("output_item.added", w.index(), jsondoc.Set("item", encodeCall(begun, id, "in_progress")))
		w.send(kind+".delta", jsondoc.SetText("item_id", id), w.index(), jsondoc.SetText("delta", call.Arguments))
		w.send(kind+".done", jsondoc.SetText("item_id", id), w.index(), jsondoc.SetText("name", call.Name), jsondoc.SetText(field, call.Arguments))
		w.endItem(encodeCall(call, id, w.status(i == len(calls)-1)))
	}
	// The SDKs expect every one of these counters.
	const none = `{"input_tokens":0,"input_tokens_details":{"cached_tokens":0},"output_tokens":0,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":0}`
	response := w.response(w.status(true), wire.AddUsage(usage, []byte(none)))
	w.send(w.status(true), jsondoc.Set("response", response))
	return response
}

func (w *writer) response(status string, usage []byte) []byte {
	request := w.request.root
	echo := func(name, otherwise string) jsondoc.Member {
		if value := request.Get(name); value.Exists() {
			return jsondoc.Set(name, value.Raw())
		}
		return jsondoc.Set(name, []byte(otherwise))
	}
	details := jsondoc.SetNull("incomplete_details")
	if status == "incomplete" && w.cutOffBy != "" {
		details = jsondoc.Set("incomplete_details", jsondoc.NewObject(jsondoc.SetText("reason", w.cutOffBy)))
	}
	return jsondoc.NewObject(
		jsondoc.SetText("id", w.id),
		jsondoc.SetText("object", "response"),
		jsondoc.SetInt("created_at", int(time.Now().Unix())),
		jsondoc.SetText("status", status),
		jsondoc.SetText("model", cmp.Or(w.content.Model, w.request.summary.Prompt.Model)),
		jsondoc.Set("output", jsondoc.NewArray(w.items...)),
		jsondoc.Set("usage", usage),
		jsondoc.SetNull("error"),
		details,
		echo("tools", "[]"), echo("tool_choice", `"auto"`), echo("parallel_tool_calls", "true"),
		echo("text", `{"format":{"type":"text"}}`), echo("metadata", "{}"),
	)
}

type message struct {
	id      string
	refusal bool
}

func (m message) encode(status string, parts ...[]byte) []byte {
	return jsondoc.NewObject(
		jsondoc.SetText("id", m.id),
		jsondoc.SetText("type", "message"),
		jsondoc.SetText("role", "assistant"),
		jsondoc.SetText("status", status),
		jsondoc.Set("content", jsondoc.NewArray(parts...)),
	)
}

func (m message) part(text string) []byte {
	if m.refusal {
		return fmt.Appendf(nil, `{"type":"refusal","refusal":%s}`, jsondoc.Quote(text))
	}
	return fmt.Appendf(nil, `{"type":"output_text","text":%s,"annotations":[]}`, jsondoc.Quote(text))
}

// addressed parts a call's name from its namespace. A call of the gateway's own takes that of the offered tool.
func (r *request) addressed(call turn.Call) turn.Call {
	for _, tool := range r.summary.Prompt.Tools.All() {
		if tool.Name == call.Name && call.Signature == nil && tool.Namespace != "" {
			call.Signature = []byte(tool.Namespace)
		}
	}
	call.Name = wire.ShortName(string(call.Signature), call.Name)
	return call
}

// encodeCall leaves out the item's own id and status when id is empty, as an input item may.
func encodeCall(call turn.Call, id, status string) []byte {
	kind, field := "function_call", "arguments"
	if call.Freeform {
		kind, field = "custom_tool_call", "input"
	}
	members := []jsondoc.Member{
		jsondoc.SetText("type", kind),
		jsondoc.SetText("call_id", call.ID),
		jsondoc.SetText("name", call.Name),
		jsondoc.SetText(field, call.Arguments),
	}
	if len(call.Signature) > 0 {
		members = append(members, jsondoc.SetText("namespace", string(call.Signature)))
	}
	if id != "" {
		members = append(members, jsondoc.SetText("id", id), jsondoc.SetText("status", status))
	}
	return jsondoc.NewObject(members...)
}
