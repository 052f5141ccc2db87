package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/store"
)

// Why a completion is withheld with an error, and no penalty.
var (
	ErrNotHeld    = errors.New("the call was withheld, because no store would remember it for the rest of the conversation")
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
	limited, uncountable := r.limitClaims(d)
	for i := range uncountable {
		uncountable[i].excused = r.recalled.Missing != nil
	}
	if found = r.excuse(findings{violations: uncountable}); slices.ContainsFunc(uncountable, Violation.stops) {
		return found
	}
	var claims []store.Reservation
	changes, changing := r.threadClaim(d)
	if changing {
		claims = append(claims, changes)
	}
	for _, claim := range limited {
		claims = append(claims, claim.Reservation)
	}
	if len(claims) == 0 {
		return found
	}
	// The receipt goes first, so that a retry knows of every hold that this attempt may come to have.
	if found.withheld = r.writeReceipt(ctx, choicesOf(d, claims)); found.withheld != nil {
		return found
	}
	if changing {
		switch granted, err := r.guard.store.Reserve(ctx, changes); {
		case err != nil:
			// The store may have taken them all the same, and the client will try again at once.
			return findings{withheld: fmt.Errorf("%w: %w", ErrNotHeld, err), holds: changes.Refs()}
		case !granted:
			return findings{withheld: fmt.Errorf("%w: %w", ErrNotHeld, errOvertaken)}
		}
		found.holds, found.inThread = changes.Refs(), true
	}
	return r.claimLimits(ctx, limited, unreleased, found)
}

// withdraw frees d's holds, because its completion was not delivered.
func (r *Run) withdraw(ctx context.Context, d *Decision) {
	if len(d.holds) > 0 {
		_ = r.guard.store.Withdraw(ctx, d.holds...) // the store keeps trying, and until then a hold errs on the safe side
	}
}
