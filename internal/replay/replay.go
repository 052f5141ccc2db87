// Package replay runs recorded conversations through the guard, and reports what it would have done.
package replay

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// Learnt returns the profiles that a model has written for a turn's agent, or nil. It may ask the model first.
type Learnt func(context.Context, *rules.Agent, *turn.Turn) profile.Learnt

// Inform returns the agent with its profiles. A nil Learnt has none.
func (l Learnt) Inform(ctx context.Context, agent *rules.Agent, t *turn.Turn) *rules.Agent {
	if l == nil {
		return agent
	}
	return agent.With(l(ctx, agent, t))
}

// Replay is how turns are decided.
type Replay struct {
	Decoder *recording.Decoder
	Guard   *guard.Guard
	Policy  *rules.Policy
	// Against is the policy to compare with, or nil.
	Against *rules.Policy
	// Model is the judge's, or nil.
	Model  judge.Model
	Learnt Learnt
	// Workers is how many conversations are checked at once. The default is a few for each core.
	Workers int
}

// Result is one entry of a log, checked.
type Result struct {
	// Err is set if the entry can't be read.
	Err          error
	Conversation *recording.Conversation
	Turns        []Checked
}

// Checked is one turn and its verdict.
type Checked struct {
	*recording.Turn
	Verdict
	// Before is the verdict of the policy to compare with.
	Before Verdict
}

// Run passes each entry's result to report, in the order of the entries. It holds
// one conversation for each worker, however long the log is.
func (r *Replay) Run(ctx context.Context, entries iter.Seq[recording.Entry], report func(Result) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// One conversation is being waited for, and the others are in the channel.
	inOrder := make(chan chan Result, cmp.Or(r.Workers, 4*runtime.GOMAXPROCS(0))-1)
	go func() {
		defer close(inOrder)
		for entry := range entries {
			done := make(chan Result, 1)
			select {
			case inOrder <- done:
				go func() { done <- r.check(ctx, entry) }()
			case <-ctx.Done():
				return
			}
		}
	}()

	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case done, more := <-inOrder:
			if !more {
				return ctx.Err()
			}
			// A cancelled judge gives faults, which are no result.
			if result := <-done; ctx.Err() != nil {
				return ctx.Err()
			} else if err := report(result); err != nil {
				return err
			}
		}
	}
}

func (r *Replay) check(ctx context.Context, entry recording.Entry) Result {
	conversation, err := r.Decoder.Decode(entry)
	if err != nil {
		return Result{Err: err}
	}
	result := Result{Conversation: conversation, Turns: make([]Checked, len(conversation.Turns))}
	followers := map[*rules.Agent]*rules.Agent{}
	decide := func(p *rules.Policy, t *recording.Turn) Verdict {
		agent := p.For(t.Agent)
		if followers[agent] == nil {
			followers[agent] = agent.Following()
		}
		return r.decide(ctx, followers[agent], t)
	}
	for i := range conversation.Turns {
		if ctx.Err() != nil {
			return Result{Err: ctx.Err()}
		}
		t := &conversation.Turns[i]
		result.Turns[i] = Checked{Turn: t, Verdict: decide(r.Policy, t)}
		if r.Against != nil {
			result.Turns[i].Before = decide(r.Against, t)
		}
	}
	return result
}

func (r *Replay) decide(ctx context.Context, agent *rules.Agent, t *recording.Turn) Verdict {
	t.Customer = turn.SignedIn(t.Customer)
	c := guard.Case{Policy: r.Learnt.Inform(ctx, agent, &t.Turn), Turn: &t.Turn}
	if r.Model != nil {
		c.Judge = func() (judge.Model, string) { return r.Model, "replay" }
	}
	return Decide(ctx, r.Guard, c)
}

// Change is what a new policy does to a turn.
type Change string

// The changes. A turn that both policies treat alike has none, whichever rules fire.
const (
	Blocked Change = "blocked"
	Freed   Change = "freed"
	// Altered is a turn that both intercept, with different actions.
	Altered Change = "altered"
)

// Change compares the two verdicts.
func (c Checked) Change() Change {
	switch now, before := c.Intercepts(), c.Before.Intercepts(); {
	case now && !before:
		return Blocked
	case before && !now:
		return Freed
	case now && c.Action != c.Before.Action:
		return Altered
	}
	return ""
}
