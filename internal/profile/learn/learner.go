// Package learn has a model write the profiles of tools, checks what it writes, and keeps it.
// The model writes patterns and never a verdict. docs/learnt-profiles.md gives the limits and the reasons.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

const (
	mostCallers = 256
	mostCalls   = 16
	// mostRounds covers a dispatcher, the tool behind it and its results, with room for a second try at each.
	mostRounds               = 8
	firstPause, longestPause = 5 * time.Second, 10 * time.Minute
)

// ErrUnfit means that the model failed the fitness test, and so writes nothing.
var ErrUnfit = errors.New("the model failed the test for writing profiles")

// Model is the model that is asked.
type Model struct {
	// Name is shown to the operator. Route tells apart models of one name, such as by their server.
	Name, Route string
	Ask         judge.Model
}

// Request is a turn to learn from. Calls in its Outputs count too.
type Request struct {
	Policy *rules.Agent
	Turn   *turn.Turn
	// Key stands for the caller's key. It may be empty.
	Key string
	// Unproven is set where the operator pays for the model, and only the upstream can tell whether the key is good.
	// Nothing is then asked for a key until a request with it has had a completion.
	Unproven bool
	Model    Model
}

// Options configure a Learner. The zero Options keep profiles in memory alone.
type Options struct {
	Store  *store.Store
	Logger *slog.Logger
	// Patience is how long a decision waits, 15 seconds by default. A call to the model may take four times as long, and at least a minute.
	Patience time.Duration
}

// Learner is safe for concurrent use.
type Learner struct {
	Options
	callers *lru.Cache[callerID, *caller]
	// described has the toolboxes about whose tools there is nothing to ask.
	described *lru.Cache[describedBox, struct{}]
	outages   *lru.Cache[callersModel, outage]
	verdicts  *lru.Cache[string, Verdict]
	// calls and sessions bound the work that outlives its request.
	calls, sessions chan struct{}

	lifetime context.Context
	stop     context.CancelFunc
}

type callerID struct{ agent, key string }

// caller is one agent with one key.
type caller struct {
	callerID
	profiles atomic.Pointer[Profiles]
	loaded   sync.Once
	proven   atomic.Bool

	// saving orders the changes to profiles, and guards revision. testing lets the caller pay for one fitness test at a time.
	saving, testing sync.Mutex
	revision        string

	mu sync.Mutex
	// flights has a channel for each tool that is being asked about, which closes once the answer is in force.
	flights map[string]chan struct{}
}

type describedBox struct {
	*caller
	box *facts.Toolbox
}

type callersModel struct {
	callerID
	name, route string
}

type outage struct {
	err   error
	pause time.Duration
	until time.Time
}

// New returns a Learner, which must be closed.
func New(options Options) *Learner {
	options.Logger, options.Patience = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), cmp.Or(options.Patience, 15*time.Second)
	l := &Learner{Options: options, calls: make(chan struct{}, mostCalls), sessions: make(chan struct{}, 4*mostCalls)}
	// These fail only for a size below 1.
	l.callers, _ = lru.New[callerID, *caller](mostCallers)
	l.described, _ = lru.New[describedBox, struct{}](mostCallers)
	l.outages, _ = lru.New[callersModel, outage](mostCallers)
	l.verdicts, _ = lru.New[string, Verdict](mostVerdicts)
	l.lifetime, l.stop = context.WithCancel(context.Background())
	if l.Store != nil {
		go l.follow()
	}
	return l
}

// Close abandons any open questions.
func (l *Learner) Close() { l.stop() }

func (l *Learner) callerOf(agent, key string) *caller {
	id := callerID{agent, key}
	c, ok := l.callers.Get(id)
	if !ok {
		c = &caller{callerID: id, flights: map[string]chan struct{}{}}
		c.profiles.Store(&Profiles{})
		if earlier, raced, _ := l.callers.PeekOrAdd(id, c); raced {
			c = earlier
		}
	}
	c.loaded.Do(func() { l.load(c) })
	return c
}

// learnt is nil while there are no profiles, so that all such callers share the rules' caches.
func (p *Profiles) learnt() profile.Learnt {
	if len(p.tools) == 0 {
		return nil
	}
	return p
}

