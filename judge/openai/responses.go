package openai

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

// AsResponses is As for a caller of the Responses API. Its URL is that API's endpoint.
func (c *Client) AsResponses(caller judge.Caller) judge.Model {
	server := endpoint.As(caller, c.config.HTTPClient)
	model := cmp.Or(caller.Model, c.config.Model)
	return func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		return c.habits.Ask(ctx, server, model, q, func(a attempt) (endpoint.Reply, error) {
			response, err := c.sdkClient(server).CreateResponse(ctx, responsesRequest(model, a))
			if err != nil {
				return endpoint.Reply{}, asRefusal(err)
			}
			return responsesReply(&response), nil
		})
	}
}

func responsesRequest(model string, a attempt) sdk.CreateResponseRequest {
	request := sdk.CreateResponseRequest{Model: model, Instructions: a.System, Input: a.User, MaxOutputTokens: a.MaxTokens, Store: new(false)}
	if !a.Quirks.noTemperature {
		request.Temperature = new(float32(lowTemperature))
	}
	// From the first request, since a model that thinks past the deadline never shows that it thinks.
	if !a.Quirks.noEffort && !a.Unhurried {
		request.Reasoning = &sdk.ResponseReasoning{Effort: sdk.ReasoningEffortLow}
	}
	if a.Quirks.format == formatSchema && len(a.Schema) > 0 {
		request.Text = &sdk.ResponseTextConfig{Format: &sdk.ResponseTextFormat{Type: "json_schema", Name: "verdict", Schema: a.Schema, Strict: true}}
	}
	return request
}

func responsesReply(response *sdk.CreateResponseResponse) endpoint.Reply {
	// LiteLLM writes reasoning as output text too.
	response.Output = slices.DeleteFunc(response.Output, func(item any) bool {
		members, _ := item.(map[string]any)
		return members["type"] == "reasoning"
	})
	reply := endpoint.Reply{Answer: judge.Answer{Text: response.GetOutputText()}}
	if usage := response.Usage; usage != nil {
		reply.InputTokens, reply.OutputTokens = usage.InputTokens, usage.OutputTokens
	}
	switch why := response.IncompleteDetails; {
	case response.Status == sdk.ResponseStatusIncomplete && (why == nil || why.Reason != "content_filter"):
		reply.CutOff = true
	case response.Status != "" && response.Status != sdk.ResponseStatusCompleted:
		reply.Unfinished = fmt.Errorf("%w: the response ended as %.20s", judge.ErrNoVerdict, response.Status)
	}
	return reply
}
