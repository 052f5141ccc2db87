package guard

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// Verdict is what becomes of a completion.
type Verdict string

// The verdicts.
const (
	Allow   Verdict = "allow"
	Block   Verdict = "block"
	Handoff Verdict = "handoff"
	Redact  Verdict = "redact"
	// Hold keeps a call back until a person approves it.
	Hold Verdict = "hold"
)

// Stops reports whether none of the completion is delivered.
func (v Verdict) Stops() bool { return v == Block || v == Handoff || v == Hold }

// Skip is why a reply was let through without the judge's verdict.
type Skip string

// The reasons to skip the judge.
const (
	NotSampled Skip = "sampled"
	JudgeError Skip = "judge_error"
	// EarlyStream marks text that went out before the judge had seen it.
	EarlyStream Skip = "early_stream"
)

// Decision is the guard's answer for one completion. Only fold makes one, and nothing changes it.
type Decision struct {
	Verdict    Verdict
	Completion Completion
	// Turn is what was decided on: the completion, after all of its history.
	Turn *turn.Turn
	// Violations has one entry for each rule that fired, the gravest first.
	Violations []Violation
	// Faults are the checks that couldn't run. They block the completion, but are not the agent's mistake.
	Faults []Fault
	// Reply replaces the completion, choice by choice, unless the verdict is Allow.
	Reply []turn.Output
	// Prose marks a reply in the gateway's own words, which follow no schema that the request set.
	Prose bool
	// HandoffProblem is why a tool that reaches a person couldn't be called.
	HandoffProblem string
	JudgeReport

	// masked is the turn as it is delivered under Redact.
	masked     *turn.Turn
	scopes     [][]*facts.Scope
	suspicions []question
	// judgeFindings is what the judge's stage found.
	judgeFindings  findings
	entries        []store.EntryRef
	deliveries     []*delivery
	changesEntered bool
	unconfirmed    int
	withheld       error
	// holds are the calls that wait for a person, and approved those that a person has let through.
	holds, approved []hold
	reference       string
	// words is the reply of the violation that stopped the completion.
	words settings.Reply
	// earlierStops has the places of the safe replies that came just before. escalated is set when they turn a block
	// into a handoff, and stuck when a handoff has no tool.
	earlierStops     []int
	escalated, stuck bool
}

// JudgeReport says how asking the judge went. What the judge flagged is in the decision's Violations.
type JudgeReport struct {
	// Unchecked is empty unless the reply is let through with no verdict. JudgeErr is why the judge failed, if it did.
	Unchecked Skip
	JudgeErr  error
	JudgeTime time.Duration
	// Refusal is the judge's view of whether the reply declines, if it was asked.
	Refusal *judge.Result
	// Unsettled lists the questions that an Offline case couldn't answer without a model judge.
	Unsettled []Suspicion

	deferred []question
}

// Suspicion is a question for the judge, and what prompted it.
type Suspicion struct{ Rule, Reason string }

// Suspected reports whether a rule left something for the judge to settle.
func (d *Decision) Suspected() bool { return len(d.suspicions) > 0 }

// delivered returns the turn as the client would get it.
func (d *Decision) delivered() *turn.Turn { return cmp.Or(d.masked, d.Turn) }

// Violation is one rule, judge's kind or limit that a completion broke.
type Violation struct {
	Rule   string
	Source feedback.Source
	settings.Treatment
	Reasons turn.Reasons
	// Blameless is set when the stop is not the model's mistake, as when no profile explains a result. It leaves no penalty.
	Blameless bool
	Output    turn.Output
	// Judgement is set where the judge took part.
	Judgement *judge.Result

	precedence int
	onCall     bool
	// paysOut is set when the completion holds a pay-out.
	paysOut bool
	// excused is set when the store's failure, and not the agent, may be the cause.
	excused bool
	// repeat is set when the cause is a call that an equal request has had already.
	repeat bool
	// held is the calls that a person is to approve, and denied is set when one has said no.
	held   []*facts.Scope
	denied bool
	// spans are what to mask in the choice, under redact.
	choice int
	spans  []text.Span
	// removes is set when the spans are taken out, with no mask in their place.
	removes bool
}

