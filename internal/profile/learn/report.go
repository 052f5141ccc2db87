package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/catalog"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Overview is what the operator is shown of profiles.
type Overview struct {
	// Profiles has those in which the model loosened something first.
	Profiles []Report  `json:"profiles"`
	Models   []Verdict `json:"models"`
}

// Report is one tool's profile. It has no samples if no model was asked about the tool.
type Report struct {
	Tool
	Loosened []string  `json:"loosened"`
	Settings []Setting `json:"settings"`
	// Learnt is the model's part as YAML, for policy.yaml.
	Learnt string `json:"learnt,omitempty"`
}

// Setting is one setting in force. Source is the first of its sources, and Value is cut short.
type Setting struct {
	Key    string         `json:"key"`
	Source profile.Source `json:"source"`
	Value  string         `json:"value"`
}

// NewOverview describes the learnt tools under a policy, and the other tools that the policy has seen.
func NewOverview(policy *rules.Policy, tools []Tool, models []Verdict) Overview {
	reports := []Report{}
	for _, tool := range tools {
		subject := profile.Subject{Spec: turn.ToolSpec{Name: tool.Name}}
		report := Report{Tool: tool}
		for _, sample := range tool.Samples {
			if report.Loosened = append(report.Loosened, sample.Loosened...); sample.Of == schema {
				shown, _ := jsondoc.ParseString(sample.Shown) // it was built as JSON
				subject.Spec.Description, subject.Spec.Parameters = shown.Get("description").Scalar(), shown.Get("parameters").Raw()
				subject.Inputs = profile.InputsOf(subject.Spec.Parameters)
			}
		}
		resolved := catalog.Resolve(policy.For(tool.Agent).Settings, only{&tool}, subject)
		report.Settings, report.Learnt = settingsOf(resolved.Own()), YAML(tool.Profile(resolved.Role))
		report.Loosened = slices.Compact(slices.Sorted(slices.Values(report.Loosened)))
		reports = append(reports, report)
	}
	for _, seen := range policy.Tools() {
		if !slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == seen.Name && policy.For(t.Agent) == policy.For(seen.Agent) }) {
			reports = append(reports, Report{Tool: Tool{Agent: seen.Agent, Name: seen.Name}, Settings: settingsOf(seen.Profile.Own())})
		}
	}
	slices.SortStableFunc(reports, func(a, b Report) int {
		return cmp.Or(min(len(b.Loosened), 1)-min(len(a.Loosened), 1), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Name, b.Name))
	})
	return Overview{reports, append([]Verdict{}, models...)}
}

// InMemory returns the tools of the callers that this Learner has served lately, and the verdicts on models.
func (l *Learner) InMemory() (tools []Tool, _ []Verdict) {
	for _, c := range l.callers.Values() {
		tools = append(tools, c.profiles.Load().tools...)
	}
	return tools, l.verdicts.Values()
}

// only gives one tool's profile, whatever the version.
type only struct{ tool *Tool }

func (o only) Profile(_ turn.ToolSpec, role profile.Role) (profile.Profile, bool) {
	return o.tool.Profile(role), true
}

func settingsOf(resolved *profile.Resolved) (all []Setting) {
	const longest = 160
	var document yaml.Node
	_ = document.Encode(resolved.Profile) // every profile encodes
	sources := map[string]profile.Source{"role": ""}
	maps.Copy(sources, resolved.Sources)
	var walk func(prefix string, group *yaml.Node)
	walk = func(prefix string, group *yaml.Node) {
		for pair := range slices.Chunk(group.Content, 2) {
			key, value := prefix+pair[0].Value, pair[1]
			if source, ok := sources[key]; ok {
				value.Style |= yaml.FlowStyle
				all = append(all, Setting{key, source, text.Shorten(strings.Join(strings.Fields(YAML(value)), " "), longest)})
			} else if value.Kind == yaml.MappingNode {
				walk(key+".", value)
			}
		}
	}
	walk("", &document)
	return all
}
