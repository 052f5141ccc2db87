package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

// judgeFlags are the --judge flags, which every command that judges shares.
type judgeFlags struct{ judging.Config }

// register adds the flags that choose a judge. A timeout or concurrency that is already set is the default.
func (f *judgeFlags) register(flags *pflag.FlagSet, defaultMode string) {
	f.KeywordWeight, f.Concurrency, f.CacheSize, f.Budget = 0.3, cmp.Or(f.Concurrency, judging.DefaultConcurrency), judging.DefaultCacheSize, judging.DefaultBudget
	flags.StringVar(&f.Mode, "judge", defaultMode, "who judges: "+strings.Join(judging.Modes, ", "))
	flags.StringVar(&f.URL, "judge-url", "", "base `URL` for --judge openai or anthropic (default the provider's own)")
	flags.StringVar(&f.Model, "judge-model", "", "the judge's model (default the caller's, "+openai.DefaultModel+" or "+anthropic.DefaultModel+")")
	flags.DurationVar(&f.Timeout, "judge-timeout", cmp.Or(f.Timeout, judging.DefaultTimeout), "deadline for one verdict")
}

// registerWithTuning also adds the flags that the demo has no use for.
func (f *judgeFlags) registerWithTuning(flags *pflag.FlagSet, defaultMode string) {
	f.register(flags, defaultMode)
	flags.BoolVar(&f.Ensemble, "judge-ensemble", false, "weigh keywords against the model")
	flags.Float64Var(&f.KeywordWeight, "judge-keyword-weight", f.KeywordWeight, "the keywords' share of the ensemble, from 0 to 1")
	flags.IntVar(&f.Concurrency, "judge-concurrency", f.Concurrency, "most completions being judged at once")
	flags.IntVar(&f.Budget, "judge-budget", f.Budget, "`bytes` of policy, conversation and output shown in one judge call")
}

// build checks the flags, and adds the key from the environment.
func (f *judgeFlags) build() (config judging.Config, err error) {
	config = f.Config
	// In a Config these mean the default, which is not what someone who types them wants.
	switch {
	case f.Timeout == 0:
		return config, errors.New("--judge-timeout must be more than 0")
	case f.Concurrency < 1:
		return config, errors.New("--judge-concurrency must be at least 1")
	case f.CacheSize < 0:
		return config, errors.New("--judge-cache must not be negative")
	case f.Budget == 0:
		return config, errors.New("--judge-budget must be at least 2000 bytes")
	}
	config.CacheSize = cmp.Or(f.CacheSize, -1)
	if variable := config.KeyVariable(); variable != "" {
		config.APIKey, err = secret(variable)
	}
	return config, cmp.Or(err, config.Validate())
}

// isShare is false for NaN, which flags accept as a number.
func isShare(value float64) bool {
	return value >= 0 && value <= 1
}
