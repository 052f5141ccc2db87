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
	// holds stop the completion until a person decides. With approved, they have said yes to all that needed it.
	holds, approved []hold
	reference       string
	// withheld stops the completion with an error in place of a reply.
	withheld error
}

var (
	actionRank = map[settings.Action]int{
		settings.Block: 7, settings.Handoff: 6, settings.Redact: 5, settings.Challenge: 4, settings.Revise: 3, settings.Approve: 2, settings.Monitor: 1,
	}
	// A call that needs approval goes on through the stages, and only the last one holds it.
	actionLeads = map[settings.Action]Verdict{
		settings.Block: Block, settings.Handoff: Handoff, settings.Redact: Redact,
		settings.Challenge: Allow, settings.Revise: Allow, settings.Approve: Allow, settings.Monitor: Allow,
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
		d.deliveries, d.holds, d.approved = append(d.deliveries, found.deliveries...), found.holds, found.approved
		if d.reference = found.reference; found.scopes != nil {
			if written == nil {
				written = found.scopes
			}
			d.scopes, d.suspicions = found.scopes, found.suspicions
		}
		if found.judgeReport != nil {
			d.JudgeReport, d.judgeFindings = *found.judgeReport, found
		}
	}
	paysOut, stopped := len(violations) > 0 && d.paysOut(), d.Failed()
	for i := range violations {
		violations[i].paysOut = paysOut
		stopped = stopped || actionLeads[violations[i].effect()].Stops()
	}
	if stopped || d.approved != nil {
		d.holds, violations = nil, slices.DeleteFunc(violations, func(v Violation) bool { return v.Action == settings.Approve })
	}
	d.Violations = onePerRule(violations)
	slices.SortStableFunc(d.Violations, gravestFirst)

	switch {
	case d.Failed():
		d.Verdict = Block
	case len(d.holds) > 0:
		d.Verdict = Hold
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
		d.Unchecked, d.Reply = "", slices.Repeat([]turn.Output{d.replace(c)}, len(t.Outputs))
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
		known.Blameless, known.held = known.Blameless && v.Blameless, append(slices.Clip(known.held), v.held...)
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
