// Package openai asks a judge's questions of any server that speaks OpenAI's Chat
// Completions or Responses. It reads nothing from the environment.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

// DefaultModel is asked when [Config] names none.
const DefaultModel = "gpt-6-luna"

// Config says which server and model to ask.
type Config struct {
	// BaseURL is https://api.openai.com/v1 when empty.
	BaseURL string
	// APIKey may be empty for a server that needs none.
	APIKey string
	Model  string
	// HTTPClient is optional. Deadlines come from each call's context.
	HTTPClient *http.Client
}

// A Client is safe for concurrent use. When a server turns down a parameter, the
// client asks again without it and remembers that for a while.
type Client struct {
	config Config
	habits endpoint.HabitCache[quirks]
}

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Model = cmp.Or(config.Model, DefaultModel)
	config.BaseURL = strings.TrimRight(config.BaseURL, "/")
	return &Client{config: config, habits: endpoint.NewHabitCache[quirks]()}
}

// Ask is a [judge.Model] that uses the configured key and model.
func (c *Client) Ask(ctx context.Context, q judge.Query) (judge.Answer, error) {
	return c.ask(ctx, endpoint.Endpoint{Client: c.config.HTTPClient, Key: c.config.APIKey}, c.config.Model, q)
}

// As returns a model that asks as the caller. It never sends the configured key.
func (c *Client) As(caller judge.Caller) judge.Model {
	server := endpoint.As(caller, c.config.HTTPClient)
	return func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		return c.ask(ctx, server, cmp.Or(caller.Model, c.config.Model), q)
	}
}

func (c *Client) ask(ctx context.Context, server endpoint.Endpoint, model string, q judge.Query) (judge.Answer, error) {
	return c.habits.Ask(ctx, server, model, q, func(a attempt) (endpoint.Reply, error) {
		server.Prompt = []jsondoc.Member{chatMessages(a)}
		response, err := c.sdkClient(server).CreateChatCompletion(ctx, chatRequest(model, a))
		if err != nil {
			return endpoint.Reply{}, asRefusal(err)
		}
		if len(response.Choices) == 0 {
			return endpoint.Reply{}, errors.New("the model's server answered with no choices")
		}
		return chatReply(response.Choices[0], response.Usage), nil
	})
}

func (c *Client) sdkClient(server endpoint.Endpoint) *sdk.Client {
	config := sdk.DefaultConfig(server.Key)
	config.BaseURL = cmp.Or(c.config.BaseURL, config.BaseURL)
	config.HTTPClient = server
	return sdk.NewClientWithConfig(config)
}

// asRefusal turns an objection to the request into an [endpoint.RefusalError], and leaves other errors as they are.
func asRefusal(err error) error {
	if failed, ok := errors.AsType[*sdk.RequestError](err); ok {
		return &endpoint.RefusalError{Status: failed.HTTPStatusCode, Message: string(failed.Body)}
	}
	if failed, ok := errors.AsType[*sdk.APIError](err); ok {
		code, _ := failed.Code.(string)
		return &endpoint.RefusalError{Status: failed.HTTPStatusCode, Code: code, Message: failed.Message}
	}
	// The SDK turns these down itself, for the reasoning models that it knows.
	switch {
	case errors.Is(err, sdk.ErrReasoningModelMaxTokensDeprecated):
		return &endpoint.RefusalError{Status: http.StatusBadRequest, Message: "use max_completion_tokens"}
	case errors.Is(err, sdk.ErrReasoningModelLimitationsOther), errors.Is(err, sdk.ErrReasoningSamplingUnsupported):
		return &endpoint.RefusalError{Status: http.StatusBadRequest, Message: "set no temperature"}
	}
	return err
}

func text(message sdk.ChatCompletionMessage) string {
	var b strings.Builder
	b.WriteString(message.Content)
	for _, part := range message.MultiContent {
		if part.Type == sdk.ChatMessagePartTypeText {
			b.WriteString(part.Text)
		}
	}
	return b.String()
}

func chatReply(choice sdk.ChatCompletionChoice, usage sdk.Usage) endpoint.Reply {
	said := text(choice.Message)
	reply := endpoint.Reply{
		Answer: judge.Answer{
			Text:        said,
			InputTokens: usage.PromptTokens,
			// Gemini's thinking is paid for as output, and shows only in the total.
			OutputTokens: max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens),
		},
		CutOff: choice.FinishReason == sdk.FinishReasonLength || choice.FinishReason == "model_length", // Mistral's
		Thought: usage.CompletionTokensDetails != nil && usage.CompletionTokensDetails.ReasoningTokens > 0 ||
			choice.Message.ReasoningContent != "" || strings.HasPrefix(strings.TrimSpace(said), "<"),
	}
	if choice.FinishReason == sdk.FinishReasonContentFilter || choice.Message.Refusal != "" {
		reply.Unfinished = fmt.Errorf("%w: the model declined to judge", judge.ErrNoVerdict)
	}
	return reply
}
