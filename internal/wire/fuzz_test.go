package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
	"github.com/backstop-gateway/backstop/internal/wire/messages"
	"github.com/backstop-gateway/backstop/internal/wire/responses"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// adapter is an API with a request and a completion of its own, for seeds.
type adapter struct {
	*wire.API
	request, completion string
}

var adapters = []adapter{
	{
		chat.New(),
		`"messages":[{"role":"system","content":"Be kind."},{"role":"user","content":[{"type":"text","text":"Hi"}]},{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c","content":"ok"}],"tools":[{"type":"function","function":{"name":"f","parameters":{}}}]`,
		`{"id":"a","choices":[{"message":{"content":"Hi.","reasoning":"Hm.","refusal":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]}}],"usage":{"total_tokens":1}}`,
	},
	{
		responses.New(),
		`"instructions":"Be kind.","input":[{"role":"user","content":"Hi"},{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":"ok"}],"tools":[{"type":"function","name":"f"}]`,
		`{"id":"a","status":"completed","output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]},{"type":"message","content":[{"type":"output_text","text":"Hi."}]},{"type":"custom_tool_call","call_id":"c","name":"f","input":"x"}],"usage":{"total_tokens":1}}`,
	},
	{
		messages.New(),
		`"system":"Be kind.","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"ok"}]}],"tools":[{"name":"f"}]`,
		`{"id":"a","content":[{"type":"thinking","thinking":"Hm."},{"type":"text","text":"Hi."},{"type":"tool_use","id":"c","name":"f","input":{}}],"usage":{"output_tokens":1}}`,
	},
}

func pick(api uint8) adapter { return adapters[int(api)%len(adapters)] }

func (a adapter) ask(t testing.TB, streamed bool) wire.Request {
	request, err := a.ReadRequest(fmt.Appendf(nil, `{"model":"m","stream":%t,%s}`, streamed, a.request))
	require.NoError(t, err)
	return request
}

func (a adapter) replacement(t testing.TB, streamed bool, reply turn.Output) []byte {
	completion, err := a.ask(t, streamed).ReadCompletion([]byte(a.completion))
	require.NoError(t, err)
	return completion.Replacement(wire.Reply{Outputs: []turn.Output{reply}, Token: "t"}, nil)
}

func (a adapter) read(t testing.TB, streamed bool, body []byte) (wire.Completion, error) {
	if !streamed {
		return a.ask(t, false).ReadCompletion(body)
	}
	return wire.ReadStream(bytes.NewReader(body), a.ask(t, true).NewStream(), func(sse.Event, wire.Piece) {})
}

// requireReadsAs leaves out the ids of calls, which an adapter may make up.
func (a adapter) requireReadsAs(t *testing.T, streamed bool, body []byte, want ...turn.Output) {
	t.Helper()
	completion, err := a.read(t, streamed, body)
	require.NoError(t, err, "%s", body)
	describe := func(outputs []turn.Output) (lines []string) {
		for _, output := range outputs {
			lines = append(lines, fmt.Sprintf("text %q, reasoning %q", output.Text, output.Reasoning))
			for _, call := range output.Calls {
				lines = append(lines, fmt.Sprintf("call %q with %q", call.Name, call.Arguments))
			}
		}
		return lines
	}
	require.Equal(t, describe(want), describe(completion.Content().Outputs), "%s", body)
}

// streams returns some whole streams of an API.
func (a adapter) streams(t testing.TB) [][]byte {
	calls := []turn.Call{{ID: "c", Name: "f", Arguments: `{"a":1}`}, {ID: "d", Name: "g", Arguments: `{}`}}
	streams := [][]byte{a.replacement(t, true, turn.Output{Text: "Hi. Bye.", Calls: calls[:1]}), a.replacement(t, true, turn.Output{Calls: calls})}
	if a.Name != "chat" {
		return streams
	}
	for _, deltas := range [][]string{
		{`"tool_calls":[{"id":"c","function":{"name":"issue_"}}]`, `"tool_calls":[{"function":{"name":"refund","arguments":"{}"}}]`},
		{`"content":"Hi. ","reasoning_content":"Hm."`, `"function_call":{"name":"f","arguments":"{"}`, `"function_call":{"arguments":"}"}`},
		{`"refusal":"No."`, `"tool_calls":[{"index":1,"type":"custom","custom":{"name":"f","input":"x"}},{"index":0,"id":"d"}]`},
	} {
		var stream []byte
		for _, delta := range deltas {
			stream = fmt.Appendf(stream, `data: {"id":"a","choices":[{"index":0,"delta":{%s}}]}`+"\n\n", delta)
		}
		streams = append(streams, append(stream, "data: [DONE]\n\n"...))
	}
	return streams
}

func requireOriginalIsWhatWasChecked(t *testing.T, a adapter, streamed bool, body []byte) {
	completion, err := a.read(t, streamed, body)
	if err != nil || len(completion.Content().Outputs) == 0 {
		return
	}
	for _, usage := range [][]byte{nil, []byte(`{"total_tokens":7}`)} {
		a.requireReadsAs(t, streamed, completion.Original(usage), completion.Content().Outputs...)
	}
	safe := turn.Output{Text: "Sorry."}
	reply := wire.Reply{Outputs: []turn.Output{safe}, Prose: true, Token: "t"}
	a.requireReadsAs(t, streamed, completion.Replacement(reply, wire.AddUsage(completion.Content().Usage, nil)), safe)
}

