package contract

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"
)

// AmountPlaces and AmountDigits bound every amount and sum in a ledger, so that Redis can add them exactly.
const (
	AmountPlaces = 12
	AmountDigits = 42
)

// Ledger records delivered calls. Each subject, such as a customer, has a book with an account for
// each limit, and each call is an entry in an account. A book expires as a value does.
type Ledger interface {
	// Reserve applies each reservation atomically, across processes too. Its cost doesn't depend on how many entries are in the window.
	Reserve(ctx context.Context, reservations ...Reservation) (granted []bool, err error)
	// Drop removes an entry, if it is there.
	Drop(ctx context.Context, book, account Term, id string) error
	// Entries lists the entries whose account and id, joined, begin with prefix.
	Entries(ctx context.Context, book Term, prefix string) ([]Entry, error)
	// DropBook removes a whole book.
	DropBook(ctx context.Context, book Term) error
}

// Entry is one call in an account.
type Entry struct {
	// ID has no space in it.
	ID     string          `json:"id"`
	At     time.Time       `json:"at"`
	Amount decimal.Decimal `json:"amount"`
	Note   []byte          `json:"note,omitempty"`
}

// Reservation adds entries to an account, if the account meets its conditions. One whose entries are all there already is granted.
type Reservation struct {
	Book, Account Term
	Add           []Entry
	// The window covers the entries made after Now minus Window. An account keeps entries for the longest window that it has been given.
	Now    time.Time
	Window time.Duration
	// MostCalls and MostAmount bound what may be in the window before Add. Nil is no bound.
	MostCalls  *int
	MostAmount *decimal.Decimal
	// Exclusive refuses the reservation if the account has any entry but those in Seen.
	Exclusive bool
	Seen      []string
	// Owners are the conversation and the customer whose erasure removes the book.
	Owners []Term
}

// Stamp writes a time so that it sorts as text.
func Stamp(t time.Time) string {
	if t.Unix() < 0 {
		t = time.Unix(0, 0)
	}
	return fmt.Sprintf("%019d", t.UnixNano())
}
