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

// reserve is the stage that counts each limited call against its limits, before the call is delivered.
func (r *Run) reserve(ctx context.Context, d *Decision) (found findings) {
	if r.guard.store == nil {
		return found
	}
	r.releaseFailures(ctx, d)
	for _, limit := range r.Policy.Settings.Limits {
		treatment := treatmentOf(r.Policy.Settings, limit)
		for _, scope := range slices.Concat(d.scopes...) {
			if scope.Call == nil || !limit.Tool.HasName(scope.Call.Name) || limit.Action == settings.Off {
				continue
			}
			hold := store.Hold{ID: rand.Text(), Limit: limit.Name, Subject: subject(limit, d), Call: fingerprint(d, scope.Call), At: d.Turn.Now}
			switch reason, err := r.reserveCall(ctx, hold, limit, scope); {
			case err != nil && limit.Action != settings.Monitor:
				found.faults = []Fault{{limit.Name, fmt.Errorf("the limit's count can't be read: %w", err)}}
				return found
			case reason != "":
				violation := Violation{Rule: limit.Name, Source: feedback.SourcePolicy, Treatment: treatment, Reason: reason, Output: *scope.Output}
				if found.violations = append(found.violations, violation); violation.stops() {
					return found
				}
			case err == nil:
				found.holds = append(found.holds, hold)
			}
		}
	}
	return found
}

// reserveCall returns why the call is refused, or "".
func (r *Run) reserveCall(ctx context.Context, hold store.Hold, limit settings.Limit, scope *facts.Scope) (string, error) {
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

	granted, err := r.guard.store.Reserve(ctx, hold, allowance)
	if err != nil {
		return "", err
	} else if !granted {
		return fmt.Sprintf("this call would take %s past the limit on %s", hold.Subject, describeLimit(limit)), nil
	}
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

// withdraw frees what d counted against limits, because its completion was not delivered.
func (r *Run) withdraw(ctx context.Context, d *Decision) {
	for _, hold := range d.holds {
		_ = r.guard.store.Cancel(ctx, hold) // the store keeps trying, and until then the hold errs on the safe side
	}
}

// releaseFailures frees the holds of calls that history shows to have failed.
func (r *Run) releaseFailures(ctx context.Context, d *Decision) {
	g := r.guard
	if g.store == nil || len(d.scopes) == 0 || time.Now().UnixNano() < g.releasesPaused.Load() {
		return
	}
	for _, limit := range r.Policy.Settings.Limits {
		failures := map[string]int{}
		for _, step := range d.scopes[0][0].History {
			if !limit.Tool.HasName(step.Name) || step.Status() != facts.Failed {
				continue
			}
			call, who := fingerprint(d, step), subject(limit, d)
			failures[call]++
			token := fmt.Sprintf("%s-%d", call, failures[call])
			// The store ignores a token that it has seen. Remembering it here spares the round trip.
			known := strings.Join([]string{limit.Name, who, token}, "\x00")
			if who == "" || g.released.Contains(known) {
				continue
			}
			if g.store.Release(ctx, limit.Name, who, call, token, time.Duration(limit.Window)) != nil {
				// Later requests show the same failures, and shouldn't each wait on a store that is down.
				g.releasesPaused.Store(time.Now().Add(releasePause).UnixNano())
				return
			}
			g.released.Add(known, struct{}{})
		}
	}
}

func subject(limit settings.Limit, d *Decision) string {
	if limit.Per == settings.PerAgent {
		return "agent " + d.Turn.Agent
	}
	return d.Customer()
}

// fingerprint knows a call again in a later request, where a framework may have rewritten its JSON.
func fingerprint(d *Decision, call *facts.Step) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", d.Turn.Conversation, call.ID, call.Name, call.CanonicalArguments()))
	return fmt.Sprintf("%x", sum[:16])
}
