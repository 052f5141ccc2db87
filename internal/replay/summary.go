package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Summary counts results by rule, and keeps the first few examples of each.
type Summary struct {
	// Comparing keeps only what differs from the policy to compare with.
	Comparing bool
	Examples  int

	Conversations, Turns, Unreadable int

	intercepted, affected int
	changes               map[Change]int
	groups                map[groupKey]*group
	unsettled, unchecked  int
	missingFacts          int
	judgeErr              error
	// tools has the arguments of each tool that is offered or called, from the first schema that lists any.
	tools map[string][]string
	// threads says of each conversation that spans entries whether it is among the affected.
	threads map[int]bool
	chains  recording.Chains
}

// A section of the report is known by its heading.
const (
	intercepts   = "Intercepted"
	newlyBlocked = "Newly intercepted"
	freed        = "Freed"
	altered      = "Intercepted in another way"
	monitored    = "Only monitored"
	faulty       = "Blocked because a check failed"
	forTheJudge  = "Left for the judge, which is off"
)

var sections = []string{intercepts, newlyBlocked, freed, altered, monitored, faulty, forTheJudge}

type groupKey struct {
	section, rule string
	action        settings.Action
}

type group struct {
	groupKey
	turns    int
	examples []string
}

// Add counts a result.
func (s *Summary) Add(result Result) {
	if result.Err != nil {
		s.Unreadable++
		return
	}
	if s.groups == nil {
		s.groups, s.changes, s.tools, s.threads = map[groupKey]*group{}, map[Change]int{}, map[string][]string{}, map[int]bool{}
	}
	thread := s.chains.Of(result.Conversation)
	counted, known := s.threads[thread]
	if !known {
		s.Conversations++
	}
	s.noteTools(&result.Conversation.Whole)
	before := s.intercepted
	for _, t := range result.Turns {
		s.addTurn(result.Conversation.NameOf(t.Turn), t)
	}
	if s.intercepted > before && !counted {
		s.affected++
	}
	if thread != 0 {
		s.threads[thread] = counted || s.intercepted > before
	}
}

func (s *Summary) addTurn(id string, t Checked) {
	s.Turns++
	if t.Intercepts() {
		s.intercepted++
	}
	if len(t.Unsettled) > 0 {
		s.unsettled++
	}
	if t.Intercepts() && slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.MissingFact }) {
		s.missingFacts++
	}
	if t.Unchecked != nil {
		s.unchecked, s.judgeErr = s.unchecked+1, t.Unchecked
	}
	if s.Comparing {
		s.addChange(id, t)
		return
	}
	for _, finding := range slices.Concat(t.Findings, t.Unsettled) {
		in := intercepts
		switch {
		case finding.Fault:
			in = faulty
		case finding.Action == settings.Monitor:
			in = monitored
		case finding.Action == settings.AskJudge:
			in = forTheJudge
		}
		s.count(in, id, t, finding)
	}
}

func (s *Summary) addChange(id string, t Checked) {
	change := t.Change()
	if change == "" {
		return
	}
	s.changes[change]++
	findings := t.Findings
	if change == Freed {
		findings = t.Before.Findings
	}
	for _, finding := range findings {
		if finding.Action != settings.Monitor {
			s.count(map[Change]string{Blocked: newlyBlocked, Freed: freed, Altered: altered}[change], id, t, finding)
		}
	}
}

func (s *Summary) count(in, id string, t Checked, finding Finding) {
	key := groupKey{in, finding.Rule, finding.Action}
	if s.groups[key] == nil {
		s.groups[key] = &group{groupKey: key}
	}
	g := s.groups[key]
	if g.turns++; len(g.examples) < s.Examples {
		const longestOutput, longestReason = 140, 400
		g.examples = append(g.examples, fmt.Sprintf("  %s:%d  %s\n    %s\n",
			oneLine(id, longestReason), t.Index, oneLine(describe(t.Outputs), longestOutput), oneLine(finding.Reason, longestReason)))
	}
}

func describe(outputs []turn.Output) string {
	var calls, texts []string
	for _, output := range outputs {
		for _, call := range output.Calls {
			calls = append(calls, call.Name+" "+call.Arguments)
		}
		texts = append(texts, output.Text)
	}
	return detect.Mask(strings.Join(append(calls, texts...), " "))
}

func oneLine(words string, most int) string { return text.Shorten(text.OneLine(words), most+1) }

// Report gives the counts, and then each rule's examples.
func (s *Summary) Report() string {
	groups := slices.SortedFunc(maps.Values(s.groups), func(a, b *group) int {
		return cmp.Or(slices.Index(sections, a.section)-slices.Index(sections, b.section), b.turns-a.turns, cmp.Compare(a.rule, b.rule), cmp.Compare(a.action, b.action))
	})
	var counts, examples strings.Builder
	for i, g := range groups {
		if i == 0 || g.section != groups[i-1].section {
			fmt.Fprintf(&counts, "\n%s\n", g.section)
		}
		fmt.Fprintf(&counts, "%7d  %-8s %s\n", g.turns, g.action, g.rule)
		if len(g.examples) > 0 {
			fmt.Fprintf(&examples, "\n%s (%s)\n%s", g.rule, strings.ToLower(g.section), strings.Join(g.examples, ""))
		}
	}
	return s.Headline() + "\n" + counts.String() + examples.String()
}

// Headline gives the totals in one line.
func (s *Summary) Headline() string {
	checked := fmt.Sprintf("%s in %s", Count(s.Turns, "turn"), Count(s.Conversations, "conversation"))
	if s.Comparing {
		return fmt.Sprintf("%s: %d newly intercepted, %d freed.", checked, s.changes[Blocked], s.changes[Freed])
	}
	share := 100 * float64(s.intercepted) / float64(max(1, s.Turns))
	return fmt.Sprintf("%s: %d intercepted (%.1f%%), in %s.", checked, s.intercepted, share, Count(s.affected, "conversation"))
}

// Count puts a number before a regular noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
