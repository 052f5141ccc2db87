package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/proxy"
)

type serveFlags struct {
	config       proxy.Config
	mode         choice
	lessons      choice
	stream       choice
	unchecked    []string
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
			"  BACKSTOP_AGENT_KEYS     then each agent's own key, as NAME=KEY,NAME=KEY\n" +
			"  BACKSTOP_WEBHOOK_SECRET signs what --webhook is sent\n\n" +
			"The standard OTEL_* variables turn on traces.",
		Example: "  backstop serve --upstream https://api.openai.com/v1",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.config.Upstream, "upstream", "", "the model's base `URL` as the agent had it, such as https://api.openai.com/v1")
	flags.StringVar(&f.config.Listen, "listen", "127.0.0.1:8080", "`address` for agent traffic")
	flags.StringVar(&f.config.AdminListen, "admin-listen", "127.0.0.1:9464", "`address` for metrics, records and the console")
	flags.StringVar(&f.config.TLSCert, "tls-cert", "", "PEM `FILE` with the certificate chain for both ports, read again when it changes")
	flags.StringVar(&f.config.TLSKey, "tls-key", "", "PEM `FILE` with its private key")
	flags.StringVar(&f.config.PolicyDir, "policy", "", "policy `DIR`, watched and reloaded (default: the bundled rules)")
	flags.Var(&f.mode, "mode", "shadow decides and records the same, but changes no reply")
	flags.IntVar(&f.config.Repairs, "repair", proxy.DefaultRepairs, "ask the model again up to `N` times before the safe reply")
	flags.StringVar(&f.config.Webhook, "webhook", "", "`URL` to tell of approvals and stuck conversations, such as a Slack incoming webhook")
	flags.DurationVar(&f.config.ApprovalWait, "approval-wait", 0, "how long a request with a held call stays open for a person's decision")
	flags.Var(&f.lessons, "lessons", "inject adds the agent's lessons to its system prompt")
	flags.Var(&f.stream, "stream", "sentence releases text that has passed the rules, before the judge has seen it")
	flags.StringVar(&f.config.RecordFile, "record", "", "append conversations to `FILE`, in the form that replay reads")
	flags.StringSliceVar(&f.unchecked, "allow-unchecked", nil, fmt.Sprint("let through `features` that can't be checked: ", wire.Features))
	flags.DurationVar(&f.config.MemoryTTL, "memory-ttl", proxy.DefaultMemoryTTL, "how long to remember history that requests don't carry; 0 remembers none")
	f.judge.registerWithTuning(flags, judging.Upstream)
	flags.IntVar(&f.judge.CacheSize, "judge-cache", f.judge.CacheSize, "verdicts to remember, or 0 for none")
	f.store.register(flags)
	flags.DurationVar(&f.config.UpstreamTimeout, "upstream-timeout", proxy.DefaultUpstreamTimeout, "how long the upstream may stay silent")
	flags.DurationVar(&f.config.ClientTimeout, "client-timeout", proxy.DefaultClientTimeout, "how long an agent may stall in sending or reading")
	flags.Int64Var(&f.maxInFlight, "max-in-flight", proxy.DefaultMaxInFlight>>20, "`MB` of requests and completions to hold at once; beyond it, 503")
	flags.DurationVar(&f.drainTimeout, "drain-timeout", 25*time.Second, "how long open requests may run after SIGTERM")
	f.log.register(flags)
	flags.BoolVar(&f.config.LogReasons, "log-reasons", false, "log each violation's reason, which may quote the customer")
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	config, err := f.build()
	if err != nil {
		return err
	}
	defer padHeap()()
	config.Logger = f.log.logger(cmd.ErrOrStderr())
	defer startTraces(cmd.Context(), &config)()
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)

	// A judge that can never answer would let every reply pass. One that is only down may be back soon.
	if err := judging.Config(config.Judge).Try(cmd.Context()); errors.Is(err, judge.ErrMisconfigured) {
		return fmt.Errorf("--judge %s: %w", config.Judge.Mode, err)
	} else if err != nil {
		config.Logger.Warn("the judge gave no verdict on a trial question", "error", err.Error())
	}
	server, err := proxy.Start(cmd.Context(), config)
	if errors.Is(err, proxy.ErrStoreLocked) {
		return fmt.Errorf("%w: stop it, or give this one its own with --data", err)
	} else if err != nil {
		return err
	}
	_, adminAddress, _ := strings.Cut(server.AdminURL(), "://")
	withdraw, err := f.store.announce(adminAddress, config.TLSCert)
	if err != nil {
		config.Logger.Warn("`backstop penalties` and `backstop health` won't find this gateway by itself", "error", err.Error())
	}
	defer withdraw()

	for {
		select {
		case <-reload:
			_ = server.Reload() // it logs how that went
		case err := <-server.Failed():
			return errors.Join(err, f.drain(server))
		case <-cmd.Context().Done():
			config.Logger.Info("draining", "timeout", f.drainTimeout.String())
			return f.drain(server)
		}
	}
}

func (f *serveFlags) drain(server *proxy.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), f.drainTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}

func (f *serveFlags) build() (config proxy.Config, err error) {
	config = f.config
	switch {
	case f.maxInFlight < 1 || f.maxInFlight > 1<<30:
		return config, errors.New("--max-in-flight is in MB, and must be at least 1")
	case config.UpstreamTimeout <= 0:
		return config, errors.New("--upstream-timeout must be more than 0")
	case config.ClientTimeout <= 0:
		return config, errors.New("--client-timeout must be more than 0")
	case config.Repairs < 0:
		return config, errors.New("--repair must not be negative")
	case config.MemoryTTL < 0:
		return config, errors.New("--memory-ttl must not be negative")
	}
	config.Repairs, config.MemoryTTL, config.MaxInFlight = cmp.Or(config.Repairs, -1), cmp.Or(config.MemoryTTL, -1), f.maxInFlight<<20
	config.Shadow, config.InjectLessons, config.StreamSentences = f.mode.is("shadow"), f.lessons.is("inject"), f.stream.is("sentence")
	for _, name := range f.unchecked {
		config.AllowUnchecked = append(config.AllowUnchecked, strings.TrimSpace(name))
	}
	dir, err := f.store.dataDir()
	if err != nil {
		return config, err
	}
	if err := completeConfig(&config, &f.judge, &f.store, dir); err != nil {
		return config, err
	}
	config.WebhookSecret, err = secret("BACKSTOP_WEBHOOK_SECRET")
	return config, errors.Join(err, readKeys(&config))
}

// completeConfig adds what serve and demo take from the same flags and variables.
func completeConfig(config *proxy.Config, judge *judgeFlags, kept *storeFlags, dir string) error {
	chosen, err := judge.build()
	if err != nil {
		return err
	}
	config.Judge, config.Version = proxy.JudgeConfig(chosen), buildVersion()
	if config.Store, err = kept.config(dir); err != nil {
		return err
	}
	config.AdminToken, err = secret("BACKSTOP_ADMIN_TOKEN")
	return err
}
