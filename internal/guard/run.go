package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ErrNotStored means that a completion was withheld because its penalty could not be stored.
var ErrNotStored = errors.New("no store would take the penalty")

// Run is one request's way through the guard. It is not safe for concurrent use.
type Run struct {
	Outcome
	guard    *Guard
	recalled Recalled
	learning *learn.Session
	witness  *witness
	changes  deliveredChanges
	payouts  deliveredPayouts
	// unsettled is why the entries of a failed call may still be in the ledger.
	unsettled error
	// approvals is nil until the current attempt has needed them.
	approvals *approvalFile
	// rulings are those that the model was told of.
	rulings []hold
	// unannounced is why nobody may learn of the last attempt's held calls.
	unannounced error
}

// A stage reads the decision so far, which it may not change, and returns what it finds.
type stage func(*Run, context.Context, *Decision) findings

// stages lists the stages. They run in this order, the cheapest first, until one stops the completion.
func stages(judge stage) []stage {
	return []stage{(*Run).applyRules, (*Run).applyRulesToMasked, judge, (*Run).reserveAttempts, (*Run).reserve, (*Run).checkLedgerIntact, (*Run).seekApproval}
}

// Begin recalls the case's history.
func (g *Guard) Begin(ctx context.Context, c Case) (_ *Run, err error) {
	run := &Run{Outcome: Outcome{Case: c}, guard: g, recalled: Recalled{Prompt: c.Turn.Prompt}}
	if c.History != nil {
		run.recalled, err = c.History.Recall(ctx, c.Turn.Prompt)
	}
	run.beginWitness(ctx)
	if err == nil && c.Learn != nil {
		run.learning = c.Learn(run.Policy, &turn.Turn{Caller: c.Turn.Caller, Prompt: run.recalled.Prompt})
		run.Policy = run.learning.Policy()
	}
	if err == nil {
		run.noteResults()
	}
	return run, err
}

// Preview checks the beginning of a completion against the rules alone. It
// doesn't count as an attempt, and adds nothing to the ledger.
func (r *Run) Preview(ctx context.Context, soFar turn.Output) *Decision {
	// A span for each sentence would bury the trace.
	untraced := func(r *Run, ctx context.Context, d *Decision) findings { return r.check(ctx, d.Turn) }
	completion := Completion{Outputs: []turn.Output{soFar}}
	r.awaitProfiles(ctx, completion)
	return r.runStages(ctx, r.open(completion), untraced)
}

// awaitProfiles gives the rules the latest profiles, once those that the completion needs have been learnt or the wait is over.
func (r *Run) awaitProfiles(ctx context.Context, completion Completion) {
	if r.learning != nil {
		t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt, Outputs: completion.Outputs}
		t.Messages = append(slices.Clip(t.Messages), completion.Executed...)
		r.Policy = r.learning.Await(ctx, t)
	}
}

// Decide puts a completion through every stage. Calling it again decides on a repair of the previous completion.
//
// Requests never wait for each other. If another request adds to an account that this one has read,
// this one is decided again, with that call in view.
func (r *Run) Decide(ctx context.Context, completion Completion) *Decision {
	r.withdrawLastAttempt(ctx)
	r.awaitProfiles(ctx, completion)
	return r.decide(ctx, completion, stages((*Run).askJudge))
}

// DropRevision discards the last attempt, a revision that was no better,
// and goes back to the deliverable attempt before it.
func (r *Run) DropRevision(ctx context.Context) {
	last := len(r.Attempts) - 1
	earlier := r.Attempts[last-1]
	r.withdrawLastAttempt(ctx)
	r.Attempts, r.Dropped, r.RepairFailed = r.Attempts[:last-1], r.Attempts[last], true
	r.decideAgain(ctx, earlier)
}

// decideAgain puts an earlier attempt through the rules and the ledger as they are now. The judge's answers still stand.
func (r *Run) decideAgain(ctx context.Context, earlier *Decision) {
	r.decide(ctx, earlier.Completion, stages(func(*Run, context.Context, *Decision) findings { return earlier.judgeFindings }))
}

// withdrawLastAttempt takes the last attempt's calls out of the ledger, because another attempt is about to replace it.
func (r *Run) withdrawLastAttempt(ctx context.Context) {
	if len(r.Attempts) > 0 && !r.Final().Verdict.Stops() {
		r.withdraw(ctx, r.Final())
	}
}

func (r *Run) decide(ctx context.Context, completion Completion, stages []stage) *Decision {
	// A pass is repeated only when another request has got its change in, so this many requests at once can all get through.
	const mostPasses = 256
	d := r.decideOnce(ctx, completion, stages)
	for passes := 1; errors.Is(d.withheld, errOvertaken) && passes < mostPasses && ctx.Err() == nil; passes++ {
		// Wait for a random time, or the requests that were overtaken would collide again.
		time.Sleep(rand.N(time.Millisecond << min(passes, 8)))
		r.withdraw(ctx, d)
		d = r.decideOnce(ctx, completion, stages)
	}
	r.Attempts, r.firstReply = append(r.Attempts, d), cmp.Or(r.firstReply, d.words)
	if d.Verdict.Stops() {
		r.withdraw(ctx, d)
	}
	if r.guard.store != nil && !r.Offline {
		r.unannounced = r.announceHolds(ctx)
	}
	return d
}

