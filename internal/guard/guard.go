// Package guard decides what becomes of a completion. Enforcing, shadowing, early
// release, replay and policy tests all take the one way through a Run: recall,
// decide, commit. It knows no transport, and writes to no client.
package guard

import (
	"context"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// Guard is safe for concurrent use.
type Guard struct {
	judges   *judging.Stage
	store    *store.Store
	released *lru.Cache[failure, struct{}]
	// pausedUntil is a Unix time in nanoseconds.
	pausedUntil atomic.Int64
}

// New returns a guard. With no judges the judge is off. With no store, so are limits across conversations, and no Run can commit.
func New(judges *judging.Stage, kept *store.Store) *Guard {
	const keptReleases = 8192
	released, _ := lru.New[failure, struct{}](keptReleases) // fails only for a size below 1
	return &Guard{judges: judges, store: kept, released: released}
}

// Case is one request, as it stands before the model has answered.
type Case struct {
	// ID names the decision in logs, records and a replacement's ids. API labels them.
	ID, API string
	Policy  *rules.Agent
	// Turn is the caller and the prompt, without any lessons that the gateway adds.
	Turn *turn.Turn
	// Judge gives the model that judges this case, and whose key pays for it. Nil leaves it to keywords.
	Judge func() (model judge.Model, payer string)
	// History is nil when the request carries all that there is.
	History History
	Sending Sending
	// Shadow is set when the completion is delivered whatever the verdict.
	Shadow bool
	// Offline reports what only a model judge could settle as Unsettled, where serving would block.
	Offline bool
}

// Sending is what tells a retry from a new request.
type Sending struct {
	Body           []byte
	IdempotencyKey string
	// Counted is set when the client numbers its attempts, and Retried when it says that it has sent this before.
	Counted, Retried bool
}

// History keeps the turns that a request builds on and doesn't carry.
type History interface {
	// Recall completes the prompt. An error refuses the request.
	Recall(context.Context, turn.Prompt) (Recalled, error)
	// Remember keeps the outcome for later requests. An error withholds the completion.
	Remember(context.Context, *Outcome) error
}

// Recalled is a prompt with its history.
type Recalled struct {
	turn.Prompt
	// Outage is set when history is unknown because the store couldn't be read.
	Outage error
	// Missing is set when the request builds on turns that the store has, or may have, failed to give.
	Missing error
	// Thread names the conversation in the ledger, which keeps its changes for ThreadTTL. It is empty for one that isn't remembered.
	Thread    string
	ThreadTTL time.Duration
}

// Completion is one answer of the model's.
type Completion struct {
	// ID and TextID are the upstream's, by which a later request may refer to it.
	ID, TextID string
	Outputs    []turn.Output
	// Executed is the calls that the upstream has already run itself, with their results.
	Executed []turn.Message
	// Released is text that the client already has. Any replacement goes on from it.
	Released string
}

// Decide runs a recorded turn, which holds its own history and outputs, and commits nothing.
func (g *Guard) Decide(ctx context.Context, c Case) *Decision {
	run := Run{Outcome: Outcome{Case: c}, guard: g, recalled: Recalled{Prompt: c.Turn.Prompt}}
	return run.Decide(ctx, Completion{Outputs: c.Turn.Outputs})
}

// bookkeep does work that only ever frees holds, so that going without it errs on the
// safe side. After a slow failure it pauses, so that harmless turns don't each wait on a store that is down.
func (g *Guard) bookkeep(ctx context.Context, work func() error) (done bool) {
	const slow, pause = 100 * time.Millisecond, 5 * time.Second
	if time.Now().UnixNano() < g.pausedUntil.Load() {
		return false
	}
	began := time.Now()
	err := work()
	if err != nil && ctx.Err() == nil && time.Since(began) > slow {
		g.pausedUntil.Store(time.Now().Add(pause).UnixNano())
	}
	return err == nil
}
