// Package proxy serves the agent port. It sends each request upstream, holds the
// completion for the guard's decision, and is the only package that writes to
// clients. The way of a completion is in exchange.complete.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"runtime/debug"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// Defaults for the zero values of Options.
const (
	DefaultUpstreamTimeout = 5 * time.Minute
	DefaultMaxInFlight     = 512 << 20
	defaultKeepAlive       = 15 * time.Second
)

const (
	// maxBody bounds a request and a completion alike, after inflating.
	maxBody = 32 << 20
	// maxHeader leaves room for a large bearer token.
	maxHeader     = 16 << 10
	clientTimeout = time.Minute
	// clientIdle outlasts the SDKs' own, so that they close first and never write to a dead connection.
	clientIdle = 2 * time.Minute
)

// Options are the operator's choices.
type Options struct {
	Upstream *url.URL
	// Access is nil when each caller's own key passes through.
	Access *Access
	// UpstreamTimeout is how long the upstream may stay silent.
	UpstreamTimeout time.Duration
	// Shadow delivers every completion at once, and decides afterwards.
	Shadow bool
	// Sentences releases a stream's text as each sentence passes the rules.
	Sentences bool
	// AllowUnchecked lets through features that the gateway can't check.
	AllowUnchecked []wire.Feature
	// MemoryTTL is how long a conversation is remembered after its last turn. Zero remembers none.
	MemoryTTL time.Duration
	// Repairs is how many times to ask the model again before the safe reply.
	Repairs       int
	InjectLessons bool
	Judge         JudgeOptions
	// MaxInFlight bounds the bytes of all requests and completions being held.
	MaxInFlight int64
	// KeepAlive is how long a held stream stays silent.
	KeepAlive time.Duration
	// Record, if set, is given every outcome on its request's goroutine.
	Record func(*guard.Outcome)
	// LogReasons adds reasons, which may quote customers, to the log.
	LogReasons bool
}

// Parts are what a Proxy works with. All are required.
type Parts struct {
	Policies *rules.Watcher
	Guard    *guard.Guard
	Store    *store.Store
	Metrics  *metrics.Metrics
	Logger   *slog.Logger
}

// Proxy is the agent port's server.
type Proxy struct {
	options  Options
	parts    Parts
	server   *fasthttp.Server
	routes   *router
	upstream *upstream
	judges   *judges
	memory   budget

	// background is work that outlives its request, such as a shadow decision.
	background sync.WaitGroup
	// life ends when a drain runs out of time.
	life context.Context
	end  context.CancelFunc
}

// New returns a proxy that is ready to Serve.
func New(options Options, parts Parts) *Proxy {
	options.KeepAlive = cmp.Or(options.KeepAlive, defaultKeepAlive)
	p := &Proxy{options: options, parts: parts, routes: newRouter()}
	p.life, p.end = context.WithCancel(context.Background())
	p.memory.limit = cmp.Or(options.MaxInFlight, DefaultMaxInFlight)
	p.upstream = newUpstream(options.Upstream, cmp.Or(options.UpstreamTimeout, DefaultUpstreamTimeout))
	p.judges = newJudges(options.Judge, p.upstream.client)
	p.server = &fasthttp.Server{
		Handler:      p.handle,
		ErrorHandler: p.handleUnreadable,
		Logger:       serverLog{parts.Logger},
		// The handler reads each body itself, within the memory budget.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,
		ReadBufferSize:               maxHeader,
		ReadTimeout:                  clientTimeout,
		WriteTimeout:                 clientTimeout,
		IdleTimeout:                  clientIdle,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		CloseOnShutdown:              true,
	}
	return p
}

// Serve answers on listener until Shutdown.
func (p *Proxy) Serve(listener net.Listener) error { return p.server.Serve(watchingListener{listener}) }

// Shutdown stops accepting, and lets requests finish for as long as ctx allows.
// Any that are left then get an error.
func (p *Proxy) Shutdown(ctx context.Context) error {
	defer p.upstream.client.CloseIdleConnections()
	defer p.end()
	defer context.AfterFunc(ctx, p.end)()

	// Cancelled requests need a moment to say so, and to store their penalties.
	const grace = 2 * time.Second
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	if err := p.server.ShutdownWithContext(longer); err != nil {
		return fmt.Errorf("requests were still open: %w", err)
	}
	p.background.Wait()
	return nil
}

// BytesInFlight returns the size of the requests and completions being held.
func (p *Proxy) BytesInFlight() int64 { return p.memory.used.Load() }

func (p *Proxy) handle(request *fasthttp.RequestCtx) {
	x := p.newExchange(request)
	defer x.close()
	if err := p.recovering(x.serve); err != nil {
		x.fail(err)
	}
}

// handleUnreadable answers a request that isn't HTTP, or whose headers are too large.
func (p *Proxy) handleUnreadable(request *fasthttp.RequestCtx, cause error) {
	x := p.newExchange(request)
	defer x.close()
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](cause); tooLarge {
		x.fail(errHeadersTooLarge)
	} else {
		x.fail(errNotHTTP)
	}
}

// recovering keeps a bug in one request from ending the process, since fasthttp recovers nothing.
func (p *Proxy) recovering(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.parts.Logger.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = errInternal
		}
	}()
	return run()
}

// later runs work after its request has been answered.
func (p *Proxy) later(work func(context.Context)) {
	p.background.Go(func() {
		_ = p.recovering(func() error { work(p.life); return nil }) // a panic is logged, and there is no client to tell
	})
}

type serverLog struct{ logger *slog.Logger }

func (l serverLog) Printf(format string, args ...any) { l.logger.Debug(fmt.Sprintf(format, args...)) }
