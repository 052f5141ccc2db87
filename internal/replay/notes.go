package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func (s *Summary) noteTools(whole *turn.Turn) {
	const mostTools = 1000
	if len(s.tools) >= mostTools {
		return
	}
	for _, tool := range whole.Tools.All() {
		if s.tools[tool.Name] == nil {
			schema, _ := jsondoc.Parse(tool.Parameters) // a tool with no schema has no names to hold a rule against
			s.tools[tool.Name] = nil
			for name := range schema.Get("properties").Members() {
				s.tools[tool.Name] = append(s.tools[tool.Name], strings.Clone(name))
			}
		}
	}
	for _, message := range whole.Messages {
		for _, call := range message.Calls {
			if _, known := s.tools[call.Name]; !known {
				s.tools[strings.Clone(call.Name)] = nil
			}
		}
	}
}

// Notes says where the replay shows less than serve would do under p.
func (s *Summary) Notes(p *rules.Policy) []string {
	var notes []string
	if s.unsettled > 0 {
		notes = append(notes, Count(s.unsettled, "turn")+" would go to the judge, and didn't count as intercepted; --judge asks one")
	}
	if s.unchecked > 0 {
		notes = append(notes, fmt.Sprintf("the judge gave no verdict on %s: %v", Count(s.unchecked, "turn"), s.judgeErr))
	}
	if s.missingFacts > 0 {
		notes = append(notes, "a profile lacked a fact in "+Count(s.missingFacts, "intercepted turn")+
			"; each reason names the setting, and a gateway whose judge has a model may learn it")
	}
	agents := append(p.Agents(), "")
	if slices.ContainsFunc(agents, func(name string) bool { return len(p.For(name).Settings.Limits) > 0 }) {
		notes = append(notes, "limits across conversations are not replayed")
	}
	var named, misspelt []string
	for _, agent := range agents {
		named = append(named, p.For(agent).ToolsNamed()...)
		misspelt = append(misspelt, s.unknownArguments(p.For(agent))...)
	}
	slices.Sort(named)
	slices.Sort(misspelt)
	return slices.Concat(notes, s.likelyTypos(slices.Compact(named)), slices.Compact(misspelt))
}

// likelyTypos finds tools that only the policy knows, since a rule on a misspelt tool never fires.
func (s *Summary) likelyTypos(named []string) []string {
	seen := names.List(slices.Collect(maps.Keys(s.tools)))
	unnamed := slices.DeleteFunc(slices.Clone(seen), names.List(named).HasName)
	var missing []string
	for _, tool := range named {
		if tool == "*" || slices.ContainsFunc(seen, names.List{tool}.Covers) {
			continue
		}
		if hint := names.Suggest(tool, unnamed); strings.HasSuffix(hint, "?") {
			tool += " (" + hint + ")"
		}
		missing = append(missing, tool)
	}
	if len(missing) == 0 {
		return nil
	}
	return []string{"the policy names tools that no conversation offers or calls: " + strings.Join(missing, ", ")}
}

// unknownArguments finds checks on an argument that none of the rule's tools has, which would never fire or always would.
func (s *Summary) unknownArguments(agent *rules.Agent) []string {
	var notes []string
	for name, rule := range agent.Settings.Rules {
		var known names.List
		for tool, arguments := range s.tools {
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
