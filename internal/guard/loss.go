package guard

import (
	"context"
	"errors"
	"fmt"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/store"
)

// checkLedgerIntact stops a pay-out if the store has lost its data, since the ledger
// can't then say what was paid. It follows reserve, so that no loss can come between them.
func (r *Run) checkLedgerIntact(ctx context.Context, d *Decision) (found findings) {
	for _, scope := range d.calls() {
		if r.guard.store == nil || scope.Call.Tool.Role != profile.Refund {
			continue
		}
		if err := r.guard.store.CheckIntact(ctx); errors.Is(err, store.ErrLost) {
			found.faults = []Fault{{"store_lost", err}}
		} else if err != nil {
			found.withheld = fmt.Errorf("%w: %w", ErrNotEntered, err)
		}
		break
	}
	return found
}
