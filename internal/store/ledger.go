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

// Holder is the kind of thing whose account it is.
type Holder string

// The holders.
const (
	Customer     Holder = "customer"
	Agent        Holder = "agent"
	Order        Holder = "order"
	Conversation Holder = "conversation"
)

// Account is where one subject's holds on one limit are counted.
type Account struct {
	Holder Holder
	// Subject is the holder's id. A customer's is the same in any case, and with or without a leading #.
	Subject string
	Limit   string
}

func (a Account) book() contract.Term {
	if a.Holder == Customer {
		a.Subject = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(a.Subject), "#"))
	}
	return contract.NewTerm("book", string(a.Holder), a.Subject)
}

func (a Account) name() contract.Term { return contract.NewTerm("account", a.Limit) }

// Hold is one call's share of an account.
type Hold struct {
	// ID is unique to the hold: reserving it again changes nothing, but after an error it needs a new one.
	ID string
	// Call is the call's fingerprint, by which Release finds the hold. It may repeat.
	Call   string
	Amount decimal.Decimal
	// Note is UTF-8 that Held gives back.
	Note []byte
}

// Ticket is what it takes to cancel a hold. It shows nothing of a customer.
type Ticket struct {
	Book    contract.Term `json:"book"`
	Account contract.Term `json:"account"`
	ID      string        `json:"id"`
	// Former is where the hold is instead during an overlap.
	Former contract.Term `json:"former,omitempty"`
}

// Ticket returns the ticket that a hold has in this account.
func (a Account) Ticket(hold Hold) Ticket {
	return Ticket{a.book(), a.name(), string(contract.NewTerm("call", hold.Call) + contract.NewTerm("hold", hold.ID)), a.formerKey()}
}

// Claim asks for holds in one account, all or none.
type Claim struct {
	Account
	// Choices are alternatives, of which the agent will take one. Each must fit
	// the allowance by itself, and all are held until the others are cancelled.
	Choices [][]Hold
	// At is now when zero.
	At time.Time
	Allowance
	// Exclusive refuses the claim if a conversation's account has any hold but those in Seen.
	Exclusive bool
	Seen      []Ticket
	// Conversation and Customer are optional, and let Erase find an account that has notes. A claim with no holds only names them.
	Conversation, Customer string
}

// Allowance is what an account may hold within a sliding window. Nil is no bound.
type Allowance struct {
	Window    time.Duration
	MaxCalls  *int
	MaxAmount *decimal.Decimal
}

// Tickets returns the tickets of all the claim's holds.
func (c Claim) Tickets() (tickets []Ticket) {
	for _, hold := range slices.Concat(c.Choices...) {
		if ticket := c.Ticket(hold); !slices.Contains(tickets, ticket) {
			tickets = append(tickets, ticket)
		}
	}
	return tickets
}

