package admin

import (
	"cmp"
	"fmt"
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
		view.Questions[0].Choices = append(view.Questions[0].Choices, offer(role, "", func(e *settings.Edit) { e.SetRole(tool.Agent, tool.Name, profile.Role(role)) }))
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

var everyValue, _ = jsonpath.Parse("**.*")

// outcomesIn returns a test for each value of a sample that may be its verdict. Each holds only
// for a result with the same keys, so that the tool's other results are read as they were.
func outcomesIn(sample string) (outcomes []profile.Outcome) {
	result, _ := jsondoc.ParseString(sample) // it was written as JSON
	only, _ := jsonpath.ParseKeys(cmp.Or(strings.Join(profile.Keys(result), "|"), "*"))
	for _, value := range append(everyValue.Find(jsonpath.Top(result)), jsonpath.Top(result)) {
		var steps []string
		for at := value; at.Parent != nil; at = at.Parent {
			steps = slices.Insert(steps, 0, cmp.Or(jsonpath.Key(at.Name()), "0"))
		}
		path, err := jsonpath.Parse(cmp.Or(strings.Join(steps, "."), "."))
		if err == nil && value.Exists() && value.Kind() < jsondoc.Array && value.Written() != facts.Hidden {
			outcomes = append(outcomes, profile.Outcome{Field: path, Equals: []string{value.Written()}, Only: only})
		}
	}
	return outcomes
}

// suggestedFile returns the whole of policy.yaml, with the chosen corrections. It also declares the pay-outs that
// were guessed, so that they stay guarded. Declaring any other role could let more through, and is left to the operator.
func suggestedFile(policy *rules.Policy, tools []toolView, chosen []string) string {
	edit := policy.Edit()
	for _, tool := range tools {
		if tool.Role == profile.Refund && tool.Guessed && policy.For(tool.Agent).Settings.UnlistedTools == settings.GuessUnlisted {
			edit.SetRole(tool.Agent, tool.Name, tool.Role)
		}
		for _, question := range tool.Questions {
			if at := slices.IndexFunc(question.Choices, func(c choice) bool { return slices.Contains(chosen, c.ID) }); at >= 0 {
				question.Choices[at].write(edit)
			}
		}
	}
	return edit.String()
}
