// Package rules loads a policy folder, compiles its Rego beside the bundled
// rules, and runs the rules on a turn. It returns findings and acts on none.
package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/catalog"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// Policy is one version of a policy folder. Its rules and settings never change.
type Policy struct {
	// Version is a hash of the policy's files.
	Version string
	// Warnings are what loads, and protects less than it seems to.
	Warnings []settings.Warning

	file     *settings.File
	fallback *Agent
	agents   map[string]*Agent
	tools    *toolLog
}

// Agent is a policy as it applies to one agent.
type Agent struct {
	Version  string
	Settings *settings.Settings
	// Rules are sorted by name, and include those that are off.
	Rules []*Rule
	// Approves is set when a call may be held for a person.
	Approves bool

	engine *engine
	reader *facts.Reader
	learnt profile.Learnt
	// name is empty for the agents that have no settings of their own.
	name  string
	tools *toolLog
}

// Load compiles the policy in dir. An empty dir gives the bundled rules alone.
func Load(dir string) (*Policy, error) {
	files, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	return build(files, strayWarnings(dir))
}

// For returns the policy of the named agent.
func (p *Policy) For(agent string) *Agent {
	if overridden, ok := p.agents[agent]; ok {
		return overridden
	}
	return p.fallback
}

// lacks lists the settings and the Rego rules that an earlier version had and this one doesn't.
func (p *Policy) lacks(earlier *Policy) []string {
	gone := p.file.Lacks(earlier.file)
	for _, rule := range earlier.fallback.engine.rules {
		if !rule.Bundled && !slices.ContainsFunc(p.fallback.engine.rules, func(r *Rule) bool { return r.Name == rule.Name && !r.Bundled }) {
			gone = append(gone, "the Rego rule "+rule.Name)
		}
	}
	return gone
}

// Edit begins a change to the settings file, which stays as it is.
func (p *Policy) Edit() *settings.Edit { return p.file.Edit() }

// Agents lists the agents that have settings of their own.
func (p *Policy) Agents() []string { return slices.Sorted(maps.Keys(p.agents)) }

func build(files folder, strays []settings.Warning) (*Policy, error) {
	file, err := readSettings(files)
	if err != nil {
		return nil, err
	}
	engine, err := engineFor(files)
	if err != nil {
		return nil, err
	}
	if err := file.Check(engine.checkNames); err != nil {
		return nil, err
	}

	p := &Policy{Version: files.version(), Warnings: slices.Concat(strays, file.Warnings), file: file, agents: map[string]*Agent{}, tools: newToolLog()}
	if p.fallback, err = p.newAgent("", file.Default, engine); err != nil {
		return nil, err
	}
	for name, under := range file.Agents {
		if p.agents[name], err = p.newAgent(name, under, engine); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Policy) newAgent(name string, under *settings.Settings, engine *engine) (*Agent, error) {
	agent := &Agent{Version: p.Version, Settings: under, engine: engine, name: name, tools: p.tools}
	agent.reader = facts.NewReader(under, catalog.Resolve, func(tool *facts.Tool, box *facts.Toolbox) { p.tools.note(name, agent, tool, box.Offered) })
	for _, rule := range engine.rules {
		agent.Rules = append(agent.Rules, rule.under(under))
	}
	for name, configured := range under.Rules {
		if !configured.Declared() {
			continue
		}
		rule, err := engine.declare(name, configured)
		if err != nil {
			return nil, err
		}
		agent.Rules = append(agent.Rules, rule.under(under))
	}
	slices.SortFunc(agent.Rules, func(a, b *Rule) int { return strings.Compare(a.Name, b.Name) })
	agent.Approves = !under.Refunds.ApproveUpTo.IsDefault() ||
		slices.ContainsFunc(agent.Rules, func(r *Rule) bool { return r.Action == settings.Approve }) ||
		slices.ContainsFunc(under.Limits, func(l settings.Limit) bool { return l.Action == settings.Approve })
	return agent, nil
}

func readSettings(files folder) (*settings.File, error) {
	found := slices.DeleteFunc(files.names(), func(name string) bool { return !isSettingsFile(name) })
	if len(found) == 0 {
		return settings.Parse("policy.yaml", nil)
	} else if len(found) > 1 {
		return nil, fmt.Errorf("%s and %s both hold settings; keep one", found[0], found[1])
	}
	text, err := textfile.Clean(files[found[0]])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", found[0], err)
	}
	return settings.Parse(found[0], text)
}

// AttemptsRule is the bundled rule for which the ledger counts failed verifications. Checks in policy.yaml may share its name, and run beside it.
const AttemptsRule = "verification_attempts"

// checkNames holds the settings against the rules that exist. Rules, kinds and
// limits share one set of names, since records and headers don't tell them apart.
func (e *engine) checkNames(under *settings.Settings) []settings.Mistake {
	var known []string
	for _, rule := range e.rules {
		known = append(known, rule.Name)
	}
	var mistakes []settings.Mistake
	mistake := func(message string, path ...string) {
		mistakes = append(mistakes, settings.Mistake{Path: path, Message: message})
	}
	isKind := func(name string) bool {
		_, configured := under.Judge.Kinds[name]
		return configured || slices.Contains(settings.BundledKinds, name)
	}

	for name, rule := range under.Rules {
		switch {
		case !rule.Declared(), name == AttemptsRule:
		case slices.Contains(known, name):
			mistake("a Rego rule has this name, and takes no checks; give these a name of their own", "rules", name)
		case isKind(name):
			mistake("one of the judge's kinds has this name; give these checks a name of their own", "rules", name)
		default:
			known = append(known, name)
		}
	}
	for name, rule := range under.Rules {
		switch {
		case slices.Contains(known, name), rule.Declared():
		case isKind(name):
			mistake("is one of the judge's kinds; set it under judge.kinds", "rules", name)
		default:
			mistake("unknown rule; "+names.Suggest(name, known), "rules", name)
		}
	}
	for name := range under.Judge.Kinds {
		if slices.Contains(known, name) {
			mistake("a rule has this name; give the kind another", "judge", "kinds", name)
		}
	}
	for i, limit := range under.Limits {
		if slices.Contains(known, limit.Name) || isKind(limit.Name) {
			mistake("a rule or a kind has this name; give the limit another", "limits", strconv.Itoa(i), "name")
		}
	}
	return mistakes
}

// Following returns an Agent for the turns of one conversation, checked one at a time. It reads only what each adds to the one before.
func (a *Agent) Following() *Agent {
	follower := *a
	follower.reader = a.reader.Following()
	return &follower
}

// With returns the agent with the profiles that a model has written for it, which may be nil.
func (a *Agent) With(learnt profile.Learnt) *Agent {
	informed := *a
	informed.learnt = learnt
	return &informed
}
