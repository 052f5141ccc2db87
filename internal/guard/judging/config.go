package judging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

// The modes of a [Config].
const (
	Upstream  = "upstream"
	OpenAI    = "openai"
	Anthropic = "anthropic"
	Keyword   = "keyword"
	Off       = "off"
)

// Modes lists them all.
var Modes = []string{Upstream, OpenAI, Anthropic, Keyword, Off}

// DefaultBudget is the sum of [judge.Budget]'s defaults.
const DefaultBudget = 72_000

// Config is the operator's choice of judge. proxy.JudgeConfig has the same fields, and describes them.
type Config struct {
	Mode               string
	URL, APIKey, Model string
	Timeout            time.Duration
	Concurrency        int
	CacheSize          int
	Budget             int
	Ensemble           bool
	KeywordWeight      float64
}

// Validate names each field by its flag.
func (c Config) Validate() error {
	ownModel := c.Mode == OpenAI || c.Mode == Anthropic
	switch {
	case !slices.Contains(Modes, c.Mode):
		return fmt.Errorf("--judge %q: want one of %s", c.Mode, strings.Join(Modes, ", "))
	case c.URL != "" && !ownModel:
		return fmt.Errorf("--judge-url has no effect with --judge %s: add --judge openai or --judge anthropic", c.Mode)
	case c.URL != "" && !IsBaseURL(c.URL):
		return errors.New("--judge-url: want a base URL with no query, such as http://127.0.0.1:8081/v1")
	case ownModel && c.APIKey == "" && c.URL == "":
		return fmt.Errorf("--judge %s needs %s, or --judge-url for a server that takes no key", c.Mode, c.KeyVariable())
	case c.Timeout < 0:
		return errors.New("--judge-timeout must be more than 0")
	case c.Budget != 0 && c.Budget < 2000:
		return errors.New("--judge-budget must be at least 2000 bytes")
	case !(c.KeywordWeight >= 0 && c.KeywordWeight <= 1): // NaN fails both
		return errors.New("--judge-keyword-weight must be from 0 to 1")
	}
	return nil
}

// KeyVariable is where a command finds APIKey, or "" if the mode takes none.
func (c Config) KeyVariable() string {
	return map[string]string{OpenAI: "OPENAI_API_KEY", Anthropic: "ANTHROPIC_API_KEY"}[c.Mode]
}

// OwnModel returns the operator's own judge, which only OpenAI and Anthropic have. client may be nil.
func (c Config) OwnModel(client *http.Client) judge.Model {
	switch c.Mode {
	case OpenAI:
		return openai.New(openai.Config{BaseURL: c.URL, APIKey: c.APIKey, Model: c.Model, HTTPClient: client}).Ask
	case Anthropic:
		return anthropic.New(anthropic.Config{BaseURL: c.URL, APIKey: c.APIKey, Model: c.Model, HTTPClient: client}).Ask
	}
	return nil
}

// Try asks the operator's own judge one question. The error wraps [judge.ErrMisconfigured] if it can never answer.
func (c Config) Try(ctx context.Context) error {
	model := c.OwnModel(nil)
	if model == nil {
		return nil
	}
	c.Timeout = min(cmp.Or(c.Timeout, DefaultTimeout), DefaultTimeout)
	return New(Options{Config: c}).Judge(ctx, Request{Model: model, Case: judge.Exchange("Hello.", "Hello! How can I help?"), Kinds: []judge.Kind{{Name: judge.Promise}}})[0].Err
}

// CanAnswer reports whether this judge reads a kind.
func (c Config) CanAnswer(kind string) bool {
	return c.Mode != Off && (c.Mode != Keyword || judge.Keyword{}.Knows(kind))
}

// IsBaseURL reports whether a model's routes can be added to text.
func IsBaseURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && parsed.RawQuery == ""
}
