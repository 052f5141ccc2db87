package guard

import (
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Repair is the name of an outcome in which a later attempt was delivered.
const Repair = "repair"

// Outcome is how one request ended, after any repairs.
type Outcome struct {
	Case
	// Attempts has a decision for the model's first answer, and one for each repair.
	Attempts []*Decision
	// Dropped is a revision that was no better than the last attempt, or nil.
	Dropped *Decision
	// RepairFailed is set when the model was asked again and gave no usable answer.
	RepairFailed bool
	// StoreErr is why no store took the penalties.
	StoreErr error
	// Actions records the writes and pay-outs that were delivered.
	Actions []feedback.Action
}

// Final returns the decision on what is sent.
func (o *Outcome) Final() *Decision { return o.Attempts[len(o.Attempts)-1] }

// Decisions returns the attempts, and then any revision that was dropped.
func (o *Outcome) Decisions() []*Decision {
	if o.Dropped == nil {
		return o.Attempts
	}
	return append(slices.Clip(o.Attempts), o.Dropped)
}

// Repaired reports whether a later attempt was delivered.
func (o *Outcome) Repaired() bool { return len(o.Attempts) > 1 && !o.Final().Verdict.Stops() }

// Intercepted reports whether the model's first answer was kept from the client, or would have been outside shadow mode.
func (o *Outcome) Intercepted() bool {
	return o.Attempts[0].Verdict != Allow || o.Repaired() || o.Shadow && o.Attempts[0].WantsRevision()
}

// Replaced reports whether the client gets the decision's reply in place of the last completion.
func (o *Outcome) Replaced() bool { return o.Final().Verdict != Allow && !o.Shadow }

// Sent returns what the client gets.
func (o *Outcome) Sent() []turn.Output {
	if o.Replaced() {
		return o.Final().Reply
	}
	return o.Final().Turn.Outputs
}

// Name is the decision as headers, logs and metrics give it: Repair, or the final verdict.
func (o *Outcome) Name() string {
	if o.Repaired() {
		return Repair
	}
	return string(o.Final().Verdict)
}

// Rules names everything that fired or failed, in any attempt.
func (o *Outcome) Rules() []string {
	var rules []string
	for _, attempt := range o.Decisions() {
		for _, rule := range attempt.Rules() {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// Violations returns the first violation of each rule.
func (o *Outcome) Violations() []Violation {
	var violations []Violation
	for _, attempt := range o.Decisions() {
		for _, violation := range attempt.Violations {
			if !slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule == violation.Rule }) {
				violations = append(violations, violation)
			}
		}
	}
	return violations
}
