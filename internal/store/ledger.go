package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// maxExponent refuses amounts such as 1e9999, which exact arithmetic would write out in full.
const maxExponent = 400

// largestAmount caps an amount. It exceeds any real limit, and is small enough for sums to fit in contract.AmountDigits.
var largestAmount = decimal.New(1, 20)

// AccountKind says whose account it is.
type AccountKind string

// The kinds of account.
const (
	Customer     AccountKind = "customer"
	Agent        AccountKind = "agent"
	Login        AccountKind = "login"
	Order        AccountKind = "order"
	Conversation AccountKind = "conversation"
	Call         AccountKind = "call"
	// A Roster counts nothing. Its entries list values, which can't be listed by themselves.
	Roster AccountKind = "roster"
)

// Account is where one subject's entries on one limit are counted.
type Account struct {
	Kind AccountKind
	// Subject is the id of the customer, agent, order or conversation, or the digest of a call.
	// A customer's is the same in any case, and with or without a leading #.
	Subject string
	Limit   string
	// Shop keeps apart the subjects of different shops that have the same id. They share a book, and so are erased together.
	Shop string
}

func (a Account) book() contract.Term {
	if a.Kind == Customer {
		a.Subject = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(a.Subject), "#"))
	}
	return contract.NewTerm("book", string(a.Kind), a.Subject)
}

func (a Account) name() contract.Term {
	if a.Shop != "" {
		return contract.NewTerm("account", a.Limit, a.Shop)
	}
	return contract.NewTerm("account", a.Limit)
}

// Entry is one call in the ledger.
type Entry struct {
	// ID is unique to the entry: reserving it again changes nothing, but after an error it needs a new one.
	ID     string
	Amount decimal.Decimal
	// Note is UTF-8 that Entries gives back.
	Note []byte
}

// EntryRef names an entry, so that it can be withdrawn. It shows nothing of a customer.
type EntryRef struct {
	Book    contract.Term `json:"book"`
	Account contract.Term `json:"account"`
	ID      string        `json:"id"`
}

// Ref returns the reference to an entry in this account.
func (a Account) Ref(entry Entry) EntryRef {
	return EntryRef{a.book(), a.name(), string(contract.NewTerm("hold", entry.ID))}
}

// Reservation asks to add entries to one account, all or none.
type Reservation struct {
	Account
	// Choices are alternatives, of which the agent will take one. Each must fit
	// the allowance by itself, and all count until those not taken are withdrawn.
	Choices [][]Entry
	// At is now when zero.
	At time.Time
	Allowance
	// Exclusive refuses the reservation if the account has any entry but those in Seen.
	Exclusive bool
	Seen      []EntryRef
	// Conversation and Customer are optional, and let Erase find an account that has notes.
	// A reservation with no entries does nothing but add them to the account's owners.
	Conversation, Customer string
}

// Allowance is what an account may have within a sliding window. Nil is no bound.
type Allowance struct {
	Window    time.Duration
	MaxCalls  *int
	MaxAmount *decimal.Decimal
}

