package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

var errUnreleased = errors.New("the store would not free the share of a call that failed")

var limitTreatment = settings.Treatment{
	Action: settings.Block, Severity: "high",
	Reply:  settings.Reply{Text: "I can't do that here right now, but a colleague can review it for you."},
	Lesson: "Some tools are limited across a customer's conversations. When one is refused, hand over to a person and don't retry.",
}

func treatmentOf(under *settings.Settings, limit settings.Limit) settings.Treatment {
	return limit.Over(settings.Treatment{Reply: under.Reply}).Over(limitTreatment)
}

// limitReservation is the entries that a completion needs in one account of a limit.
type limitReservation struct {
	store.Reservation
	limit settings.Limit
	// output is the first choice that needs an entry.
	output turn.Output
}

func limitCovers(limit settings.Limit, call *facts.Step) bool {
	// A credit to the account is on no order.
	onNoOrder := limit.Per == settings.PerOrder && call.Tool.Order.None()
	return limit.Action != settings.Off && !onNoOrder && (limit.Tool.Covers(call.Name) || limit.Tool.Covers(call.Outer.Name) || slices.Contains(limit.Role, call.Tool.Role))
}

// limitReservations works out the entries that the completion needs under
// each limit. A call that can't be counted is a violation.
func (r *Run) limitReservations(d *Decision) (reservations []limitReservation, uncountable []Violation) {
	for _, limit := range r.Policy.Settings.Limits {
		for choice, scope := range d.calls() {
			if !limitCovers(limit, scope.Call) {
				continue
			}
			entry := store.Entry{ID: rand.Text(), Call: fingerprint(d, scope.Call)}
			accounts, problem := accountsOf(limit, d, scope)
			allowance := store.Allowance{Window: time.Duration(limit.Window), MaxCalls: limit.MaxCalls}
			if problem == nil && limit.MaxAmount != nil {
				entry.Amount, allowance.MaxAmount, problem = amountWithin(*limit.MaxAmount, scope)
			}
			if problem != nil {
				uncountable = append(uncountable, r.limitViolation(limit, *problem, *scope.Written))
				continue
			}
			for _, account := range accounts {
				at := slices.IndexFunc(reservations, func(c limitReservation) bool { return c.Account == account })
				if at < 0 {
					reservation := store.Reservation{Account: account, Choices: make([][]store.Entry, len(d.scopes)), At: d.Turn.Now, Allowance: allowance}
					at, reservations = len(reservations), append(reservations, limitReservation{reservation, limit, *scope.Written})
				}
				reservations[at].Choices[choice] = append(reservations[at].Choices[choice], entry)
			}
		}
	}
	return reservations, uncountable
}

// accountsOf returns the accounts in which a limit counts a call, or the problem that keeps them from being known.
func accountsOf(limit settings.Limit, d *Decision, scope *facts.Scope) (accounts []store.Account, problem *turn.Reason) {
	switch name := scope.Call.Name; {
	case limit.Per == settings.PerAgent:
		return []store.Account{{Kind: store.Agent, Subject: d.Turn.Agent, Limit: limit.Name}}, nil
	case limit.Per == settings.PerOrder:
		for _, order := range scope.OrderNames() {
			accounts = append(accounts, store.Account{Kind: store.Order, Subject: order, Limit: limit.Name})
		}
		if accounts == nil {
			problem = &turn.Reason{Text: name + " is limited for each order, and names none", Advice: "set tools." + name + ".order in policy.yaml"}
		}
		return accounts, problem
	case d.Customer() == "":
		return nil, &turn.Reason{
			Text:   name + " is limited for each customer, and the customer is unknown",
			Advice: "send X-Backstop-Customer, or set the verification tool's result.customer in policy.yaml",
		}
	}
	return []store.Account{{Kind: store.Customer, Subject: d.Customer(), Limit: limit.Name}}, nil
}

func amountWithin(bound settings.Bound, scope *facts.Scope) (amount decimal.Decimal, most *decimal.Decimal, problem *turn.Reason) {
	if amount, problem = scope.Amount(); problem != nil || !bound.OrderTotal {
		return amount, &bound.Decimal, problem
	}
	if total := scope.Order().Total; total != nil {
		return amount, &total.Decimal, nil
	}
	return amount, nil, &turn.Reason{
		Text:   scope.Call.Name + " is limited to its order's total, which no tool result shows",
		Advice: "look the order up first, or set the lookup's result.total in policy.yaml",
	}
}