// Reserve grants the claim if it fits, atomically across the gateways that share the store. While the
// account can't be read it returns an error, and takes the holds back later if the store did receive them.
func (s *Store) Reserve(ctx context.Context, claim Claim) (granted bool, err error) {
	posting, fits, err := claim.posting()
	if err != nil || !fits {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	shared, err := s.locate(ctx, claim.Account)
	if err != nil {
		return false, err
	}
	if shared {
		granted, err = s.postShared(ctx, claim.Account, posting)
	} else {
		granted, err = s.backend.Post(ctx, posting)
	}
	if err != nil {
		s.undo.add(claim.Tickets())
	}
	return granted, err
}

// posting turns the allowance into the room that must be left. fits is false if even an empty account lacks it.
func (c Claim) posting() (p contract.Posting, fits bool, err error) {
	if c.Subject == "" || c.Window <= 0 {
		return p, false, fmt.Errorf("%w: a claim needs a subject and a positive window", ErrInvalid)
	}
	p = contract.Posting{
		Book: c.book(), Account: c.name(), Now: cmp.Or(c.At, time.Now()), Window: c.Window,
		Exclusive: c.Exclusive, Owners: contract.Owners(c.Conversation, c.Customer),
	}
	for _, ticket := range c.Seen {
		p.Seen = append(p.Seen, ticket.ID)
	}
	var calls int
	var amount decimal.Decimal
	for _, choice := range c.Choices {
		var sum decimal.Decimal
		for _, hold := range choice {
			if exponent := hold.Amount.Exponent(); hold.ID == "" || hold.Amount.IsNegative() || max(exponent, -exponent) > maxExponent {
				return p, false, fmt.Errorf("%w: a hold needs an id, and an amount that is neither negative nor out of range", ErrInvalid)
			}
			row := contract.Hold{ID: c.Ticket(hold).ID, At: p.Now, Amount: ledgerAmount(hold.Amount), Note: hold.Note}
			if sum = sum.Add(row.Amount); !slices.ContainsFunc(p.Add, func(added contract.Hold) bool { return added.ID == row.ID }) {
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

// Held is a hold that an account has.
type Held struct {
	Ticket
	Note []byte
}

// Held lists an account's holds, oldest first.
func (s *Store) Held(ctx context.Context, account Account) ([]Held, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	book, name := account.book(), account.name()
	rows, err := s.backend.Holds(ctx, book, string(name))
	slices.SortStableFunc(rows, func(a, b contract.Hold) int { return a.At.Compare(b.At) })
	held := make([]Held, len(rows))
	for i, row := range rows {
		held[i] = Held{Ticket{book, name, row.ID, account.formerKey()}, row.Note}
	}
	return held, err
}

// Cancel undoes holds whose calls will not be made, even if ctx is already done.
// If it fails, it is tried again in the background until the store closes.
func (s *Store) Cancel(ctx context.Context, tickets ...Ticket) error {
	for i, ticket := range tickets {
		if err := s.drop(context.WithoutCancel(ctx), ticket); err != nil {
			s.undo.add(tickets[i:])
			return err
		}
	}
	return nil
}

func (s *Store) drop(ctx context.Context, ticket Ticket) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if ticket.Former != "" && s.Overlaps() {
		if err := s.dropShared(ctx, ticket.Former, ticket.ID); err != nil {
			return err
		}
	}
	return s.backend.Drop(ctx, ticket.Book, ticket.Account, []string{ticket.ID})
}

// Release frees the oldest hold with the fingerprint call, because that call failed.
// A failed call is seen again in every later request, so token names the failure:
// it frees at most one hold, and is spent even if none matched.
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
	holds, err := s.backend.Holds(ctx, account.book(), string(account.name()+contract.NewTerm("call", call)))
	if err != nil {
		return err
	}
	freed := noHold
	if holds = slices.DeleteFunc(holds, func(hold contract.Hold) bool { return time.Since(hold.At) >= window }); len(holds) > 0 {
		freed = slices.MinFunc(holds, func(a, b contract.Hold) int { return a.At.Compare(b.At) }).ID
	}
	if freed, err = s.spend(ctx, account, contract.NewTerm("token", token), freed, window); err != nil || freed == noHold {
		return err
	}
	return s.backend.Drop(ctx, account.book(), account.name(), []string{freed})
}

const noHold = "none"

// spend ties a token to a hold, unless it is tied already, and returns the one that it is tied to.
func (s *Store) spend(ctx context.Context, account Account, token contract.Term, hold string, window time.Duration) (tied string, err error) {
	err = s.backend.Update(ctx, account.mark(string(token)), func(current []byte) (*contract.Value, error) {
		tied = cmp.Or(string(current), hold)
		return &contract.Value{Data: []byte(tied), TTL: window + tokenGrace}, nil
	})
	return tied, err
}

// mark is the key of a value that says that something has been done to an account.
func (a Account) mark(what string) contract.Term {
	return contract.NewTerm("mark", string(a.book()), string(a.name()), what)
}
