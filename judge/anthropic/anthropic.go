// Package anthropic asks a judge's questions through Anthropic's Messages API.
// It reads nothing from the environment.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

// DefaultModel is asked when [Config] names none.
const DefaultModel = "claude-haiku-4-5"

// Config says which server and model to ask.
type Config struct {
	// BaseURL is https://api.anthropic.com when empty. A final /v1 is optional.
	BaseURL string
	APIKey  string
	Model   string
	// HTTPClient is optional. Deadlines come from each call's context.
	HTTPClient *http.Client
}

// A Client is safe for concurrent use. When a model turns down structured output,
// or needs room to think, the client asks again and remembers that for the model.
type Client struct {
	config Config
	memory endpoint.Memory[quirks]
}

type quirks struct {
	noSchema bool
	thinks   bool
}

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Model = cmp.Or(config.Model, DefaultModel)
	config.BaseURL = cmp.Or(strings.TrimSuffix(strings.TrimRight(config.BaseURL, "/"), "/v1"), "https://api.anthropic.com")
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
	var answer judge.Answer
	// Each further round sets one of the quirks, so the loop ends.
	for known := c.memory.Recall(server, model); ; {
		reply, err := post(ctx, server, c.config.BaseURL, known.request(model, q))
		if failed, ok := errors.AsType[*statusError](err); ok {
			if !known.noSchema && endpoint.Rejected(failed.status) && !endpoint.Mentions(failed.message, "too long") {
				known.noSchema = true
				continue
			}
			return answer, server.StatusError(failed.status, failed.message)
		}
		if err != nil {
			return answer, server.TransportError(ctx, err)
		}
		if reply == nil {
			return answer, errors.New("the model's server answered with no message")
		}
		usage := reply.Usage
		answer.InputTokens += usage.InputTokens + usage.CacheCreationInputTokens + usage.CacheReadInputTokens
		answer.OutputTokens += usage.OutputTokens

		text, thought := reply.content()
		hadRoom := known.thinks
		known.thinks = known.thinks || thought
		// Only now, so that one bad prompt cannot teach the client to drop the schema.
		c.memory.Remember(server, model, known)
		if reply.StopReason == stopMaxTokens && thought && !hadRoom {
			continue
		}
		answer.Text = text
		return answer, reply.unfinished()
	}
}

// request sets no temperature, which the current API version rejects.
func (k quirks) request(model string, q judge.Query) request {
	r := request{
		Model:     model,
		MaxTokens: q.MaxTokens,
		System:    []block{{Type: "text", Text: q.System, CacheControl: cacheControl{Type: "ephemeral"}}},
		Messages:  []message{{Role: "user", Content: []block{{Type: "text", Text: q.User}}}},
	}
	if k.thinks {
		r.MaxTokens += endpoint.ReasoningTokens
	}
	if !k.noSchema && len(q.Schema) > 0 {
		r.OutputConfig.Format = format{Type: "json_schema", Schema: q.Schema}
	}
	return r
}
