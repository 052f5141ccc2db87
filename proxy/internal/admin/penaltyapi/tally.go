package penaltyapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
)

type ruleTally struct {
	Rule string `json:"rule"`
	counts
}

// counts has each record under one of Enforced, Shadow, Monitored, Unrevised, Faults and Held.
type counts struct {
	Records     int `json:"records"`
	Enforced    int `json:"enforced"`
	Shadow      int `json:"shadow"`
	Monitored   int `json:"monitored"`
	Unrevised   int `json:"unrevised,omitempty"`
	Faults      int `json:"faults,omitempty"`
	Held        int `json:"held,omitempty"`
	FalseBlocks int `json:"false_blocks"`
}

func (c *counts) add(record *store.Summary) {
	c.Records++
	switch {
	case record.Outcome == feedback.OutcomeFault:
		c.Faults++
	case record.Outcome == feedback.OutcomeHeld && record.Enforced:
		c.Held++
	case record.Outcome == feedback.OutcomeUnrevised:
		c.Unrevised++
	case record.Enforced:
		c.Enforced++
	case record.Outcome == feedback.OutcomeHeld, record.Outcome == feedback.OutcomeShadow && record.Action != string(settings.Monitor):
		c.Shadow++
	default:
		c.Monitored++
	}
	if record.Label == feedback.FalseBlock {
		c.FalseBlocks++
	}
}

// tallyByRule puts the rule with the most records first.
func tallyByRule(records []*store.Summary) []ruleTally {
	rules := map[string]ruleTally{}
	for _, record := range records {
		rule := rules[record.Rule]
		rule.Rule = record.Rule
		rule.add(record)
		rules[record.Rule] = rule
	}
	tallies := slices.AppendSeq([]ruleTally{}, maps.Values(rules))
	slices.SortFunc(tallies, func(a, b ruleTally) int { return cmp.Or(b.Records-a.Records, cmp.Compare(a.Rule, b.Rule)) })
	return tallies
}

func agentsOf(records []*store.Summary, more []string) []string {
	seen := map[string]bool{}
	for _, agent := range more {
		seen[agent] = true
	}
	for _, record := range records {
		seen[record.Agent] = true
	}
	return append([]string{}, slices.Sorted(maps.Keys(seen))...)
}
