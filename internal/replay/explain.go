package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
)

// Explain writes the Rego input and trace of the turn named ID:INDEX. An id alone
// names the conversation's first turn on which a rule fired, or else its last.
func (r *Replay) Explain(ctx context.Context, w io.Writer, entries iter.Seq[recording.Entry], target string) error {
	var unreadable error
	for entry := range entries {
		conversation, err := r.Decoder.Decode(entry)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			unreadable = err
			continue
		}
		for i := range conversation.Turns {
			t := &conversation.Turns[i]
			id := conversation.NameOf(t)
			name := fmt.Sprintf("%s:%d", id, t.Index)
			if target != name && target != id {
				continue
			}
			if verdict := r.decide(ctx, r.Policy.For(t.Agent), t); target == name || len(verdict.Findings) > 0 || i == len(conversation.Turns)-1 || conversation.NameOf(&conversation.Turns[i+1]) != id {
				return r.explain(ctx, w, name, t, verdict)
			}
		}
	}
	return errors.Join(fmt.Errorf("--explain: no assistant turn is named %q; write ID:INDEX as replay prints it", target), unreadable)
}

func (r *Replay) explain(ctx context.Context, w io.Writer, name string, t *recording.Turn, verdict Verdict) error {
	explanations, err := r.Learnt.Inform(ctx, r.Policy.For(t.Agent), &t.Turn).Explain(ctx, &t.Turn)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, explanation := range explanations {
		place := "the text"
		if explanation.Call != "" {
			place = fmt.Sprintf("the call to %q", explanation.Call)
		}
		fmt.Fprintf(&out, "== Input for %s\n%s\n", place, explanation.Input)
		for _, run := range explanation.Runs {
			outcome := "passes"
			if run.Err != nil {
				outcome = "fails: " + run.Err.Error()
			} else if len(run.Reasons) > 0 {
				outcome = "fires: " + strings.Join(run.Reasons, "; ")
			}
			const longestOutcome = 2000
			fmt.Fprintf(&out, "== Trace of %s, which %s\n", run.Rule, oneLine(outcome, longestOutcome))
			columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
			fmt.Fprintln(columns, run.Trace)
			_ = columns.Flush() // a Builder takes every write
		}
	}
	fmt.Fprintf(&out, "== %s under policy %s: %s\n", name, r.Policy.Version, strings.TrimSpace(string(verdict.Action)+" "+strings.Join(verdict.Rules(), ", ")))
	_, err = io.WriteString(w, detect.Mask(out.String()))
	return err
}
