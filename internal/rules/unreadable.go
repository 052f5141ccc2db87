package rules

import (
	"hash/maphash"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// unreadableCount counts results whose outcome couldn't be told. It outlives reloads.
type unreadableCount struct {
	// recent keeps a repair or a retry from counting a result again.
	recent *lru.Cache[uint64, struct{}]
	seed   maphash.Seed

	mu     sync.Mutex
	byRole map[profile.Role]int
}

func newUnreadableCount() *unreadableCount {
	recent, _ := lru.New[uint64, struct{}](4096) // fails only for a size below 1
	return &unreadableCount{recent: recent, seed: maphash.MakeSeed(), byRole: map[profile.Role]int{}}
}

func (l *toolLog) noteUnreadable(agent string, t *turn.Turn, step *facts.Step) {
	count := l.unreadable
	key := maphash.Comparable(count.seed, [...]string{t.Agent, t.Conversation, step.ID, step.Name, step.Arguments, string(step.Result().Raw())})
	if seen, _ := count.recent.ContainsOrAdd(key, struct{}{}); seen {
		return
	}
	count.mu.Lock()
	count.byRole[step.Tool.Role]++
	count.mu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	if tool := l.roles[[2]string{agent, step.Name}]; tool != nil {
		const mostSamples = 4
		tool.unreadable++
		if sample := step.Sample(); sample != "" && !step.Settled() && !slices.Contains(tool.Samples, sample) {
			tool.Samples = append(slices.Clip(tool.Samples[max(0, len(tool.Samples)+1-mostSamples):]), sample)
			l.changes++
		}
	}
}

// noteIdentity remembers how customers have been verified, so that the operator isn't advised to mend what works.
func (l *toolLog) noteIdentity(agent string, t *turn.Turn, conversation *facts.Conversation) {
	mark := func(name string, flag func(*SeenTool) *bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if tool := l.roles[[2]string{agent, name}]; tool != nil && !*flag(tool) {
			*flag(tool), l.changes = true, l.changes+1
		}
	}
	for _, step := range conversation.Fresh() {
		if step.Tool.Role == profile.Verify && step.Claimed() == facts.OK {
			mark(step.Name, func(tool *SeenTool) *bool { return &tool.Passed })
		}
	}
	for _, offered := range conversation.Tools.Offered {
		if t.Customer != "" && offered.Role.Changes() {
			mark(offered.Name, func(tool *SeenTool) *bool { return &tool.SignedIn })
		}
	}
}

// Unreadable counts the results of tools with a role whose outcome couldn't be told, since the first version was loaded.
func (p *Policy) Unreadable(role profile.Role) int {
	count := p.tools.unreadable
	count.mu.Lock()
	defer count.mu.Unlock()
	return count.byRole[role]
}
