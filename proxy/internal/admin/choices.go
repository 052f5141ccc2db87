package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
)

// toolView is a tool's profile, and the corrections that the operator can choose.
type toolView struct {
	rules.ToolReport
	Questions []question `json:"questions"`
}

// question is about a tool's role or, if it has a Sample, about what that result means. Only the operator knows, so none is guessed.
type question struct {
	Sample  string   `json:"sample,omitempty"`
	Choices []choice `json:"choices"`
}

// choice is one answer. Giving its ID in ?choose= writes it into the view's YAML.
type choice struct {
	ID    string `json:"id"`
	Label string `json:"label"`

	write func(*settings.Edit)
}

func viewOf(tool rules.ToolReport) toolView {
	offer := func(label, sample string, write func(*settings.Edit)) choice {
		return choice{text.Digest(tool.Agent, tool.Name, sample, label)[:10], label, write}
	}
	view := toolView{tool, []question{{}}}
	for _, role := range tool.Role.Choices() {
		for _, way := range waysToDeclare(tool, profile.Role(role)) {
			view.Questions[0].Choices = append(view.Questions[0].Choices, offer(way.label, "", func(e *settings.Edit) {
				for _, key := range slices.Sorted(maps.Keys(way.settings)) {
					e.Set(tool.Agent, tool.Name, key, way.settings[key])
				}
			}))
		}
	}
	for _, sample := range tool.Samples {
		asked := question{sample, []choice{}}
		for _, outcome := range outcomesIn(sample) {
			for _, meaning := range []string{"success", "failure"} {
				label := strings.TrimPrefix(fmt.Sprintf("%s = %s means %s", outcome.Field, outcome.Equals[0], meaning), ". = ")
				asked.Choices = append(asked.Choices, offer(label, sample, func(e *settings.Edit) { e.AddOutcome(tool.Agent, tool.Name, meaning, outcome) }))
			}
		}
		view.Questions = append(view.Questions, asked)
	}
	return view
}

type declaration struct {
	label    string
	settings map[string]string
}

// waysToDeclare offers each way to give a pay-out the order and the amount that its profile doesn't find.
func waysToDeclare(tool rules.ToolReport, role profile.Role) []declaration {
	ways, inputs := []declaration{{string(role), map[string]string{"role": string(role)}}}, profile.InputsOf(tool.Parameters)
	if role != profile.Refund || !inputs.Exists() || inputs.Empty() {
		return ways
	}
	// ask multiplies the ways by the arguments that could hold a setting, and by its having none.
	ask := func(setting string, found profile.Fields, asNone string, others profile.Fields) {
		if found.Declared() || found.First(inputs) != nil {
			return
		}
		var more []declaration
		for _, way := range ways {
			for _, argument := range append(argumentsIn(inputs, others), "none") {
				label := ", with the " + setting + " in " + argument
				if argument == "none" {
					label = asNone
				} else if way.settings["order"] == argument {
					continue
				}
				more = append(more, declaration{way.label + label, maps.Clone(way.settings)})
				more[len(more)-1].settings[setting] = argument
			}
		}
		ways = more
	}
	ask("order", tool.Profile.Order, ", on no order", tool.Profile.Amount)
	ask("amount", tool.Profile.Amount, ", with no amount", tool.Profile.Order)
	return ways
}

// argumentsIn returns the paths to a tool's first few arguments, apart from those in a list and one that has another use.
func argumentsIn(inputs jsondoc.Value, taken profile.Fields) (paths []string) {
	const most = 12
	used := taken.First(inputs)
	for leaf := range jsonpath.Top(inputs).Leaves() {
		if path := pathTo(leaf); path != "" && !leaf.InList() && (used == nil || used[0].Value != leaf.Value) && len(paths) < most {
			paths = append(paths, path)
		}
	}
	return paths
}

var everyValue, _ = jsonpath.Parse("**.*")

// outcomesIn returns a test for each value of a sample that may be its verdict. Each holds only
// for a result with the same keys, so that the tool's other results are read as they were.
func outcomesIn(sample string) (outcomes []profile.Outcome) {
	result, _ := jsondoc.ParseString(sample) // it was written as JSON
	only, _ := jsonpath.ParseKeys(cmp.Or(strings.Join(profile.Keys(result), "|"), "*"))
	for _, value := range append(everyValue.Find(jsonpath.Top(result)), jsonpath.Top(result)) {
		written := pathTo(value)
		if path, err := jsonpath.Parse(written); err == nil && written != "" && value.Exists() && value.Kind() < jsondoc.Array && value.Written() != facts.Hidden {
			outcomes = append(outcomes, profile.Outcome{Field: path, Equals: []string{value.Written()}, Only: only})
		}
	}
	return outcomes
}

// pathTo returns "" for a value that stands elsewhere in the real result: one under a key that is data, or past a list's first item.
func pathTo(value *jsonpath.Match) string {
	var steps []string
	for at := value; at.Parent != nil; at = at.Parent {
		switch siblings := slices.Collect(at.Parent.Children()); {
		case at.Parent.Kind() == jsondoc.Array && siblings[0] == at.Value:
			steps = slices.Insert(steps, 0, "0")
		case profile.IsPlainKey(at.Name()):
			steps = slices.Insert(steps, 0, jsonpath.Key(at.Name()))
		default:
			return ""
		}
	}
	return cmp.Or(strings.Join(steps, "."), ".")
}

// suggestedFile returns the whole of policy.yaml, with the chosen corrections.
func suggestedFile(policy *rules.Policy, tools []toolView, chosen []string) string {
	edit := policy.Edit()
	for _, tool := range tools {
		for _, question := range tool.Questions {
			if at := slices.IndexFunc(question.Choices, func(c choice) bool { return slices.Contains(chosen, c.ID) }); at >= 0 {
				question.Choices[at].write(edit)
			}
		}
	}
	return edit.String()
}
