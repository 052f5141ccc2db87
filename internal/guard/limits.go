package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
)

const releasePause = 5 * time.Second

var limitTreatment = settings.Treatment{
	Action: settings.Block, Severity: "high",
	Reply:  "I can't do that here right now, but a colleague can review it for you.",
	Lesson: "Some tools are limited across a customer's conversations. When one is refused, hand over to a person and don't retry.",
}

func treatmentOf(profile *settings.Profile, limit settings.Limit) settings.Treatment {
	return limit.Over(settings.Treatment{Reply: profile.Reply}).Over(limitTreatment)
}

// reserve counts each limited call against its limits, before the call is delivered.
func (g *Guard) reserve(ctx context.Context, c Case, d *Decision) {
	if g.counts == nil {
		return
	}
	for _, limit := range c.Policy.Settings.Limits {
		for _, scope := range slices.Concat(d.scopes...) {
			if scope.Call == nil || !limit.Tool.HasName(scope.Call.Name) || limit.Action == settings.Off || d.stopped() {
				continue
			}
			reason, err := g.reserveCall(ctx, c, d, limit, scope)
			if err != nil && limit.Action != settings.Monitor {
				d.Faults = append(d.Faults, Fault{limit.Name, fmt.Errorf("the limit's count can't be read: %w", err)})
			} else if reason != "" {
				treatment := treatmentOf(c.Policy.Settings, limit)
				d.add(Violation{Rule: limit.Name, Source: feedback.SourcePolicy, Treatment: treatment, Reason: reason, Output: *scope.Output})
			}
		}
	}
}

// reserveCall returns why the call is refused, or "".
func (g *Guard) reserveCall(ctx context.Context, c Case, d *Decision, limit settings.Limit, scope *facts.Scope) (string, error) {
	hold := store.Hold{ID: rand.Text(), Limit: limit.Name, Subject: subject(limit, c, d), Call: fingerprint(c, scope.Call), At: c.Turn.Now}
	if hold.Subject == "" {
		return scope.Call.Name + " is limited for each customer, and the customer is unknown; " +
			"send X-Backstop-Customer, or set the verification tool's result.customer in policy.yaml", nil
	}
	allowance := store.Allowance{Window: time.Duration(limit.Window)}
	if limit.MaxCalls != nil {
		allowance.MaxCalls = *limit.MaxCalls
	}
	if limit.MaxAmount != nil {
		var problem string
		if hold.Amount, problem = scope.Amount(); problem != "" {
			return problem, nil
		}
		allowance.MaxAmount = limit.MaxAmount.Decimal
	}

	granted, err := g.counts.Reserve(ctx, hold, allowance)
	if err != nil {
		return "", err
	} else if !granted {
		return fmt.Sprintf("this call would take %s past the limit on %s", hold.Subject, describeLimit(limit)), nil
	}
	d.holds = append(d.holds, hold)
	return "", nil
}

func describeLimit(limit settings.Limit) string {
	var bounds []string
	if limit.MaxCalls != nil {
		bounds = append(bounds, fmt.Sprintf("%d calls", *limit.MaxCalls))
	}
	if limit.MaxAmount != nil {
		bounds = append(bounds, "an amount of "+limit.MaxAmount.String())
	}
	return fmt.Sprintf("%s: %s for each %s in %s",
		strings.Join(limit.Tool, ", "), strings.Join(bounds, " and "), cmp.Or(limit.Per, settings.PerCustomer), time.Duration(limit.Window))
}

// Withdraw frees what d counted against limits, because its completion was not delivered.
func (g *Guard) Withdraw(ctx context.Context, d *Decision) {
	for _, hold := range d.holds {
		_ = g.counts.Cancel(ctx, hold) // the store keeps trying, and until then the hold errs on the safe side
	}
	d.holds = nil
}

// releaseFailures frees the holds of calls that history shows to have failed.
func (g *Guard) releaseFailures(ctx context.Context, c Case, d *Decision) {
	if g.counts == nil || len(d.scopes) == 0 || time.Now().UnixNano() < g.releasesPaused.Load() {
		return
	}
	for _, limit := range c.Policy.Settings.Limits {
		failures := map[string]int{}
		for _, step := range d.scopes[0][0].History {
			if !limit.Tool.HasName(step.Name) || step.Status() != facts.Failed {
				continue
			}
			call, who := fingerprint(c, step), subject(limit, c, d)
			failures[call]++
			token := fmt.Sprintf("%s-%d", call, failures[call])
			// The store ignores a token that it has seen. Remembering it here spares the round trip.
			known := strings.Join([]string{limit.Name, who, token}, "\x00")
			if who == "" || g.released.Contains(known) {
				continue
			}
			if g.counts.Release(ctx, limit.Name, who, call, token, time.Duration(limit.Window)) != nil {
				// Later requests show the same failures, and shouldn't each wait on a store that is down.
				g.releasesPaused.Store(time.Now().Add(releasePause).UnixNano())
				return
			}
			g.released.Add(known, struct{}{})
		}
	}
}

func subject(limit settings.Limit, c Case, d *Decision) string {
	if limit.Per == settings.PerAgent {
		return "agent " + c.Turn.Agent
	}
	return d.Customer()
}

// fingerprint knows a call again in a later request, where a framework may have rewritten its JSON.
func fingerprint(c Case, call *facts.Step) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", c.Turn.Conversation, call.ID, call.Name, call.CanonicalArguments()))
	return fmt.Sprintf("%x", sum[:16])
}
