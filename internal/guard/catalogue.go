package guard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/judge"
)

// Check describes a rule, a judge's kind or a limit, for operators.
type Check struct {
	Name string `json:"name"`
	// Type is "rule", "judge" or "limit".
	Type    string `json:"type"`
	Title   string `json:"title"`
	Bundled bool   `json:"bundled"`
	// Action is empty for a kind that is only counted.
	Action    settings.Action   `json:"action"`
	Severity  settings.Severity `json:"severity"`
	AppliesTo []string          `json:"applies_to"`
	Reply     string            `json:"reply"`
	Lesson    string            `json:"lesson"`
	// Checks are those of a rule in policy.yaml.
	Checks *settings.Checks `json:"checks,omitempty"`
	// Tools is set for a judge's kind that is asked about only some.
	Tools []string `json:"-"`

	reply settings.Reply
}

func newCheck(name, kind string, treatment settings.Treatment, appliesTo ...string) Check {
	return Check{
		Name: name, Type: kind, AppliesTo: appliesTo,
		Action: treatment.Action, Severity: treatment.Severity, Reply: treatment.Reply.Text, Lesson: treatment.Lesson, reply: treatment.Reply,
	}
}

// Checks lists everything that can fire for an agent.
func Checks(agent *rules.Agent) []Check {
	var checks []Check
	for _, rule := range agent.Rules {
		check := newCheck(rule.Name, "rule", rule.Treatment, rule.AppliesTo()...)
		check.Title, check.Bundled = cmp.Or(rule.Title, rule.Description), rule.Bundled
		if declared := agent.Settings.Rules[rule.Name].Checks; declared.Declared() {
			check.Checks = &declared
		}
		checks = append(checks, check)
	}
	kinds := kindsUnder(agent)
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		configured := agent.Settings.Judge.Kinds[name]
		check := newCheck(name, "judge", kinds[name], "text")
		if isAboutCalls(name, configured) {
			check.AppliesTo, check.Tools = []string{"call"}, configured.Tools
		}
		check.Title = judge.Kind{Name: name, Question: configured.Question}.Resolved().Question
		check.Bundled = slices.Contains(settings.BundledKinds, name)
		checks = append(checks, check)
	}
	for _, limit := range agent.Settings.Limits {
		check := newCheck(limit.Name, "limit", treatmentOf(agent.Settings, limit), "call")
		check.Title = describeLimit(limit)
		checks = append(checks, check)
	}
	return checks
}

// Lesson returns the operator's current text for a check, or "" if it is gone or off.
func Lesson(agent *rules.Agent, name string) string {
	var treatment settings.Treatment
	if at := slices.IndexFunc(agent.Rules, func(r *rules.Rule) bool { return r.Name == name }); at >= 0 {
		treatment = agent.Rules[at].Treatment
	} else if at := slices.IndexFunc(agent.Settings.Limits, func(l settings.Limit) bool { return l.Name == name }); at >= 0 {
		treatment = treatmentOf(agent.Settings, agent.Settings.Limits[at])
	} else {
		treatment = kindsUnder(agent)[name]
	}
	if treatment.Action == settings.Off {
		return ""
	}
	return treatment.Lesson
}
