package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// mostCalls bounds the work on one completion, since each call is checked against those before it.
const mostCalls = 256

// applyRules is the first stage.
func (r *Run) applyRules(ctx context.Context, d *Decision) findings {
	return traced(ctx, "rules", func(ctx context.Context) findings {
		return r.excuseApproved(r.pardonRepeat(ctx, d, r.check(ctx, d.Turn)))
	})
}

// applyRulesToMasked checks the output again after redaction, and blocks it if masking didn't cure the violation.
func (r *Run) applyRulesToMasked(ctx context.Context, d *Decision) findings {
	if d.Verdict != Redact {
		return findings{}
	}
	again := r.check(ctx, d.masked)
	// Text that the client already has can't be masked.
	if !strings.HasPrefix(d.masked.Outputs[0].Text, d.Completion.Released) {
		again.violations = append(again.violations, d.Violations[0])
	}
	for i, violation := range again.violations {
		if violation.Action == settings.Redact {
			again.violations[i].Action = settings.Block
		}
	}
	return again
}

func (r *Run) check(ctx context.Context, t *turn.Turn) findings {
	if slices.ContainsFunc(t.Outputs, func(output turn.Output) bool { return len(output.Calls) > mostCalls }) {
		return findings{faults: []Fault{{"too_many_calls", fmt.Errorf("the completion has more than %d tool calls", mostCalls)}}}
	}
	report := r.Policy.Check(ctx, t)
	found := findings{scopes: report.Scopes, suspicions: suspicions(report)}
	for _, fault := range report.Errors {
		if fault.Rule.ExcusedWhileMonitoring && fault.Rule.Action == settings.Monitor {
			// An error may quote any of the input.
			report.Findings = append(report.Findings, rules.Finding{Rule: fault.Rule, Reason: turn.Reason{Text: "the rule failed: " + fault.Err.Error(), Confidential: true}})
		} else {
			found.faults = append(found.faults, Fault{fault.Rule.Name, fault.Err})
		}
	}
	found.violations = r.violationsIn(ctx, t, report)
	// Words that are removed can't stop a reply. What is left of it is checked again.
	shortened := map[int]bool{}
	for _, v := range found.violations {
		shortened[v.choice] = shortened[v.choice] || v.removes
	}
	found.violations = slices.DeleteFunc(found.violations, func(v Violation) bool { return shortened[v.choice] && v.stops() && !v.onCall })
	return r.excuse(found)
}

// violationsIn returns the report's violations, and marks those that may not be the model's mistake.
func (r *Run) violationsIn(ctx context.Context, t *turn.Turn, report rules.Report) (violations []Violation) {
	doubted := r.witness.doubt()
	believed := sync.OnceValue(func() []rules.Finding { return r.Policy.Before(credulous{r.witness}).Check(ctx, t).Findings })
	for _, finding := range report.Findings {
		if finding.ForJudge() {
			continue
		}
		rule, stands := finding.Rule, true
		if doubted != "" && rule.ReadsHistory() {
			finding, stands = counterpart(finding, believed())
		}
		violation := violationOf(finding, report.Scopes[finding.Output][0], r.Policy.Approves).holding(report.Scopes[finding.Output][finding.Scope])
		lacksHistory := r.recalled.Missing != nil && rule.ReadsHistory() || !stands && r.witness.outage() != nil
		violation.excused = rule.ExcusedByOutage && r.outage() != nil || lacksHistory && violation.Action != settings.Redact
		if !stands {
			violation.excuseDoubt(doubted)
		}
		violations = append(violations, violation)
	}
	return violations
}

// counterpart looks for a finding among those that the rules make when every result is believed, as the model believed them.
// One that is there stands whatever the witness says. It takes its reason from there, since that is what the model did wrong.
func counterpart(finding rules.Finding, believed []rules.Finding) (_ rules.Finding, stands bool) {
	if slices.Contains(believed, finding) {
		return finding, true
	}
	for _, other := range believed {
		reworded := finding
		if reworded.Reason, reworded.MissingFact = other.Reason, other.MissingFact; reworded == other {
			return other, true
		}
	}
	return finding, false
}

// missing returns the store's error, if one has kept an earlier turn or result from the rules.
func (r *Run) missing() error { return cmp.Or(r.recalled.Missing, r.witness.outage()) }

// excuse removes the violations that a failure of the store may have caused, so that the agent gets no
// penalty for them. If they alone would have stopped the completion, a fault stops it instead.
func (r *Run) excuse(found findings) findings {
	isExcused := func(v Violation) bool { return v.excused }
	if !slices.ContainsFunc(found.violations, isExcused) {
		return found
	}
	all := found.violations
	found.violations = slices.DeleteFunc(slices.Clone(all), isExcused)
	if len(found.faults) == 0 && !slices.ContainsFunc(found.violations, Violation.stops) && slices.ContainsFunc(all, Violation.stops) {
		gravest := slices.MinFunc(all, gravestFirst)
		found.faults = []Fault{{gravest.Rule, fmt.Errorf("the conversation's history is unknown: %w", cmp.Or(r.outage(), r.missing()))}}
	}
	return found
}

func violationOf(finding rules.Finding, words *facts.Scope, approves bool) Violation {
	violation := Violation{
		Rule:       finding.Rule.Name,
		Source:     feedback.SourcePolicy,
		Treatment:  finding.Rule.Treatment,
		Reasons:    turn.Reasons{finding.Reason},
		Blameless:  finding.MissingFact,
		Output:     *words.Written,
		precedence: finding.Rule.Precedence,
		choice:     finding.Output,
		onCall:     finding.OnCall,
	}
	switch {
	case finding.Approvable && approves && violation.stops():
		violation.Action = settings.Approve
	// Only the reasoning is at fault, so drop that and deliver the rest.
	case finding.InReasoning && !finding.OnCall && (violation.stops() || violation.Action == settings.Redact):
		violation.Action = settings.Redact
	case violation.Action == settings.Redact, finding.Removes && violation.stops():
		if violation.spans = spansOf(finding, words.Output.Text); violation.spans == nil {
			violation.Action = settings.Block
		} else {
			violation.Action, violation.removes = settings.Redact, finding.Removes
		}
	}
	return violation
}
