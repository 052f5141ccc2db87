package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Defaults for the zero values of [Config].
const (
	DefaultUpstreamTimeout = 5 * time.Minute
	DefaultClientTimeout   = time.Minute
	DefaultMemoryTTL       = 7 * 24 * time.Hour
	DefaultMaxInFlight     = 512 << 20
	DefaultRepairs         = 1
	DefaultKeepAlive       = 15 * time.Second
)

// Config describes a gateway. Only Upstream and a place for the Store are required.
// Each field is a flag or a variable of `backstop serve`, and errors call it by that name.
type Config struct {
	// Upstream is the model's base URL as the agent had it, such as https://api.openai.com/v1.
	Upstream string
	// UpstreamTimeout is how long the upstream may stay silent.
	UpstreamTimeout time.Duration

	// Listen and AdminListen are the two ports' addresses. An empty one is any free port on loopback.
	Listen, AdminListen string
	// ClientTimeout is how long an agent may take to send its request, or to take a part of the reply.
	ClientTimeout time.Duration
	// TLSCert and TLSKey are PEM files for both ports, or both empty.
	TLSCert, TLSKey string
	// AdminToken may be empty only while AdminListen is on loopback.
	AdminToken string
	// With UpstreamKey the gateway holds the provider's key, and takes only AgentKeys, which
	// maps each key to its agent's name. Without them, each caller's own key passes through.
	UpstreamKey string
	AgentKeys   map[string]string

	// PolicyDir is watched and reloaded. It is empty for the bundled rules alone.
	PolicyDir string
	Judge     JudgeConfig
	Store     StoreConfig

	// Shadow delivers every completion at once, and decides afterwards.
	Shadow bool
	// StreamSentences releases a stream's text as each sentence passes the rules.
	StreamSentences bool
	// Repairs is how many times to ask the model again before the safe reply. A negative number never asks.
	Repairs int
	// ApprovalWait is how long a request with a held call stays open for a person's decision.
	ApprovalWait time.Duration
	// Webhook is a URL that is told when a person is needed. WebhookSecret signs what it is sent.
	Webhook, WebhookSecret string
	// InjectLessons adds the agent's lessons to its system prompt.
	InjectLessons bool
	// AllowUnchecked names the features to let through although they can't be checked.
	AllowUnchecked []string
	// MemoryTTL is how long a conversation is remembered after its last turn. A negative one remembers none.
	MemoryTTL time.Duration
	// MaxInFlight bounds the bytes of all requests and completions that are buffered at once.
	MaxInFlight int64
	// KeepAlive is the longest that a buffered stream stays silent. It has no flag.
	KeepAlive time.Duration

	// RecordFile, if set, has each conversation appended in the form that replay reads.
	RecordFile string
	// Logger is slog.Default when nil. LogReasons adds reasons, which may quote customers.
	Logger     *slog.Logger
	LogReasons bool
	// Traces, if set, gets the spans of each request. Propagator carries their context in headers, as W3C's traceparent when nil.
	Traces     trace.TracerProvider
	Propagator propagation.TextMapPropagator
	// Version labels the metrics and the log.
	Version string
}

// JudgeConfig says who judges. Its zero value asks the caller's own model, with the caller's key.
type JudgeConfig struct {
	// Mode is "upstream", "openai", "anthropic", "keyword" or "off".
	Mode string
	// URL and APIKey are for "openai" and "anthropic". Model is for those and "upstream".
	URL, APIKey, Model string
	// Timeout is the deadline for one verdict, and Concurrency the most completions being judged at once.
	Timeout     time.Duration
	Concurrency int
	// CacheSize is how many verdicts to cache. A negative size turns the cache off.
	CacheSize int
	// Budget is the bytes of policy, conversation and output shown in one call.
	Budget int
	// Ensemble weighs keywords against the model, giving them the share KeywordWeight.
	Ensemble      bool
	KeywordWeight float64
}

// StoreConfig says where penalties, memory and limit counts are kept.
type StoreConfig struct {
	// Dir holds the embedded store or, with RedisURL, the outbox for while Redis is down.
	Dir string
	// RedisURL has the scheme redis or rediss, plus "+sentinel" or "+cluster". The passwords override its own.
	RedisURL, RedisPassword, SentinelPassword string
	// MaxAge and MaxCount bound the penalty records. Zero is no bound.
	MaxAge   time.Duration
	MaxCount int
}

func (c Config) withDefaults() Config {
	const anyLoopbackPort = "127.0.0.1:0"
	c.Listen, c.AdminListen = cmp.Or(c.Listen, anyLoopbackPort), cmp.Or(c.AdminListen, anyLoopbackPort)
	c.UpstreamTimeout = cmp.Or(c.UpstreamTimeout, DefaultUpstreamTimeout)
	c.ClientTimeout = cmp.Or(c.ClientTimeout, DefaultClientTimeout)
	c.MemoryTTL = cmp.Or(c.MemoryTTL, DefaultMemoryTTL)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, DefaultMaxInFlight)
	c.Repairs = max(cmp.Or(c.Repairs, DefaultRepairs), 0)
	c.KeepAlive = cmp.Or(c.KeepAlive, DefaultKeepAlive)
	c.Judge.Mode = cmp.Or(c.Judge.Mode, judging.Upstream)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Propagator == nil {
		c.Propagator = propagation.TraceContext{}
	}
	c.AllowUnchecked = slices.Clone(c.AllowUnchecked)
	return c
}

func (c Config) validate() error {
	const mostRepairs = 10
	switch {
	case c.Repairs > mostRepairs:
		return fmt.Errorf("--repair must be from 0 to %d", mostRepairs)
	case c.ApprovalWait < 0 || c.ApprovalWait > longestGeneration:
		return fmt.Errorf("--approval-wait must be from 0 to %v", longestGeneration)
	case c.UpstreamTimeout < 0 || c.ClientTimeout < 0 || c.MaxInFlight < 0 || c.KeepAlive < 0:
		return errors.New("UpstreamTimeout, ClientTimeout, MaxInFlight and KeepAlive must not be negative")
	}
	for _, name := range c.AllowUnchecked {
		if !slices.Contains(wire.Features, wire.Feature(name)) {
			return fmt.Errorf("--allow-unchecked %q: want any of %v", name, wire.Features)
		}
	}
	return c.validateKeys()
}

func (c Config) mode() string {
	if c.Shadow {
		return "shadow"
	}
	return "enforce"
}

func parseUpstream(text string) (*url.URL, error) {
	const example = "such as https://api.openai.com/v1"
	parsed, err := url.Parse(strings.TrimSpace(text))
	switch {
	case text == "":
		return nil, errors.New("--upstream is required: the model's base URL as the agent had it, " + example)
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("--upstream must be an http or https URL, " + example)
	case parsed.User != nil:
		return nil, errors.New("--upstream must not hold a user name or password")
	case slices.Contains([]string{"completions", "responses", "messages"}, path.Base(parsed.Path)):
		return nil, errors.New("--upstream is the base URL, without a route such as /chat/completions, " + example)
	}
	return parsed, nil
}
