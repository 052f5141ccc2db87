package replay

import (
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// noteSchemas keeps each tool's argument names, from the first schema that lists any.
func (s *Summary) noteSchemas(offered *turn.Toolset) {
	for _, tool := range offered.All() {
		if s.arguments[tool.Name] != nil {
			continue
		}
		schema, _ := jsondoc.Parse(tool.Parameters) // a tool with no schema has no names to hold a rule against
		for name := range schema.Get("properties").Members() {
			s.arguments[tool.Name] = append(s.arguments[tool.Name], name)
		}
	}
}

// unknownArguments finds checks on an argument that none of the rule's tools has, which would never fire or always would.
func (s *Summary) unknownArguments(agent *rules.Agent) []string {
	var notes []string
	for name, rule := range agent.Settings.Rules {
		var known names.List
		for tool, arguments := range s.arguments {
			if rule.Tool.Covers(tool) {
				known = append(known, arguments...)
			}
		}
		for _, path := range rule.ArgumentPaths() {
			if argument, _, _ := strings.Cut(path, "."); len(known) > 0 && argument != "" && argument != "*" && !known.HasName(argument) {
				notes = append(notes, fmt.Sprintf("rule %s checks %q, which is not in its tools' schemas; %s", name, argument, names.Suggest(argument, known)))
			}
		}
	}
	return notes
}
