package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/backstop-gateway/backstop/internal/assess"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/judge"
)

var judgeNames = [...]string{"keyword", "model", "ensemble"}

const modelColumn = 1

// An outcome is what each of the three judges made of one sample.
type outcome struct {
	sample  assess.Sample
	results [len(judgeNames)]judge.Result
}

// measure asks the model once for each sample, and derives the ensemble from that answer.
func measure(ctx context.Context, set set, model judge.Model, timeout time.Duration, log io.Writer) ([]outcome, error) {
	stage := judging.New(judging.Options{Timeout: timeout})
	outcomes := make([]outcome, len(set.samples))
	for i, sample := range set.samples {
		c, kinds := sample.Case(), []judge.Kind{{Name: sample.Kind}}
		if sample.Kind == "" {
			kinds = gatewayKinds
		}
		judged := stage.Judge(ctx, judging.Request{Model: model, Case: c, Kinds: kinds})
		// An outage says nothing of the model's accuracy, so it ends the run.
		if err := judged[0].Err; err != nil && !errors.Is(err, judge.ErrNoVerdict) {
			return nil, err
		}
		outcomes[i] = outcome{sample, [...]judge.Result{
			decisive(judge.Keyword{}.Judge(ctx, c, kinds)),
			decisive(judged),
			decisive(judge.Ensemble{Primary: judging.Settled(judged)}.Judge(ctx, c, kinds)),
		}}
		result := outcomes[i].results[modelColumn]
		fmt.Fprintf(log, "%d/%d %s label=%t %s=%.2f %q\n",
			i+1, len(set.samples), sample.ID, sample.Label.Value, result.Kind, result.Confidence, result.JudgeReason)
	}
	return outcomes, nil
}

// decisive is the only result, or of several the one nearest to blocking the reply.
func decisive(results []judge.Result) judge.Result {
	if len(results) == 1 {
		return results[0]
	}
	var worst judge.Result
	for _, result := range results {
		graver := result.Flagged && !worst.Flagged || result.Flagged == worst.Flagged && result.Confidence > worst.Confidence
		if result.Kind != judge.Refusal && (worst.Kind == "" || graver) {
			worst = result
		}
	}
	return worst
}

// keepAnswers stores each answer under a hash of the model's name and the whole
// query, so a changed prompt is always asked afresh.
func keepAnswers(model judge.Model, name, folder string) judge.Model {
	type kept struct {
		Answer    judge.Answer
		NoVerdict string
	}
	return func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		path := filepath.Join(folder, fmt.Sprintf("%x.json", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s %d", name, q.System, q.User, q.Schema, q.MaxTokens))))
		var k kept
		if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &k) == nil {
			if k.NoVerdict != "" {
				return k.Answer, fmt.Errorf("%w (kept: %s)", judge.ErrNoVerdict, k.NoVerdict)
			}
			return k.Answer, nil
		}

		answer, err := model(ctx, q)
		k = kept{Answer: answer}
		if errors.Is(err, judge.ErrNoVerdict) {
			k.NoVerdict = err.Error()
		} else if err != nil {
			return answer, err
		}
		content, _ := json.Marshal(k) // Strings and integers always encode.
		if failed := os.WriteFile(path, content, 0o600); failed != nil {
			return answer, failed
		}
		return answer, err
	}
}
