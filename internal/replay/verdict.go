package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/secrets"
)

const allow = settings.Action(guard.Allow)

// Verdict is the guard's decision on one turn, with what only a judge could settle kept apart.
type Verdict struct {
	// Action is allow, monitor, redact, handoff or block.
	Action settings.Action
	// Findings are the rules that fired or failed, the gravest first.
	Findings []Finding
	// Unsettled are the suspicions that no judge was asked about. They don't count toward Action.
	Unsettled []Finding
	// Unchecked is why a reply was let through without the verdict of a judge that was asked.
	Unchecked error
}

// Finding is one rule's part in a verdict. Its reason has keys and card numbers masked.
type Finding struct {
	Rule   string
	Action settings.Action
	Reason string
	// Fault marks a check that failed, and so blocks.
	Fault bool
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
	decision := g.Decide(ctx, c)
	v := Verdict{Action: settings.Action(decision.Verdict)}
	for _, violation := range decision.Violations {
		v.Findings = append(v.Findings, Finding{Rule: violation.Rule, Action: violation.Action, Reason: secrets.Mask(violation.Reason)})
	}
	faults := slices.DeleteFunc(slices.Clone(decision.Faults), func(f guard.Fault) bool { return errors.Is(f.Err, guard.ErrNoJudge) })
	for _, fault := range faults {
		v.Findings = append(v.Findings, Finding{Rule: fault.Rule, Action: settings.Block, Reason: secrets.Mask(fault.Err.Error()), Fault: true})
	}
	if onlyLackedJudge := len(faults) == 0 && len(decision.Faults) > 0; onlyLackedJudge || v.Action == allow {
		if v.Action = allow; len(v.Findings) > 0 {
			v.Action = v.Findings[0].Action
		}
	}

	if errors.Is(decision.JudgeErr, guard.ErrNoJudge) {
		v.Unsettled = unsettled(c, decision)
	} else if decision.Unchecked == guard.JudgeError {
		v.Unchecked = decision.JudgeErr
	}
	return v
}

// unsettled runs the rules again, since a decision keeps no suspicion that went unanswered.
func unsettled(c guard.Case, decision *guard.Decision) []Finding {
	var found []Finding
	add := func(rule, reason string) {
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Rule == rule }) {
			found = append(found, Finding{Rule: rule, Action: settings.AskJudge, Reason: secrets.Mask(reason)})
		}
	}
	for _, finding := range c.Policy.Check(c.Turn).Findings {
		if finding.Rule.Action == settings.AskJudge {
			add(finding.Rule.Name, finding.Reason)
		}
	}
	for _, fault := range decision.Faults {
		if errors.Is(fault.Err, guard.ErrNoJudge) {
			add(fault.Rule, fault.Err.Error())
		}
	}
	return found
}
