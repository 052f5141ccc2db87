package rules

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// toolsRecalled lists the tools whose earlier calls the library looks at for a rule.
func toolsRecalled(declared settings.Rule) (patterns []string) {
	var tools []string
	if declared.After != nil {
		tools = append(tools, declared.After.Tool...)
	}
	if declared.Counts() {
		if tools = append(tools, declared.Tool...); len(declared.Tool) == 0 {
			tools = append(tools, "*")
		}
	}
	for _, tool := range tools {
		patterns = append(patterns, squashed(tool))
	}
	return patterns
}

// squashed keeps a name's letters and digits and a pattern's stars, so it fits whatever the library would match.
func squashed(name string) string {
	return strings.Map(func(r rune) rune {
		if r != '*' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

var historyField = fieldsNamed("history")

// recalledBy is nil if any of the rules is in Rego and reads history, since it may read any call.
func recalledBy(rules []*Rule) (patterns []string) {
	for _, rule := range rules {
		if rule.recalls == nil && rule.needs.overlaps(historyField) {
			return nil
		}
		patterns = append(patterns, rule.recalls...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// recalled leaves out the calls that no rule can read, whose results may be large.
func recalled(patterns []string, history []*facts.Step) []*facts.Step {
	if patterns == nil {
		return history
	}
	isNamed := func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			fits, _ := path.Match(pattern, squashed(name)) // a star is its only special character
			fitsBare, _ := path.Match(pattern, squashed(names.Bare(name)))
			return fits || fitsBare
		})
	}
	return slices.DeleteFunc(slices.Clone(history), func(step *facts.Step) bool {
		return !isNamed(step.Name) && (step.Outer.Name == step.Name || !isNamed(step.Outer.Name))
	})
}
