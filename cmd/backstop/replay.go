package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
)

type replayFlags struct {
	policy, against, explain string
	logs                     recordingFlags
	json                     bool
	examples                 int
	judge                    judgeFlags
	learnt                   bool
	gateway                  penaltyLocation
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Show what a policy would have done to recorded conversations",
		Long: "Checks every assistant turn in each FILE, or in standard input for - or no FILE.\n" +
			"A file is JSONL or a JSON array of objects with \"messages\", an array of messages,\n" +
			"or the output of serve --record, and may be gzipped.\n\n" +
			"The exit status is 1 if any of the input can't be read, and doesn't depend on intercepts.",
		Example: "  backstop replay chats.jsonl --policy my-policy\n" +
			"  backstop replay chats.jsonl --policy new --against live\n" +
			"  backstop replay chats.jsonl --policy my-policy --explain chat-7:12",
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "", "the policy `DIR` (default the bundled rules)")
	flags.StringVar(&f.against, "against", "", "show only what --policy newly blocks or frees, compared with the policy in this `DIR`")
	flags.StringVar(&f.explain, "explain", "", "show the Rego input and trace of the turn `ID:INDEX`")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each turn on which a rule fired")
	flags.IntVar(&f.examples, "examples", 3, "examples to show for each rule")
	flags.BoolVar(&f.learnt, "learnt", false, "use the profiles that a gateway has learnt; implied by --data, --redis and --admin-url")
	f.gateway.registerLocation(flags)
	flags.StringVar(&f.gateway.adminURL, "admin-url", "", "ask the gateway whose admin port is at `URL`")
	f.logs.register(flags)
	f.judge.registerWithTuning(flags, judging.Off)
	flags.Lookup("judge").Usage = "who judges, and writes the profiles that are lacking: openai, anthropic, keyword, off"
	cmd.MarkFlagsMutuallyExclusive("explain", "json")
	cmd.MarkFlagsMutuallyExclusive("explain", "against")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 && isTerminalStream(cmd.InOrStdin()) {
		return errors.New("name a FILE of conversations, or pipe one in")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	files := recording.Files{Paths: paths, Stdin: cmd.InOrStdin()}
	if err := files.Check(); err != nil {
		return err
	}
	learner, err := f.judge.learner()
	if err != nil {
		return err
	}
	defer learner.Close()
	defer learner.warn(cmd.ErrOrStderr())
	run, err := f.build()
	if err != nil {
		return err
	}
	if run.Learnt = learner.learnt; f.learnt || f.gateway != (penaltyLocation{}) {
		if run.Learnt, err = f.gateway.learnt(cmd); err != nil {
			return err
		}
	}
	warn(cmd.ErrOrStderr(), run.Policy.Warnings)
	if f.explain != "" {
		return run.Explain(cmd.Context(), cmd.OutOrStdout(), files.Entries(), f.explain)
	}
	if os.Getenv("GOGC") == "" {
		// Little stays alive, so by default the collector would run hundreds of times a second.
		defer debug.SetGCPercent(debug.SetGCPercent(400))
	}

	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	summary := &replay.Summary{Comparing: run.Against != nil, Examples: f.examples}
	lastLogged := time.Now()
	err = run.Run(cmd.Context(), files.Entries(), func(result replay.Result) error {
		summary.Add(result)
		if result.Err != nil {
			fmt.Fprintln(stderr, result.Err)
		}
		if time.Since(lastLogged) > 10*time.Second {
			lastLogged = time.Now()
			fmt.Fprintln(stderr, "so far,", summary.Headline())
		}
		if f.json {
			return replay.WriteLines(stdout, result, summary.Comparing)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f.conclude(stdout, stderr, summary, run.Policy)
}

func (f *replayFlags) conclude(stdout, stderr io.Writer, summary *replay.Summary, p *rules.Policy) error {
	if f.json {
		fmt.Fprintln(stderr, summary.Headline())
	} else if _, err := io.WriteString(stdout, summary.Report()); err != nil {
		return err
	}
	if summary.Turns > 0 {
		for _, note := range summary.Notes(p) {
			fmt.Fprintln(stderr, "note:", note)
		}
	}
	if summary.Unreadable > 0 {
		return fmt.Errorf("%s could not be read", replay.Count(summary.Unreadable, "conversation"))
	} else if summary.Turns == 0 {
		return errors.New("the input has no assistant turn to check")
	}
	return nil
}

func (f *replayFlags) build() (*replay.Replay, error) {
	config, err := f.judge.build()
	if err != nil {
		return nil, err
	}
	run := &replay.Replay{Guard: guard.New(nil, nil), Model: config.OwnModel(nil)}
	if f.judge.Mode != judging.Off {
		run.Guard = guard.New(judging.New(judging.Options{Config: config}), nil)
	}
	if run.Model != nil {
		run.Workers = f.judge.Concurrency
	}
	if run.Policy, err = rules.Load(f.policy); err != nil {
		return nil, err
	}
	if f.against != "" {
		if run.Against, err = rules.Load(f.against); err != nil {
			return nil, fmt.Errorf("--against: %w", err)
		}
	}
	run.Decoder, err = f.logs.decoder()
	return run, err
}
