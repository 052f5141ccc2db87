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

// Ledger keeps holds. A book has one subject's, in an account for each limit, and expires as a value does.
type Ledger interface {
	// Post applies a posting atomically, across processes too. Its cost doesn't depend on how many holds are in the window.
	Post(ctx context.Context, posting Posting) (granted bool, err error)
	// Drop removes those of the holds that are there.
	Drop(ctx context.Context, book, account Term, ids []string) error
	// Holds lists the holds whose account and id, joined, begin with prefix.
	Holds(ctx context.Context, book Term, prefix string) ([]Hold, error)
	// DropBook removes a whole book.
	DropBook(ctx context.Context, book Term) error
}

// Hold is one row of an account.
type Hold struct {
	// ID has no space in it.
	ID     string          `json:"id"`
	At     time.Time       `json:"at"`
	Amount decimal.Decimal `json:"amount"`
	Note   []byte          `json:"note,omitempty"`
}

// Posting adds holds to an account, if the account meets its conditions. One whose holds are all there already is granted.
type Posting struct {
	Book, Account Term
	Add           []Hold
	// The window is the holds later than Now less Window. An account keeps what its longest window needs.
	Now    time.Time
	Window time.Duration
	// MostCalls and MostAmount bound what the window may hold already. Nil is no bound.
	MostCalls  *int
	MostAmount *decimal.Decimal
	// Exclusive refuses the posting if the account has any hold but those in Seen.
	Exclusive bool
	Seen      []string
	// Owners are those by whom Forget finds the book.
	Owners []Term
}

// Stamp writes a time so that it sorts as text.
func Stamp(t time.Time) string {
	if t.Unix() < 0 {
		t = time.Unix(0, 0)
	}
	return fmt.Sprintf("%019d", t.UnixNano())
}
