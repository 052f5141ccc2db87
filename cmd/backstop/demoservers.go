package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/proxy"
	"github.com/backstop-gateway/backstop/scenarios"
)

const anyLoopbackPort = "127.0.0.1:0"

// demoServers are what the demo starts for itself: the scripted model and a gateway, unless flags name others.
type demoServers struct {
	closers []func(context.Context) error
}

// start fills in the scenario's addresses. Call stop even if it fails.
func (d *demoServers) start(ctx context.Context, f *demoFlags, logger *slog.Logger) (err error) {
	s := &f.scenario
	if s.ModelURL == "" {
		s.Model = scenarios.StandInModel
		s.ModelURL, err = d.startModel(cmp.Or(f.modelListen, anyLoopbackPort))
	} else {
		s.APIKey, err = secret("OPENAI_API_KEY")
	}
	if err != nil {
		return err
	}

	admin := f.admin
	if s.GatewayURL = f.gateway; f.gateway == "" {
		running, err := d.startGateway(ctx, f, logger)
		if err != nil {
			return err
		}
		s.GatewayURL, admin = running.URL(), running.AdminURL()
	}
	if admin != "" {
		s.Records, err = penaltyClient(admin)
	}
	return err
}

func (d *demoServers) startModel(address string) (baseURL string, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", fmt.Errorf("--model-listen: %w", err)
	}
	server := &http.Server{Handler: scenarios.StandIn(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // a failure shows in the agent's next call
	d.closers = append(d.closers, func(context.Context) error { return server.Close() })

	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + bound.String() + "/v1", nil
}

// startGateway runs what `backstop serve` would, with a store that lasts as long as the demo.
func (d *demoServers) startGateway(ctx context.Context, f *demoFlags, logger *slog.Logger) (*proxy.Server, error) {
	dir, err := os.MkdirTemp("", "backstop-demo-")
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, func(context.Context) error { return os.RemoveAll(dir) })
	// A Redis may hold real penalties, which the demo must not trim.
	if f.store.redisURL == "" {
		f.store.maxCount = 10_000
	}
	config := proxy.Config{Upstream: f.scenario.ModelURL, AdminListen: f.adminListen, PolicyDir: f.policy, Repairs: cmp.Or(f.repairs, -1), MemoryTTL: -1, Logger: logger}
	if f.policy == "" && f.scenario.Model == scenarios.StandInModel && f.judge.Mode == judging.Upstream {
		const policy = "profiles: off # the scripted stand-in writes none\nagents: {" + scenarios.EncoreAgent + ": {refunds: {approve_up_to: 2000}}}\n"
		f.scenario.Encore = f.only == nil
		config.PolicyDir = filepath.Join(dir, "policy")
		if err := errors.Join(os.Mkdir(config.PolicyDir, 0o700), os.WriteFile(filepath.Join(config.PolicyDir, "policy.yaml"), []byte(policy), 0o600)); err != nil {
			return nil, err
		}
	}
	if err := completeConfig(&config, &f.judge, &f.store, dir); err != nil {
		return nil, err
	}
	running, err := proxy.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, running.Shutdown)
	return running, nil
}

func (d *demoServers) stop() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer(ctx))
	}
	return err
}