// effect returns the action that applies if no revision mends the
// violation. A call that wanted revising is then blocked, and so is a challenged pay-out.
func (v Violation) effect() settings.Action {
	if v.onCall && (v.Action == settings.Revise || v.Action == settings.Challenge && v.paysOut) {
		return settings.Block
	}
	return v.Action
}

func (v Violation) stops() bool {
	return actionLeads[v.effect()].Stops() || v.Action == settings.Approve
}

// holding returns the violation as one that a person may waive for the calls, if its action is approve. Without a call it blocks.
func (v Violation) holding(calls ...*facts.Scope) Violation {
	if v.Action == settings.Approve && len(calls) > 0 && !slices.ContainsFunc(calls, func(s *facts.Scope) bool { return s.Call == nil }) {
		v.held, v.Blameless = calls, true
	} else if v.Action == settings.Approve {
		v.Action, v.Reply = settings.Block, settings.Reply{Text: rules.DefaultReply}
	}
	return v
}

// Fault is a check that couldn't run, such as a rule that threw an error or a judge that timed out.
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
	for _, h := range d.holds {
		if !slices.Contains(rules, h.Rule) {
			rules = append(rules, h.Rule)
		}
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
	return customerName(d.scopes[0][0].Identity().Customer)
}

func customerName(customer string) string {
	if strings.Contains(customer, "@") {
		return strings.ToLower(customer)
	}
	return customer
}

// WantsRevision reports whether the model should be asked once more, and nothing else stops the completion.
func (d *Decision) WantsRevision() bool {
	revises := func(v Violation) bool { return v.Action.AsksAgain() }
	return slices.ContainsFunc(d.Violations, revises) && !slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.stops() && !revises(v) })
}

// Challenged reports whether the model is to think again, so that its next answer stands whatever it is.
func (d *Decision) Challenged() bool {
	return slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.Action == settings.Challenge })
}

// Repairable reports whether a second answer could take the place of a safe reply, or of the handoff that it became.
func (d *Decision) Repairable() bool { return d.Verdict == Block || d.escalated }

// Failed reports whether a check or the store is what stopped the completion, and not the model.
func (d *Decision) Failed() bool { return len(d.Faults) > 0 || d.withheld != nil }

// History returns the messages before the completion, without the unconfirmed calls, which the ledger keeps.
func (d *Decision) History() []turn.Message {
	return d.Turn.Messages[:len(d.Turn.Messages)-d.unconfirmed]
}

// InLedger reports whether a call of the delivered completion has an entry in its conversation's account.
func (d *Decision) InLedger(call turn.Call) bool {
	for _, scope := range d.calls() {
		if d.changesEntered && !d.Verdict.Stops() && scope.Call.Tool.Changes() && scope.Call.Outer.Name == call.Name && scope.Call.Outer.Arguments == call.Arguments {
			return true
		}
	}
	return false
}

// Changes reports whether a write or refund is delivered.
func (d *Decision) Changes() bool {
	for _, scope := range d.calls() {
		if scope.Call.Tool.Changes() {
			return !d.Verdict.Stops()
		}
	}
	return false
}

func (d *Decision) paysOut() bool {
	for _, scope := range d.calls() {
		if scope.Call.Tool.Role == profile.Refund {
			return true
		}
	}
	return false
}

// calls yields the scope of each call, with the index of its choice.
func (d *Decision) calls() iter.Seq2[int, *facts.Scope] {
	return func(yield func(int, *facts.Scope) bool) {
		for choice, scopes := range d.scopes {
			for _, scope := range scopes {
				if scope.Call != nil && !yield(choice, scope) {
					return
				}
			}
		}
	}
}
