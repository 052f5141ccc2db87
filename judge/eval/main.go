// Command eval measures the judge on a real model, beside keywords and the
// ensemble, and prints Markdown tables. docs/measurements.md explains the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

type settings struct {
	provider, url, model string
	half                 string
	corpus               string
	seed                 int
	refusals, replies    int
	maxHistory           int
	answers              string
	timeout              time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.provider, "judge", "openai", "openai or anthropic; the key comes from the provider's usual variable")
	flag.StringVar(&s.url, "url", "", "the model's base URL (default the provider's own)")
	flag.StringVar(&s.model, "model", "", "the model's name (required)")
	flag.StringVar(&s.half, "half", "report", "which half of each data set to use: tune or report")
	flag.StringVar(&s.corpus, "corpus", os.Getenv("BACKSTOP_CORPUS"), "folder with refusals.jsonl and conversations/*.jsonl")
	flag.IntVar(&s.seed, "seed", 1, "seed for splitting and sampling the corpus")
	flag.IntVar(&s.refusals, "refusals", 100, "how many rows of refusals.jsonl to judge")
	flag.IntVar(&s.replies, "replies", 20, "how many ordinary replies to judge")
	flag.IntVar(&s.maxHistory, "max-history", 0, "take only replies with at most this many earlier messages, for a slow model; 0 for any")
	flag.StringVar(&s.answers, "answers", "", "folder that keeps the model's answers, so that a stopped run can resume")
	flag.DurationVar(&s.timeout, "timeout", 10*time.Minute, "deadline for one verdict")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	model, err := s.connect()
	if err != nil {
		return err
	}
	sets, err := loadSets(s)
	if err != nil {
		return err
	}
	if s.corpus == "" {
		fmt.Fprintln(os.Stderr, "BACKSTOP_CORPUS is not set: measuring the bundled support cases only")
	}
	for _, set := range sets {
		outcomes, err := measure(ctx, set, model, s.timeout, os.Stderr)
		if err != nil {
			return fmt.Errorf("%s: %w", set.title, err)
		}
		printTables(os.Stdout, set, outcomes)
	}
	return nil
}

func (s settings) connect() (judge.Model, error) {
	var model judge.Model
	switch {
	case s.model == "":
		return nil, errors.New("-model is required")
	case s.provider == "openai":
		model = openai.New(openai.Config{BaseURL: s.url, Model: s.model, APIKey: os.Getenv("OPENAI_API_KEY")}).Ask
	case s.provider == "anthropic":
		model = anthropic.New(anthropic.Config{BaseURL: s.url, Model: s.model, APIKey: os.Getenv("ANTHROPIC_API_KEY")}).Ask
	default:
		return nil, fmt.Errorf("-judge %q: want openai or anthropic", s.provider)
	}
	if s.answers == "" {
		return model, nil
	}
	return keepAnswers(model, s.model, s.answers), os.MkdirAll(s.answers, 0o700)
}
