package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// ErrNotStored withholds a completion whose penalty no store would take.
var ErrNotStored = errors.New("no store would take the penalty")

// Run is one request's way through the guard. It is not safe for concurrent use.
type Run struct {
	Outcome
	guard    *Guard
	recalled Recalled
}

// A stage reads the decision so far, which it may not change, and returns what it finds.
type stage func(*Run, context.Context, *Decision) findings

// stages run in this order, the cheapest first, until one stops the completion.
var stages = []stage{(*Run).applyRules, (*Run).applyRulesToMasked, (*Run).askJudge, (*Run).reserve}

// Begin recalls the case's history.
func (g *Guard) Begin(ctx context.Context, c Case) (_ *Run, err error) {
	run := &Run{Outcome: Outcome{Case: c}, guard: g, recalled: Recalled{Prompt: c.Turn.Prompt}}
	if c.History != nil {
		run.recalled, err = c.History.Recall(ctx, c.Turn.Prompt)
	}
	return run, err
}

// Preview puts the beginning of a completion to the rules alone. It is no attempt, and claims nothing.
func (r *Run) Preview(ctx context.Context, soFar turn.Output) *Decision {
	return r.pass(ctx, Completion{Outputs: []turn.Output{soFar}}, (*Run).applyRules)
}

// Decide puts a completion through every stage. A further call is a repair of the one before.
func (r *Run) Decide(ctx context.Context, completion Completion) *Decision {
	d := r.pass(ctx, completion, stages...)
	r.Attempts = append(r.Attempts, d)
	if d.Verdict.Stops() {
		r.releaseFailures(ctx, d)
		r.withdraw(ctx, d)
	}
	return d
}

func (r *Run) pass(ctx context.Context, completion Completion, stages ...stage) *Decision {
	t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt, Now: r.Turn.Now, Outputs: completion.Outputs}
	t.Messages = append(slices.Clip(t.Messages), completion.Executed...)
	d, found := fold(r.Case, completion, t, nil), make([]findings, 0, len(stages))
	for _, stage := range stages {
		found = append(found, stage(r, ctx, d))
		if d = fold(r.Case, completion, t, found); d.Verdict.Stops() {
			break
		}
	}
	return d
}

// Commit makes the outcome durable, and only then calls deliver. If either fails, the completion's claims are taken back.
func (r *Run) Commit(ctx context.Context, deliver func() error) error {
	err := r.record(ctx)
	// In shadow mode the client has the completion already.
	if err == nil || r.Shadow {
		err = deliver()
	}
	if err != nil {
		r.withdraw(ctx, r.Final())
	}
	return err
}

func (r *Run) record(ctx context.Context) error {
	r.guard.storePenalties(ctx, &r.Outcome)
	switch {
	// A completion that is only monitored is worth more than its record.
	case r.StoreErr != nil && r.Intercepted() && !r.Shadow:
		return ErrNotStored
	case ctx.Err() != nil:
		return ctx.Err()
	case r.History != nil:
		return r.History.Remember(ctx, &r.Outcome)
	}
	return nil
}

// storePenalties returns once the records would survive a crash, even if the client has left.
func (g *Guard) storePenalties(ctx context.Context, o *Outcome) {
	if penalties := o.Penalties(); len(penalties) > 0 {
		o.StoreErr = g.store.Append(ctx, penalties...)
	}
}

// HasReview reports whether questions were put off until after delivery.
func (r *Run) HasReview() bool { return len(r.Final().deferred) > 0 }

// Review asks those questions, which only monitor, and stores their penalties.
func (r *Run) Review(ctx context.Context) *Outcome {
	final := r.Final()
	found := r.ask(ctx, final.delivered(), final.deferred, findings{scopes: final.scopes, hearing: &Hearing{}})
	review := &Outcome{Case: r.Case, Attempts: []*Decision{fold(r.Case, final.Completion, final.delivered(), []findings{found})}}
	r.guard.storePenalties(ctx, review)
	return review
}
