package redisstore

import (
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

func valueKey(key contract.Term) string { return "backstop:value:" + string(key) }

// ownerKey is a sorted set of an owner's value keys, by when they expire.
func ownerKey(owner contract.Term) string { return "backstop:owner:" + string(owner) }

const ownerAdd = `
local now = redis.call('TIME')[1]
local ttl = math.ceil(ARGV[2] / 1000) + 60
redis.call('ZADD', KEYS[1], now + ttl, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if redis.call('TTL', KEYS[1]) < ttl then redis.call('EXPIRE', KEYS[1], ttl) end
return 1`

var compareAndSwap = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then
	redis.call('DEL', KEYS[1])
else
	redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end
return 1`)

func milliseconds(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

// Put stores a value.
func (s *Store) Put(ctx context.Context, key contract.Term, value contract.Value) error {
	if err := s.addToOwners(ctx, key, value.Owners, value.TTL); err != nil {
		return err
	}
	return s.client.Set(ctx, valueKey(key), value.Data, max(value.TTL, time.Millisecond)).Err()
}

// addToOwners lists a value's key under its owners. It comes before the value is written, so that no value escapes Forget.
func (s *Store) addToOwners(ctx context.Context, key contract.Term, owners []contract.Term, ttl time.Duration) error {
	pipe := s.client.Pipeline()
	for _, owner := range owners {
		pipe.Eval(ctx, ownerAdd, []string{ownerKey(owner)}, valueKey(key), milliseconds(ttl))
	}
	_, err := pipe.Exec(ctx)
	return err
}

// Fetch returns a value that has not expired.
func (s *Store) Fetch(ctx context.Context, key contract.Term) (data []byte, found bool, err error) {
	data, err = s.client.Get(ctx, valueKey(key)).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, false, nil
	}
	return data, err == nil, err
}

// Forget removes an owner's values.
func (s *Store) Forget(ctx context.Context, owner contract.Term) (count int, _ error) {
	keys, err := s.client.ZRange(ctx, ownerKey(owner), 0, -1).Result()
	for _, key := range keys {
		deleted, err := s.client.Del(ctx, key).Result()
		if err != nil {
			return count, err
		}
		count += int(deleted)
		if err := s.client.ZRem(ctx, ownerKey(owner), key).Err(); err != nil {
			return count, err
		}
	}
	return count, err
}

// Update replaces a value unless another writer got there first, in which case
// it starts again. Some writer always wins, so a race ends.
func (s *Store) Update(ctx context.Context, key contract.Term, change contract.Updater) error {
	// Writers in this gateway wait for each other, so that only separate gateways can race.
	turn := s.updateLocks[crc32.ChecksumIEEE([]byte(key))%uint32(len(s.updateLocks))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return s.explain(ctx.Err())
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		current, _, err := s.Fetch(ctx, key)
		if err != nil {
			return err
		}
		next, err := change(current)
		if err != nil || next == nil {
			return err
		}
		if err := s.addToOwners(ctx, key, next.Owners, next.TTL); err != nil {
			return err
		}
		swapped, err := compareAndSwap.Run(ctx, s.client, []string{valueKey(key)}, current, next.Data, milliseconds(next.TTL)).Bool()
		if err != nil || swapped {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return s.explain(ctx.Err())
		}
	}
}
