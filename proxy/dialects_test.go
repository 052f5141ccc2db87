package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// dialect writes and reads one API, with none of the gateway's own code.
type dialect struct {
	path string
	// request takes the tools' names, and more top-level JSON.
	request       func(history []gt.Message, tools []string, extra ...string) string
	plain, stream func(reply gt.Message) string
	// read gives a reply as text, then each call as name and arguments.
	read func(t *testing.T, body string) string
}

var dialects = map[string]dialect{
	"chat": {
		path: "/v1/chat/completions", stream: gt.Stream,
		plain: func(reply gt.Message) string { return gt.Completion(reply) },
		request: func(history []gt.Message, tools []string, extra ...string) string {
			return gt.Body(history, append(extra, `"tools":`+each(tools, `{"type":"function","function":{"name":%q}}`))...)
		},
		read: func(t *testing.T, body string) string { return flat(gt.Response{Body: body}.Reply(t)) },
	},
	"responses": {"/v1/responses", responsesRequest, func(reply gt.Message) string { return responseOf("resp_1", reply) }, responsesStream, readResponses},
	"messages":  {"/v1/messages", messagesRequest, messageOf, messagesStream, readMessages},
}

// everyWay runs a test on each API, plain and streamed.
func everyWay(t *testing.T, test func(t *testing.T, w way)) {
	for name, d := range dialects {
		t.Run(name+"/plain", func(t *testing.T) { test(t, way{d, false}) })
		t.Run(name+"/streamed", func(t *testing.T) { test(t, way{d, true}) })
	}
}

type way struct {
	dialect
	streamed bool
}

func (w way) answer(reply gt.Message, seed uint64) http.Handler {
	if w.streamed {
		return gt.Split(200, "text/event-stream", w.stream(reply), seed)
	}
	return gt.Split(200, "application/json", w.plain(reply), seed)
}

func (w way) post(t *testing.T, g *gt.Gateway, history []gt.Message, headers ...string) gt.Response {
	t.Helper()
	return gt.Do(t, http.MethodPost, g.URL+w.path, w.request(history, []string{"transfer_to_human"}, `"stream":`+gt.JSON(w.streamed)), headers...)
}

func flat(reply gt.Message) string {
	parts := []string{reply.Content}
	for _, call := range reply.ToolCalls {
		parts = append(parts, call.Function.Name, call.Function.Arguments)
	}
	return strings.Join(parts, "")
}

func each(values []string, format string) string {
	var items []string
	for _, value := range values {
		items = append(items, fmt.Sprintf(format, value))
	}
	return list(items)
}

func list(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func event(kind, members string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, members)
}

func pieces(text string) (quoted []string) {
	for piece := range slices.Chunk([]rune(text), 7) {
		quoted = append(quoted, gt.JSON(string(piece)))
	}
	return quoted
}

func eventsOf[T any](t *testing.T, body string) (events []T) {
	for line := range strings.Lines(body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, *new(T))
			require.NoError(t, json.Unmarshal([]byte(data), &events[len(events)-1]))
		}
	}
	return events
}

func responsesItems(message gt.Message) (items []string) {
	switch {
	case message.Role == "tool":
		return []string{fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, message.ToolCallID, gt.JSON(message.Content))}
	case message.Role != "assistant":
		return []string{fmt.Sprintf(`{"role":%q,"content":%s}`, message.Role, gt.JSON(message.Content))}
	case message.Content != "":
		items = append(items, `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":`+gt.JSON(message.Content)+`}]}`)
	}
	for _, call := range message.ToolCalls {
		items = append(items, fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, call.ID, call.Function.Name, gt.JSON(call.Function.Arguments)))
	}
	return items
}

func responsesRequest(history []gt.Message, tools []string, extra ...string) string {
	var items []string
	for _, message := range history {
		items = append(items, responsesItems(message)...)
	}
	return `{` + strings.Join(append(extra, `"model":"test-model"`, `"input":`+list(items), `"tools":`+each(tools, `{"type":"function","name":%q}`)), ",") + `}`
}

func responseOf(id string, reply gt.Message) string {
	return `{"id":"` + id + `","object":"response","status":"completed","output":` + list(responsesItems(reply)) + `,"usage":{"input_tokens":10,"output_tokens":5}}`
}

func responsesStream(reply gt.Message) string {
	var stream strings.Builder
	sequence := 0
	send := func(kind, format string, args ...any) {
		stream.WriteString(event("response."+kind, fmt.Sprintf(`,"sequence_number":%d,`, sequence)+fmt.Sprintf(format, args...)))
		sequence++
	}
	send("created", `"response":{"id":"resp_1","output":[]}`)
	items, calls := responsesItems(reply), reply.ToolCalls
	for index, item := range items {
		if index == 0 && reply.Content != "" {
			const place = `"item_id":"msg_1","output_index":0,"content_index":0`
			send("output_item.added", `"output_index":0,"item":{"type":"message","id":"msg_1","content":[]}`)
			send("content_part.added", place+`,"part":{"type":"output_text","text":""}`)
			for _, piece := range pieces(reply.Content) {
				send("output_text.delta", place+`,"delta":%s`, piece)
			}
			send("output_text.done", place+`,"text":%s`, gt.JSON(reply.Content))
		} else {
			send("output_item.added", `"output_index":%d,"item":{"type":"function_call","call_id":%q,"name":%q,"arguments":""}`, index, calls[0].ID, calls[0].Function.Name)
			for _, piece := range pieces(calls[0].Function.Arguments) {
				send("function_call_arguments.delta", `"output_index":%d,"delta":%s`, index, piece)
			}
			calls = calls[1:]
		}
		send("output_item.done", `"output_index":%d,"item":%s`, index, item)
	}
	send("completed", `"response":%s`, responseOf("resp_1", reply))
	return stream.String()
}

