package guard

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// ErrNotStored withholds a completion whose penalty no store would take.
var ErrNotStored = errors.New("no store would take the penalty")

// Run is one request's way through the guard. It is not safe for concurrent use.
type Run struct {
	Outcome
	guard     *Guard
	recalled  Recalled
	thread    thread
	committed bool
	closed    bool
}

// A stage reads the decision so far, which it may not change, and returns what it finds.
type stage func(*Run, context.Context, *Decision) findings

// stages run in this order, the cheapest first, until one stops the completion.
var stages = []stage{(*Run).applyRules, (*Run).applyRulesToMasked, (*Run).askJudge, (*Run).reserve}

// Begin recalls the case's history. Unless it fails, Close the run.
func (g *Guard) Begin(ctx context.Context, c Case) (_ *Run, err error) {
	run := &Run{Outcome: Outcome{Case: c}, guard: g, recalled: Recalled{Prompt: c.Turn.Prompt}}
	if c.History != nil {
		run.recalled, err = c.History.Recall(ctx, c.Turn.Prompt)
	}
	if err == nil {
		run.settleLastAnswer(ctx)
		run.announce(ctx)
	}
	return run, err
}

// Preview puts the beginning of a completion to the rules alone. It is no attempt, and claims nothing.
func (r *Run) Preview(ctx context.Context, soFar turn.Output) *Decision {
	// A span for each sentence would bury the trace.
	untraced := func(r *Run, ctx context.Context, d *Decision) findings { return r.check(ctx, d.Turn) }
	return r.pass(ctx, Completion{Outputs: []turn.Output{soFar}}, untraced)
}

// Decide puts a completion through every stage. A further call is a repair of the one before.
//
// No request waits for another. One that finds that its conversation has made a change
// since its thread was read is decided again, with that change in its history.
func (r *Run) Decide(ctx context.Context, completion Completion) *Decision {
	r.giveUp(ctx)
	return r.decide(ctx, completion, stages)
}

// DropRevision goes back to the attempt before the last, which could be delivered, because its revision is no better.
func (r *Run) DropRevision(ctx context.Context) {
	last := len(r.Attempts) - 1
	earlier := r.Attempts[last-1]
	r.giveUp(ctx)
	r.Attempts, r.Dropped, r.RepairFailed = r.Attempts[:last-1], r.Attempts[last], true
	// Its calls have to be held again, and the judge needn't be asked again.
	judged := func(*Run, context.Context, *Decision) findings { return earlier.judged }
	r.decide(ctx, earlier.Completion, []stage{(*Run).applyRules, (*Run).applyRulesToMasked, judged, (*Run).reserve})
}

// giveUp frees the holds of the last attempt, which another is to replace.
func (r *Run) giveUp(ctx context.Context) {
	if len(r.Attempts) > 0 && !r.Final().Verdict.Stops() {
		r.withdraw(ctx, r.Final())
	}
}

func (r *Run) decide(ctx context.Context, completion Completion, stages []stage) *Decision {
	// Each lost pass is another request's change, so this many requests at once all get through.
	const mostPasses = 256
	d := r.decideOnce(ctx, completion, stages)
	for passes := 1; errors.Is(d.withheld, errOvertaken) && passes < mostPasses && ctx.Err() == nil; passes++ {
		// Losers that all start again at once would only lose again.
		time.Sleep(rand.N(time.Millisecond << min(passes, 8)))
		d = r.decideOnce(ctx, completion, stages)
	}
	r.Attempts = append(r.Attempts, d)
	if d.Verdict.Stops() {
		r.releaseFailures(ctx, d)
		r.withdraw(ctx, d)
	}
	return d
}

func (r *Run) decideOnce(ctx context.Context, completion Completion, stages []stage) *Decision {
	// The thread is read first, since any hold that it shows is in a receipt by then.
	r.thread = r.readThread(ctx)
	replaced, err := r.settleRetries(ctx, completion)
	if err != nil {
		return r.pass(ctx, completion, func(*Run, context.Context, *Decision) findings { return findings{withheld: err} })
	}
	r.thread = r.thread.without(replaced)
	return r.pass(ctx, completion, stages...)
}

// outage is why the conversation's history can't be known, if that is the store's fault.
func (r *Run) outage() error { return cmp.Or(r.recalled.Outage, r.thread.err) }

func (r *Run) pass(ctx context.Context, completion Completion, stages ...stage) *Decision {
	t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt, Now: r.Turn.Now, Outputs: completion.Outputs}
	history, open := r.thread.restore(t.Messages)
	t.Messages = append(append(slices.Clip(history), completion.Executed...), open...)
	t.HistoryUnknown = t.HistoryUnknown || r.thread.err != nil
	found := append(make([]findings, 0, 1+len(stages)), findings{open: len(open)})
	d := fold(r.Case, completion, t, found)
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
	if err == nil || r.Shadow && r.Final().withheld == nil {
		err = deliver()
	}
	if err != nil && !r.Final().Verdict.Stops() {
		r.withdraw(ctx, r.Final())
	}
	r.committed = err == nil
	return err
}

func (r *Run) record(ctx context.Context) error {
	r.guard.storePenalties(ctx, &r.Outcome)
	if faults := r.faultRecords(); len(faults) > 0 {
		r.guard.store.AppendFaults(ctx, faults...)
	}
	switch {
	// A completion that is only monitored is worth more than its record.
	case r.StoreErr != nil && r.Intercepted() && !r.Shadow:
		return ErrNotStored
	case r.Final().withheld != nil:
		return r.Final().withheld
	case ctx.Err() != nil:
		return ctx.Err()
	case r.History != nil:
		r.nameThread(ctx)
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
	found := traced(ctx, "judge", func(ctx context.Context) findings {
		return r.ask(ctx, final, final.deferred, findings{scopes: final.scopes, hearing: &Hearing{}})
	})
	review := &Outcome{Case: r.Case, Attempts: []*Decision{fold(r.Case, final.Completion, final.delivered(), []findings{found})}}
	r.guard.storePenalties(ctx, review)
	return review
}