// Refs returns the references of all the reservation's entries.
func (r Reservation) Refs() (refs []EntryRef) {
	for _, entry := range slices.Concat(r.Choices...) {
		if ref := r.Ref(entry); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Reserve grants all of the reservations or none, across the gateways that share the store, with one disk sync or round trip.
// After an error the entries are withdrawn in the background, in case the store did receive them.
func (s *Store) Reserve(ctx context.Context, reservations ...Reservation) (granted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	requests := make([]contract.Reservation, len(reservations))
	for i, reservation := range reservations {
		var fits bool
		if requests[i], fits, err = reservation.forBackend(); err != nil || !fits {
			return false, err
		} else if err := s.carryOver(ctx, reservation.Account); err != nil {
			return false, err
		}
	}
	each, err := s.backend.Reserve(ctx, requests...)
	if err == nil && !slices.Contains(each, false) {
		return true, nil
	}
	for i, reservation := range reservations {
		if err != nil {
			s.withdrawals.add(reservation.Refs())
		} else if each[i] {
			_ = s.Withdraw(ctx, reservation.Refs()...) // it keeps trying
		}
	}
	return false, err
}

// forBackend turns the allowance into the room that must be left. fits is false if even an empty account lacks it.
func (r Reservation) forBackend() (request contract.Reservation, fits bool, err error) {
	if r.Subject == "" || r.Window <= 0 {
		return request, false, fmt.Errorf("%w: a reservation needs a subject and a positive window", ErrInvalid)
	}
	request = contract.Reservation{
		Book: r.book(), Account: r.name(), Now: cmp.Or(r.At, time.Now()), Window: r.Window,
		Exclusive: r.Exclusive, Owners: contract.Owners(r.Conversation, r.Customer),
	}
	for _, ref := range r.Seen {
		request.Seen = append(request.Seen, ref.ID)
	}
	var calls int
	var amount decimal.Decimal
	for _, choice := range r.Choices {
		var sum decimal.Decimal
		for _, entry := range choice {
			if exponent := entry.Amount.Exponent(); entry.ID == "" || entry.Amount.IsNegative() || max(exponent, -exponent) > maxExponent {
				return request, false, fmt.Errorf("%w: an entry needs an id, and an amount that is neither negative nor out of range", ErrInvalid)
			}
			row := contract.Entry{ID: r.Ref(entry).ID, At: request.Now, Amount: ledgerAmount(entry.Amount), Note: entry.Note}
			if sum = sum.Add(row.Amount); !slices.ContainsFunc(request.Add, func(added contract.Entry) bool { return added.ID == row.ID }) {
				request.Add = append(request.Add, row)
			}
		}
		calls, amount = max(calls, len(choice)), decimal.Max(amount, sum)
	}
	if r.MaxCalls != nil {
		request.MostCalls = new(*r.MaxCalls - calls)
	}
	if r.MaxAmount != nil {
		request.MostAmount = new(decimal.Min(*r.MaxAmount, largestAmount).Sub(amount).RoundFloor(contract.AmountPlaces))
	}
	return request, (request.MostCalls == nil || *request.MostCalls >= 0) && (request.MostAmount == nil || !request.MostAmount.IsNegative()), nil
}

// ledgerAmount rounds up, so that no amount is too small to count.
func ledgerAmount(amount decimal.Decimal) decimal.Decimal {
	return decimal.Min(amount, largestAmount).RoundCeil(contract.AmountPlaces)
}

// Entries lists an account's entries, oldest first. notes[i] is the note on the entry that refs[i] names.
func (s *Store) Entries(ctx context.Context, account Account) (refs []EntryRef, notes [][]byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	book, name := account.book(), account.name()
	entries, err := s.backend.Entries(ctx, book, string(name))
	slices.SortStableFunc(entries, func(a, b contract.Entry) int { return a.At.Compare(b.At) })
	for _, entry := range entries {
		refs, notes = append(refs, EntryRef{book, name, entry.ID}), append(notes, entry.Note)
	}
	return refs, notes, err
}

// Withdraw removes entries whose calls will not be made, even if ctx is already done.
// If it fails, it is tried again in the background until the store closes.
func (s *Store) Withdraw(ctx context.Context, refs ...EntryRef) error {
	for i, ref := range refs {
		if err := s.drop(context.WithoutCancel(ctx), ref); err != nil {
			s.withdrawals.add(refs[i:])
			return err
		}
	}
	return nil
}

func (s *Store) drop(ctx context.Context, ref EntryRef) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Drop(ctx, ref.Book, ref.Account, ref.ID)
}

// StatusOf returns what became of an action, or "" if no record of it is kept.
func (s *Store) StatusOf(ctx context.Context, action string) (feedback.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	summary, err := s.actions.find(ctx, action)
	if errors.Is(err, feedback.ErrNotFound) {
		return "", nil
	}
	return summary.Status(), err
}
