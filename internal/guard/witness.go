package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

var errStorePaused = errors.New("the store failed a moment ago")

// witness answers one request's doubts about its history, from the gateway's notes of the calls
// that it delivered. It is safe for concurrent use, since the learner asks it in the background.
type witness struct {
	guard *Guard
	ctx   context.Context
	shop  func() string
	agent string
	trust settings.History
	now   time.Time
	// sent is the request's own messages, without any that memory has restored.
	sent []turn.Message

	mu sync.Mutex
	// acting is set once the completion is known to have calls. Until then, what this gateway last read of the store will do.
	// changing is set unless they are all lookups.
	acting, changing bool
	// executed is the results that the upstream gave in this request.
	executed []turn.Message
	// doubted is the latest tool whose result didn't count.
	doubted string
	// down is why a note couldn't be read.
	down error
	// failures is what the current attempt has read of each login's account, and unread why any couldn't be.
	failures map[string]int
	unread   error
}

// beginWitness takes note of the request's new results, before the model is asked. From then on the policy's facts consult the witness.
func (r *Run) beginWitness(ctx context.Context) {
	if r.guard.store == nil || r.Shop == nil {
		return
	}
	r.witness = &witness{
		guard: r.guard, ctx: context.WithoutCancel(ctx), shop: r.Shop,
		agent: r.Turn.Agent, trust: r.Policy.Settings.History, now: r.Turn.Now, sent: r.Turn.Messages,
	}
	if r.Undelivered {
		r.witness.trust = settings.Trusted
	}
	r.Policy = r.Policy.Before(r.witness)
}

// noteResults runs once the policy has the profiles that are known so far.
func (r *Run) noteResults() {
	if r.witness == nil || !endsWithResult(r.recalled.Messages) {
		return
	}
	c := r.Policy.Read(&turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt})
	now := c.Scopes(&turn.Output{})[0]
	for _, step := range c.Fresh() {
		if r.witness.trust != settings.Trusted {
			r.witness.noteResult(step)
		}
		if step.Tool.Role == profile.Verify && step.Status() == facts.OK {
			r.forgiveAttempt(now.Earlier(slices.Index(now.History, step)))
		}
	}
}

// expect is told of each completion before it is checked.
func (w *witness) expect(completion Completion, changing bool) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acting, w.changing = hasCalls(completion.Outputs), changing
	w.executed, w.failures, w.unread = completion.Executed, nil, nil
}

// Saw implements facts.Witness.
func (w *witness) Saw(c *facts.Conversation, step *facts.Step) bool {
	w.mu.Lock()
	acting, changing, executed := w.acting, w.changing, w.executed
	w.mu.Unlock()
	if w.trust == settings.Trusted || hasCall(executed, step.Outer) || w.trust != settings.Witnessed && !w.started(acting) {
		return true
	}
	// A verification's note may have changed at another gateway, which matters if a change rests on it.
	note, cached := w.guard.notes.Get(w.keyOf(step))
	if !cached || changing && step.Tool.Role == profile.Verify || !w.confirms(note, step) {
		note = w.noteResult(step)
	}
	if w.confirms(note, step) && (step.Claimed() != facts.OK || followedBy(c, step, note.Then)) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doubted = step.Name
	return false
}

func hasCall(messages []turn.Message, call turn.Call) bool {
	return slices.ContainsFunc(messages, func(m turn.Message) bool {
		return slices.ContainsFunc(m.Calls, func(made turn.Call) bool { return made.ID == call.ID && made.Arguments == call.Arguments })
	})
}

// followedBy reports whether each of the tools has a witnessed call after the step.
func followedBy(c *facts.Conversation, step *facts.Step, tools []string) bool {
	return !slices.ContainsFunc(tools, func(tool string) bool {
		later := c.Steps()[slices.Index(c.Steps(), step)+1:]
		return !slices.ContainsFunc(later, func(next *facts.Step) bool { return next.Name == tool && next.Witnessed() })
	})
}

// outage returns the store's error, if a result may have gone uncounted because of one.
func (w *witness) outage() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.doubted == "" {
		return nil
	}
	return w.down
}

// doubt returns the latest tool whose result didn't count, or "".
func (w *witness) doubt() string {
	if w == nil {
		return ""
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.doubted
}

// excuseDoubt marks a violation that follows from a tool's result that didn't count, since the model was shown that result.
func (v *Violation) excuseDoubt(tool string) {
	v.Blameless, v.Reasons = true, append(v.Reasons, turn.Reason{
		Text:   "the history has a result of " + tool + " that the gateway didn't witness",
		Advice: "if only your own code can write the history, set history: trusted",
	})
}

// credulous is a witness that believes every result. It decides who is to blame, and never what is delivered.
type credulous struct{ facts.Witness }

// Saw implements facts.Witness.
func (credulous) Saw(*facts.Conversation, *facts.Step) bool { return true }

// Under "history: auto", witnessing lasts for startTTL after a verification last came back.
const (
	startTTL     = 365 * 24 * time.Hour
	startRenewal = 24 * time.Hour
)

// start turns witnessing on for the agent and key. A second mark, which has no key, is for the operator.
func (w *witness) start() {
	if renewed, _ := w.guard.started.Get(w.shop()); time.Since(renewed) > startRenewal {
		w.guard.started.Add(w.shop(), time.Now())
		for _, name := range []string{w.shop(), w.agent} {
			w.jot(store.Value{Key: startKey(name), Data: []byte("started"), TTL: startTTL}, nil)
		}
	}
}

// started errs toward yes if the store can't tell.
func (w *witness) started(acting bool) bool {
	if renewed, known := w.guard.started.Get(w.shop()); !renewed.IsZero() || known && !acting {
		return !renewed.IsZero()
	}
	_, found, err := w.fetch(startKey(w.shop()))
	if found {
		// It is as old as may be, so that this gateway's next verification renews it.
		w.guard.started.Add(w.shop(), time.Unix(1, 0))
	} else if err == nil {
		w.guard.started.ContainsOrAdd(w.shop(), time.Time{})
	}
	return found || err != nil
}

func startKey(name string) string { return "witnessing " + name }

// Witnessing reports whether an agent's history is witnessed, under any of its keys.
func Witnessing(ctx context.Context, kept *store.Store, agent string, trust settings.History) bool {
	if trust == settings.Witnessed || trust == settings.Trusted {
		return trust == settings.Witnessed
	}
	_, found, err := kept.Fetch(ctx, startKey(agent))
	return found || err != nil
}

func (w *witness) fetch(key string) (data []byte, found bool, err error) {
	if !w.guard.bestEffort(w.ctx, func() error { data, found, err = w.guard.store.Fetch(w.ctx, key); return err }) {
		return nil, false, cmp.Or(err, errStorePaused)
	}
	return data, found, nil
}

// jot ignores a failure, after which a call only goes unwitnessed.
func (w *witness) jot(value store.Value, join store.Join) (joined []byte) {
	w.guard.bestEffort(w.ctx, func() (err error) { joined, err = w.guard.store.Jot(w.ctx, value, join); return err })
	return joined
}
