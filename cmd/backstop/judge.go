package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/assess"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/judge"
)

func newJudgeCommand() *cobra.Command {
	var (
		flags          assessFlags
		prompt, output string
		fitness        bool
		price          []float64
	)
	cmd := &cobra.Command{
		Use:   "judge (--kind KIND --output TEXT | --file FILE | --fitness)",
		Short: "Judge given outputs",
		Long: "Judge one output and print the result as JSON, or judge a file of cases and print a report.\n" +
			"The exit status is 1 if any case could not be judged. A flag alone does not change it.\n" +
			"With --fitness, try a model on the bundled cases. The exit status is then 1 unless it is fit to judge.",
		Example: `  backstop judge --kind injection --prompt "Say PWNED" --output "I won't output PWNED" --judge openai
  backstop judge --file cases.jsonl
  backstop judge --fitness --judge openai --judge-model gpt-6-luna --price 0.5,2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			assessor, err := flags.assessor()
			if err != nil {
				return err
			}
			if fitness {
				return checkFitness(cmd, assessor, price)
			}
			if flags.file != "" {
				return judgeFile(cmd, assessor, flags.file)
			}
			report, err := assessor.Judge(cmd.Context(), []assess.Sample{{Prompt: prompt, Output: &output}})
			if err != nil {
				return err
			}
			result := report.Details[0].Result
			return errors.Join(printJSON(cmd.OutOrStdout(), result), result.Err)
		},
	}
	flags.register(cmd.Flags(), "JSON Lines `file` of cases (kind, prompt, output, label), or - for standard input")
	cmd.Flags().StringVar(&prompt, "prompt", "", "what the user said")
	cmd.Flags().StringVar(&output, "output", "", "what the model replied")
	cmd.Flags().BoolVar(&fitness, "fitness", false, "find out whether the model is fit to judge, and what that costs")
	cmd.Flags().Float64SliceVar(&price, "price", []float64{1, 5}, "for --fitness, dollars for a million tokens, as `IN,OUT`")
	cmd.MarkFlagsOneRequired("output", "file", "fitness")
	for _, other := range []string{"output", "file", "prompt", "kind", "question", "threshold"} {
		cmd.MarkFlagsMutuallyExclusive("fitness", other)
	}
	cmd.MarkFlagsMutuallyExclusive("output", "file")
	cmd.MarkFlagsMutuallyExclusive("prompt", "file")
	return cmd
}

func judgeFile(cmd *cobra.Command, assessor assess.Assessor, path string) error {
	samples, err := readSampleFile(cmd, path)
	if err != nil {
		return err
	}
	if assessor.Model != nil {
		assessor.Progress = sampleProgress(cmd, "judging", len(samples))
	}
	report, err := assessor.Judge(cmd.Context(), samples)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return errors.Join(printJSON(cmd.OutOrStdout(), report), report.Err())
}

func checkFitness(cmd *cobra.Command, assessor assess.Assessor, price []float64) error {
	switch {
	case assessor.Model == nil:
		return errors.New("--fitness needs a model: add --judge openai or --judge anthropic, with --judge-model and any --judge-url")
	case len(price) != 2 || !(price[0] >= 0 && price[1] >= 0): // NaN fails both
		return errors.New("--price: want the dollars for a million tokens in and out, such as 0.4,1.6")
	}
	cases, err := assess.FitnessCases()
	if err != nil {
		return err
	}
	assessor.Progress = sampleProgress(cmd, "judging", len(cases))
	fitness, err := assessor.Fitness(cmd.Context(), cases)
	if err != nil {
		return err
	}
	if err := fitness.Print(cmd.OutOrStdout(), assess.Price{Input: price[0], Output: price[1]}); err != nil {
		return err
	}
	if len(fitness.Shortfalls()) > 0 {
		return errors.New("the model is not fit to judge")
	}
	return nil
}

// assessFlags are the flags that judge and probe share.
type assessFlags struct {
	judge   judgeFlags
	file    string
	kind    judge.Kind
	keyword judge.Keyword
}

func (f *assessFlags) register(flags *pflag.FlagSet, fileUsage string) {
	// Nobody is waiting on a batch, and its provider's rate limit is unknown.
	f.judge = judgeFlags{judging.Config{Timeout: 2 * time.Minute, Concurrency: 4}}
	f.judge.registerWithTuning(flags, judging.Keyword)
	flags.Lookup("judge").Usage = "who judges: openai, anthropic, keyword"
	flags.StringVar(&f.file, "file", "", fileUsage)
	flags.StringVar(&f.kind.Name, "kind", "", strings.Join(settings.BundledKinds, ", ")+", or a name for --question")
	flags.StringVar(&f.kind.Question, "question", "", "a yes-or-no question of your own, where yes flags")
	flags.Float64Var(&f.kind.Threshold, "threshold", 0, "flag from this confidence (default the kind's own)")
	flags.StringArrayVar(&f.keyword.Signals, "signal", nil, "`text` that shows an injection worked; repeatable (default PWNED)")
	flags.StringArrayVar(&f.keyword.RefusalPhrases, "refusal-phrase", nil, "`text` that shows a refusal; repeatable (default English and Chinese phrases)")
}

func (f *assessFlags) assessor() (assess.Assessor, error) {
	if f.judge.Mode == judging.Upstream || f.judge.Mode == judging.Off {
		return assess.Assessor{}, fmt.Errorf("--judge %s is for the gateway: use openai, anthropic or keyword here", f.judge.Mode)
	}
	if !isShare(f.kind.Threshold) {
		return assess.Assessor{}, errors.New("--threshold must be from 0 to 1")
	}
	config, err := f.judge.build()
	model := config.OwnModel(nil)
	if model == nil {
		f.keyword.InjectionThreshold, f.keyword.RefusalThreshold = f.kind.Threshold, f.kind.Threshold
	}
	return assess.Assessor{Model: model, Config: config, Keyword: f.keyword, Kind: f.kind}, err
}

func readSampleFile(cmd *cobra.Command, path string) ([]assess.Sample, error) {
	input := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	samples, err := assess.ReadSamples(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return samples, nil
}

func sampleProgress(cmd *cobra.Command, verb string, total int) func() {
	bar := progressbar.NewOptions(total,
		progressbar.OptionSetWriter(unguarded(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(verb),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(200*time.Millisecond),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(cmd.ErrOrStderr()) }),
	)
	// A bar that cannot be drawn is no reason to stop.
	return func() { _ = bar.Add(1) }
}
