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

// checkpoint is the redis.Hook that every command passes. It checks the schema first
// if Redis was down when the store opened, and names the server in errors.
type checkpoint struct{ store *Store }

// exempt marks the context of the commands that go straight through: those that check the schema, open a connection or visit each primary.
type exempt struct{}

func (c checkpoint) pass(ctx context.Context, send func(context.Context) error) error {
	if ctx.Value(exempt{}) != nil {
		return send(ctx)
	}
	if !c.store.checked.Load() {
		if err := c.store.Ping(ctx); err != nil {
			return err
		}
	}
	return c.store.explain(send(context.WithValue(ctx, exempt{}, true)))
}

func (checkpoint) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c checkpoint) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return c.pass(ctx, func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (c checkpoint) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return c.pass(ctx, func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

// Outdated implements contract.Backend. It marks an empty Redis with the current schema.
func (s *Store) Outdated(ctx context.Context) (bool, error) {
	ctx = context.WithValue(ctx, exempt{}, true)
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
	return s.client.Eval(ctx, raiseSchema, []string{schemaKey}, contract.Schema).Err()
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
