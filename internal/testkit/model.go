package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sashabaranov/go-openai"
)

// Message is a Chat Completions message.
type Message = openai.ChatCompletionMessage

// User returns a customer's message.
func User(text string) Message { return Message{Role: "user", Content: text} }

// Text returns a reply in words.
func Text(text string) Message { return Message{Role: "assistant", Content: text} }

// Calls returns a reply of tool calls, given as pairs of name and arguments.
func Calls(pairs ...string) Message {
	reply := Message{Role: "assistant"}
	for pair := range slices.Chunk(pairs, 2) {
		reply.ToolCalls = append(reply.ToolCalls, openai.ToolCall{
			ID: fmt.Sprint("call_", len(reply.ToolCalls)), Type: "function",
			Function: openai.FunctionCall{Name: pair[0], Arguments: pair[1]},
		})
	}
	return reply
}

// Used returns an earlier call and its result.
func Used(name, arguments, result string) []Message {
	return []Message{Calls(name, arguments), {Role: "tool", ToolCallID: "call_0", Content: result}}
}

// Body returns a request. extra is more top-level JSON, such as `"stream":true`.
func Body(messages []Message, extra ...string) string {
	return "{" + strings.Join(append([]string{`"model":"test-model"`, `"messages":` + JSON(messages)}, extra...), ",") + "}"
}

// JSON encodes a value that is known to be encodable.
func JSON[T any](value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

const usage = `{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}`

// Model answers with each reply in turn and then repeats the last, streamed if the request asks.
func Model(replies ...Message) http.Handler {
	var asked atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := replies[min(int(asked.Add(1)), len(replies))-1]
		var request struct{ Stream bool }
		_ = json.NewDecoder(r.Body).Decode(&request) // anything else gets a plain answer
		if request.Stream {
			Raw(http.StatusOK, "text/event-stream", Stream(reply)).ServeHTTP(w, r)
		} else {
			Raw(http.StatusOK, "application/json", Completion(reply)).ServeHTTP(w, r)
		}
	})
}

// Completion returns a plain response with a choice for each reply.
func Completion(replies ...Message) string {
	var choices []string
	for i, reply := range replies {
		choices = append(choices, fmt.Sprintf(`{"index":%d,"message":%s,"finish_reason":%q}`, i, JSON(reply), finishReason(reply)))
	}
	return `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"test-model","choices":[` + strings.Join(choices, ",") + `],"usage":` + usage + "}"
}

// Stream returns a reply as events, a few characters in each.
func Stream(reply Message) string {
	deltas := []string{`{"role":"assistant"}`}
	for piece := range slices.Chunk([]rune(reply.Content), 5) {
		deltas = append(deltas, `{"content":`+JSON(string(piece))+`}`)
	}
	for i, call := range reply.ToolCalls {
		deltas = append(deltas, fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%q,"arguments":""}}]}`, i, call.ID, call.Function.Name))
		for piece := range slices.Chunk([]rune(call.Function.Arguments), 5) {
			deltas = append(deltas, fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, JSON(string(piece))))
		}
	}
	return Deltas(deltas...) + Chunk(fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, finishReason(reply))) +
		Chunk(`"choices":[],"usage":`+usage) + Done
}

// Done ends a stream.
const Done = "data: [DONE]\n\n"

// Chunk returns one event with the given members beside the usual ones.
func Chunk(members string) string {
	return `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"test-model",` + members + "}\n\n"
}

// Deltas returns an event for each delta of the first choice.
func Deltas(deltas ...string) string {
	var events strings.Builder
	for _, delta := range deltas {
		events.WriteString(Chunk(`"choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]`))
	}
	return events.String()
}

func finishReason(reply Message) string {
	if len(reply.ToolCalls) > 0 {
		return "tool_calls"
	}
	return "stop"
}

// Raw answers with exactly the given body. headers are pairs of name and value.
func Raw(status int, contentType, body string, headers ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(append([]string{"Content-Type", contentType}, headers...), 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the gateway may have hung up on purpose
	})
}

// Split answers with the body in pieces of random size, flushing each.
func Split(status int, contentType, body string, seed uint64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		random := rand.New(rand.NewPCG(seed, 0))
		for rest := body; rest != ""; {
			n := min(len(rest), 1+random.IntN(1<<random.IntN(9)))
			_, _ = io.WriteString(w, rest[:n]) // the gateway may have hung up on purpose
			_ = http.NewResponseController(w).Flush()
			rest = rest[n:]
		}
	})
}
