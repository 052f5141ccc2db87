package openai

import (
	sdk "github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

// The SDK omits a temperature of 0, which would leave the server's default of 1.
const lowTemperature = 0.01

type answerFormat int

const (
	formatSchema answerFormat = iota
	formatObject
	formatNone
)

// quirks is how a model differs from the request that most servers accept.
type quirks struct {
	format           answerFormat
	completionTokens bool // wants max_completion_tokens, not max_tokens
	noTemperature    bool
	noSystemRole     bool
	noEffort         bool
}

type attempt = endpoint.Attempt[quirks]

// chatMessages stands in for the SDK's encoding, which goes over each message three times.
func chatMessages(a attempt) jsondoc.Member {
	message := func(role, content string) []byte {
		return jsondoc.NewObject(jsondoc.SetText("role", role), jsondoc.SetText("content", content))
	}
	if a.Quirks.noSystemRole {
		return jsondoc.Set("messages", jsondoc.NewArray(message(sdk.ChatMessageRoleUser, a.System+"\n\n"+a.User)))
	}
	return jsondoc.Set("messages", jsondoc.NewArray(message(sdk.ChatMessageRoleSystem, a.System), message(sdk.ChatMessageRoleUser, a.User)))
}

// chatRequest has all but the messages.
func chatRequest(model string, a attempt) sdk.ChatCompletionRequest {
	k, q := a.Quirks, a.Query
	request := sdk.ChatCompletionRequest{Model: model}
	if k.completionTokens {
		request.MaxCompletionTokens = q.MaxTokens
	} else {
		request.MaxTokens = q.MaxTokens //nolint:staticcheck // Many compatible servers silently ignore its successor.
	}
	if !k.noTemperature {
		request.Temperature = lowTemperature
	}
	// A customer is waiting for the verdict.
	if a.Thinks && !k.noEffort && !a.Unhurried {
		request.ReasoningEffort = sdk.ReasoningEffortLow
	}

	switch {
	case len(q.Schema) == 0:
	case k.format == formatSchema:
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{
			Type:       sdk.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &sdk.ChatCompletionResponseFormatJSONSchema{Name: "verdict", Schema: q.Schema, Strict: true},
		}
	case k.format == formatObject:
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
	}
	return request
}

// Without implements [endpoint.Quirks].
func (k quirks) Without(r *endpoint.RefusalError) quirks {
	switch {
	case !k.completionTokens && r.Mentions("max_completion_tokens"):
		k.completionTokens = true
	case !k.noTemperature && r.Mentions("temperature"):
		k.noTemperature = true
	case !k.noEffort && r.Mentions("effort"):
		k.noEffort = true
	case !k.noSystemRole && r.Mentions("system role", "'system'", "system message", "developer instruction"):
		k.noSystemRole = true
	case k.format != formatNone && r.Mentions("response_format", "response format", "text.format", "schema", "json_object", "json mode", "grammar"):
		k.format++
	case r.Mentions("thinking", "reasoning"):
		k.noEffort = true
	}
	return k
}

// Plain implements [endpoint.Quirks].
func (k quirks) Plain() quirks {
	k.format, k.noTemperature, k.noEffort = formatNone, true, true
	return k
}

// Reasons implements [endpoint.Quirks]. Models that insist on max_completion_tokens are those that count reasoning in it.
func (k quirks) Reasons() bool { return k.completionTokens }
