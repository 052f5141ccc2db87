package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
	"github.com/backstop-gateway/backstop/proxy"
)

// The values of --judge.
const (
	judgeUpstream  = "upstream"
	judgeOpenAI    = "openai"
	judgeAnthropic = "anthropic"
	judgeKeyword   = "keyword"
	judgeOff       = "off"
)

var judgeModes = []string{judgeUpstream, judgeOpenAI, judgeAnthropic, judgeKeyword, judgeOff}

// judgeFlags are the --judge flags, which every command that judges shares.
type judgeFlags struct {
	mode          string
	url           string
	model         string // with --judge upstream, replaces the caller's model when set
	timeout       time.Duration
	ensemble      bool
	keywordWeight float64
	concurrency   int
	cacheSize     int
	budget        int
}

// register adds the flags that choose a judge. A timeout or concurrency that is already set is the default.
func (f *judgeFlags) register(flags *pflag.FlagSet, defaultMode string) {
	f.keywordWeight, f.concurrency, f.cacheSize, f.budget = 0.3, cmp.Or(f.concurrency, judging.DefaultConcurrency), judging.DefaultCacheSize, 72_000
	flags.StringVar(&f.mode, "judge", defaultMode, "who judges: "+strings.Join(judgeModes, ", "))
	flags.StringVar(&f.url, "judge-url", "", "base `URL` for --judge openai or anthropic (default the provider's own)")
	flags.StringVar(&f.model, "judge-model", "", "the judge's model (default the caller's, "+openai.DefaultModel+" or "+anthropic.DefaultModel+")")
	flags.DurationVar(&f.timeout, "judge-timeout", cmp.Or(f.timeout, judging.DefaultTimeout), "deadline for one verdict")
}

// registerWithTuning also adds the flags that the demo has no use for.
func (f *judgeFlags) registerWithTuning(flags *pflag.FlagSet, defaultMode string) {
	f.register(flags, defaultMode)
	flags.BoolVar(&f.ensemble, "judge-ensemble", false, "weigh keywords against the model")
	flags.Float64Var(&f.keywordWeight, "judge-keyword-weight", f.keywordWeight, "the keywords' share of the ensemble, from 0 to 1")
	flags.IntVar(&f.concurrency, "judge-concurrency", f.concurrency, "most judge calls at once")
	flags.IntVar(&f.budget, "judge-budget", f.budget, "`bytes` of policy, conversation and output shown in one judge call")
}

// build checks the flags. The model is nil for upstream, keyword and off.
func (f *judgeFlags) build() (judge.Model, judging.Options, error) {
	if err := f.validate(); err != nil {
		return nil, judging.Options{}, err
	}
	options := judging.Options{
		Timeout:       f.timeout,
		Concurrency:   f.concurrency,
		CacheSize:     f.cacheSize,
		Ensemble:      f.ensemble,
		KeywordWeight: f.keywordWeight,
		JudgeWeight:   1 - f.keywordWeight,
		// The proportions of judge.Budget's defaults.
		Budget: judge.Budget{Policy: f.budget / 9 * 3, Conversation: f.budget / 9 * 4, Output: f.budget / 9 * 2},
	}
	if f.cacheSize == 0 {
		options.CacheSize = -1
	}

	switch f.mode {
	case judgeOpenAI:
		key, err := f.key("OPENAI_API_KEY")
		return openai.New(openai.Config{BaseURL: f.url, APIKey: key, Model: f.model}).Ask, options, err
	case judgeAnthropic:
		key, err := f.key("ANTHROPIC_API_KEY")
		return anthropic.New(anthropic.Config{BaseURL: f.url, APIKey: key, Model: f.model}).Ask, options, err
	}
	return nil, options, nil
}

// configure sets a gateway's judge from the flags.
func (f *judgeFlags) configure(config *proxy.Config) error {
	model, options, err := f.build()
	if err != nil {
		return err
	}
	config.Proxy.Judge = proxy.JudgeOptions{Model: model, Upstream: f.mode == judgeUpstream, UpstreamModel: f.model}
	if f.mode != judgeOff {
		config.Judging = &options
	}
	return nil
}

// unanswerable lists the kinds that the operator has set and that this judge can't read.
func (f *judgeFlags) unanswerable(p *rules.Policy) (kinds []string) {
	for _, agent := range append(p.Agents(), "") {
		for name, kind := range p.For(agent).Settings.Judge.Kinds {
			if kind.Action != settings.Off && (f.mode == judgeOff || f.mode == judgeKeyword && !(judge.Keyword{}).Knows(name)) {
				kinds = append(kinds, name)
			}
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (f *judgeFlags) validate() error {
	switch {
	case !slices.Contains(judgeModes, f.mode):
		return fmt.Errorf("--judge %q: want one of %s", f.mode, strings.Join(judgeModes, ", "))
	case f.url != "" && f.mode != judgeOpenAI && f.mode != judgeAnthropic:
		return fmt.Errorf("--judge-url has no effect with --judge %s: add --judge openai or --judge anthropic", f.mode)
	case f.url != "" && !isBaseURL(f.url):
		return errors.New("--judge-url: want a base URL with no query, such as http://127.0.0.1:8081/v1")
	case f.timeout <= 0:
		return errors.New("--judge-timeout must be more than 0")
	case f.concurrency < 1:
		return errors.New("--judge-concurrency must be at least 1")
	case f.cacheSize < 0:
		return errors.New("--judge-cache must not be negative")
	case f.budget < 2000:
		return errors.New("--judge-budget must be at least 2000 bytes")
	case !isShare(f.keywordWeight):
		return errors.New("--judge-keyword-weight must be from 0 to 1")
	}
	return nil
}

// key may be empty only for a server of the user's own.
func (f *judgeFlags) key(variable string) (string, error) {
	key, err := secret(variable)
	if err == nil && key == "" && f.url == "" {
		err = fmt.Errorf("--judge %s needs %s, or --judge-url for a server that takes no key", f.mode, variable)
	}
	return key, err
}

func isBaseURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && parsed.RawQuery == ""
}

// isShare is false for NaN, which flags accept as a number.
func isShare(value float64) bool {
	return value >= 0 && value <= 1
}
