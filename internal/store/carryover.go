package store

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// v1Count is a limit's count in schema 1, which kept all of a subject's counts in one value, by the limit's name.
// That value's key is a digest of the subject as it was spelt, so no migration can tell whose it is.
type v1Count struct {
	Keep    time.Duration `json:"keep"`
	Entries []v1Entry     `json:"claims"`
}

// v1CountStart matches the start of such a value, as in {"daily":{"keep":86400000000000.
var v1CountStart = regexp.MustCompile(`^\{"[^"]*":\{"keep":`)

type v1Entry struct {
	ID     contract.Term   `json:"id"`
	Call   contract.Term   `json:"call"`
	Amount decimal.Decimal `json:"amount"`
	At     time.Time       `json:"at"`
}

func (e v1Entry) ledgerID() string { return string(e.Call + e.ID) }

// v1Keys lists where the backend may have counted an account in schema 1: under the subject's spelling at hand,
// and under the usual other ones. It lists none if the backend never had such counts, or they have all expired.
func (b *backend) v1Keys(account Account) (keys []contract.Term) {
	if account.Shop != "" || !b.mayHaveV1Counts() {
		return nil
	}
	var spellings []string
	switch account.Kind {
	case Agent:
		spellings = []string{"agent " + account.Subject}
	case Customer:
		spellings = usualSpellings(account.Subject)
	}
	for _, spelling := range spellings {
		keys = append(keys, contract.NewTerm("ledger", spelling))
	}
	return keys
}

// usualSpellings lists a customer as given, and in each usual case with and without a #.
func usualSpellings(customer string) []string {
	spellings, lower := []string{customer}, contract.PlainCustomer(customer)
	_, initial := utf8.DecodeRuneInString(lower)
	for _, spelling := range []string{strings.TrimPrefix(strings.TrimSpace(customer), "#"), lower, strings.ToUpper(lower), strings.ToUpper(lower[:initial]) + lower[initial:]} {
		spellings = append(spellings, spelling, "#"+spelling)
	}
	return slices.Compact(slices.Sorted(slices.Values(spellings)))
}

func (b *backend) v1Counts(ctx context.Context, key contract.Term) (counts map[string]v1Count, err error) {
	data, found, err := b.Fetch(ctx, key)
	if found && json.Unmarshal(data, &counts) != nil {
		return nil, errors.New("the stored count is damaged")
	}
	return counts, err
}

// carryOver copies an account's counts of schema 1 into the ledger, the first time that this gateway uses the account.
func (s *Store) carryOver(ctx context.Context, account Account) error {
	keys := s.backend.v1Keys(account)
	if len(keys) == 0 || s.carried.Contains(account) {
		return nil
	}
	for _, key := range keys {
		counts, err := s.backend.v1Counts(ctx, key)
		if count, found := counts[contract.Clean(account.Limit)]; err == nil && found {
			err = s.carry(ctx, account, key, count)
		}
		if err != nil {
			return err
		}
	}
	s.carried.Add(account, struct{}{})
	return nil
}

// carry copies one count, and leaves its value to expire. Each step can be repeated. It ends by listing
// what it copied in a marker, so that an entry that is later released isn't copied again.
func (s *Store) carry(ctx context.Context, account Account, key contract.Term, count v1Count) error {
	marker := contract.NewTerm("mark", string(account.book()), string(account.name()), string(key))
	data, _, err := s.backend.Fetch(ctx, marker)
	if err != nil {
		return err
	}
	earlier := strings.Fields(string(data))
	copied := slices.Clone(earlier)
	reservation := contract.Reservation{Book: account.book(), Account: account.name(), Now: time.Now(), Window: count.Keep}
	for _, entry := range count.Entries {
		if !slices.Contains(earlier, string(entry.ID)) {
			copied = append(copied, string(entry.ID))
			reservation.Add = append(reservation.Add, contract.Entry{ID: entry.ledgerID(), At: entry.At, Amount: ledgerAmount(entry.Amount)})
		}
	}
	if len(reservation.Add) == 0 {
		return nil
	} else if _, err := s.backend.Reserve(ctx, reservation); err != nil {
		return err
	}
	return s.backend.Put(ctx, marker, contract.Value{Data: []byte(strings.Join(copied, " ")), TTL: count.Keep})
}
