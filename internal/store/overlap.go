package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Overlaps reports whether gateways of the first release may share the store, as in a rolling upgrade.
// Whatever they need must then be kept as they keep it.
func (s *Store) Overlaps() bool { return s.redis != nil && s.redis.Overlaps() }

// locate reports whether an account is shared with the first release, and so is still counted
// in schema 1, where both see each other's entries at once. If not, it is now in the ledger.
func (s *Store) locate(ctx context.Context, account Account) (shared bool, err error) {
	if account.formerKey() != "" && s.Overlaps() {
		// Redis may not have been asked yet.
		if err := s.redis.Ping(ctx); err != nil || s.Overlaps() {
			return true, err
		}
	}
	return false, s.carryOver(ctx, account)
}

// postShared is Reserve in schema 1, where each spelling of a subject has its own value. Only one value can
// be swapped atomically, so the others are read again afterwards: of two reservations that race, one sees the other.
func (s *Store) postShared(ctx context.Context, account Account, reservation contract.Reservation) (granted bool, err error) {
	others, err := s.otherSpellings(ctx, account)
	if err != nil {
		return false, err
	}
	var before []formerClaim
	err = s.changeShared(ctx, account.formerKey(), func(accounts map[string]formerAccount) bool {
		counted := accounts[contract.Clean(account.Limit)]
		before = slices.DeleteFunc(counted.Claims, func(c formerClaim) bool {
			return slices.ContainsFunc(reservation.Add, func(entry contract.Entry) bool { return entry.ID == c.entry() })
		})
		if granted = hasRoom(reservation, slices.Concat(before, others)); !granted {
			return false
		}
		counted.Keep = max(counted.Keep, reservation.Window)
		counted.Claims = slices.DeleteFunc(slices.Clone(before), func(c formerClaim) bool { return reservation.Now.Sub(c.At) >= counted.Keep })
		for _, entry := range reservation.Add {
			call, id := entry.ID[:len(entry.ID)/2], entry.ID[len(entry.ID)/2:]
			counted.Claims = append(counted.Claims, formerClaim{contract.Term(id), contract.Term(call), entry.Amount, entry.At})
		}
		accounts[contract.Clean(account.Limit)] = counted
		return true
	})
	if err != nil || !granted {
		return false, err
	}
	if others, err = s.otherSpellings(ctx, account); err != nil || hasRoom(reservation, slices.Concat(before, others)) {
		return err == nil, err
	}
	for _, entry := range reservation.Add {
		if err := s.dropShared(ctx, account.formerKey(), entry.ID); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s *Store) otherSpellings(ctx context.Context, account Account) (claims []formerClaim, _ error) {
	for _, key := range account.formerKeys() {
		if key == account.formerKey() {
			continue
		}
		accounts, err := formerAccounts(ctx, s.backend, key)
		if err != nil {
			return nil, err
		}
		claims = append(claims, accounts[contract.Clean(account.Limit)].Claims...)
	}
	return claims, nil
}

func hasRoom(reservation contract.Reservation, claims []formerClaim) bool {
	calls, amount := 0, decimal.Zero
	for _, claim := range claims {
		if reservation.Now.Sub(claim.At) < reservation.Window {
			calls, amount = calls+1, amount.Add(claim.Amount)
		}
	}
	return (reservation.MostCalls == nil || calls <= *reservation.MostCalls) && (reservation.MostAmount == nil || !amount.GreaterThan(*reservation.MostAmount))
}

func (s *Store) dropShared(ctx context.Context, key contract.Term, entry string) error {
	return s.changeShared(ctx, key, func(accounts map[string]formerAccount) bool {
		for limit, counted := range accounts {
			if at := slices.IndexFunc(counted.Claims, func(c formerClaim) bool { return c.entry() == entry }); at >= 0 {
				counted.Claims = slices.Delete(counted.Claims, at, at+1)
				accounts[limit] = counted
				return true
			}
		}
		return false
	})
}

func (s *Store) releaseShared(ctx context.Context, account Account, call, token contract.Term, window time.Duration) error {
	return s.changeShared(ctx, account.formerKey(), func(accounts map[string]formerAccount) bool {
		counted := accounts[contract.Clean(account.Limit)]
		if _, spent := counted.Tokens[token]; spent {
			return false
		}
		if at := slices.IndexFunc(counted.Claims, func(c formerClaim) bool { return c.Call == call && time.Since(c.At) < window }); at >= 0 {
			counted.Claims = slices.Delete(counted.Claims, at, at+1)
		}
		if counted.Tokens == nil {
			counted.Tokens = map[contract.Term]time.Time{}
		}
		counted.Keep, counted.Tokens[token] = max(counted.Keep, window), time.Now()
		accounts[contract.Clean(account.Limit)] = counted
		return true
	})
}

// changeShared changes one subject's accounts in schema 1, atomically with the first release's gateways.
func (s *Store) changeShared(ctx context.Context, key contract.Term, change func(map[string]formerAccount) (changed bool)) error {
	return s.backend.Update(ctx, key, func(current []byte) (*contract.Value, error) {
		accounts := map[string]formerAccount{}
		if current != nil && (json.Unmarshal(current, &accounts) != nil || accounts == nil) {
			return nil, errDamagedCount
		}
		if !change(accounts) {
			return nil, nil
		}
		var ttl time.Duration
		for _, counted := range accounts {
			if ttl = max(ttl, counted.Keep); len(counted.Tokens) > 0 {
				ttl = max(ttl, counted.Keep+tokenGrace)
			}
		}
		data, err := json.Marshal(accounts)
		return &contract.Value{Data: data, TTL: ttl}, err
	})
}
