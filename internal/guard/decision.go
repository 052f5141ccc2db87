package guard

import (
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// Verdict is what becomes of a completion.
type Verdict string

// The verdicts. Only the proxy reaches Repair, by asking the model again.
const (
	Allow   Verdict = "allow"
	Block   Verdict = "block"
	Handoff Verdict = "handoff"
	Redact  Verdict = "redact"
	Repair  Verdict = "repair"
)

// Skip is why a reply was let through without the judge's verdict.
type Skip string

// The reasons to skip the judge.
const (
	NotSampled Skip = "sampled"
	JudgeError Skip = "judge_error"
	// EarlyStream marks text that went out before the judge had seen it.
	EarlyStream Skip = "early_stream"
)

// Decision is the guard's answer for one completion.
type Decision struct {
	Verdict Verdict
	// Turn is what was decided on.
	Turn *turn.Turn
	// Violations has one entry for each rule that fired, the gravest first.
	Violations []Violation
	// Faults are checks that gave no answer and so block. They are not the agent's doing.
	Faults []Fault
	// Reply replaces the completion, choice by choice, unless the verdict is Allow.
	Reply []turn.Output

	// Unchecked is empty unless the judge was skipped, and JudgeErr is why it failed, if it did.
	Unchecked Skip
	JudgeErr  error
	JudgeTime time.Duration
	// Refusal is the judge's view of whether the reply declines, if it was asked.
	Refusal *judge.Result

	scopes   [][]*facts.Scope
	deferred []question
	holds    []store.Hold
}

// Violation is one rule, judge's kind or limit that a completion broke.
type Violation struct {
	Rule   string
	Source feedback.Source
	settings.Treatment
	// Reason may quote the conversation.
	Reason string
	Output turn.Output
	// Judgement is set where the judge took part.
	Judgement *judge.Result
}

// Fault is a check that failed.
type Fault struct {
	Rule string
	Err  error
}

// Rules names everything that fired or failed.
func (d *Decision) Rules() []string {
	var rules []string
	for _, violation := range d.Violations {
		rules = append(rules, violation.Rule)
	}
	for _, fault := range d.Faults {
		if !slices.Contains(rules, fault.Rule) {
			rules = append(rules, fault.Rule)
		}
	}
	return rules
}

// Customer returns the first verified customer, or "".
func (d *Decision) Customer() string {
	if len(d.scopes) == 0 {
		return ""
	}
	customer := d.scopes[0][0].Identity().Customer
	if strings.Contains(customer, "@") {
		return strings.ToLower(customer)
	}
	return customer
}

// DeliversChange reports whether the agent gets a call that writes or refunds.
func (d *Decision) DeliversChange() bool {
	return (d.Verdict == Allow || d.Verdict == Redact) && slices.ContainsFunc(slices.Concat(d.scopes...), func(scope *facts.Scope) bool {
		return scope.Call != nil && scope.Call.Tool.Changes()
	})
}

var (
	actionRank   = map[settings.Action]int{settings.Block: 4, settings.Handoff: 3, settings.Redact: 2, settings.Monitor: 1}
	actionLeads  = map[settings.Action]Verdict{settings.Block: Block, settings.Handoff: Handoff, settings.Redact: Redact, settings.Monitor: Allow}
	mostReasons  = 5
	reasonJoiner = "; "
)

// add keeps one violation for each rule, with its gravest action and its first few reasons.
func (d *Decision) add(v Violation) {
	at := slices.IndexFunc(d.Violations, func(known Violation) bool { return known.Rule == v.Rule })
	if at < 0 {
		d.Violations = append(d.Violations, v)
		return
	}
	known := &d.Violations[at]
	if actionRank[v.Action] > actionRank[known.Action] {
		known.Action = v.Action
	}
	if !strings.Contains(known.Reason, v.Reason) && strings.Count(known.Reason, reasonJoiner) < mostReasons {
		known.Reason += reasonJoiner + v.Reason
	}
}

// weigh sets the verdict from what has been found so far.
func (d *Decision) weigh() {
	slices.SortStableFunc(d.Violations, func(a, b Violation) int { return gravity(b) - gravity(a) })
	switch {
	case len(d.Faults) > 0:
		d.Verdict = Block
	case len(d.Violations) > 0:
		d.Verdict = actionLeads[d.Violations[0].Action]
	default:
		d.Verdict = Allow
	}
}

// gravity orders violations, and so picks whose reply the customer reads. Someone who
// isn't verified is asked to verify, and learns nothing of what else was wrong.
func gravity(v Violation) int {
	first := map[string]int{"history_unknown": 50, "malformed_call": 40, "refund_unverified": 30, "other_customer": 20}
	return 100*actionRank[v.Action] + first[v.Rule] + int(feedback.Cost(feedback.Severity(v.Severity)))
}

// stopped reports whether none of the completion will be delivered.
func (d *Decision) stopped() bool {
	d.weigh()
	return d.Verdict == Block || d.Verdict == Handoff
}
