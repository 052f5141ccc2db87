package learn

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
)

const (
	mostStoredCallers, mostVerdicts = 1000, 100
	// mostBytes stops the questions of a caller whose stored samples have reached it.
	mostBytes = 1 << 20
	keptFor   = 365 * 24 * time.Hour
	// refresh is how often a gateway reads the index, and so how soon it sees what another has learnt or forgotten.
	refresh  = 2 * time.Second
	indexKey = "profiles"
)

// index is the store's list of callers, the latest to change last. Each caller's tools are a value of their own.
type index struct {
	Callers  []listed  `json:"callers"`
	Verdicts []Verdict `json:"verdicts"`
}

type listed struct {
	Agent string `json:"agent"`
	Key   string `json:"key"`
	// Revision differs after every change.
	Revision string `json:"revision"`
}

func (c *caller) listed() listed      { return listed{Agent: c.agent, Key: text.Digest(c.key)} }
func (c listed) valueKey() string     { return indexKey + " " + c.Agent + " " + c.Key }
func (c listed) is(other listed) bool { return c.Agent == other.Agent && c.Key == other.Key }

func fetch[T any](ctx context.Context, from *store.Store, key string) (value T, err error) {
	data, found, err := from.Fetch(ctx, key)
	if found {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// update changes a stored value atomically, and returns it.
func update[T any](ctx context.Context, in *store.Store, key string, change func(T) T) (changed T, err error) {
	err = in.Update(ctx, store.Value{Key: key, TTL: keptFor}, func(data []byte) ([]byte, error) {
		var current T
		if data != nil {
			if err := json.Unmarshal(data, &current); err != nil {
				return nil, err
			}
		}
		changed = change(current)
		return json.Marshal(changed)
	})
	return changed, err
}

// announce tells other gateways that a caller's tools have changed. Past the bound, it removes the caller that changed longest ago.
func announce(ctx context.Context, in *store.Store, c listed) error {
	var evicted []listed
	c.Revision = rand.Text()
	_, err := update(ctx, in, indexKey, func(all index) index {
		all.Callers = append(slices.DeleteFunc(all.Callers, c.is), c)
		extra := max(0, len(all.Callers)-mostStoredCallers)
		evicted, all.Callers = all.Callers[:extra], all.Callers[extra:]
		return all
	})
	for i := 0; err == nil && i < len(evicted); i++ {
		err = in.Put(ctx, store.Value{Key: evicted[i].valueKey(), Data: []byte("[]"), TTL: time.Second})
	}
	return err
}

// keep puts a batch's answers in force, here at once and through the store elsewhere.
func (l *Learner) keep(c *caller, batch []*question) {
	add := func(tools []Tool) []Tool {
		for _, q := range batch {
			tools = q.addTo(tools, c.listed())
		}
		return tools
	}
	c.saving.Lock()
	defer c.saving.Unlock()
	tools := add(slices.Clone(c.profiles.Load().tools))
	if l.Store != nil {
		stored, err := update(l.lifetime, l.Store, c.listed().valueKey(), add)
		if err == nil {
			tools, err = stored, announce(l.lifetime, l.Store, c.listed())
		}
		if err != nil && l.lifetime.Err() == nil {
			l.Logger.Warn("learnt profiles could not be stored, and may be asked for again", "agent", c.agent, "error", err.Error())
		}
	}
	c.use(tools)
	for _, q := range batch {
		if len(q.Loosened) > 0 {
			l.Logger.Info("a learnt profile lets more through: see backstop profiles", "agent", c.agent, "tool", q.tool.name, "settings", q.Loosened)
		}
	}
}

// addTo adds the question's sample to its tool, unless another gateway has. The tools' own samples are left as they are.
func (q *question) addTo(tools []Tool, owner listed) []Tool {
	at, versions := -1, 0
	for i, tool := range tools {
		if tool.Name == q.tool.name {
			if versions++; tool.Version == q.tool.version || q.tool.version == "" {
				at = i
			}
		}
	}
	if at < 0 && versions >= mostVersions {
		oldest := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == q.tool.name })
		tools = slices.Delete(tools, oldest, oldest+1)
	}
	if at < 0 {
		at, tools = len(tools), append(tools, Tool{Agent: owner.Agent, Key: owner.Key, Name: q.tool.name, Version: q.tool.version})
	}
	sample := q.Sample
	if written := YAML(q.written); written != "{}\n" {
		sample.Profile = written
	}
	if !slices.ContainsFunc(tools[at].Samples, func(s Sample) bool { return s.Shape == q.Shape && !s.Unanswered }) {
		tools[at].Samples = append(slices.Clip(tools[at].Samples), sample)
	}
	return tools
}

