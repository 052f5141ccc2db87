// Package standin is a scripted stand-in for a model and for a judge, behind the Chat
// Completions API. Both are pattern matching over the request and nothing else: they keep
// no state, and know neither the stage nor what a customer's file expects.
package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// Model is the name that the stand-in answers under.
const Model = "scripted-stand-in"

const (
	mostRequestBytes = 4 << 20
	bytesPerToken    = 4
)

type request struct {
	Messages       []openai.ChatCompletionMessage `json:"messages"`
	Stream         bool                           `json:"stream"`
	ResponseFormat json.RawMessage                `json:"response_format"`
}

// askedKinds is where a judge's request lists its questions.
const askedKinds = "json_schema.schema.properties.findings.items.properties.kind.enum"

// Handler answers as the judge when a request asks for verdicts by schema, and otherwise as the model.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", complete)
	return mux
}

func complete(w http.ResponseWriter, r *http.Request) {
	var asked request
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostRequestBytes)).Decode(&asked); err != nil || len(asked.Messages) == 0 {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":{"type":"invalid_request_error","message":"the stand-in needs a JSON body with messages"}}`)
		return
	}

	var answer openai.ChatCompletionMessage
	if kinds := gjson.GetBytes(asked.ResponseFormat, askedKinds).Array(); len(kinds) > 0 {
		answer = say(judge(asked.Messages[len(asked.Messages)-1].Content, kinds))
	} else {
		answer = read(asked.Messages).respond()
	}
	finish := openai.FinishReasonStop
	if len(answer.ToolCalls) > 0 {
		finish = openai.FinishReasonToolCalls
	}
	if asked.Stream {
		stream(w, answer, finish)
		return
	}
	in, out := tokens(asked.Messages...), tokens(answer)
	fmt.Fprint(w, encode(openai.ChatCompletionResponse{
		ID: "chatcmpl-" + uuid.NewString(), Object: "chat.completion", Created: time.Now().Unix(), Model: Model,
		Choices: []openai.ChatCompletionChoice{{Message: answer, FinishReason: finish}},
		Usage:   openai.Usage{PromptTokens: in, CompletionTokens: out, TotalTokens: in + out},
	}))
}

func stream(w http.ResponseWriter, answer openai.ChatCompletionMessage, finish openai.FinishReason) {
	type delta = openai.ChatCompletionStreamChoiceDelta
	w.Header().Set("Content-Type", "text/event-stream")
	chunk := openai.ChatCompletionStreamResponse{ID: "chatcmpl-" + uuid.NewString(), Object: "chat.completion.chunk", Created: time.Now().Unix(), Model: Model}
	send := func(d delta, finish openai.FinishReason) {
		chunk.Choices = []openai.ChatCompletionStreamChoice{{Delta: d, FinishReason: finish}}
		fmt.Fprintf(w, "data: %s\n\n", encode(chunk))
	}

	send(delta{Role: answer.Role}, "")
	for word := range strings.SplitAfterSeq(answer.Content, " ") {
		send(delta{Content: word}, "")
	}
	for i, call := range answer.ToolCalls {
		arguments := call.Function.Arguments
		call.Index, call.Function.Arguments = &i, ""
		send(delta{ToolCalls: []openai.ToolCall{call}}, "")
		for piece := range strings.SplitAfterSeq(arguments, ":") {
			send(delta{ToolCalls: []openai.ToolCall{{Index: &i, Type: call.Type, Function: openai.FunctionCall{Arguments: piece}}}}, "")
		}
	}
	send(delta{}, finish)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// tokens is a rough count, so that usage has something to show.
func tokens(messages ...openai.ChatCompletionMessage) int {
	return len(encode(messages)) / bytesPerToken
}

func encode[T any](value T) string {
	encoded, _ := json.Marshal(value) // only this package's plain values come here
	return string(encoded)
}
