// Package anthropic asks a judge's questions through Anthropic's Messages API.
// It reads nothing from the environment.
package anthropic

import (
	"cmp"
	"context"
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

// A Client is safe for concurrent use. When a model turns down an option,
// or needs room to think, the client asks again and remembers that for a while.
type Client struct {
	config Config
	habits endpoint.HabitCache[quirks]
}

type quirks struct{ noSchema, noEffort bool }

// Without implements [endpoint.Quirks].
func (k quirks) Without(r *endpoint.RefusalError) quirks {
	switch {
	case !k.noEffort && r.Mentions("effort"):
		k.noEffort = true
	case r.Mentions("format", "schema", "grammar", "structured"):
		k.noSchema = true
	}
	return k
}

// Plain implements [endpoint.Quirks].
func (quirks) Plain() quirks { return quirks{noSchema: true, noEffort: true} }

// Reasons implements [endpoint.Quirks].
func (quirks) Reasons() bool { return false }

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Model = cmp.Or(config.Model, DefaultModel)
	config.BaseURL = cmp.Or(strings.TrimSuffix(strings.TrimRight(config.BaseURL, "/"), "/v1"), "https://api.anthropic.com")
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
	return c.habits.Ask(ctx, server, model, q, func(a endpoint.Attempt[quirks]) (endpoint.Reply, error) {
		answered, err := post(ctx, server, c.config.BaseURL, newRequest(model, a))
		if err != nil {
			return endpoint.Reply{}, err
		}
		return answered.reply(), nil
	})
}

// newRequest sets no temperature, which the current API version rejects.
func newRequest(model string, a endpoint.Attempt[quirks]) request {
	r := request{
		Model:     model,
		MaxTokens: a.MaxTokens,
		System:    []block{{Type: "text", Text: a.System, CacheControl: cacheControl{Type: "ephemeral"}}},
		Messages:  []message{{Role: "user", Content: []block{{Type: "text", Text: a.User}}}},
	}
	// From the first request, since a model that thinks past the deadline never shows that it thinks.
	if !a.Quirks.noEffort && !a.Unhurried {
		r.OutputConfig.Effort = "low"
	}
	if !a.Quirks.noSchema && len(a.Schema) > 0 {
		r.OutputConfig.Format = format{Type: "json_schema", Schema: a.Schema}
	}
	return r
}
