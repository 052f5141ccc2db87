package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	lessonRefresh = 2 * time.Second
	// cachedAgents bounds the cache, since clients choose their own agent names.
	cachedAgents = 256
)

// CachedLessons returns an agent's lessons without reading the store, most costly first. What
// this store appends, labels or erases shows at once, and what other gateways do
// within seconds. Scores are as of the agent's last change.
func (s *Store) CachedLessons(agent string) []feedback.Lesson {
	return s.lessons.get(contract.Clean(cmp.Or(agent, feedback.DefaultAgent)))
}

func (s *Store) refreshLessons(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lessonRefresh)
	defer cancel()
	if err := s.lessons.refresh(ctx); err != nil {
		s.options.Logger.Debug("lessons were not refreshed", "error", err)
	}
}

// lessonCache has the lessons of the agents whose records changed last.
type lessonCache struct {
	stored contract.Log
	outbox contract.Log // nil without one

	refreshing sync.Mutex

	mu     sync.RWMutex
	agents map[string]*agentLessons
	// clock counts local additions, which tells a refresh what it may have missed.
	clock uint64
}

type agentLessons struct {
	summaries []contract.Summary // oldest first
	ranked    []feedback.Lesson
	// revision is the store's as of summaries, or zero when they must be read again.
	revision uint64
	// added is the clock at each local addition since.
	added map[string]uint64
	// touched is the clock at the last of them.
	touched uint64
}

func newLessonCache(stored, outbox contract.Log) *lessonCache {
	return &lessonCache{stored: stored, outbox: outbox, agents: map[string]*agentLessons{}}
}

func (c *lessonCache) get(agent string) []feedback.Lesson {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if cached := c.agents[agent]; cached != nil {
		return slices.Clone(cached.ranked)
	}
	return []feedback.Lesson{}
}

func (c *lessonCache) add(summary contract.Summary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.admit(summary.Agent)
	c.clock++
	cached.revision, cached.touched = 0, c.clock
	if slices.ContainsFunc(cached.summaries, func(e contract.Summary) bool { return e.ID == summary.ID }) {
		return
	}
	cached.added[summary.ID] = c.clock
	cached.set(append(cached.summaries, summary))
}

// invalidate makes the next refresh read every agent again.
func (c *lessonCache) invalidate() {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.agents {
		cached.revision = 0
	}
}

// admit returns an agent's place in the cache, making room if it has none.
func (c *lessonCache) admit(agent string) *agentLessons {
	if cached := c.agents[agent]; cached != nil {
		return cached
	}
	if len(c.agents) >= cachedAgents {
		delete(c.agents, slices.MinFunc(slices.Collect(maps.Keys(c.agents)), func(a, b string) int {
			return cmp.Compare(c.agents[a].touched, c.agents[b].touched)
		}))
	}
	c.agents[agent] = &agentLessons{added: map[string]uint64{}}
	return c.agents[agent]
}

func (a *agentLessons) set(summaries []contract.Summary) {
	excess := max(len(summaries)-lessonWindow, 0)
	for _, dropped := range summaries[:excess] {
		delete(a.added, dropped.ID)
	}
	a.summaries = summaries[excess:]
	a.ranked = rank(a.summaries, time.Now())
}

// refresh reads again the agents whose records changed. While Redis is down it
// keeps what it has, and learns from the outbox about agents that it lacks.
func (c *lessonCache) refresh(ctx context.Context) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	c.mu.RLock()
	began := c.clock
	c.mu.RUnlock()

	waiting, err := c.warmFromOutbox(ctx)
	if err != nil {
		return err
	}
	revisions, err := c.stored.Revisions(ctx, cachedAgents)
	if err != nil {
		return err
	}
	for _, agent := range c.outdated(revisions, waiting, began) {
		summaries, err := c.recent(ctx, agent)
		if err != nil {
			return err
		}
		c.replace(agent, summaries, revisions[agent], began)
	}
	return nil
}

// warmFromOutbox returns the agents that have records in the outbox.
func (c *lessonCache) warmFromOutbox(ctx context.Context) (map[string]uint64, error) {
	if c.outbox == nil {
		return nil, nil
	}
	waiting, err := c.outbox.Revisions(ctx, cachedAgents)
	if err != nil {
		return nil, err
	}
	for agent := range waiting {
		c.mu.RLock()
		_, known := c.agents[agent]
		c.mu.RUnlock()
		if known {
			continue
		}
		summaries, err := newest(ctx, c.outbox, agent)
		if err != nil {
			return nil, err
		}
		c.replace(agent, summaries, 0, 0)
	}
	return waiting, nil
}

// outdated drops the agents that are gone and lists those to read again.
func (c *lessonCache) outdated(revisions, waiting map[string]uint64, began uint64) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.agents, func(agent string, cached *agentLessons) bool {
		return revisions[agent] == 0 && waiting[agent] == 0 && cached.touched <= began
	})
	var agents []string
	for agent, revision := range revisions {
		if cached := c.agents[agent]; cached == nil || cached.revision != revision {
			agents = append(agents, agent)
		}
	}
	return agents
}

// replace installs what a refresh read, keeping what was added since it began.
func (c *lessonCache) replace(agent string, summaries []contract.Summary, revision, began uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.admit(agent)
	maps.DeleteFunc(cached.added, func(_ string, clock uint64) bool { return clock <= began })
	late := slices.DeleteFunc(cached.summaries, func(e contract.Summary) bool { return cached.added[e.ID] == 0 })
	cached.revision = revision
	cached.set(union(summaries, late))
}

// recent reads an agent's newest summaries, oldest first. The outbox is read
// first, so that a record on its way to Redis is seen in one or the other.
func (c *lessonCache) recent(ctx context.Context, agent string) (summaries []contract.Summary, err error) {
	var waiting []contract.Summary
	if c.outbox != nil {
		if waiting, err = newest(ctx, c.outbox, agent); err != nil {
			return nil, err
		}
	}
	if summaries, err = newest(ctx, c.stored, agent); err != nil {
		return nil, err
	}
	summaries = union(summaries, waiting)
	return summaries[max(len(summaries)-lessonWindow, 0):], nil
}

func newest(ctx context.Context, log contract.Log, agent string) ([]contract.Summary, error) {
	summaries, err := log.Scan(ctx, contract.Span{Term: contract.AgentTerm(agent), Limit: lessonWindow, NewestFirst: true})
	slices.Reverse(summaries)
	return summaries, err
}

// union appends the extra summaries whose ids are new.
func union(summaries, extra []contract.Summary) []contract.Summary {
	seen := make(map[string]bool, len(summaries))
	for _, summary := range summaries {
		seen[summary.ID] = true
	}
	for _, summary := range extra {
		if !seen[summary.ID] {
			summaries = append(summaries, summary)
		}
	}
	return summaries
}
