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

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

// DefaultModel is asked when [Config] names none.
const DefaultModel = "gpt-4.1-mini"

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
// client asks again without it and remembers that for the model.
type Client struct {
	config Config
	memory endpoint.Memory[quirks]
}

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Model = cmp.Or(config.Model, DefaultModel)
	config.BaseURL = strings.TrimRight(config.BaseURL, "/")
	return &Client{config: config, memory: endpoint.NewMemory[quirks]()}
}

// Ask is a [judge.Model] that uses the configured key and model.
func (c *Client) Ask(ctx context.Context, q judge.Query) (judge.Answer, error) {
	return c.ask(ctx, endpoint.Endpoint{Client: c.config.HTTPClient, Key: c.config.APIKey}, c.config.Model, q)
}

// As returns a model that asks as the caller. It never sends the configured key.
func (c *Client) As(caller judge.Caller) judge.Model {
	server := endpoint.Endpoint{Client: c.config.HTTPClient, URL: caller.URL, Header: caller.Header}
	return func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		return c.ask(ctx, server, cmp.Or(caller.Model, c.config.Model), q)
	}
}

func (c *Client) ask(ctx context.Context, server endpoint.Endpoint, model string, q judge.Query) (judge.Answer, error) {
	client := c.sdkClient(server)
	var answer judge.Answer
	// Each further round gives up an option or adds room once, so the loop ends.
	for known := c.memory.Recall(server, model); ; {
		response, err := client.CreateChatCompletion(ctx, known.request(model, q))
		if err != nil {
			if known.adapt(err) {
				continue
			}
			return answer, describe(ctx, server, err)
		}
		answer.InputTokens += response.Usage.PromptTokens
		// Gemini's thinking is paid for as output, and shows only in the total.
		answer.OutputTokens += max(response.Usage.CompletionTokens, response.Usage.TotalTokens-response.Usage.PromptTokens)
		if len(response.Choices) == 0 {
			return answer, errors.New("the model's server answered with no choices")
		}

		choice := response.Choices[0]
		hadRoom := known.hasReasoningRoom()
		known.reasons = known.reasons || reasoned(choice, response.Usage)
		// Only now, so that one bad prompt cannot teach the client to drop options.
		c.memory.Remember(server, model, known)
		if choice.FinishReason == sdk.FinishReasonLength && known.reasons && !hadRoom {
			continue
		}
		answer.Text = text(choice.Message)
		return answer, unfinished(choice)
	}
}

func (c *Client) sdkClient(server endpoint.Endpoint) *sdk.Client {
	config := sdk.DefaultConfig(server.Key)
	config.BaseURL = cmp.Or(c.config.BaseURL, config.BaseURL)
	config.HTTPClient = server
	return sdk.NewClientWithConfig(config)
}

func describe(ctx context.Context, server endpoint.Endpoint, err error) error {
	if status, message := complaint(err); status != 0 {
		return server.StatusError(status, message)
	}
	return server.TransportError(ctx, err)
}

// complaint returns the server's status and message, or 0 if it gave none.
func complaint(err error) (status int, message string) {
	if failed, ok := errors.AsType[*sdk.RequestError](err); ok {
		return failed.HTTPStatusCode, string(failed.Body)
	}
	if failed, ok := errors.AsType[*sdk.APIError](err); ok {
		return failed.HTTPStatusCode, failed.Message
	}
	return 0, ""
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

func reasoned(choice sdk.ChatCompletionChoice, usage sdk.Usage) bool {
	said := strings.TrimSpace(text(choice.Message))
	return usage.CompletionTokensDetails != nil && usage.CompletionTokensDetails.ReasoningTokens > 0 ||
		choice.Message.ReasoningContent != "" ||
		strings.HasPrefix(said, "<think>") ||
		said == "" && choice.FinishReason == sdk.FinishReasonLength
}

func unfinished(choice sdk.ChatCompletionChoice) error {
	switch {
	case choice.FinishReason == sdk.FinishReasonLength:
		return fmt.Errorf("%w: the answer was cut off at the token limit", judge.ErrNoVerdict)
	case choice.FinishReason == sdk.FinishReasonContentFilter, choice.Message.Refusal != "":
		return fmt.Errorf("%w: the model declined to judge", judge.ErrNoVerdict)
	}
	return nil
}
