package guard

import (
	"cmp"
	"context"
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

var limitTreatment = settings.Treatment{
	Action: settings.Block, Severity: "high",
	Reply:  settings.Reply{Text: "I can't do that here right now. Is there anything else I can help you with?"},
	Lesson: "Some tools are limited across a customer's conversations. When one is refused, hand over to a person and don't retry.",
}

func treatmentOf(under *settings.Settings, limit settings.Limit) settings.Treatment {
	return limit.Over(settings.Treatment{Reply: under.Reply}).Over(limitTreatment)
}

func limitCovers(limit settings.Limit, call *facts.Step) bool {
	// A credit to the account is on no order.
	onNoOrder := limit.Per == settings.PerOrder && call.Tool.Order.None()
	return limit.Action != settings.Off && !onNoOrder && (limit.Tool.Covers(call.Name) || limit.Tool.Covers(call.Outer.Name) || slices.Contains(limit.Role, call.Tool.Role))
}

// limitReservations works out the entries that the completion needs under
// each limit. A call that can't be counted is a violation.
func (r *Run) limitReservations(d *Decision, deliveries []*delivery) (all reservations, uncountable []Violation) {
	for _, limit := range r.Policy.Settings.Limits {
		for _, c := range deliveries {
			if !limitCovers(limit, c.Call) {
				continue
			}
			var amount decimal.Decimal
			accounts, problem := accountsOf(limit, d, c.Scope)
			allowance := store.Allowance{Window: time.Duration(limit.Window), MaxCalls: limit.MaxCalls}
			if problem == nil && limit.MaxAmount != nil {
				amount, allowance.MaxAmount, problem = amountWithin(*limit.MaxAmount, c.Scope)
			}
			if problem != nil {
				uncountable = append(uncountable, r.limitViolation(limit, *problem, *c.Written).holding())
				continue
			}
			for _, account := range accounts {
				c.counted = append(c.counted, all.add(store.Reservation{Account: account, At: d.Turn.Now, Allowance: allowance}, c, amount, nil))
			}
		}
	}
	return all, uncountable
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
func (r *Run) reserveLimits(ctx context.Context, d *Decision, limited reservations, deliveries []*delivery, found findings) findings {
	for _, reservation := range limited {
		limits := r.Policy.Settings.Limits
		limit := limits[slices.IndexFunc(limits, func(l settings.Limit) bool { return l.Name == reservation.Limit })]
		granted, err := r.guard.store.Reserve(ctx, reservation)
		if !granted {
			err = cmp.Or(err, r.unsettled)
		}
		if !granted && err == nil {
			violation := r.pastLimit(ctx, d, limit, reservation, deliveries)
			if found.violations = append(found.violations, violation); violation.held == nil {
				if violation.stops() {
					return found
				}
				continue
			}
			// A call that a person lets past the limit still counts toward it.
			reservation.Allowance = keptFor(reservation.Window)
			granted, err = r.guard.store.Reserve(ctx, reservation)
		}
		switch {
		case granted:
			found.entries = append(found.entries, reservation.Refs()...)
		case limit.Action != settings.Monitor:
			found.faults = []Fault{{reservation.Limit, fmt.Errorf("the limit's count can't be kept: %w", err)}}
			return found
		}
	}
	return found
}

// pastLimit is the violation of a limit that has refused a reservation.
func (r *Run) pastLimit(ctx context.Context, d *Decision, limit settings.Limit, refused store.Reservation, deliveries []*delivery) Violation {
	var calls []*facts.Scope
	for _, c := range deliveries {
		if slices.Contains(refused.Refs(), refused.Ref(store.Entry{ID: c.id})) {
			calls = append(calls, c.Scope)
		}
	}
	reason := fmt.Sprintf("this call would take %s %s past the limit on %s", refused.Kind, refused.Subject, describeLimit(limit))
	violation := r.limitViolation(limit, turn.Reason{Text: reason}, *calls[0].Written)
	if r.repeatsRequest(d.Turn) || r.repeatsLimitedCall(ctx, deliveries) {
		violation = violation.pardoned()
	}
	return violation.holding(calls...)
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