func (r *Run) limitViolation(limit settings.Limit, reason turn.Reason, output turn.Output) Violation {
	return Violation{Rule: limit.Name, Source: feedback.SourcePolicy, Treatment: treatmentOf(r.Policy.Settings, limit), Reasons: turn.Reasons{reason}, Output: output, onCall: true}
}

// reserveLimits makes each reservation in turn and adds the result to found.
// It ends at the first limit that stops the completion.
func (r *Run) reserveLimits(ctx context.Context, reservations []limitReservation, unreleased []store.Account, found findings) findings {
	for _, reservation := range reservations {
		granted, err := r.guard.store.Reserve(ctx, reservation.Reservation)
		if !granted && err == nil && slices.Contains(unreleased, reservation.Account) {
			err = errUnreleased
		}
		switch {
		case granted:
			found.entries = append(found.entries, reservation.Refs()...)
		case err == nil:
			reason := fmt.Sprintf("this call would take %s %s past the limit on %s", reservation.Kind, reservation.Subject, describeLimit(reservation.limit))
			violation := r.limitViolation(reservation.limit, turn.Reason{Text: reason}, reservation.output)
			if found.violations = append(found.violations, violation); violation.stops() {
				return found
			}
		case reservation.limit.Action != settings.Monitor:
			found.faults = []Fault{{reservation.Limit, fmt.Errorf("the limit's count can't be kept: %w", err)}}
			return found
		}
	}
	return found
}

func describeLimit(limit settings.Limit) string {
	var bounds []string
	if limit.MaxCalls != nil {
		bounds = append(bounds, counted(*limit.MaxCalls, "call"))
	}
	if limit.MaxAmount != nil && limit.MaxAmount.OrderTotal {
		bounds = append(bounds, "its total")
	} else if limit.MaxAmount != nil {
		bounds = append(bounds, "an amount of "+limit.MaxAmount.String())
	}
	tools := slices.Clone(limit.Tool)
	for _, role := range limit.Role {
		tools = append(tools, "every "+string(role))
	}
	return fmt.Sprintf("%s: %s for each %s in %s",
		strings.Join(tools, ", "), strings.Join(bounds, " and "), cmp.Or(limit.Per, settings.PerCustomer), inWords(time.Duration(limit.Window)))
}

// inWords uses the largest unit that divides a window.
func inWords(window time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}}
	for _, unit := range units {
		if window%unit.size == 0 {
			return counted(int(window/unit.size), unit.name)
		}
	}
	return window.String()
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// releaseFailures releases the entries of calls that the history shows to have
// failed. It returns the accounts in which the store couldn't do so.
func (r *Run) releaseFailures(ctx context.Context, d *Decision) (unreleased []store.Account) {
	if r.guard.store == nil || len(d.scopes) == 0 {
		return nil
	}
	now := d.scopes[0][0]
	for _, limit := range r.Policy.Settings.Limits {
		failures := map[string]int{}
		for i, step := range now.History {
			if !limitCovers(limit, step) || step.Status() != facts.Failed {
				continue
			}
			call := fingerprint(d, step)
			failures[call]++
			accounts, _ := accountsOf(limit, d, now.Earlier(i)) // a call that couldn't be counted has no entry
			for _, account := range accounts {
				if !r.guard.release(ctx, failedCall{account, fmt.Sprintf("%s-%d", call, failures[call])}, call, time.Duration(limit.Window)) {
					unreleased = append(unreleased, account)
				}
			}
		}
	}
	return unreleased
}

// failedCall is one failure of a call in one account. The store acts on each token only once.
type failedCall struct {
	account store.Account
	token   string
}

// release frees one failed call's entry. Every later request shows the same
// failure again, so finished releases are cached to spare the store.
func (g *Guard) release(ctx context.Context, f failedCall, call string, window time.Duration) (done bool) {
	if g.released.Contains(f) {
		return true
	}
	if done = g.bestEffort(ctx, func() error { return g.store.Release(ctx, f.account, call, f.token, window) }); done {
		g.released.Add(f, struct{}{})
	}
	return done
}

// fingerprint identifies a call, so that it is recognised in a later request even if a framework has rewritten its JSON.
func fingerprint(d *Decision, call *facts.Step) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", d.Turn.Conversation, call.ID, call.Name, call.CanonicalArguments()))
	return fmt.Sprintf("%x", sum[:16])
}
