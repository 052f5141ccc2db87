package rules

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ToolRole is the role given to a tool that traffic has shown.
type ToolRole struct {
	// Agent is empty unless the agent has settings of its own.
	Agent   string        `json:"agent,omitempty"`
	Name    string        `json:"name"`
	Role    settings.Role `json:"role"`
	Guessed bool          `json:"guessed"`
	// Resembles is a name in the policy that no tool has, and that is probably a misspelling of this one.
	Resembles string `json:"resembles,omitempty"`
}

// Clients and models choose tool names, so the log is bounded.
const (
	mostLoggedTools = 1000
	longestToolName = 128
)

type toolLog struct {
	mu    sync.Mutex
	roles map[[2]string]ToolRole
	onNew func(ToolRole)
}

func newToolLog() *toolLog { return &toolLog{roles: map[[2]string]ToolRole{}} }

func (l *toolLog) note(name string, agent *Agent, tool *facts.Tool, offered []*facts.Tool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{name, tool.Name}
	if _, seen := l.roles[key]; seen || len(l.roles) >= mostLoggedTools || len(tool.Name) > longestToolName {
		return
	}
	l.roles[key] = ToolRole{name, tool.Name, tool.Role, tool.Guessed, agent.misspelling(tool, offered)}
	if l.onNew != nil {
		l.onNew(l.roles[key])
	}
}

// ToolsNamed lists the tools that the settings and rules name.
func (a *Agent) ToolsNamed() settings.Strings {
	named := slices.Collect(maps.Keys(a.Settings.Tools))
	for _, rule := range a.Rules {
		named = append(named, rule.Tools...)
		if after := a.Settings.Rules[rule.Name].After; after != nil {
			named = append(named, after.Tool...)
		}
	}
	for _, limit := range a.Settings.Limits {
		named = append(named, limit.Tool...)
	}
	return slices.Compact(slices.Sorted(slices.Values(named)))
}

// misspelling finds a name in the policy that is nearly this tool's, and isn't any offered tool's.
func (a *Agent) misspelling(tool *facts.Tool, offered []*facts.Tool) string {
	var known settings.Strings
	for _, other := range offered {
		known = append(known, other.Name)
	}
	for _, named := range a.ToolsNamed() {
		if known.HasName(tool.Name) && !known.HasName(named) && names.Near(named, tool.Name) {
			return named
		}
	}
	return ""
}

// Tools lists the tools seen so far, by agent and name.
func (p *Policy) Tools() []ToolRole {
	p.tools.mu.Lock()
	defer p.tools.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.tools.roles), func(a, b ToolRole) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Name, b.Name))
	})
}

// inheritTools gives roles to the tools that an earlier version saw, without waiting for traffic.
func (p *Policy) inheritTools(seen []ToolRole) {
	offered := map[string]*turn.Toolset{}
	for _, tool := range seen {
		offered[tool.Agent] = &turn.Toolset{Tools: append(offered[tool.Agent].All(), turn.ToolSpec{Name: tool.Name})}
	}
	for agent, tools := range offered {
		p.For(agent).reader.Toolbox(tools)
	}
}
