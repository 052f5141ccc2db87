package redisstore

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	schemaKey = "backstop:schema"
	// scanBatch is how many keys one SCAN visits, and startBytes is how much of a value LastExpiry reads.
	scanBatch, startBytes = 1000, 512
)

const raiseSchema = `if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1]) end return 1`

// Outdated implements contract.Backend. It marks an empty Redis with the current schema.
func (s *Store) Outdated(ctx context.Context) (bool, error) {
	stored, err := s.client.Get(ctx, schemaKey).Result()
	if errors.Is(err, redis.Nil) {
		if err = s.client.SetNX(ctx, schemaKey, contract.Schema, 0).Err(); err == nil {
			stored, err = s.client.Get(ctx, schemaKey).Result()
		}
	}
	if err != nil {
		return false, s.explain(err)
	}
	outdated, err := contract.CheckSchema(stored)
	s.checked.Store(err == nil)
	return outdated, s.explain(err)
}

// MarkCurrent implements contract.Backend.
func (s *Store) MarkCurrent(ctx context.Context) error {
	return s.explain(s.client.Eval(ctx, raiseSchema, []string{schemaKey}, contract.Schema).Err())
}

// LastExpiry implements contract.Backend.
func (s *Store) LastExpiry(ctx context.Context, start *regexp.Regexp) (time.Time, error) {
	var mu sync.Mutex
	var longest time.Duration
	err := s.eachPrimary(ctx, func(ctx context.Context, node *redis.Client) error {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			keys, next, err := node.ScanType(ctx, cursor, valueKey("*"), scanBatch, "string").Result()
			if err != nil {
				return err
			}
			pipe, lives := node.Pipeline(), map[*redis.StringCmd]*redis.DurationCmd{}
			for _, key := range keys {
				lives[pipe.GetRange(ctx, key, 0, startBytes-1)] = pipe.PTTL(ctx, key)
			}
			if _, err := pipe.Exec(ctx); err != nil {
				return err
			}
			mu.Lock()
			for data, life := range lives {
				if start.MatchString(data.Val()) {
					longest = max(longest, life.Val())
				}
			}
			mu.Unlock()
			cursor = next
		}
		return nil
	})
	return time.Now().Add(longest), s.explain(err)
}
