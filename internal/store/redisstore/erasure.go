package redisstore

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// erasureTTL is how long a gateway can be away and still learn of an erasure.
const erasureTTL = 30 * 24 * time.Hour

// erasedKey marks an owner's records as erased: all of them, or with unnamed set
// only those that name no customer.
func erasedKey(owner contract.Term, unnamed bool) string {
	if unnamed {
		return "backstop:erased:unnamed:" + string(owner)
	}
	return "backstop:erased:" + string(owner)
}

// MarkErased tells every gateway that an owner's records up to now must not be
// delivered from its outbox. With unnamed set, that spares those that name a customer.
func (s *Store) MarkErased(ctx context.Context, owner contract.Term, unnamed bool) error {
	return s.client.Set(ctx, erasedKey(owner, unnamed), time.Now().UnixMicro(), erasureTTL).Err()
}

// Erased reports for each summary whether a later erasure covers it.
func (s *Store) Erased(ctx context.Context, summaries []contract.Summary) ([]bool, error) {
	pipe := s.client.Pipeline()
	marks := make([][]*redis.StringCmd, len(summaries))
	for i, summary := range summaries {
		for _, owner := range contract.Owners(summary.Conversation, summary.Customer) {
			marks[i] = append(marks[i], pipe.Get(ctx, erasedKey(owner, false)))
			if summary.Customer == "" {
				marks[i] = append(marks[i], pipe.Get(ctx, erasedKey(owner, true)))
			}
		}
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	covered := make([]bool, len(summaries))
	for i, summary := range summaries {
		for _, mark := range marks[i] {
			at, err := mark.Int64()
			if err != nil && !errors.Is(err, redis.Nil) {
				return nil, err
			}
			covered[i] = covered[i] || err == nil && summary.Time.UnixMicro() <= at
		}
	}
	return covered, nil
}
