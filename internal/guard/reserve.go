package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/store"
)

// These errors withhold a completion. The client gets an error, and the agent gets no penalty.
var (
	ErrNotEntered = errors.New("the call was withheld, because no store would remember it for the rest of the conversation")
	ErrSuperseded = errors.New("a retry of this request has taken its place")
	errOvertaken  = errors.New("other requests of the conversation kept making changes first")
)

// reserve is the last stage. It puts the completion's calls in the ledger before they are delivered:
// each change in its conversation's account, and each limited call in its limits' accounts.
func (r *Run) reserve(ctx context.Context, d *Decision) (found findings) {
	if r.guard.store == nil {
		return found
	}
	unreleased := r.releaseFailures(ctx, d)
	limited, uncountable := r.limitReservations(d)
	for i := range uncountable {
		uncountable[i].excused = r.recalled.Missing != nil
	}
	if found = r.excuse(findings{violations: uncountable}); slices.ContainsFunc(uncountable, Violation.stops) {
		return found
	}
	var reservations []store.Reservation
	changes, changing := r.changesReservation(d)
	if changing {
		reservations = append(reservations, changes)
	}
	for _, reservation := range limited {
		reservations = append(reservations, reservation.Reservation)
	}
	if len(reservations) == 0 {
		return found
	}
	// Write the receipt first, so that a retry knows of every entry that this request may make.
	if found.withheld = r.writeReceipt(ctx, choicesOf(d, reservations)); found.withheld != nil {
		return found
	}
	if changing {
		switch granted, err := r.guard.store.Reserve(ctx, changes); {
		case err != nil:
			// The store may have made the entries despite the error. List them, so
			// that they are withdrawn before the client retries.
			return findings{withheld: fmt.Errorf("%w: %w", ErrNotEntered, err), entries: changes.Refs()}
		case !granted:
			return findings{withheld: fmt.Errorf("%w: %w", ErrNotEntered, errOvertaken)}
		}
		found.entries, found.changesEntered = changes.Refs(), true
	}
	return r.reserveLimits(ctx, limited, unreleased, found)
}

// withdraw takes d's entries out of the ledger, because its completion was not delivered.
func (r *Run) withdraw(ctx context.Context, d *Decision) {
	if len(d.entries) > 0 {
		_ = r.guard.store.Withdraw(ctx, d.entries...) // the store keeps trying, and an entry that stays can only block too much
	}
}