// Profiles returns what has been learnt for an agent and key, for rules.Agent.With.
func (l *Learner) Profiles(agent, key string) profile.Learnt {
	return l.callerOf(agent, key).profiles.Load().learnt()
}

// Learn asks all that a turn needs, and returns the request's policy with the profiles. It does so even with an
// error, which is ErrUnfit, the model's or ctx's. Questions that are open when ctx ends are still answered and kept.
func (l *Learner) Learn(ctx context.Context, r Request) (*rules.Agent, error) {
	if r.Policy.Settings.Profiles == settings.NoProfiles {
		return r.Policy, nil
	}
	c := l.callerOf(r.Turn.Agent, r.Key)
	err := l.learn(ctx, c, r)
	return r.Policy.With(c.profiles.Load().learnt()), err
}

func (l *Learner) learn(ctx context.Context, c *caller, r Request) error {
	for range mostRounds {
		profiles := c.profiles.Load()
		questions := l.questions(c, profiles, r, (*facts.Conversation).Steps)
		if len(questions) == 0 {
			return nil
		}
		if err := l.unusable(c, r.Model); err != nil {
			return err
		}
		for _, answered := range l.launch(c, profiles, r.Model, questions) {
			select {
			case <-answered:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// unusable returns why the model isn't to be asked now, or nil.
func (l *Learner) unusable(c *caller, model Model) error {
	if down, ok := l.outages.Get(callersModel{c.callerID, model.Name, model.Route}); ok && time.Now().Before(down.until) {
		return down.err
	}
	if verdict, taken := l.verdicts.Get(model.id()); taken {
		return verdict.Err()
	}
	return nil
}

// launch asks about the tools that nobody is asking about yet, and returns the flights of them all.
func (l *Learner) launch(c *caller, askedOf *Profiles, model Model, questions []*question) []chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	profiles, awaited := c.profiles.Load(), map[string]chan struct{}{}
	var own []*question
	for _, q := range questions {
		if flight := c.flights[q.tool.name]; flight != nil {
			awaited[q.tool.name] = flight
		} else if profiles.samplesOf(q.tool) == askedOf.samplesOf(q.tool) {
			// Otherwise an answer has come in since, and the next round will see whether the question still stands.
			own = append(own, q)
		}
	}
	if len(own) == 0 {
		return slices.Collect(maps.Values(awaited))
	}
	flight := make(chan struct{})
	for _, q := range own {
		c.flights[q.tool.name] = flight
	}
	go func() {
		defer close(flight)
		l.noteOutcome(c, model, l.ask(c, model, own))
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.flights, func(_ string, other chan struct{}) bool { return other == flight })
	}()
	return append(slices.Collect(maps.Values(awaited)), flight)
}

// ask puts questions of one sort to a model that has passed the test, and keeps the answers.
func (l *Learner) ask(c *caller, model Model, questions []*question) error {
	if err := l.requireFitness(c, model); err != nil {
		return err
	}
	batches := batchesOf(questions)
	errs := make([]error, len(batches))
	var calls sync.WaitGroup
	for i, batch := range batches {
		calls.Go(func() {
			err := l.answer(model, batch)
			if err == nil {
				err = l.challenge(model, batch)
			}
			if isOutage(err) {
				errs[i] = err
			} else {
				l.keep(c, batch)
			}
		})
	}
	calls.Wait()
	return cmp.Or(errs...)
}

// noteOutcome pauses a caller's questions after an outage, for twice as long each time.
func (l *Learner) noteOutcome(c *caller, model Model, err error) {
	key := callersModel{c.callerID, model.Name, model.Route}
	if err == nil || errors.Is(err, ErrUnfit) {
		l.outages.Remove(key)
		return
	}
	last, _ := l.outages.Get(key)
	if time.Now().Before(last.until) {
		return
	}
	pause := min(max(2*last.pause, firstPause), longestPause)
	l.outages.Add(key, outage{fmt.Errorf("asking for profiles: %w", err), pause, time.Now().Add(pause)})
	if l.lifetime.Err() == nil {
		l.Logger.Warn("the model can't be asked for profiles", "agent", c.agent, "model", model.Name, "pause", pause.String(), "error", err.Error())
	}
}