// use replaces the caller's profiles if the tools differ, since the rules' caches last only as long as the pointer.
func (c *caller) use(tools []Tool) {
	// Texts and times always encode.
	before, _ := json.Marshal(append([]Tool{}, c.profiles.Load().tools...))
	after, _ := json.Marshal(append([]Tool{}, tools...))
	if !bytes.Equal(before, after) {
		// Decoding gives copies, so that no name holds on to the request that it came in.
		var own []Tool
		_ = json.Unmarshal(after, &own)
		profiles := ProfilesOf(own, c.agent)
		profiles.size = len(after)
		c.profiles.Store(profiles)
	}
}

func (l *Learner) keepVerdict(verdict Verdict) {
	l.verdicts.Add(verdict.ID, verdict)
	if l.Store == nil {
		return
	}
	_, err := update(l.lifetime, l.Store, indexKey, func(all index) index {
		all.Verdicts = append(slices.DeleteFunc(all.Verdicts, func(v Verdict) bool { return v.ID == verdict.ID }), verdict)
		all.Verdicts = all.Verdicts[max(0, len(all.Verdicts)-mostVerdicts):]
		return all
	})
	if err == nil {
		verdict.storedAt = time.Now()
		l.verdicts.Add(verdict.ID, verdict)
	}
}

// follow keeps the callers in memory up to date with the store.
func (l *Learner) follow() {
	for ticks := time.Tick(refresh); ; {
		select {
		case <-ticks:
			if callers := l.callers.Values(); len(callers) > 0 {
				l.load(callers...)
			}
		case <-l.lifetime.Done():
			return
		}
	}
}

// load reads whatever has changed of the callers. While the store is down they stay as they are, and follow tries again.
func (l *Learner) load(callers ...*caller) {
	all, err := l.loadIndex()
	if err != nil {
		return
	}
	for _, c := range callers {
		now := c.listed()
		if at := slices.IndexFunc(all.Callers, now.is); at >= 0 {
			now = all.Callers[at]
		}
		c.saving.Lock()
		if now.Revision != c.revision {
			if tools, err := fetch[[]Tool](l.lifetime, l.Store, now.valueKey()); err == nil {
				c.revision = now.Revision
				c.use(tools)
			}
		}
		c.saving.Unlock()
	}
}

// loadIndex also takes over the stored verdicts, and drops those that have been forgotten.
func (l *Learner) loadIndex() (index, error) {
	if l.Store == nil {
		return index{}, errors.ErrUnsupported
	}
	asked := time.Now()
	all, err := fetch[index](l.lifetime, l.Store, indexKey)
	if err != nil {
		return all, err
	}
	for _, verdict := range l.verdicts.Values() {
		if !verdict.storedAt.IsZero() && verdict.storedAt.Before(asked) && !slices.ContainsFunc(all.Verdicts, func(v Verdict) bool { return v.ID == verdict.ID }) {
			l.verdicts.Remove(verdict.ID)
		}
	}
	for _, verdict := range all.Verdicts {
		verdict.storedAt = asked
		l.verdicts.Add(verdict.ID, verdict)
	}
	return all, nil
}

// Stored returns all that the gateways on a store have learnt, and the verdicts on their models.
func Stored(ctx context.Context, from *store.Store) (tools []Tool, _ []Verdict, _ error) {
	all, err := fetch[index](ctx, from, indexKey)
	for i := 0; err == nil && i < len(all.Callers); i++ {
		var more []Tool
		more, err = fetch[[]Tool](ctx, from, all.Callers[i].valueKey())
		tools = append(tools, more...)
	}
	return tools, all.Verdicts, err
}

// Forgetting names a tool, for one agent or for all, or else a model that is to take the fitness test again.
type Forgetting struct{ Agent, Tool, Model string }

// Forget counts the versions or the verdicts that it removes.
func Forget(ctx context.Context, in *store.Store, what Forgetting) (removed int, err error) {
	if what.Model != "" {
		_, err = update(ctx, in, indexKey, func(all index) index {
			before := len(all.Verdicts)
			all.Verdicts = slices.DeleteFunc(all.Verdicts, func(v Verdict) bool { return v.Model == what.Model })
			removed = before - len(all.Verdicts)
			return all
		})
		return removed, err
	}
	isNamed := func(t Tool) bool { return t.Name == what.Tool && (what.Agent == "" || t.Agent == what.Agent) }
	tools, _, err := Stored(ctx, in)
	for _, tool := range tools {
		if owner := (listed{Agent: tool.Agent, Key: tool.Key}); err == nil && isNamed(tool) {
			if _, err = update(ctx, in, owner.valueKey(), func(all []Tool) []Tool { return slices.DeleteFunc(all, isNamed) }); err == nil {
				removed, err = removed+1, announce(ctx, in, owner)
			}
		}
	}
	return removed, err
}
