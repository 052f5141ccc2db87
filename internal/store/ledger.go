package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	// maxExponent refuses amounts such as 1e9999, which exact arithmetic would write out in full.
	maxExponent = 400
	// A conversation can outlast the window and show its failed call again, so a
	// token is kept for tokenGrace longer, and renewed while it is still seen.
	tokenGrace = 30 * 24 * time.Hour
)

// largestAmount is over any bound, and leaves the ledger's sums room.
var largestAmount = decimal.New(1, 20)

// Kind is the kind of thing whose account it is.
type AccountKind string

// The holders.
const (
	Customer     AccountKind = "customer"
	Agent        AccountKind = "agent"
	Order        AccountKind = "order"
	Conversation AccountKind = "conversation"
)

// Account is where one subject's entries on one limit are counted.
type Account struct {
	Kind AccountKind
	// Subject is the holder's id. A customer's is the same in any case, and with or without a leading #.
	Subject string
	Limit   string
}

func (a Account) book() contract.Term {
	if a.Kind == Customer {
		a.Subject = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(a.Subject), "#"))
	}
	return contract.NewTerm("book", string(a.Kind), a.Subject)
}

func (a Account) name() contract.Term { return contract.NewTerm("account", a.Limit) }

// Entry is one call's share of an account.
type Entry struct {
	// ID is unique to the entry: reserving it again changes nothing, but after an error it needs a new one.
	ID string
	// Call is the call's fingerprint, by which Release finds the entry. It may repeat.
	Call   string
	Amount decimal.Decimal
	// Note is UTF-8 that Entries gives back.
	Note []byte
}

// EntryRef is what it takes to cancel an entry. It shows nothing of a customer.
type EntryRef struct {
	Book    contract.Term `json:"book"`
	Account contract.Term `json:"account"`
	ID      string        `json:"id"`
	// Former is where the entry is instead during an overlap.
	Former contract.Term `json:"former,omitempty"`
}

// EntryRef returns the reference that an entry has in this account.
func (a Account) Ref(entry Entry) EntryRef {
	return EntryRef{a.book(), a.name(), string(contract.NewTerm("call", entry.Call) + contract.NewTerm("hold", entry.ID)), a.formerKey()}
}

// Reservation asks for entries in one account, all or none.
type Reservation struct {
	Account
	// Choices are alternatives, of which the agent will take one. Each must fit
	// the allowance by itself, and all are held until the others are cancelled.
	Choices [][]Entry
	// At is now when zero.
	At time.Time
	Allowance
	// Exclusive refuses the reservation if a conversation's account has any entry but those in Seen.
	Exclusive bool
	Seen      []EntryRef
	// Conversation and Customer are optional, and let Erase find an account that has notes. A reservation with no entries only names them.
	Conversation, Customer string
}

// Allowance is what an account may entry within a sliding window. Nil is no bound.
type Allowance struct {
	Window    time.Duration
	MaxCalls  *int
	MaxAmount *decimal.Decimal
}

