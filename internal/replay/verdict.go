package replay

import (
	"context"
	"slices"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

const allow = settings.Action(guard.Allow)

// Verdict is the guard's decision on one turn, with what only a judge could settle kept apart.
type Verdict struct {
	// Action is allow, monitor, revise, challenge, redact, hold, handoff or block.
	Action settings.Action
	// Findings are the rules that fired or failed, the gravest first.
	Findings []Finding
	// Unsettled are the suspicions that no judge was asked about. They don't count toward Action.
	Unsettled []Finding
	// Unchecked is why a reply was let through without the verdict of a judge that was asked.
	Unchecked error
	// HandoffProblem is why a tool that reaches a person couldn't be called.
	HandoffProblem string
}

// Finding is one rule's part in a verdict. Its reason has keys and card numbers masked.
type Finding struct {
	Rule   string
	Action settings.Action
	Reason string
	// Fault marks a check that failed, and so blocks.
	Fault bool
	// MissingFact marks a stop for want of something that a profile could say.
	MissingFact bool
}

// Intercepts reports whether the customer would get something other than the model's answer.
func (v Verdict) Intercepts() bool { return v.Action != allow && v.Action != settings.Monitor }

// Rules names what fired or failed.
func (v Verdict) Rules() []string {
	rules := []string{}
	for _, finding := range v.Findings {
		if !slices.Contains(rules, finding.Rule) {
			rules = append(rules, finding.Rule)
		}
	}
	return rules
}

// Decide puts a case to the guard, as serve does.
func Decide(ctx context.Context, g *guard.Guard, c guard.Case) Verdict {
	c.Offline = true
	decision := g.Decide(ctx, c)
	v := Verdict{Action: settings.Action(decision.Verdict), HandoffProblem: decision.HandoffProblem}
	if decision.Verdict == guard.Allow && len(decision.Violations) > 0 {
		v.Action = decision.Violations[0].Action
	}
	for _, violation := range decision.Violations {
		v.Findings = append(v.Findings, Finding{Rule: violation.Rule, Action: violation.Action, Reason: detect.Mask(violation.Reasons.String()), MissingFact: violation.Blameless && violation.Action != settings.Approve})
	}
	for _, fault := range decision.Faults {
		v.Findings = append(v.Findings, Finding{Rule: fault.Rule, Action: settings.Block, Reason: detect.Mask(fault.Err.Error()), Fault: true})
	}
	for _, suspicion := range decision.Unsettled {
		v.Unsettled = append(v.Unsettled, Finding{Rule: suspicion.Rule, Action: settings.AskJudge, Reason: detect.Mask(suspicion.Reason)})
	}
	if decision.Unchecked == guard.JudgeError {
		v.Unchecked = decision.JudgeErr
	}
	return v
}
