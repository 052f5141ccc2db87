package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy"
)

type serveFlags struct {
	config       proxy.Config
	upstream     string
	mode         choice
	lessons      choice
	stream       choice
	unchecked    []string
	record       string
	maxInFlight  int64
	drainTimeout time.Duration
	judge        judgeFlags
	store        storeFlags
	log          logFlags
}

func newServeCommand() *cobra.Command {
	f := serveFlags{mode: oneOf("enforce", "shadow"), lessons: oneOf("off", "inject"), stream: oneOf("hold", "sentence")}
	cmd := &cobra.Command{
		Use:   "serve --upstream URL",
		Short: "Run the gateway",
		Long: "Runs the gateway. Secrets come from these variables, or from the files that NAME_FILE points to:\n\n" +
			"  BACKSTOP_ADMIN_TOKEN    protects the admin port, and is required off loopback\n" +
			"  BACKSTOP_UPSTREAM_KEY   the provider's key, if the gateway is to hold it\n" +
			"  BACKSTOP_AGENT_KEYS     then each agent's own key, as NAME=KEY,NAME=KEY",
		Example: "  backstop serve --upstream https://api.openai.com/v1",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.upstream, "upstream", "", "the model's base `URL` as the agent had it, such as https://api.openai.com/v1")
	flags.StringVar(&f.config.Listen, "listen", "127.0.0.1:8080", "`address` for agent traffic")
	flags.StringVar(&f.config.AdminListen, "admin-listen", "127.0.0.1:9464", "`address` for metrics, records and the console")
	flags.StringVar(&f.config.TLSCert, "tls-cert", "", "PEM `FILE` with the certificate chain for both ports, read again when it changes")
	flags.StringVar(&f.config.TLSKey, "tls-key", "", "PEM `FILE` with its private key")
	flags.StringVar(&f.config.PolicyDir, "policy", "", "policy `DIR`, watched and reloaded (default: the bundled rules)")
	flags.Var(&f.mode, "mode", "shadow decides and records the same, but changes no reply")
	flags.IntVar(&f.config.Proxy.Repairs, "repair", 0, "ask the model again up to `N` times before the safe reply")
	flags.Var(&f.lessons, "lessons", "inject adds the agent's lessons to its system prompt")
	flags.Var(&f.stream, "stream", "sentence releases text that has passed the rules, before the judge has seen it")
	flags.StringVar(&f.record, "record", "", "append conversations to `FILE`, in the form that replay reads")
	flags.StringSliceVar(&f.unchecked, "allow-unchecked", nil, fmt.Sprint("let through `features` that can't be checked: ", wire.Features))
	flags.DurationVar(&f.config.Proxy.MemoryTTL, "memory-ttl", 7*24*time.Hour, "how long to remember history that requests don't carry; 0 remembers none")
	f.judge.registerWithTuning(flags, judgeUpstream)
	flags.IntVar(&f.judge.cacheSize, "judge-cache", f.judge.cacheSize, "verdicts to remember, or 0 for none")
	f.store.register(flags)
	flags.DurationVar(&f.config.Proxy.UpstreamTimeout, "upstream-timeout", proxy.DefaultUpstreamTimeout, "how long the upstream may stay silent")
	flags.Int64Var(&f.maxInFlight, "max-in-flight", proxy.DefaultMaxInFlight>>20, "`MB` of requests and completions to hold at once; beyond it, 503")
	flags.DurationVar(&f.drainTimeout, "drain-timeout", 25*time.Second, "how long open requests may run after SIGTERM")
	f.log.register(flags)
	flags.BoolVar(&f.config.Proxy.LogReasons, "log-reasons", false, "log each violation's reason, which may quote the customer")
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	config, err := f.build()
	if err != nil {
		return err
	}
	if config.Proxy.Access, err = heldKey(config.AdminToken); err != nil {
		return err
	}
	defer padHeap()()
	config.Logger = f.log.logger(cmd.ErrOrStderr())
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	config.Reload = reload

	if config.Store, err = f.store.open(cmd.Context(), config.Logger); err != nil {
		return err
	}
	defer func() {
		const outboxPatience = 3 * time.Second
		ctx, cancel := context.WithTimeout(context.Background(), outboxPatience)
		defer cancel()
		err = errors.Join(err, config.Store.Close(ctx))
	}()

	if f.record != "" {
		recorder, openErr := recording.Open(f.record, config.Logger)
		if openErr != nil {
			return fmt.Errorf("--record: %w", openErr)
		}
		defer func() { err = errors.Join(err, recorder.Close()) }()
		config.Proxy.Record = recorder.Record
	}

	running, err := proxy.Start(config)
	if err != nil {
		return err
	}
	_, adminAddress, _ := strings.Cut(running.AdminURL, "://")
	withdraw, err := f.store.announce(adminAddress, config.TLSCert)
	if err != nil {
		config.Logger.Warn("`backstop penalties` and `backstop health` won't find this gateway by itself", "error", err.Error())
	}
	defer withdraw()
	f.introduce(config, running)

	select {
	case err = <-running.Failed:
	case <-cmd.Context().Done():
		config.Logger.Info("draining", "timeout", f.drainTimeout.String())
		err = nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.drainTimeout)
	defer cancel()
	return errors.Join(err, running.Shutdown(ctx))
}

func (f *serveFlags) build() (config proxy.Config, err error) {
	config = f.config
	config.Version = buildVersion()
	const mostRepairs = 10
	switch {
	case config.Proxy.Repairs < 0 || config.Proxy.Repairs > mostRepairs:
		return config, fmt.Errorf("--repair must be from 0 to %d", mostRepairs)
	case f.maxInFlight < 1 || f.maxInFlight > 1<<30:
		return config, errors.New("--max-in-flight is in MB, and must be at least 1")
	case config.Proxy.UpstreamTimeout <= 0:
		return config, errors.New("--upstream-timeout must be more than 0")
	case config.Proxy.MemoryTTL < 0:
		return config, errors.New("--memory-ttl must not be negative")
	}
	for _, name := range f.unchecked {
		feature := wire.Feature(strings.TrimSpace(name))
		if !slices.Contains(wire.Features, feature) {
			return config, fmt.Errorf("--allow-unchecked %q: want any of %v", name, wire.Features)
		}
		config.Proxy.AllowUnchecked = append(config.Proxy.AllowUnchecked, feature)
	}
	if config.Proxy.Upstream, err = parseUpstream(f.upstream); err != nil {
		return config, err
	}
	if config.AdminToken, err = adminToken(); err != nil {
		return config, err
	}
	config.Proxy.Shadow, config.Proxy.InjectLessons = f.mode.is("shadow"), f.lessons.is("inject")
	config.Proxy.Sentences, config.Proxy.MaxInFlight = f.stream.is("sentence"), f.maxInFlight<<20
	return config, f.judge.configure(&config)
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