func (r *Run) decideOnce(ctx context.Context, completion Completion, stages []stage) *Decision {
	r.changes, r.unsettled, r.approvals = r.readChanges(ctx), nil, nil
	d := r.open(completion)
	sent := d.Turn
	if d.unconfirmed > 0 {
		sent = new(*d.Turn)
		sent.Messages = d.History()
	}
	if r.settle(ctx, sent) && len(r.changes.list) > 0 {
		r.changes = r.readChanges(ctx)
		d = r.open(completion)
	}
	r.payouts = r.readPayouts(ctx, d.Turn)
	d.Turn.Ledger = r.payouts.ledger
	return r.runStages(ctx, d, stages...)
}

// outage returns the store's error, if one has made the conversation's history unknown.
func (r *Run) outage() error { return cmp.Or(r.recalled.Outage, r.changes.err) }

// open returns the decision before any stage has run. Its turn is the recalled history, with the ledger's changes.
func (r *Run) open(completion Completion) *Decision {
	t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt, Now: r.Turn.Now, Outputs: completion.Outputs, HasJudge: r.guard.judges != nil && r.Judge != nil}
	history, unconfirmed := r.changes.restore(t.Messages, func() []*facts.Step { return r.Policy.Read(new(*t)).Steps() })
	t.Messages = append(append(slices.Clip(history), completion.Executed...), unconfirmed...)
	t.HistoryUnknown = t.HistoryUnknown || r.changes.err != nil
	r.witness.expect(completion, hasCalls(t.Outputs) && len(callsOf(r.Policy.Read(t), t.Outputs, func(call *facts.Step) bool { return call.Tool.Role != profile.Read })) > 0)
	return fold(r.Case, completion, t, []findings{{unconfirmed: len(unconfirmed)}})
}

// runStages runs the stages until one stops the completion.
func (r *Run) runStages(ctx context.Context, d *Decision, stages ...stage) *Decision {
	found := append(make([]findings, 0, 1+len(stages)), findings{unconfirmed: d.unconfirmed})
	for _, stage := range stages {
		found = append(found, stage(r, ctx, d))
		if d = fold(r.Case, d.Completion, d.Turn, found); d.Verdict.Stops() {
			break
		}
	}
	return d
}

// Commit makes the outcome durable, and only then calls deliver. If either step
// fails, the completion's calls are withdrawn from the ledger.
func (r *Run) Commit(ctx context.Context, deliver func() error) error {
	err := r.record(ctx)
	// In shadow mode the client has the completion already.
	if err == nil || r.Shadow && r.Final().withheld == nil {
		r.noteDelivery()
		err = deliver()
	}
	if err != nil && !r.Final().Verdict.Stops() {
		r.withdraw(ctx, r.Final())
		r.withdrawActions(ctx)
	}
	return err
}

func (r *Run) record(ctx context.Context) error {
	r.guard.storePenalties(ctx, &r.Outcome)
	if faults := r.faultRecords(); len(faults) > 0 {
		r.guard.store.AppendFaults(ctx, faults...)
	}
	switch {
	// A lost record withholds only a completion that was intercepted. One that is merely monitored still goes out.
	case r.StoreErr != nil && r.Intercepted() && !r.Shadow:
		return ErrNotStored
	case r.Final().withheld != nil:
		return r.Final().withheld
	case r.unannounced != nil:
		return fmt.Errorf("%w: %w", ErrNotEntered, r.unannounced)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	r.reportStuck(ctx)
	if err := r.recordActions(ctx); err != nil || r.History == nil {
		return err
	}
	r.linkChangesToCustomer(ctx)
	return r.History.Remember(ctx, &r.Outcome)
}

// storePenalties returns once the records would survive a crash, even if the client has left.
func (g *Guard) storePenalties(ctx context.Context, o *Outcome) {
	if penalties := o.Penalties(); len(penalties) > 0 {
		o.StoreErr = g.store.Append(ctx, penalties...)
	}
}

// HasReview reports whether questions were put off until after delivery.
func (r *Run) HasReview() bool { return len(r.Final().deferred) > 0 }

// Review asks the judge the questions that were put off, and stores any penalties. Such questions only monitor.
func (r *Run) Review(ctx context.Context) *Outcome {
	final := r.Final()
	found := traced(ctx, "judge", func(ctx context.Context) findings {
		return r.ask(ctx, final, final.deferred, findings{scopes: final.scopes, judgeReport: &JudgeReport{}})
	})
	review := &Outcome{Case: r.Case, Attempts: []*Decision{fold(r.Case, final.Completion, final.delivered(), []findings{found})}}
	r.guard.storePenalties(ctx, review)
	return review
}
