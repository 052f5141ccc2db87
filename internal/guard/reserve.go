package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// These errors withhold a completion. The client gets an error, and the agent gets no penalty.
var (
	ErrNotEntered = errors.New("the call was withheld, because no store would remember it")
	errOvertaken  = errors.New("other requests kept making changes first")
)

// delivery is one call on its way into the ledger. Choices that make the same call share one.
type delivery struct {
	*facts.Scope
	// id names its entries and its action.
	id string
	// key is the call's maskedKey, and nth is 1 the first time that the conversation makes that exact call.
	key string
	nth int
	// choices are those that make the call, and callIDs its id in each.
	choices []int
	callIDs []string
	// counted is its entries with orders, the customer and limits. remembered is the one with its conversation.
	counted, remembered []store.EntryRef
}

func (c *delivery) entries() []store.EntryRef { return slices.Concat(c.counted, c.remembered) }

func isPayout(call *facts.Step) bool { return call.Tool.Role == profile.Refund }

// counts reports whether the ledger counts a call.
func (r *Run) counts(call *facts.Step) bool {
	return call.Tool.Changes() || slices.ContainsFunc(r.Policy.Settings.Limits, func(l settings.Limit) bool { return limitCovers(l, call) })
}

func (r *Run) deliveriesOf(d *Decision) (deliveries []*delivery) {
	for choice, scope := range d.calls() {
		if !r.counts(scope.Call) {
			continue
		}
		key, nth := scope.Call.MaskedKey(), timesMade(scope.Call, scope.History)+1
		at := slices.IndexFunc(deliveries, func(c *delivery) bool { return c.key == key && c.nth == nth })
		if at < 0 {
			at, deliveries = len(deliveries), append(deliveries, &delivery{Scope: scope, id: uuid.Must(uuid.NewV7()).String(), key: key, nth: nth})
		}
		c := deliveries[at]
		c.choices, c.callIDs = append(c.choices, choice), append(c.callIDs, text.Digest(scope.Call.Outer.ID))
	}
	return deliveries
}

// timesMade counts the steps that are the same call.
func timesMade(call *facts.Step, steps []*facts.Step) (times int) {
	for _, step := range steps {
		if step.Outer.Name == call.Outer.Name && step.MaskedKey() == call.MaskedKey() {
			times++
		}
	}
	return times
}

// reservations has one reservation for each account.
type reservations []store.Reservation

// add puts a call's entry in the reservation for an account, which begins as terms.
func (rs *reservations) add(terms store.Reservation, c *delivery, amount decimal.Decimal, note []byte) store.EntryRef {
	at := slices.IndexFunc(*rs, func(r store.Reservation) bool { return r.Account == terms.Account })
	if at < 0 {
		at, *rs = len(*rs), append(*rs, terms)
	}
	entry, reservation := store.Entry{ID: c.id, Amount: amount, Note: note}, &(*rs)[at]
	for _, choice := range c.choices {
		for len(reservation.Choices) <= choice {
			reservation.Choices = append(reservation.Choices, nil)
		}
		reservation.Choices[choice] = append(reservation.Choices[choice], entry)
	}
	return terms.Ref(entry)
}

func (rs reservations) refs() (refs []store.EntryRef) {
	for _, reservation := range rs {
		refs = append(refs, reservation.Refs()...)
	}
	return refs
}

// reserve puts the completion's calls in the ledger before they are delivered: each change with
// its conversation, each pay-out with its order and its customer, and each limited call with its limits.
func (r *Run) reserve(ctx context.Context, d *Decision) (found findings) {
	if r.guard.store == nil {
		return found
	}
	if r.payouts.err != nil {
		return findings{withheld: fmt.Errorf("%w: %w", ErrNotEntered, r.payouts.err)}
	}
	deliveries := r.deliveriesOf(d)
	limited, uncountable := r.limitReservations(d, deliveries)
	for i := range uncountable {
		uncountable[i].excused = r.recalled.Missing != nil
	}
	if found = r.excuse(findings{violations: uncountable}); slices.ContainsFunc(uncountable, Violation.stops) {
		return found
	}
	// A call that will wait for a person must not look paid meanwhile.
	if slices.ContainsFunc(r.holdsOf(ctx, d), hold.unapproved) {
		return r.reserveLimits(ctx, d, limited, deliveries, found)
	}
	changes := r.changesReservations(d, deliveries)
	exclusive := slices.Concat(changes, r.payoutReservations(d, deliveries))
	all := slices.Concat(exclusive, r.awaitResults(d, deliveries), r.awaitLookups(ctx, d))
	if len(all) == 0 {
		return found
	}
	// The store may make entries despite an error. They are listed, so that they are withdrawn before the client retries.
	found.entries, found.deliveries, found.changesEntered = all.refs(), deliveries, len(changes) > 0
	if len(exclusive) == 0 {
		// No rule depends on these entries, so the calls can go without them.
		r.guard.bestEffort(ctx, func() error { _, err := r.guard.store.Reserve(ctx, all...); return err })
	} else if err := r.reserveOrRetry(ctx, all); errors.Is(err, errOvertaken) {
		return findings{withheld: fmt.Errorf("%w: %w", ErrNotEntered, err)}
	} else if err != nil {
		return findings{withheld: fmt.Errorf("%w: %w", ErrNotEntered, err), entries: found.entries}
	}
	return r.reserveLimits(ctx, d, limited, deliveries, found)
}

// reserveOrRetry returns errOvertaken if the store refuses, on which the completion is decided again.
func (r *Run) reserveOrRetry(ctx context.Context, all reservations) error {
	if granted, err := r.guard.store.Reserve(ctx, all...); granted || err != nil {
		return err
	}
	return errOvertaken
}

// withdraw takes d's entries out of the ledger, because its completion was not delivered.
func (r *Run) withdraw(ctx context.Context, d *Decision) {
	if len(d.entries) > 0 {
		_ = r.guard.store.Withdraw(ctx, d.entries...) // the store keeps trying, and an entry that stays can only block too much
	}
}

// readNotes returns an account's entries, oldest first, with the note on each.
func readNotes[Note change | awaited | asking | turn.Payout](ctx context.Context, from *store.Store, account store.Account) ([]store.EntryRef, []Note, error) {
	refs, encoded, err := from.Entries(ctx, account)
	notes := make([]Note, len(encoded))
	for i := range encoded {
		err = errors.Join(err, json.Unmarshal(encoded[i], &notes[i]))
	}
	return refs, notes, err
}

func encodeNote[Note change | awaited | asking | turn.Payout](note Note) []byte {
	encoded, _ := json.Marshal(note) // plain values
	return encoded
}

func keptFor(window time.Duration) store.Allowance { return store.Allowance{Window: window} }
