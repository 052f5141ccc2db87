package testkit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/require"
)

// Assemble reads a Chat Completions body as a client would, plain or streamed.
// It shares no code with the gateway's own reader.
func Assemble(t testing.TB, body string) openai.ChatCompletionResponse {
	t.Helper()
	var whole openai.ChatCompletionResponse
	if strings.HasPrefix(strings.TrimSpace(body), "{") {
		require.NoError(t, json.Unmarshal([]byte(body), &whole), body)
		return whole
	}
	for line := range strings.Lines(body) {
		data, isData := strings.CutPrefix(line, "data:")
		if !isData || strings.TrimSpace(data) == "[DONE]" {
			continue
		}
		var chunk openai.ChatCompletionStreamResponse
		require.NoError(t, json.Unmarshal([]byte(data), &chunk), data)
		whole.ID, whole.Model = chunk.ID, chunk.Model
		if chunk.Usage != nil {
			whole.Usage = *chunk.Usage
		}
		for _, choice := range chunk.Choices {
			for len(whole.Choices) <= choice.Index {
				whole.Choices = append(whole.Choices, openai.ChatCompletionChoice{Index: len(whole.Choices)})
			}
			addDelta(t, &whole.Choices[choice.Index], choice)
		}
	}
	return whole
}

func addDelta(t testing.TB, whole *openai.ChatCompletionChoice, part openai.ChatCompletionStreamChoice) {
	message := &whole.Message
	if part.Delta.Role != "" {
		message.Role = part.Delta.Role
	}
	if part.FinishReason != "" {
		whole.FinishReason = part.FinishReason
	}
	message.Content += part.Delta.Content
	message.Refusal += part.Delta.Refusal
	message.ReasoningContent += part.Delta.ReasoningContent
	for _, fragment := range part.Delta.ToolCalls {
		require.NotNil(t, fragment.Index, "the SDKs drop or reject a call with no index")
		for len(message.ToolCalls) <= *fragment.Index {
			message.ToolCalls = append(message.ToolCalls, openai.ToolCall{Type: "function"})
		}
		call := &message.ToolCalls[*fragment.Index]
		call.ID += fragment.ID
		call.Function.Name += fragment.Function.Name
		call.Function.Arguments += fragment.Function.Arguments
	}
}

// Reply returns the first choice of a Chat Completions response.
func (r Response) Reply(t testing.TB) Message {
	t.Helper()
	choices := Assemble(t, r.Body).Choices
	require.NotEmpty(t, choices, r.Body)
	return choices[0].Message
}
