package learn

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Tool is all that a model has been asked about one version of a tool. It is stored as JSON.
type Tool struct {
	Agent string `json:"agent"`
	// Key is a digest of the caller's key.
	Key  string `json:"key,omitempty"`
	Name string `json:"name"`
	// Version is a digest of the description and the schema. It is empty for a tool that is known only by its calls.
	Version string   `json:"version,omitempty"`
	Samples []Sample `json:"samples"`
}

// Sample is one question and what came of it.
type Sample struct {
	// Of is "schema", or the kind of call that gave the result: "check", "lookup" or "change".
	Of string `json:"of"`
	// Shape is a digest by which the same question is known again, and Paths lead to the values in a lookup's or a check's result.
	Shape string   `json:"shape"`
	Paths []string `json:"paths,omitempty"`
	// Shown is the schema or the result as JSON, without anything of a customer's.
	Shown string `json:"shown,omitempty"`
	// Means is "success", "failure" or "neither", or empty if that wasn't established.
	Means string `json:"means,omitempty"`
	// Profile is the YAML of what passed the checks, and Dropped says what didn't.
	Profile string   `json:"profile,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	// Loosened names the settings that let more through than the rules otherwise would.
	Loosened   []string  `json:"loosened,omitempty"`
	Unanswered bool      `json:"unanswered,omitempty"`
	Model      string    `json:"model"`
	Time       time.Time `json:"time"`
}

// What a sample is of, and what a result means.
const (
	schema, check, lookup, change = "schema", "check", "lookup", "change"
	success, failure, neither     = "success", "failure", "neither"
	// unclear is for a result whose masks hide its meaning. It is no one's opposite, or a customer could refute a good pattern.
	unclear = "unclear"
)

func kindOf(role profile.Role) string {
	switch role {
	case profile.Verify:
		return check
	case profile.Read:
		return lookup
	}
	return change
}

// lenient reports whether a result is on the side that lets more happen.
func (s *Sample) lenient() bool {
	return s.Of == change && s.Means == failure || s.Of != change && s.Means == success
}

// outcomesIn returns the setting that holds the sample's pattern.
func (s *Sample) outcomesIn(p *profile.Profile) *profile.Outcomes {
	switch {
	case s.Means == success:
		return &p.Result.Success
	case s.Means == failure:
		return &p.Result.Failure
	case s.Of == change:
		return &p.Result.NotFailure
	}
	return &p.Result.NotSuccess
}

func recordFields(p *profile.Profile) []*profile.Fields {
	r := &p.Result
	return []*profile.Fields{
		&r.Total, &r.Refunded, &r.Remaining, &r.Paid, &r.Items.Total, &r.Items.Price, &r.Items.Discount,
		&r.Order, &r.Customer, &r.PaymentMethod, &r.Personal, &r.Items.ID, &p.Currency,
	}
}

// Profile returns what the samples add up to for a tool in the given role, or in the model's own if that is empty.
// An outcome counts only for its kind of call: what was learnt of a lookup verifies nobody if the tool becomes a check.
func (t *Tool) Profile(role profile.Role) (merged profile.Profile) {
	parts := make([]profile.Profile, len(t.Samples))
	for i, sample := range t.Samples {
		if yaml.Unmarshal([]byte(sample.Profile), &parts[i]) != nil {
			parts[i] = profile.Profile{}
		} else if sample.Of == schema && !sample.Unanswered {
			merged = parts[i]
		}
	}
	if role == "" {
		role = merged.Role
	}
	for i, sample := range t.Samples {
		for j, fields := range recordFields(&parts[i]) {
			into := recordFields(&merged)[j]
			for _, field := range *fields {
				if !slices.ContainsFunc(*into, func(f profile.Field) bool { return YAML(f) == YAML(field) }) {
					*into = append(*into, field)
				}
			}
		}
		if merged.OwnIDs.IsZero() {
			merged.OwnIDs = parts[i].OwnIDs
		}
		if sample.Of == kindOf(role) {
			for _, outcome := range *sample.outcomesIn(&parts[i]) {
				t.addOutcome(sample.outcomesIn(&merged), outcome, &sample)
			}
		}
	}
	return merged
}

// addOutcome joins a pattern with its like from other samples, unless it would then match a result of the opposite meaning.
func (t *Tool) addOutcome(into *profile.Outcomes, outcome profile.Outcome, from *Sample) {
	bare := func(o profile.Outcome) string {
		o.Only = jsonpath.Keys{}
		return YAML(o)
	}
	like := slices.IndexFunc(*into, func(o profile.Outcome) bool {
		return bare(o) == bare(outcome) && o.Only.IsZero() == outcome.Only.IsZero()
	})
	if like >= 0 && !outcome.Only.IsZero() {
		keys := strings.Split((*into)[like].Only.String()+"|"+outcome.Only.String(), "|")
		outcome.Only = jsonpath.KeysOf(slices.Compact(slices.Sorted(slices.Values(keys)))...)
	}
	for _, other := range t.Samples {
		result, _ := jsondoc.ParseString(other.Shown) // an absent result matches nothing
		if other.Of == from.Of && other.Means != "" && other.lenient() != from.lenient() && outcome.Holds(result, nil) {
			return
		}
	}
	if like >= 0 {
		(*into)[like] = outcome
	} else {
		*into = append(*into, outcome)
	}
}

// Profiles is what has been learnt for one agent and key. It never changes, and implements profile.Learnt.
type Profiles struct {
	tools []Tool
	// size is that of the tools as JSON.
	size int
	// byVersion has the latest version of each tool under an empty version too.
	byVersion map[toolID]*known
}

type toolID struct{ name, version string }

// known is a tool with the paths that its results have had.
type known struct {
	*Tool
	paths map[string]bool
}

// ProfilesOf returns an agent's profiles from a list of tools. If several keys have the same tool, the last counts.
func ProfilesOf(tools []Tool, agent string) *Profiles {
	p := &Profiles{tools: slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return t.Agent != agent }), byVersion: map[toolID]*known{}}
	for i, tool := range p.tools {
		k := &known{&p.tools[i], map[string]bool{}}
		for _, sample := range tool.Samples {
			for _, path := range sample.Paths {
				k.paths[path] = true
			}
		}
		p.byVersion[toolID{tool.Name, tool.Version}], p.byVersion[toolID{name: tool.Name}] = k, k
	}
	return p
}

// Profile implements profile.Learnt.
func (p *Profiles) Profile(spec turn.ToolSpec, role profile.Role) (profile.Profile, bool) {
	if tool := p.byVersion[idOf(spec)]; tool != nil {
		return tool.Profile(role), true
	}
	return profile.Profile{}, false
}

func idOf(spec turn.ToolSpec) toolID {
	if spec.Description == "" && spec.Parameters == nil {
		return toolID{name: spec.Name}
	}
	return toolID{spec.Name, text.Digest(spec.Description, turn.Call{Arguments: string(spec.Parameters)}.CanonicalArguments())}
}

// YAML writes a profile, a part of one or a map of them as policy.yaml takes it.
func YAML[T any](value T) string {
	var written strings.Builder
	encoder := yaml.NewEncoder(&written)
	encoder.SetIndent(2)
	_ = encoder.Encode(value) // every part of a profile encodes
	_ = encoder.Close()
	return written.String()
}
