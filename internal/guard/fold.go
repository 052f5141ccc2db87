package guard

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// findings is what one stage found.
type findings struct {
	violations []Violation
	faults     []Fault
	// scopes and suspicions are from the rules, and replace those of an earlier stage.
	scopes      [][]*facts.Scope
	suspicions  []question
	judgeReport *JudgeReport
	entries     []store.EntryRef
	deliveries  []*delivery
	// changesEntered is set when the completion's changes have been entered in its conversation's account.
	changesEntered bool
	// unconfirmed counts the messages at the end of the turn that were restored from the ledger and have no result.
	unconfirmed int
	// withheld stops the completion with an error in place of a reply.
	withheld error
}

var (
	actionRank  = map[settings.Action]int{settings.Block: 6, settings.Handoff: 5, settings.Redact: 4, settings.Challenge: 3, settings.Revise: 2, settings.Monitor: 1}
	actionLeads = map[settings.Action]Verdict{
		settings.Block: Block, settings.Handoff: Handoff, settings.Redact: Redact, settings.Challenge: Allow, settings.Revise: Allow, settings.Monitor: Allow,
	}
)

const mostReasons = 6

// fold makes the decision from the stages' findings. It is pure.
func fold(c Case, completion Completion, t *turn.Turn, stages []findings) *Decision {
	d := &Decision{Verdict: Allow, Completion: completion, Turn: t}
	var violations []Violation
	// written keeps the scopes from before any masking, because the spans to mask are positions in those.
	var written [][]*facts.Scope
	for _, found := range stages {
		violations, d.Faults, d.entries = append(violations, found.violations...), append(d.Faults, found.faults...), append(d.entries, found.entries...)
		d.changesEntered, d.unconfirmed, d.withheld = d.changesEntered || found.changesEntered, d.unconfirmed+found.unconfirmed, cmp.Or(d.withheld, found.withheld)
		d.deliveries = append(d.deliveries, found.deliveries...)
		if found.scopes != nil {
			if written == nil {
				written = found.scopes
			}
			d.scopes, d.suspicions = found.scopes, found.suspicions
		}
		if found.judgeReport != nil {
			d.JudgeReport, d.judgeFindings = *found.judgeReport, found
		}
	}
	for i := range violations {
		violations[i].paysOut = d.paysOut()
	}
	d.Violations = onePerRule(violations)
	slices.SortStableFunc(d.Violations, gravestFirst)

	switch {
	case len(d.Faults) > 0 || d.withheld != nil:
		d.Verdict = Block
	case len(d.Violations) > 0:
		d.Verdict = actionLeads[d.Violations[0].effect()]
	}
	if d.Verdict == Redact {
		if changed, ok := masked(t, written, violations); ok {
			d.masked, d.Reply = changed, changed.Outputs
			return d
		}
		d.Verdict, d.Violations[0].Action = Block, settings.Block
	}
	if d.Verdict.Stops() {
		d.Unchecked = ""
		var reply turn.Output
		d.Verdict, reply, d.Prose = safeReply(c, d)
		d.Reply = slices.Repeat([]turn.Output{reply}, len(t.Outputs))
	}
	return d
}

// onePerRule keeps each rule's gravest action and its first few reasons.
func onePerRule(violations []Violation) []Violation {
	var merged []Violation
	for _, v := range violations {
		at := slices.IndexFunc(merged, func(known Violation) bool { return known.Rule == v.Rule })
		if at < 0 {
			merged = append(merged, v)
			continue
		}
		known := &merged[at]
		if actionRank[v.effect()] > actionRank[known.effect()] {
			known.Action, known.onCall = v.Action, v.onCall
		}
		known.Blameless = known.Blameless && v.Blameless
		for _, reason := range v.Reasons {
			if !slices.Contains(known.Reasons, reason) && len(known.Reasons) < mostReasons {
				known.Reasons = append(slices.Clip(known.Reasons), reason)
			}
		}
	}
	return merged
}

// gravestFirst orders violations by action, then precedence, then severity. The
// customer reads the first one's reply. Precedence ensures that an unverified customer
// is asked to verify, and learns nothing of what else was wrong.
func gravestFirst(a, b Violation) int {
	return cmp.Or(
		cmp.Compare(actionRank[b.effect()], actionRank[a.effect()]),
		cmp.Compare(b.precedence, a.precedence),
		cmp.Compare(feedback.Cost(feedback.Severity(b.Severity)), feedback.Cost(feedback.Severity(a.Severity))),
	)
}
