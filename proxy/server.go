// Package proxy is the gateway, ready to embed: [Start] runs what `backstop serve` runs.
//
// Its agent port sends each request upstream, buffers the completion until the guard has decided, and is the only
// part that writes to agents. Its admin port serves the console, the metrics and the penalty records.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/admin"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// ErrStoreLocked reports that another process is using [StoreConfig.Dir].
var ErrStoreLocked = store.ErrLocked

// Server is a running gateway. It is safe for concurrent use.
type Server struct {
	config   Config
	policies *rules.Watcher
	store    *store.Store
	guard    *guard.Guard
	learner  *learn.Learner
	metrics  *metrics.Metrics
	webhook  *notify.Webhook
	// recorder is nil without a RecordFile.
	recorder *recording.Writer

	agents        *agentPort
	admin         *http.Server
	url, adminURL string
	failed        chan error
	listeners     []net.Listener
	stopWatching  context.CancelFunc
	workers       sync.WaitGroup
	draining      atomic.Bool
}

// Start returns once both ports are accepting. ctx bounds only the starting: call
// [Server.Shutdown] to stop. A policy that doesn't load is an error.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	config = config.withDefaults()
	base, err := parseUpstream(config.Upstream)
	if err = cmp.Or(err, config.validate(), judging.Config(config.Judge).Validate()); err != nil {
		return nil, err
	}
	s := &Server{config: config, metrics: metrics.New(), failed: make(chan error, 2)}
	if s.policies, err = rules.NewWatcher(config.PolicyDir, config.Logger); err != nil {
		return nil, err
	}
	if err := s.openFiles(ctx); err != nil {
		return nil, err
	}
	if s.webhook, err = notify.New(config.Webhook, config.WebhookSecret, s.store, config.Logger); err != nil {
		return nil, errors.Join(err, s.closeFiles())
	}
	agents, operators, err := openPorts(config, base)
	if err != nil {
		return nil, errors.Join(err, s.closeFiles())
	}
	s.url, s.adminURL, s.listeners = agents.url, operators.url, []net.Listener{agents, operators}
	s.assemble(base)
	s.logStartup(base)
	s.recallTools(ctx)

	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopWatching = stop
	go s.policies.Run(watching)
	s.workers.Go(func() { s.webhook.Run(watching) })
	s.workers.Go(func() { s.keepTools(watching) })
	go s.serve(s.agents.serve, agents)
	go s.serve(s.admin.Serve, operators)
	return s, nil
}

func (s *Server) openFiles(ctx context.Context) (err error) {
	kept := s.config.Store
	s.store, err = store.Open(ctx, store.Options{
		Dir: kept.Dir, RedisURL: kept.RedisURL, RedisPassword: kept.RedisPassword, SentinelPassword: kept.SentinelPassword,
		MaxAge: kept.MaxAge, MaxCount: kept.MaxCount, Logger: s.config.Logger,
	})
	if err != nil || s.config.RecordFile == "" {
		return err
	}
	if s.recorder, err = recording.Open(s.config.RecordFile, s.config.Logger); err != nil {
		return errors.Join(fmt.Errorf("--record: %w", err), s.closeFiles())
	}
	return nil
}

func (s *Server) closeFiles() error {
	const outboxPatience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), outboxPatience)
	defer cancel()
	err := s.store.Close(ctx)
	if s.recorder != nil {
		err = errors.Join(err, s.recorder.Close())
	}
	return err
}

func (s *Server) assemble(upstream *url.URL) {
	var judges *judging.Stage
	if s.config.Judge.Mode != judging.Off {
		options := judging.Options{Config: judging.Config(s.config.Judge)}
		options.Observe = s.metrics.Judged
		judges = judging.New(options)
	}
	s.guard = guard.New(judges, s.store)
	s.guard.Webhook = s.webhook
	s.learner = learn.New(learn.Options{Store: s.store, Logger: s.config.Logger, Patience: s.config.Judge.Timeout})
	s.agents = newAgentPort(s, upstream)
	s.metrics.Watch(metrics.State{
		Version: s.config.Version, Mode: s.config.mode(), Policies: s.policies,
		OutboxDepth: s.store.OutboxDepth, StoreLost: s.store.Lost, BytesInFlight: s.agents.inFlight.used.Load,
	})
	s.admin = &http.Server{
		Handler: admin.Handler(admin.Gateway{
			Policies: s.policies, Store: s.store, Learner: s.learner, Metrics: s.metrics, Draining: s.draining.Load, Token: s.config.AdminToken, Mode: s.config.mode(),
			Judge: s.config.Judge.Mode, EarlyText: s.config.StreamSentences, BaseURL: s.url + "/v1", Webhook: s.webhook,
		}),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
}

func (s *Server) serve(accept func(net.Listener) error, on net.Listener) {
	if err := accept(on); !s.draining.Load() {
		s.failed <- err
	}
}

// URL returns the agent port's address. An agent's base URL is this and /v1.
func (s *Server) URL() string { return s.url }

// AdminURL returns the address of the console, the metrics and the penalty records.
func (s *Server) AdminURL() string { return s.adminURL }

// PolicyVersion returns the version in force, as X-Backstop-Policy gives it.
func (s *Server) PolicyVersion() string { return s.policies.Current().Version }

// Reload loads the policy folder without waiting to notice a change. If that fails, the last good version stays in force.
func (s *Server) Reload() error { return s.policies.Reload() }

// Failed yields an error if either port stops serving before Shutdown.
func (s *Server) Failed() <-chan error { return s.failed }

// Shutdown lets requests finish for as long as ctx allows, and then closes the store.
// The admin port answers until they have. A second call does nothing.
func (s *Server) Shutdown(ctx context.Context) error {
	if s.draining.Swap(true) {
		return nil
	}
	s.stopWatching()
	err := errors.Join(s.agents.shutdown(ctx), s.admin.Close())
	s.learner.Close()
	s.workers.Wait()
	for _, listener := range s.listeners {
		_ = listener.Close() // its server has closed it, unless that had yet to begin
	}
	return errors.Join(err, s.closeFiles())
}
