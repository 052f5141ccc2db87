// Package guard decides what becomes of a completion. Serving, replaying and
// testing all go through Decide, so they can't disagree. It writes to no client.
package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// mostCalls bounds the work on one completion, since each call is checked against those before it.
const mostCalls = 256

// Guard is safe for concurrent use.
type Guard struct {
	judges   *judging.Stage
	counts   *store.Store
	released *lru.Cache[string, struct{}]
	// releasesPaused is a Unix time in nanoseconds.
	releasesPaused atomic.Int64
}

// New returns a guard. With no judges the judge is off, and with no counts, so are limits across conversations.
func New(judges *judging.Stage, counts *store.Store) *Guard {
	const keptReleases = 8192
	released, _ := lru.New[string, struct{}](keptReleases) // fails only for a size below 1
	return &Guard{judges: judges, counts: counts, released: released}
}

// Case is one completion to decide on.
type Case struct {
	Policy *rules.Agent
	Turn   *turn.Turn
	// Judge gives the model that judges this case, and whose key pays for it. Nil leaves it to keywords.
	Judge func() (model judge.Model, payer string)
	// Released is text that the client already has. Any replacement goes on from it.
	Released string
	// HistoryErr is set when history is unknown because the store couldn't be read.
	HistoryErr error
}

// Passes reports whether the rules alone would deliver a turn as it is.
func Passes(c Case) bool {
	report := c.Policy.Check(c.Turn)
	return len(report.Faults) == 0 && !slices.ContainsFunc(report.Findings, func(f rules.Finding) bool { return f.Rule.Action != settings.Monitor })
}

// Decide runs the rules, then the judge, then the limits, and stops at the first that stops the completion.
func (g *Guard) Decide(ctx context.Context, c Case) *Decision {
	d := &Decision{Turn: c.Turn}
	report := d.applyRules(c)
	g.releaseFailures(ctx, c, d)

	if !d.stopped() && d.Verdict == Redact {
		c.Turn = redacted(c.Turn, report.Findings)
		report = d.applyRulesAgain(c)
	}
	if !d.stopped() {
		g.askJudge(ctx, c, report, d)
	}
	if !d.stopped() {
		g.reserve(ctx, c, d)
	}

	if d.stopped() {
		g.Withdraw(ctx, d)
		d.replace(c)
	} else if d.Verdict == Redact {
		d.Reply = c.Turn.Outputs
	}
	return d
}

func (d *Decision) applyRules(c Case) rules.Report {
	for _, output := range c.Turn.Outputs {
		if len(output.Calls) > mostCalls {
			d.Faults = append(d.Faults, Fault{"malformed_call", fmt.Errorf("the completion has more than %d tool calls", mostCalls)})
			return rules.Report{}
		}
	}
	report := c.Policy.Check(c.Turn)
	d.scopes = report.Scopes
	for _, fault := range report.Faults {
		d.Faults = append(d.Faults, Fault{fault.Rule.Name, fault.Err})
	}
	for _, finding := range report.Findings {
		violation := Violation{
			Rule:      finding.Rule.Name,
			Source:    feedback.SourcePolicy,
			Treatment: finding.Rule.Treatment,
			Reason:    finding.Reason,
			Output:    c.Turn.Outputs[finding.Output],
		}
		if violation.Action == settings.Redact && !canRedact(finding, violation.Output) {
			violation.Action = settings.Block
		}
		if violation.Action != settings.AskJudge {
			d.add(violation)
		}
	}
	if c.HistoryErr != nil {
		d.excuseUnknownHistory(c.HistoryErr)
	}
	return report
}

// excuseUnknownHistory turns that violation into a fault, since an outage is not the agent's to learn from.
func (d *Decision) excuseUnknownHistory(cause error) {
	const rule = "history_unknown"
	wasStopped := d.stopped()
	d.Violations = slices.DeleteFunc(d.Violations, func(v Violation) bool { return v.Rule == rule })
	if wasStopped && !d.stopped() {
		d.Faults = append(d.Faults, Fault{rule, fmt.Errorf("the conversation's history is unknown: %w", cause)})
	}
}

// applyRulesAgain checks redacted output. What a mask didn't cure is blocked.
func (d *Decision) applyRulesAgain(c Case) rules.Report {
	var again Decision
	report := again.applyRules(c)
	d.Faults = append(d.Faults, again.Faults...)
	// A mask can't reach back into text that has gone.
	if !strings.HasPrefix(c.Turn.Outputs[0].Text, c.Released) {
		d.Violations[0].Action = settings.Block
	}
	for _, violation := range again.Violations {
		if violation.Action == settings.Redact {
			violation.Action = settings.Block
		}
		d.add(violation)
	}
	return report
}
