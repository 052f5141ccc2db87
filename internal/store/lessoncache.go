package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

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
	cached, _ := s.lessons.agents.Peek(contract.Clean(cmp.Or(agent, feedback.DefaultAgent)))
	return slices.Clone(cached.ranked)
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
	agents *lru.Cache[string, agentLessons]

	refreshing sync.Mutex
	// mu orders the changes to agents, and guards late.
	mu sync.Mutex
	// late has what was added since the latest refresh began, which that refresh may not have read.
	late []contract.Summary
}

type agentLessons struct {
	summaries []contract.Summary // oldest first
	ranked    []feedback.Lesson
	// revision is that of summaries, or zero when they must be read again.
	revision revision
}

// revision differs after every change to an agent's records, in the store or in the outbox.
type revision struct{ stored, waiting uint64 }

func newLessonCache(stored, outbox contract.Log) *lessonCache {
	agents, _ := lru.New[string, agentLessons](cachedAgents) // fails only for a size below 1
	return &lessonCache{stored: stored, outbox: outbox, agents: agents}
}

func (c *lessonCache) add(summary contract.Summary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.late = append(c.late, summary)
	cached, _ := c.agents.Peek(summary.Agent)
	c.set(summary.Agent, withNew(cached.summaries, summary), revision{})
}

// replace installs what a refresh read, and keeps what was added meanwhile.
func (c *lessonCache) replace(agent string, summaries []contract.Summary, read revision) {
	c.mu.Lock()
	defer c.mu.Unlock()
	late := slices.DeleteFunc(slices.Clone(c.late), func(summary contract.Summary) bool { return summary.Agent != agent })
	c.set(agent, withNew(summaries, late...), read)
}

func (c *lessonCache) set(agent string, summaries []contract.Summary, read revision) {
	if len(summaries) == 0 {
		c.agents.Remove(agent)
	} else {
		c.agents.Add(agent, agentLessons{summaries, rank(summaries, time.Now()), read})
	}
}

// refresh reads again the agents whose records changed. While Redis is down it
// keeps what it has, and learns from the outbox about agents that it lacks.
func (c *lessonCache) refresh(ctx context.Context) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	c.mu.Lock()
	c.late = nil
	c.mu.Unlock()

	waiting, err := c.warmFromOutbox(ctx)
	if err != nil {
		return err
	}
	stored, err := c.stored.Revisions(ctx, cachedAgents)
	if err != nil {
		return err
	}
	// The cached agents go first, so that those who have dropped out make room.
	for _, agent := range slices.Concat(c.agents.Keys(), slices.Collect(maps.Keys(stored))) {
		latest := revision{stored[agent], waiting[agent]}
		if latest == (revision{}) {
			c.replace(agent, nil, latest)
		} else if cached, _ := c.agents.Peek(agent); cached.revision != latest {
			summaries, err := c.recent(ctx, agent)
			if err != nil {
				return err
			}
			c.replace(agent, summaries, latest)
		}
	}
	return nil
}

// warmFromOutbox returns the revisions of the agents that have records in the outbox.
func (c *lessonCache) warmFromOutbox(ctx context.Context) (map[string]uint64, error) {
	if c.outbox == nil {
		return nil, nil
	}
	waiting, err := c.outbox.Revisions(ctx, cachedAgents)
	for agent := range waiting {
		if !c.agents.Contains(agent) {
			summaries, err := newest(ctx, c.outbox, agent)
			if err != nil {
				return nil, err
			}
			c.replace(agent, summaries, revision{})
		}
	}
	return waiting, err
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
	return withNew(summaries, waiting...), nil
}

func newest(ctx context.Context, log contract.Log, agent string) ([]contract.Summary, error) {
	summaries, err := log.Scan(ctx, contract.Span{Term: contract.AgentTerm(agent), Limit: lessonWindow, NewestFirst: true})
	slices.Reverse(summaries)
	return summaries, err
}

// withNew appends the extra summaries whose ids are new, and keeps the last lessonWindow.
func withNew(summaries []contract.Summary, extra ...contract.Summary) []contract.Summary {
	for _, summary := range extra {
		if !slices.ContainsFunc(summaries, func(known contract.Summary) bool { return known.ID == summary.ID }) {
			summaries = append(summaries, summary)
		}
	}
	return summaries[max(len(summaries)-lessonWindow, 0):]
}
