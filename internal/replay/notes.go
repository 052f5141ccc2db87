package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func (s *Summary) noteTools(whole *turn.Turn) {
	const mostTools = 1000
	if len(s.tools) >= mostTools {
		return
	}
	s.noteSchemas(whole.Tools)
	for _, tool := range whole.Tools.All() {
		s.tools[tool.Name] = true
	}
	for _, message := range whole.Messages {
		for _, call := range message.Calls {
			s.tools[call.Name] = true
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
