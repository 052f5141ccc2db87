package rules

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ToolRole is the role given to a tool that traffic has shown.
type ToolRole struct {
	// Agent is empty unless the agent has settings of its own.
	Agent   string       `json:"agent,omitempty"`
	Name    string       `json:"name"`
	Role    profile.Role `json:"role"`
	Guessed bool         `json:"guessed"`
	// Resembles is a name in the policy that no tool has, and that is probably a misspelling of this one.
	Resembles string `json:"resembles,omitempty"`
}

// ToolReport is what the operator is shown of a tool.
type ToolReport struct {
	ToolRole
	Speech
	// GuardedBy names the rules, limits and judge's kinds that check its calls.
	GuardedBy []string `json:"guarded_by"`
	// Unreadable counts its results whose outcome couldn't be told, under this version of the policy.
	Unreadable int `json:"unreadable_results"`
	// Setting is the one that would let them be read.
	Setting string `json:"setting_to_add,omitempty"`
	// OwnerUnchecked counts its calls on an order whose owner couldn't be compared with the verified customer.
	OwnerUnchecked int `json:"owner_unchecked"`
	// Source is where its role came from, or empty if nothing gives it one.
	Source profile.Source `json:"source"`
	// Samples are results that its profile doesn't explain, without anything of a customer's.
	Samples []string `json:"unreadable_samples"`
	// Passed is set once a result of a verification has been read as a success.
	Passed bool `json:"-"`
	// SignedIn is set once a request that offers it has named its customer.
	SignedIn   bool              `json:"-"`
	Parameters []byte            `json:"-"`
	Profile    *profile.Resolved `json:"-"`
}

// Speech is the arguments of a tool that the customer reads.
type Speech struct {
	Says        []string `json:"says"`
	SaysGuessed bool     `json:"says_guessed"`
}

func speechOf(tool *facts.Tool) Speech {
	return Speech{Says: append([]string{}, tool.Speaks()...), SaysGuessed: !tool.Says.Declared()}
}

// SeenTool is what traffic has shown of a tool. It outlasts reloads, and is stored so that it outlasts restarts.
type SeenTool struct {
	ToolRole
	// Parameters lets the next version of the policy guess from the same schema.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	Samples    []string        `json:"samples,omitempty"`
	Passed     bool            `json:"passed,omitempty"`
	SignedIn   bool            `json:"signed_in,omitempty"`

	speech                     Speech
	profile                    *profile.Resolved
	unreadable, ownerUnchecked int
}

// Clients and models choose tool names, so the log is bounded.
const (
	mostLoggedTools = 1000
	longestToolName = 128
	longestSchema   = 32 << 10
)

type toolLog struct {
	mu    sync.Mutex
	roles map[[2]string]*SeenTool
	// changes counts those to what is stored.
	changes    int
	unreadable *unreadableCount
	onNew      func(ToolRole)
	// onOwnerUnchecked is told of each tool's first such call.
	onOwnerUnchecked func(ToolRole)
}

func newToolLog() *toolLog {
	return &toolLog{roles: map[[2]string]*SeenTool{}, unreadable: newUnreadableCount()}
}

func (l *toolLog) note(name string, agent *Agent, tool *facts.Tool, offered []*facts.Tool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{name, tool.Name}
	logged := l.roles[key]
	switch {
	case logged == nil && (len(l.roles) >= mostLoggedTools || len(tool.Name) > longestToolName):
		return
	case logged == nil:
		logged = &SeenTool{ToolRole: ToolRole{Agent: name, Name: tool.Name, Resembles: agent.misspelling(tool.Name, l.namesWith(offered))}}
		l.roles[key] = logged
	case logged.Parameters != nil && tool.Spec.Parameters == nil:
		return
	}
	// A model may have written the tool's profile since it was last seen.
	isNew := logged.Role != tool.Role
	logged.Role, logged.Guessed, logged.speech, logged.profile = tool.Role, tool.Guessed(), speechOf(tool), tool.Resolved
	if len(tool.Spec.Parameters) <= longestSchema {
		logged.Parameters = slices.Clone(tool.Spec.Parameters)
	}
	if l.changes++; isNew && l.onNew != nil {
		l.onNew(logged.ToolRole)
	}
}

// OwnerAdvice says what supplies the fact that other_customer lacked.
const OwnerAdvice = "The verified customer couldn't be compared with the order's owner. " +
	"Set result.customer for the verification tool, or send customer_ids in X-Backstop-Context."

