// Package guard decides what becomes of a completion. Enforcing, shadowing, early release,
// replay and policy tests all go through a Run, which recalls the history, decides, and commits
// the outcome. The package knows no transport, and writes to no client.
package guard

import (
	"context"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// Guard is safe for concurrent use.
type Guard struct {
	// Webhook may be nil. It is set before the first use.
	Webhook *notify.Webhook

	judges *judging.Stage
	store  *store.Store
	// notes has the witness's notes as they were last read. started has the time when each shop's
	// witnessing was last renewed, which is zero if it had not begun.
	notes   *lru.Cache[string, callNote]
	started *lru.Cache[string, time.Time]
	// pausedUntil is when bestEffort may use the store again, as a Unix time in nanoseconds.
	pausedUntil atomic.Int64
}

// New returns a guard. If judges is nil, the judge is off. If the store is nil,
// there is no ledger, and no Run can commit.
func New(judges *judging.Stage, storage *store.Store) *Guard {
	const cached = 8192
	// These fail only for a size below 1.
	notes, _ := lru.New[string, callNote](cached)
	started, _ := lru.New[string, time.Time](cached)
	return &Guard{judges: judges, store: storage, notes: notes, started: started}
}

// Case is one request, as it stands before the model has answered.
type Case struct {
	// ID names the decision in logs and records, and the ids in a replacement are
	// made from it. API is the name of the API that the request used.
	ID, API string
	Policy  *rules.Agent
	// Turn is the caller and the prompt, without any lessons that the gateway adds.
	Turn *turn.Turn
	// Judge returns the model that judges this case, and a hash of the key
	// that pays for it. If Judge is nil, only keywords judge.
	Judge func() (model judge.Model, payer string)
	// Learn starts to learn the profiles that a turn needs. If it is nil, Policy is used as it is.
	Learn func(*rules.Agent, *turn.Turn) *learn.Session
	// History is nil when the request carries all that there is.
	History History
	// Request returns a digest that is the same for requests that ask the same thing. A case that uses the store needs it.
	Request func() string
	// Shop names the business whose orders and customers these are. A case that uses the store needs it.
	Shop func() string
	// Undelivered is set when the agent has its completions by another way, so that its history can't be witnessed.
	Undelivered bool
	// Shadow is set when the completion is delivered whatever the verdict.
	Shadow bool
	// Offline is for replays and tests. A question that needs a model judge is then
	// listed as Unsettled when there is none, and doesn't block.
	Offline bool

	// firstReply is what the run's first block would say. It answers the customer, where that of a failed repair may not.
	firstReply settings.Reply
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
	// Missing is set when the request builds on turns that may be absent because the store failed.
	Missing error
	// ConversationKey names the conversation's account in the ledger, which keeps its changes
	// for ConversationTTL. It is empty if the conversation isn't remembered.
	ConversationKey string
	ConversationTTL time.Duration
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

// Decide decides on a recorded turn, which carries its own history and outputs. It commits nothing.
func (g *Guard) Decide(ctx context.Context, c Case) *Decision {
	run := Run{Outcome: Outcome{Case: c}, guard: g, recalled: Recalled{Prompt: c.Turn.Prompt}}
	return run.Decide(ctx, Completion{Outputs: c.Turn.Outputs})
}

// bestEffort runs store work that can only free entries or confirm results, so skipping it never lets more through. After a slow
// failure it skips all work for a few seconds, so that harmless turns don't each wait for a store that is down.
func (g *Guard) bestEffort(ctx context.Context, work func() error) (done bool) {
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
