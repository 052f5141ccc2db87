package draft

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/backstop-gateway/backstop/judge"
)

const (
	// answersDir is hidden, so a gateway that watches the folder passes over it.
	answersDir   = ".draft"
	answerTokens = 8000
)

// Usage counts the answers that a stopped run left too, so that resuming changes neither the budget nor the total.
type Usage struct{ Calls, InputTokens, OutputTokens int }

// ask keeps each answer under a hash of its prompt, which is all that resuming takes.
func (d *Drafter) ask(ctx context.Context, task, prompt string) (string, error) {
	d.usage.Calls++
	fmt.Fprintf(d.Progress, "call %d of at most %d: %s\n", d.usage.Calls, d.MostCalls, task)
	// The count tells apart two askings of one prompt.
	kept := path.Join(answersDir, fmt.Sprintf("%x.json", sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q", d.ModelName, d.usage.Calls, d.system, prompt))))
	var answer judge.Answer
	if content, err := d.root.ReadFile(kept); err != nil || json.Unmarshal(content, &answer) != nil {
		answer, err = d.Model(ctx, judge.Query{System: d.system, User: prompt, MaxTokens: answerTokens, Unhurried: true})
		// An answer that was cut off may still hold whole rules.
		if err != nil && (!errors.Is(err, judge.ErrNoVerdict) || answer.Text == "") {
			return "", fmt.Errorf("asking the model: %w; run the same command again to resume", err)
		}
		content, _ := json.Marshal(answer) // Strings and integers always encode.
		if err := errors.Join(d.root.MkdirAll(answersDir, 0o700), d.root.WriteFile(kept, content, 0o600)); err != nil {
			return "", err
		}
	}
	d.usage.InputTokens += answer.InputTokens
	d.usage.OutputTokens += answer.OutputTokens
	return answer.Text, nil
}