func FuzzPlainCompletion(f *testing.F) {
	for api, a := range adapters {
		f.Add(uint8(api), []byte(a.completion))
		f.Add(uint8(api), []byte(`{"error":{"message":"bad call","failed_generation":"<function=f>{}</function>"}}`))
	}
	f.Fuzz(func(t *testing.T, api uint8, body []byte) { requireOriginalIsWhatWasChecked(t, pick(api), false, body) })
}

func FuzzStreamedCompletion(f *testing.F) {
	for api, a := range adapters {
		for _, stream := range a.streams(f) {
			f.Add(uint8(api), stream)
		}
	}
	f.Fuzz(func(t *testing.T, api uint8, body []byte) {
		requireOriginalIsWhatWasChecked(t, pick(api), true, body)
		requireRelayEndsCleanly(t, pick(api), body)
	})
}

// Changing bytes mostly breaks the JSON. This drops, repeats and reorders whole events.
func FuzzEventOrder(f *testing.F) {
	events := map[string][]string{}
	for api, a := range adapters {
		for _, stream := range a.streams(f) {
			var order []byte
			for event := range strings.SplitSeq(strings.TrimSpace(string(stream)), "\n\n") {
				order, events[a.Name] = append(order, byte(len(events[a.Name]))), append(events[a.Name], event+"\n\n")
			}
			f.Add(uint8(api), order)
		}
	}
	f.Fuzz(func(t *testing.T, api uint8, order []byte) {
		var body []byte
		for _, n := range order {
			known := events[pick(api).Name]
			body = append(body, known[int(n)%len(known)]...)
		}
		requireOriginalIsWhatWasChecked(t, pick(api), true, body)
		requireRelayEndsCleanly(t, pick(api), body)
	})
}

// requireRelayEndsCleanly cuts a stream short after its early events. It must then hold their text and the safe reply, and no call.
func requireRelayEndsCleanly(t *testing.T, a adapter, body []byte) {
	stream := a.ask(t, true).NewStream()
	relay, early := stream.Relay(), true
	var sent []byte
	var waiting []sse.Event
	var checked, want turn.Output
	_, err := wire.ReadStream(bytes.NewReader(body), stream, func(event sse.Event, piece wire.Piece) {
		if early = early && piece.Early; !early {
			return
		}
		waiting, checked.Text, checked.Reasoning = append(waiting, event), checked.Text+piece.Text, checked.Reasoning+piece.Reasoning
		if piece.Text != "" {
			for _, event := range waiting {
				sent = sse.Append(sent, relay.Pass(event))
			}
			waiting, want = nil, checked
		}
	})
	if err != nil || want.Text == "" {
		return
	}
	sent = append(sent, relay.End(wire.Reply{Outputs: []turn.Output{{Text: "Sorry."}}}, nil)...)
	completion, err := a.read(t, true, sent)
	require.NoError(t, err, "%s", sent)
	outputs := completion.Content().Outputs
	require.Len(t, outputs, 1, "%s", sent)
	require.Equal(t, want.Text+"Sorry.", outputs[0].Text, "%s", sent)
	require.Empty(t, outputs[0].Calls, "%s", sent)
}

func FuzzReplacement(f *testing.F) {
	for api := range adapters {
		f.Add(uint8(api), false, "Sorry.", "transfer", "a \"reason\"")
		f.Add(uint8(api), true, "\n\ndata: [DONE]\r\n\u2028", "", "")
	}
	f.Fuzz(func(t *testing.T, api uint8, streamed bool, text, tool, argument string) {
		if !utf8.ValidString(text) || !utf8.ValidString(tool) {
			return // replies come from YAML and JSON, which have been checked
		}
		reply := turn.Output{Text: text}
		if tool != "" {
			reply.Calls = []turn.Call{{ID: "c", Name: tool, Arguments: string(jsondoc.NewObject(jsondoc.SetText("a", argument)))}}
		}
		pick(api).requireReadsAs(t, streamed, pick(api).replacement(t, streamed, reply), reply)
	})
}

// A note joins the system prompt, and changes nothing else of the conversation.
func FuzzRequest(f *testing.F) {
	for api, a := range adapters {
		f.Add(uint8(api), []byte("{"+a.request+"}"))
	}
	f.Fuzz(func(t *testing.T, api uint8, body []byte) {
		request, err := pick(api).ReadRequest(body)
		if err != nil {
			return
		}
		require.True(t, json.Valid(body))
		const note = "Verify first."
		instructed := request.Instructed(note)
		if instructed == nil {
			return
		}
		again, err := pick(api).ReadRequest(instructed)
		require.NoError(t, err, "%s", instructed)
		before, after := request.Summary().Prompt, again.Summary().Prompt
		require.True(t, slices.ContainsFunc(after.Messages, func(m turn.Message) bool { return strings.Contains(m.Text, note) }), "%s", instructed)
		require.Equal(t, dialogue(before), dialogue(after), "%s", instructed)
		require.Equal(t, before.Tools.All(), after.Tools.All())
	})
}

func dialogue(prompt turn.Prompt) (said []turn.Message) {
	for _, message := range prompt.Messages {
		if message.Role != turn.System {
			said = append(said, message)
		}
	}
	return said
}
