package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/internal/draft"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/judge"
)

type draftFlags struct {
	from        []string
	document    string
	logs        recordingFlags
	model       judging.Config
	judge       judgeFlags
	mostCalls   int
	yes, dryRun bool
}

func newDraftCommand() *cobra.Command {
	var f draftFlags
	cmd := &cobra.Command{
		Use:   "draft DIR --from LOG... --model NAME",
		Short: "Draft rules from a written policy, and try them on logs",
		Long: "Has a model turn the agent's written policy into rules. Each is compiled, tested and replayed on the logs,\n" +
			"and those that work are added to the policy in DIR, where they only monitor. A stopped run resumes.",
		Example: "  backstop draft my-policy --from chats.jsonl --model gpt-5\n" +
			"  backstop draft my-policy --from chats.jsonl --document returns.md --dry-run",
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.from, "from", nil, "a `LOG` of conversations, as replay reads them; more may follow")
	flags.StringVar(&f.document, "document", "", "a text `FILE` with the written policy (default the logs' system prompt)")
	flags.StringVar(&f.model.Mode, "provider", judging.OpenAI, "openai, for any Chat Completions server, or anthropic; the key is in the provider's usual variable")
	flags.StringVar(&f.model.Model, "model", "", "the model's `NAME`; take the ablest that you have")
	flags.StringVar(&f.model.URL, "model-url", "", "the model's base `URL` (default the provider's own)")
	flags.DurationVar(&f.model.Timeout, "model-timeout", 10*time.Minute, "deadline for one answer")
	flags.IntVar(&f.mostCalls, "max-calls", 24, "most calls to the model")
	flags.BoolVar(&f.yes, "yes", false, "send without asking first")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the first prompt, and send nothing")
	f.logs.register(flags)
	f.judge.registerLearner(flags)
	return cmd
}

func (f *draftFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || args[0] == "" || len(f.from) == 0 {
		return errors.New("name a policy folder and a log: " + cmd.UseLine())
	}
	learner, err := f.judge.learner()
	if err != nil {
		return err
	}
	defer learner.Close()
	defer learner.warn(cmd.ErrOrStderr())
	config := draft.Config{Dir: args[0], ModelName: f.model.Model, MostCalls: f.mostCalls, Learnt: learner.learnt, Progress: cmd.ErrOrStderr()}
	if config.Model, err = f.connect(); err != nil && !f.dryRun {
		return err
	}
	material, err := f.gather(recording.Files{Paths: append(f.from, args[1:]...), Stdin: cmd.InOrStdin()})
	if err != nil {
		return err
	}
	drafter, err := draft.New(config, material)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), material.Notice(f.recipient(), f.mostCalls))
	if learner.model.Ask != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "To write profiles, the judge's model will first be sent the schemas, and one masked result of each shape.")
	}
	if f.dryRun {
		_, err := io.WriteString(cmd.OutOrStdout(), drafter.FirstPrompt())
		return err
	}
	if !f.yes && !agrees(cmd) {
		return errors.New("nothing was sent: add --yes to go ahead, or --dry-run to see the first prompt")
	}
	summary, err := drafter.Run(cmd.Context())
	if err != nil {
		return err
	}
	if results, _, _ := policytest.Run(cmd.Context(), config.Dir); slices.ContainsFunc(results, func(r rules.TestResult) bool { return r.Err != nil }) {
		summary += "Some of the folder's own tests fail, perhaps because a drafted rule fires on them. `backstop test` shows which.\n"
	}
	_, err = io.WriteString(cmd.OutOrStdout(), summary)
	return err
}

func (f *draftFlags) connect() (_ judge.Model, err error) {
	variable := f.model.KeyVariable()
	switch {
	case variable == "":
		return nil, fmt.Errorf("--provider %q: want openai or anthropic", f.model.Mode)
	case f.model.Model == "":
		return nil, errors.New("--model: name the model that drafts")
	case f.model.URL != "" && !judging.IsBaseURL(f.model.URL):
		return nil, errors.New("--model-url: want a base URL with no query, such as http://127.0.0.1:8081/v1")
	case f.mostCalls < 2:
		return nil, errors.New("--max-calls must be at least 2: one to plan, and one to write")
	case f.model.Timeout <= 0:
		return nil, errors.New("--model-timeout must be more than 0")
	}
	if f.model.APIKey, err = secret(variable); err != nil {
		return nil, err
	} else if f.model.APIKey == "" && f.model.URL == "" {
		return nil, fmt.Errorf("set %s, or give --model-url for a server that takes no key", variable)
	}
	model := f.model.OwnModel(nil)
	return func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		ctx, cancel := context.WithTimeout(ctx, f.model.Timeout)
		defer cancel()
		return model(ctx, q)
	}, nil
}

func (f *draftFlags) recipient() string {
	place := f.model.Mode
	if parsed, err := url.Parse(f.model.URL); err == nil && parsed.Host != "" {
		place = parsed.Host
	}
	return cmp.Or(f.model.Model, "the model") + " at " + place
}

func (f *draftFlags) gather(files recording.Files) (_ *draft.Material, err error) {
	var written []byte
	if f.document != "" {
		if written, err = textfile.Read(f.document); err == nil && strings.TrimSpace(string(written)) == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("--document %s must be text or Markdown: %w", f.document, err)
		}
	}
	decoder, err := f.logs.decoder()
	if err != nil {
		return nil, err
	}
	return draft.Gather(func(yield func(*recording.Conversation, error) bool) {
		for entry := range files.Entries() {
			if !yield(decoder.Decode(entry)) {
				return
			}
		}
	}, string(written))
}

func agrees(cmd *cobra.Command) bool {
	if !isTerminalStream(cmd.InOrStdin()) {
		return false
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Send it? [y/N] ")
	line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is a no.
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(line)), "y")
}
