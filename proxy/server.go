// Package proxy puts the parts together and runs both ports.
package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy"
	"github.com/backstop-gateway/backstop/proxy/internal/admin"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// Config is everything that a gateway needs.
type Config struct {
	Listen, AdminListen string
	// AdminToken may be empty only while AdminListen is on loopback.
	AdminToken string
	// TLSCert and TLSKey are PEM files for both ports, or both empty.
	TLSCert, TLSKey string
	// PolicyDir is empty for the bundled rules alone.
	PolicyDir string
	// Reload makes the policy reload at once. It may be nil.
	Reload <-chan os.Signal
	Proxy  proxy.Options
	// Judging is nil when the judge is off.
	Judging *judging.Options
	// Store is the caller's to close, after Shutdown.
	Store   *store.Store
	Logger  *slog.Logger
	Version string
}

// Gateway is a running gateway.
type Gateway struct {
	// URL is the agent port's, without /v1, and AdminURL is the admin port's.
	URL, AdminURL string
	Policies      *rules.Watcher
	// Failed yields an error if either port stops serving.
	Failed <-chan error

	proxy        *proxy.Proxy
	admin        *http.Server
	stopWatching context.CancelFunc
	draining     atomic.Bool
}

// Start returns once both ports are accepting. A policy that doesn't load stops it.
func Start(config Config) (*Gateway, error) {
	policies, err := rules.NewWatcher(config.PolicyDir, config.Logger)
	if err != nil {
		return nil, err
	}
	agents, operators, err := openPorts(config)
	if err != nil {
		return nil, err
	}

	failed := make(chan error, 2)
	g := &Gateway{URL: agents.url, AdminURL: operators.url, Policies: policies, Failed: failed}
	g.assemble(config)

	watching, stop := context.WithCancel(context.Background())
	g.stopWatching = stop
	go policies.Run(watching, config.Reload)
	go func() { failed <- g.proxy.Serve(agents) }()
	go func() { failed <- g.admin.Serve(operators) }()
	return g, nil
}

func (g *Gateway) assemble(config Config) {
	counters := metrics.New()
	var judges *judging.Stage
	if config.Judging != nil {
		options := *config.Judging
		options.Observe = counters.Judged
		judges = judging.New(options)
	}
	g.proxy = proxy.New(config.Proxy, proxy.Parts{
		Policies: g.Policies,
		Guard:    guard.New(judges, config.Store),
		Store:    config.Store,
		Metrics:  counters,
		Logger:   config.Logger,
	})

	mode := "enforce"
	if config.Proxy.Shadow {
		mode = "shadow"
	}
	counters.Watch(metrics.State{
		Version: config.Version, Mode: mode, Policies: g.Policies,
		OutboxDepth: config.Store.OutboxDepth, BytesInFlight: g.proxy.BytesInFlight,
	})
	g.admin = &http.Server{
		Handler: admin.Handler(admin.Parts{
			Policies: g.Policies, Store: config.Store, Metrics: counters, Draining: g.draining.Load, Token: config.AdminToken, Mode: mode,
		}),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
}

// Shutdown lets requests finish for as long as ctx allows. The admin port answers until they have.
func (g *Gateway) Shutdown(ctx context.Context) error {
	g.draining.Store(true)
	defer g.stopWatching()
	return errors.Join(g.proxy.Shutdown(ctx), g.admin.Close())
}
