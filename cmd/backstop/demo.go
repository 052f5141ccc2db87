package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/proxy"
	"github.com/backstop-gateway/backstop/scenarios"
)

type demoFlags struct {
	scenario       scenarios.Scenario
	customers      string
	only           []string
	asJSON, full   bool
	loop, serve    bool
	gateway, admin string
	modelListen    string

	// own holds the flags of the demo's own gateway, which --gateway replaces.
	own                 *pflag.FlagSet
	policy, adminListen string
	repairs             int
	judge               judgeFlags
	store               storeFlags
}

func newDemoCommand() *cobra.Command {
	f := demoFlags{own: pflag.NewFlagSet("gateway", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a support agent unguarded, guarded, and after it has read its lessons",
		Long: "Runs a support agent in three stages: unguarded, guarded, and after it has read its lessons.\n" +
			"By default the model and the judge are scripted stand-ins, so it needs no key, network or Redis.",
		Example: "  backstop demo\n  backstop demo --repair 0 --full\n  backstop demo --upstream http://127.0.0.1:8081/v1 --model NAME",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags, f.own.SortFlags = false, false
	flags.BoolVar(&f.full, "full", false, "print every conversation")
	flags.BoolVar(&f.asJSON, "json", false, "print the whole report as JSON")
	flags.StringVar(&f.customers, "customers", "", "add the customer files in `DIR` to the bundled ones")
	flags.StringSliceVar(&f.only, "only", nil, "meet only these `KINDS` of customer, named as their files are")
	flags.BoolVar(&f.scenario.NoLessons, "no-lessons", false, "run stage 3 without lessons, as a control")
	flags.BoolVar(&f.loop, "loop", false, "after the run, keep traffic flowing until interrupted")
	flags.StringVar(&f.scenario.ModelURL, "upstream", "", "base `URL` of a real model; the key is OPENAI_API_KEY")
	flags.StringVar(&f.scenario.Model, "model", "", "the real model's `NAME`")
	flags.IntVar(&f.scenario.MaxTokens, "max-tokens", 2048, "most tokens in one completion")
	flags.StringVar(&f.gateway, "gateway", "", "`URL` of a running gateway's agent port, in place of the demo's own")
	flags.StringVar(&f.admin, "admin-url", "", "`URL` of that gateway's admin port, to read penalties; the token is BACKSTOP_ADMIN_TOKEN")
	flags.StringVar(&f.modelListen, "model-listen", "", "fixed `address` for the scripted model, which that gateway has as its upstream")

	f.own.BoolVar(&f.serve, "serve", false, "after the run, leave the gateway open until interrupted")
	f.own.StringVar(&f.adminListen, "admin-listen", anyLoopbackPort, "`address` for the gateway's admin port")
	f.own.StringVar(&f.policy, "policy", "", "policy `DIR` (default: the bundled rules, with revisions)")
	f.own.IntVar(&f.repairs, "repair", proxy.DefaultRepairs, "ask the model again up to `N` times before the safe reply")
	f.own.StringVar(&f.store.redisURL, "redis", "", "keep penalties in the Redis at `URL`; the password is BACKSTOP_REDIS_PASSWORD")
	f.judge.register(f.own, judging.Upstream)
	flags.AddFlagSet(f.own)
	return cmd
}

func (f *demoFlags) validate() error {
	var ownFlags []string
	f.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			ownFlags = append(ownFlags, "--"+flag.Name)
		}
	})
	s := f.scenario
	switch {
	case (s.ModelURL == "") != (s.Model == ""):
		return errors.New("a real model needs both --upstream URL and --model NAME")
	case s.ModelURL != "" && !judging.IsBaseURL(s.ModelURL):
		return errors.New("--upstream: want a base URL with no query, such as https://api.openai.com/v1")
	case s.ModelURL != "" && f.modelListen != "":
		return errors.New("--model-listen is for the scripted model, which --upstream replaces")
	case f.repairs < 0:
		return errors.New("--repair must be from 0 to 10")
	case s.MaxTokens < 1:
		return errors.New("--max-tokens must be at least 1")
	case f.gateway == "" && f.admin != "":
		return errors.New("--admin-url goes with --gateway")
	case f.gateway == "":
		return nil
	case !judging.IsBaseURL(f.gateway):
		return errors.New("--gateway: want a URL such as http://127.0.0.1:8080")
	case f.admin != "" && !judging.IsBaseURL(f.admin):
		return errors.New("--admin-url: want a URL such as http://127.0.0.1:9464")
	case len(ownFlags) > 0:
		return fmt.Errorf("%s would set up the demo's own gateway, which --gateway replaces", strings.Join(ownFlags, ", "))
	case s.ModelURL == "" && f.modelListen == "":
		return errors.New("--gateway needs the model behind it: --upstream URL --model NAME, " +
			"or --model-listen ADDR for a gateway whose upstream is http://ADDR/v1")
	}
	return nil
}

