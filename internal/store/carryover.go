package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// formerAccount is a limit's count in schema 1, which kept all of a subject's in one value, under the subject as it was spelt.
type formerAccount struct {
	Keep   time.Duration               `json:"keep"`
	Claims []formerClaim               `json:"claims,omitempty"`
	Tokens map[contract.Term]time.Time `json:"tokens,omitempty"`
}

type formerClaim struct {
	ID     contract.Term   `json:"id"`
	Call   contract.Term   `json:"call"`
	Amount decimal.Decimal `json:"amount"`
	At     time.Time       `json:"at"`
}

// entry is the id that the reservation has in the ledger.
func (c formerClaim) entry() string { return string(c.Call + c.ID) }

// formerKey is where schema 1 counts an account as it is spelt, or "" if it had no such accounts.
func (a Account) formerKey() contract.Term {
	switch a.Kind {
	case Agent:
		return contract.NewTerm("ledger", "agent "+a.Subject)
	case Customer:
		return contract.NewTerm("ledger", a.Subject)
	default:
		return ""
	}
}

// formerKeys lists where schema 1 may have counted an account. Its keys are digests,
// so they can only be found from the spelling at hand and the usual other ones.
func (a Account) formerKeys() (keys []contract.Term) {
	var spellings []string
	switch bare := strings.TrimPrefix(strings.TrimSpace(a.Subject), "#"); a.Kind {
	case Agent:
		spellings = []string{"agent " + a.Subject}
	case Customer:
		spellings = []string{a.Subject}
		lower := strings.ToLower(bare)
		_, initial := utf8.DecodeRuneInString(lower)
		for _, spelling := range []string{bare, lower, strings.ToUpper(bare), strings.ToUpper(lower[:initial]) + lower[initial:]} {
			spellings = append(spellings, spelling, "#"+spelling)
		}
	}
	for _, spelling := range slices.Compact(slices.Sorted(slices.Values(spellings))) {
		keys = append(keys, contract.NewTerm("ledger", spelling))
	}
	return keys
}

// carryInterval is how long a count may go unseen that an older gateway makes after the overlap.
const carryInterval = 5 * time.Second

// carryOver moves an account's entries from schema 1 into the ledger, when it is used.
func (s *Store) carryOver(ctx context.Context, account Account) error {
	keys := account.formerKeys()
	if last, _ := s.carried.Get(account); len(keys) == 0 || time.Since(last) < carryInterval {
		return nil
	}
	for _, key := range keys {
		former, err := formerAccounts(ctx, s.backend, key)
		if counted, found := former[contract.Clean(account.Limit)]; err == nil && found {
			err = s.carry(ctx, account, key, counted)
		}
		if err != nil {
			return err
		}
	}
	s.carried.Add(account, time.Now())
	return nil
}

func formerAccounts(ctx context.Context, backend contract.Backend, key contract.Term) (accounts map[string]formerAccount, err error) {
	data, found, err := backend.Fetch(ctx, key)
	if found && json.Unmarshal(data, &accounts) != nil {
		return nil, errDamagedCount
	}
	return accounts, err
}

var errDamagedCount = errors.New("the stored count is damaged")

// carry leaves the old value to expire, since a gateway of that schema may still be counting in it.
// Each step may be repeated, and the mark keeps an entry that has since been released from coming back.
func (s *Store) carry(ctx context.Context, account Account, key contract.Term, former formerAccount) error {
	mark := account.mark(string(key))
	data, _, err := s.backend.Fetch(ctx, mark)
	if err != nil {
		return err
	}
	carried := strings.Fields(string(data))
	reservation := contract.Reservation{Book: account.book(), Account: account.name(), Now: time.Now(), Window: former.Keep}
	done := len(carried)
	for _, claim := range former.Claims {
		if !slices.Contains(carried[:done], string(claim.ID)) {
			carried = append(carried, string(claim.ID))
			reservation.Add = append(reservation.Add, contract.Entry{ID: claim.entry(), At: claim.At, Amount: ledgerAmount(claim.Amount)})
		}
	}
	for token := range former.Tokens {
		if !slices.Contains(carried[:done], string(token)) {
			carried = append(carried, string(token))
			if _, err := s.spend(ctx, account, token, noEntry, former.Keep); err != nil {
				return err
			}
		}
	}
	if len(reservation.Add) > 0 {
		if _, err := s.backend.Reserve(ctx, reservation); err != nil {
			return err
		}
	}
	if len(carried) == done {
		return nil
	}
	return s.backend.Put(ctx, mark, contract.Value{Data: []byte(strings.Join(carried, " ")), TTL: former.Keep + tokenGrace})
}