// Refs returns the references of all the reservation's entries.
func (c Reservation) Refs() (refs []EntryRef) {
	for _, entry := range slices.Concat(c.Choices...) {
		if ref := c.Ref(entry); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Reserve grants the reservation if it fits, atomically across the gateways that share the store. While the
// account can't be read it returns an error, and takes the entries back later if the store did receive them.
func (s *Store) Reserve(ctx context.Context, reservation Reservation) (granted bool, err error) {
	request, fits, err := reservation.forBackend()
	if err != nil || !fits {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	shared, err := s.locate(ctx, reservation.Account)
	if err != nil {
		return false, err
	}
	if shared {
		granted, err = s.postShared(ctx, reservation.Account, request)
	} else {
		granted, err = s.backend.Reserve(ctx, request)
	}
	if err != nil {
		s.undo.add(reservation.Refs())
	}
	return granted, err
}

// reservation turns the allowance into the room that must be left. fits is false if even an empty account lacks it.
func (c Reservation) forBackend() (p contract.Reservation, fits bool, err error) {
	if c.Subject == "" || c.Window <= 0 {
		return p, false, fmt.Errorf("%w: a claim needs a subject and a positive window", ErrInvalid)
	}
	p = contract.Reservation{
		Book: c.book(), Account: c.name(), Now: cmp.Or(c.At, time.Now()), Window: c.Window,
		Exclusive: c.Exclusive, Owners: contract.Owners(c.Conversation, c.Customer),
	}
	for _, ref := range c.Seen {
		p.Seen = append(p.Seen, ref.ID)
	}
	var calls int
	var amount decimal.Decimal
	for _, choice := range c.Choices {
		var sum decimal.Decimal
		for _, entry := range choice {
			if exponent := entry.Amount.Exponent(); entry.ID == "" || entry.Amount.IsNegative() || max(exponent, -exponent) > maxExponent {
				return p, false, fmt.Errorf("%w: a hold needs an id, and an amount that is neither negative nor out of range", ErrInvalid)
			}
			row := contract.Entry{ID: c.Ref(entry).ID, At: p.Now, Amount: ledgerAmount(entry.Amount), Note: entry.Note}
			if sum = sum.Add(row.Amount); !slices.ContainsFunc(p.Add, func(added contract.Entry) bool { return added.ID == row.ID }) {
				p.Add = append(p.Add, row)
			}
		}
		calls, amount = max(calls, len(choice)), decimal.Max(amount, sum)
	}
	if c.MaxCalls != nil {
		p.MostCalls = new(*c.MaxCalls - calls)
	}
	if c.MaxAmount != nil {
		p.MostAmount = new(decimal.Min(*c.MaxAmount, largestAmount).Sub(amount).RoundFloor(contract.AmountPlaces))
	}
	return p, (p.MostCalls == nil || *p.MostCalls >= 0) && (p.MostAmount == nil || !p.MostAmount.IsNegative()), nil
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
		refs, notes = append(refs, EntryRef{book, name, entry.ID, account.formerKey()}), append(notes, entry.Note)
	}
	return refs, notes, err
}

// Withdraw undoes entries whose calls will not be made, even if ctx is already done.
// If it fails, it is tried again in the background until the store closes.
func (s *Store) Withdraw(ctx context.Context, refs ...EntryRef) error {
	for i, ref := range refs {
		if err := s.drop(context.WithoutCancel(ctx), ref); err != nil {
			s.undo.add(refs[i:])
			return err
		}
	}
	return nil
}

func (s *Store) drop(ctx context.Context, ref EntryRef) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if ref.Former != "" && s.Overlaps() {
		if err := s.dropShared(ctx, ref.Former, ref.ID); err != nil {
			return err
		}
	}
	return s.backend.Drop(ctx, ref.Book, ref.Account, []string{ref.ID})
}

// Release frees the oldest entry with the fingerprint call, because that call failed.
// A failed call is seen again in every later request, so token names the failure:
// it frees at most one entry, and is spent even if none matched.
func (s *Store) Release(ctx context.Context, account Account, call, token string, window time.Duration) error {
	if account.Subject == "" || token == "" || window <= 0 {
		return fmt.Errorf("%w: a release needs a subject, a token and a positive window", ErrInvalid)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if shared, err := s.locate(ctx, account); err != nil {
		return err
	} else if shared {
		return s.releaseShared(ctx, account, contract.NewTerm("call", call), contract.NewTerm("token", token), window)
	}
	entries, err := s.backend.Entries(ctx, account.book(), string(account.name()+contract.NewTerm("call", call)))
	if err != nil {
		return err
	}
	freed := noEntry
	if entries = slices.DeleteFunc(entries, func(entry contract.Entry) bool { return time.Since(entry.At) >= window }); len(entries) > 0 {
		freed = slices.MinFunc(entries, func(a, b contract.Entry) int { return a.At.Compare(b.At) }).ID
	}
	if freed, err = s.spend(ctx, account, contract.NewTerm("token", token), freed, window); err != nil || freed == noEntry {
		return err
	}
	return s.backend.Drop(ctx, account.book(), account.name(), []string{freed})
}

const noEntry = "none"

// spend ties a token to an entry, unless it is tied already, and returns the one that it is tied to.
func (s *Store) spend(ctx context.Context, account Account, token contract.Term, entry string, window time.Duration) (tied string, err error) {
	err = s.backend.Update(ctx, account.mark(string(token)), func(current []byte) (*contract.Value, error) {
		tied = cmp.Or(string(current), entry)
		return &contract.Value{Data: []byte(tied), TTL: window + tokenGrace}, nil
	})
	return tied, err
}

// mark is the key of a value that says that something has been done to an account.
func (a Account) mark(what string) contract.Term {
	return contract.NewTerm("mark", string(a.book()), string(a.name()), what)
}
