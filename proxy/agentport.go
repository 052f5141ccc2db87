package proxy

import (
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
	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/spans"
	"github.com/backstop-gateway/backstop/proxy/internal/history"
)

const (
	// maxBody bounds a request and a completion alike, after inflating.
	maxBody = 32 << 20
	// maxHeader leaves room for a large bearer token.
	maxHeader = 16 << 10
	// clientIdle outlasts the SDKs' own, so that they close first and never write to a dead connection.
	clientIdle = 2 * time.Minute
)

// agentPort serves agents.
type agentPort struct {
	*Server
	listener *fasthttp.Server
	routes   *router
	// keys is nil when each caller's own key passes through.
	keys     *keyring
	upstream *upstream
	judges   *judges
	history  *history.Keeper
	inFlight budget

	// background is work that outlives its request, such as a shadow decision.
	background sync.WaitGroup
	// lifetime is cancelled when a shutdown runs out of time.
	lifetime context.Context
	end      context.CancelFunc
}

func newAgentPort(s *Server, base *url.URL) *agentPort {
	config := s.config
	p := &agentPort{Server: s, routes: newRouter(), keys: newKeyring(config), upstream: newUpstream(base, config)}
	p.lifetime, p.end = context.WithCancel(context.Background())
	p.inFlight.limit = config.MaxInFlight
	p.judges = newJudges(judging.Config(config.Judge), p.upstream.client, ownJudgesClient(config))
	p.history = &history.Keeper{Store: s.store, TTL: max(config.MemoryTTL, 0), EarlyRelease: config.StreamSentences, Logger: config.Logger}
	p.listener = &fasthttp.Server{
		Handler:      p.handle,
		ErrorHandler: p.handleUnreadable,
		Logger:       serverLog{config.Logger},
		// The handler reads each body itself, within the in-flight budget.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,
		ReadBufferSize:               maxHeader,
		ReadTimeout:                  config.ClientTimeout,
		WriteTimeout:                 config.ClientTimeout,
		IdleTimeout:                  clientIdle,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		CloseOnShutdown:              true,
	}
	return p
}

func (p *agentPort) serve(listener net.Listener) error {
	return p.listener.Serve(watchingListener{listener, p.lifetime})
}

// shutdown stops accepting, and lets requests finish for as long as ctx allows.
// Any that are left then get an error.
func (p *agentPort) shutdown(ctx context.Context) error {
	defer p.upstream.client.CloseIdleConnections()
	defer p.end()
	defer context.AfterFunc(ctx, p.end)()

	// Cancelled requests need a moment to say so, and to store their penalties.
	const grace = 2 * time.Second
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	if err := p.listener.ShutdownWithContext(longer); err != nil {
		return fmt.Errorf("requests were still open: %w", err)
	}
	p.background.Wait()
	return nil
}

func (p *agentPort) handle(request *fasthttp.RequestCtx) {
	x := p.newExchange(request)
	defer x.close()
	if err := p.recovering(x.serve); err != nil {
		x.fail(err)
	}
}

// handleUnreadable answers a request that isn't HTTP, or whose headers are too large.
func (p *agentPort) handleUnreadable(request *fasthttp.RequestCtx, cause error) {
	x := p.newExchange(request)
	defer x.close()
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](cause); tooLarge {
		x.fail(errHeadersTooLarge)
	} else {
		x.fail(errNotHTTP)
	}
}

// recovering keeps a bug in one request from ending the process, since fasthttp recovers nothing.
func (p *agentPort) recovering(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.config.Logger.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = errInternal
		}
	}()
	return run()
}

// afterResponse runs work in the background, as a further span of the request's trace.
func (p *agentPort) afterResponse(request context.Context, name string, work func(context.Context)) {
	ctx, span := spans.Start(trace.ContextWithSpan(p.lifetime, trace.SpanFromContext(request)), name)
	p.background.Go(func() {
		defer span.End()
		_ = p.recovering(func() error { work(ctx); return nil }) // a panic is logged, and there is no client to tell
	})
}

type serverLog struct{ logger *slog.Logger }

func (l serverLog) Printf(format string, args ...any) { l.logger.Debug(fmt.Sprintf(format, args...)) }