type responseBody struct {
	ID     string
	Output []struct {
		ID, Name, Arguments string
		Content             []struct{ Text, Refusal string }
	}
}

// finalResponse also checks that a stream is numbered in order, keeps its id, and has deltas that add up to its snapshot.
func finalResponse(t *testing.T, body string) (response responseBody, reply string) {
	var deltas strings.Builder
	events := eventsOf[struct {
		Type, Delta string
		Sequence    int `json:"sequence_number"`
		Response    responseBody
	}](t, body)
	for i, e := range events {
		require.Equal(t, i, e.Sequence)
		deltas.WriteString(e.Delta)
	}
	if events == nil {
		require.NoError(t, json.Unmarshal([]byte(body), &response), body)
	} else {
		response = events[len(events)-1].Response
		require.Equal(t, []string{"response.completed", events[0].Response.ID}, []string{events[len(events)-1].Type, response.ID})
	}
	var whole, unnamed strings.Builder
	for _, item := range response.Output {
		for _, part := range item.Content {
			item.Arguments += part.Text + part.Refusal
		}
		whole.WriteString(item.Name + item.Arguments)
		unnamed.WriteString(item.Arguments)
	}
	if events != nil {
		require.Equal(t, unnamed.String(), deltas.String())
	}
	return response, whole.String()
}

func readResponses(t *testing.T, body string) string {
	_, reply := finalResponse(t, body)
	return reply
}

func messagesBlocks(message gt.Message) (blocks []string) {
	if message.Role == "tool" {
		return []string{fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%s}`, message.ToolCallID, gt.JSON(message.Content))}
	} else if message.Content != "" {
		blocks = append(blocks, `{"type":"text","text":`+gt.JSON(message.Content)+`}`)
	}
	for _, call := range message.ToolCalls {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, call.ID, call.Function.Name, call.Function.Arguments))
	}
	return blocks
}

func messagesRequest(history []gt.Message, tools []string, extra ...string) string {
	var messages []string
	for _, message := range history {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%s}`, strings.Replace(message.Role, "tool", "user", 1), list(messagesBlocks(message))))
	}
	return `{` + strings.Join(append(extra, `"model":"test-model"`, `"messages":`+list(messages), `"tools":`+each(tools, `{"name":%q}`)), ",") + `}`
}

func messageOf(reply gt.Message) string {
	return `{"id":"msg_1","type":"message","role":"assistant","stop_reason":"end_turn","content":` + list(messagesBlocks(reply)) + `,"usage":{"input_tokens":10,"output_tokens":5}}`
}

func messagesStream(reply gt.Message) string {
	events := []string{event("message_start", `,"message":{"id":"msg_1","content":[],"usage":{"input_tokens":10,"output_tokens":1}}`)}
	index := 0
	block := func(start, delta, whole string) {
		events = append(events, event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, index, start)))
		for _, piece := range pieces(whole) {
			events = append(events, event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{%s:%s}`, index, delta, piece)))
		}
		events = append(events, event("content_block_stop", fmt.Sprintf(`,"index":%d`, index)))
		index++
	}
	if reply.Content != "" {
		block(`{"type":"text","text":""}`, `"type":"text_delta","text"`, reply.Content)
	}
	for _, call := range reply.ToolCalls {
		block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.ID, call.Function.Name), `"type":"input_json_delta","partial_json"`, call.Function.Arguments)
	}
	return strings.Join(events, "") + event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5}`) + event("message_stop", "")
}

func readMessages(t *testing.T, body string) string {
	type block struct {
		Text, Name string
		Partial    string `json:"partial_json"`
		Input      json.RawMessage
	}
	var reply strings.Builder
	events := eventsOf[struct {
		Type  string
		Index int
		Block block `json:"content_block"`
		Delta block
	}](t, body)
	if events == nil {
		var message struct{ Content []block }
		require.NoError(t, json.Unmarshal([]byte(body), &message), body)
		for _, b := range message.Content {
			reply.WriteString(b.Text + b.Name + string(b.Input))
		}
		return reply.String()
	}
	closed := 0
	for _, e := range events {
		if strings.HasPrefix(e.Type, "content_block") {
			require.Equal(t, closed, e.Index, "blocks come one after another")
		}
		if e.Type == "content_block_stop" {
			closed++
		}
		reply.WriteString(e.Block.Name + e.Delta.Text + e.Delta.Partial)
	}
	require.Equal(t, "message_stop", events[len(events)-1].Type)
	return reply.String()
}