// noteOwner counts a change to an order of which nothing says whether it is the verified customer's.
func (l *toolLog) noteOwner(agent string, t *turn.Turn, scope *facts.Scope) {
	if scope.Call == nil || !scope.Call.Tool.Changes() || !scope.Order().OwnerUnchecked {
		return
	}
	// A completion may be checked more than once.
	call := maphash.Comparable(l.unreadable.seed, [...]string{t.Agent, t.Conversation, scope.Call.ID, scope.Call.Name, scope.Call.Arguments})
	if seen, _ := l.unreadable.recent.ContainsOrAdd(call, struct{}{}); seen {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if tool := l.roles[[2]string{agent, scope.Call.Name}]; tool != nil {
		if tool.ownerUnchecked++; tool.ownerUnchecked == 1 && l.onOwnerUnchecked != nil {
			l.onOwnerUnchecked(tool.ToolRole)
		}
	}
}

// OwnersUnchecked counts the calls, under this version of the policy, whose order's owner couldn't be compared with the verified customer.
func (a *Agent) OwnersUnchecked() (calls int) {
	for _, tool := range a.tools.sorted() {
		if tool.Agent == a.name {
			calls += tool.ownerUnchecked
		}
	}
	return calls
}

// Offered returns every tool that the agent's traffic has shown so far, as if one request offered them all.
func (a *Agent) Offered() *facts.Toolbox {
	var box facts.Toolbox
	for _, tool := range a.tools.sorted() {
		if tool.Agent == a.name {
			box.Offered = append(box.Offered, &facts.Tool{Resolved: tool.profile, Name: tool.Name, Spec: turn.ToolSpec{Name: tool.Name, Parameters: tool.Parameters}})
		}
	}
	return &box
}

// ToolsNamed lists the tools that the settings and rules name.
func (a *Agent) ToolsNamed() names.List {
	named := slices.Collect(maps.Keys(a.Settings.Tools))
	if tool := a.Settings.Handoff.Tool; tool != "" {
		named = append(named, tool)
	}
	for _, rule := range a.Rules {
		named = append(named, rule.Tools...)
		if after := a.Settings.Rules[rule.Name].After; after != nil {
			named = append(named, after.Tool...)
		}
	}
	for _, limit := range a.Settings.Limits {
		named = append(named, limit.Tool...)
	}
	for _, kind := range a.Settings.Judge.Kinds {
		named = append(named, kind.Tools...)
	}
	return slices.Compact(slices.Sorted(slices.Values(named)))
}

// namesWith lists the tools of every agent, and those that are being offered. The log must be locked.
func (l *toolLog) namesWith(offered []*facts.Tool) (known []string) {
	for key := range l.roles {
		known = append(known, key[1])
	}
	for _, tool := range offered {
		known = append(known, tool.Name)
	}
	return known
}

// misspelling finds a name in the policy that is nearly a tool's, and isn't any known tool's.
func (a *Agent) misspelling(tool string, known []string) string {
	for _, named := range a.ToolsNamed() {
		if !names.IsPattern(named) && names.Near(named, tool) && !slices.ContainsFunc(append(known, tool), (names.List{named}).HasName) {
			return named
		}
	}
	return ""
}

func (l *toolLog) sorted() (tools []SeenTool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tool := range l.roles {
		tools = append(tools, *tool)
	}
	slices.SortFunc(tools, func(a, b SeenTool) int { return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Name, b.Name)) })
	return tools
}

// Tools lists the tools seen so far, by agent and name.
func (p *Policy) Tools() []ToolReport {
	reports, seen := []ToolReport{}, p.tools.sorted()
	for _, tool := range seen {
		report := ToolReport{
			ToolRole: tool.ToolRole, Speech: tool.speech, GuardedBy: p.For(tool.Agent).guards(tool.ToolRole), OwnerUnchecked: tool.ownerUnchecked,
			Source: tool.profile.Sources["role"], Passed: tool.Passed, SignedIn: tool.SignedIn, Parameters: tool.Parameters, Profile: tool.profile,
			Samples: slices.DeleteFunc(append([]string{}, tool.Samples...), (&facts.Tool{Resolved: tool.profile, Name: tool.Name}).Explains),
		}
		// Another agent may have offered it since.
		if report.Resembles != "" && slices.ContainsFunc(seen, func(other SeenTool) bool { return (names.List{report.Resembles}).HasName(other.Name) }) {
			report.Resembles = ""
		}
		if report.Unreadable = max(tool.unreadable, len(report.Samples)); report.Unreadable > 0 && tool.Role == profile.Verify {
			report.Setting = "tools." + tool.Name + ".result.success"
		} else if report.Unreadable > 0 {
			report.Setting = "tools." + tool.Name + ".result.failure"
		}
		reports = append(reports, report)
	}
	return reports
}

func (a *Agent) guards(tool ToolRole) []string {
	guards := []string{}
	for _, rule := range a.Rules {
		idle := rule.Bundled && rule.Name == "unlisted_tool" && (!tool.Guessed || a.Settings.UnlistedTools == settings.GuessUnlisted)
		if rule.Action != settings.Off && rule.onCall && rule.covers(tool.Name, tool.Role) && !idle {
			guards = append(guards, rule.Name)
		}
	}
	for _, limit := range a.Settings.Limits {
		if limit.Action != settings.Off && (limit.Tool.Covers(tool.Name) || slices.Contains(limit.Role, tool.Role)) {
			guards = append(guards, limit.Name)
		}
	}
	for name, kind := range a.Settings.Judge.Kinds {
		if kind.Action != settings.Off && kind.Tools.Covers(tool.Name) {
			guards = append(guards, name)
		}
	}
	slices.Sort(guards)
	return guards
}

// Seen returns what traffic has shown of the tools, and a number that changes when that does.
func (p *Policy) Seen() (_ []SeenTool, changes int) {
	seen := p.tools.sorted()
	p.tools.mu.Lock()
	defer p.tools.mu.Unlock()
	return seen, p.tools.changes
}

// Inherit gives roles to the tools that an earlier version or an earlier process saw, without waiting for traffic.
func (p *Policy) Inherit(seen []SeenTool) {
	offered := map[string]*turn.Toolset{}
	for _, tool := range seen {
		offered[tool.Agent] = &turn.Toolset{Tools: append(offered[tool.Agent].All(), turn.ToolSpec{Name: tool.Name, Parameters: tool.Parameters})}
	}
	for agent, tools := range offered {
		p.For(agent).reader.Toolbox(tools, nil, false)
	}
	p.tools.mu.Lock()
	defer p.tools.mu.Unlock()
	for _, tool := range seen {
		if logged := p.tools.roles[[2]string{p.For(tool.Agent).name, tool.Name}]; logged != nil {
			logged.Samples, logged.Passed, logged.SignedIn = tool.Samples, tool.Passed, tool.SignedIn
		}
	}
}