func (f *demoFlags) run(cmd *cobra.Command) (err error) {
	if err := f.validate(); err != nil {
		return err
	}
	if f.scenario.Kinds, err = scenarios.Load(f.customers, f.only...); err != nil {
		return err
	}
	if f.scenario.ModelURL != "" {
		f.scenario.Progress = sampleProgress(cmd, "talking", len(scenarios.Report{}.Stages)*len(f.scenario.Kinds))
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	var servers demoServers
	defer func() { err = errors.Join(err, servers.stop()) }()
	if err := servers.start(cmd.Context(), f, logger); err != nil {
		return err
	}

	report, err := f.scenario.Run(cmd.Context())
	if err != nil {
		return err
	}
	if err := f.print(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	f.linger(cmd.Context(), cmd.ErrOrStderr(), report.Agent, logger)
	if len(report.Unexpected) > 0 {
		return fmt.Errorf("unexpected outcomes: %d, the first in %s", len(report.Unexpected), report.Unexpected[0])
	}
	return nil
}

func (f *demoFlags) print(out io.Writer, report *scenarios.Report) error {
	if f.asJSON {
		return printJSON(out, report)
	}
	out = unguarded(out) // the report makes each line printable, and then colours it
	style := scenarios.Style{Full: f.full, Preamble: f.preamble(report.Scripted)}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		const narrowest, widest = 66, 110
		style.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			style.Width = min(max(width, narrowest), widest)
		}
	}
	return report.Print(out, style)
}

func (f *demoFlags) preamble(scripted bool) string {
	model := "The model is " + f.scenario.Model + "."
	if scripted {
		model = "The model is a scripted stand-in."
	}
	switch {
	case f.gateway != "" && scripted:
		return model + " So is the judge, if the gateway asks its upstream."
	case f.gateway != "":
		return model + " The judge is the running gateway's."
	case scripted && f.judge.Mode == judging.Upstream:
		return "The model and the judge are scripted stand-ins. The agent, gateway, rules and store are real."
	}
	return model + " The judge is --judge " + f.judge.Mode + "."
}

// linger keeps the servers up for --serve and --loop.
func (f *demoFlags) linger(ctx context.Context, out io.Writer, agent string, logger *slog.Logger) {
	if !f.serve && !f.loop {
		return
	}
	fmt.Fprintf(out, "\nGateway     %s\n", f.scenario.GatewayURL)
	if records := f.scenario.Records; records != nil {
		fmt.Fprintf(out, "Console     %s\nPenalties   %[1]s/v1/penalties?agent=%s\n", records.URL, agent)
	}
	if !f.loop {
		fmt.Fprintln(out, "Serving until interrupted.")
		<-ctx.Done()
		return
	}
	fmt.Fprintln(out, "Sending traffic until interrupted.")
	const pause = 500 * time.Millisecond
	sent := 0
	for _, err := range f.scenario.Traffic(ctx, agent, pause) {
		if err != nil {
			logger.Warn("a conversation failed", "error", err.Error())
			continue
		}
		sent++
	}
	fmt.Fprintf(out, "Conversations sent: %d\n", sent)
}
