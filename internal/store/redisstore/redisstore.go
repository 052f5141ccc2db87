// Package redisstore keeps the store in Redis 7.0 or later, or Valkey: alone,
// under Sentinel or as a Cluster. Open it through package store, which adds the
// outbox. docs/penalties.md describes the keys.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	schemaKey = "backstop:schema"
	// overlapKey exists for overlapPeriod after an upgrade, while older gateways may still be running.
	overlapKey    = "backstop:overlap"
	overlapPeriod = 24 * time.Hour
)

var compareAndMark = redis.NewScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end return 1`)

// ErrRefused reports credentials that Redis rejects, which waiting won't mend.
var ErrRefused = errors.New("the credentials were refused")

// Store is a connection to Redis. Its own Log holds the penalties.
type Store struct {
	*Log
	// Faults holds the records of failed checks, which no reader of the penalties' streams meets.
	Faults *Log

	client redis.UniversalClient
	name   string
	logger *slog.Logger
	// checked is set once Redis has answered with a schema that this build knows.
	checked atomic.Bool
	// overlapEnd is in Unix milliseconds.
	overlapEnd atomic.Int64
	warned     atomic.Bool
	turns      [1024]chan struct{}
}

// New prepares a store. It does not connect until it is used.
func New(config Config, logger *slog.Logger) (*Store, error) {
	client, name, err := connect(config)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL can't be used: %w", err)
	}
	s := &Store{client: client, name: name, logger: logger}
	s.Log, s.Faults = &Log{s, "penalties", "ids"}, &Log{s, "faults", "fault-ids"}
	for i := range s.turns {
		s.turns[i] = make(chan struct{}, 1)
	}
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// Ping reports whether Redis answers, with a schema that this build knows.
func (s *Store) Ping(ctx context.Context) error { return s.explain(s.checkSchema(ctx)) }

// Sweep does nothing, since Redis expires values itself.
func (s *Store) Sweep(context.Context) error { return nil }

// do runs work, after checking the schema if Redis was down when the store opened.
func (s *Store) do(ctx context.Context, work func() error) error {
	if !s.checked.Load() {
		if err := s.Ping(ctx); err != nil {
			return err
		}
	}
	return s.explain(work())
}

func (s *Store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case redis.IsAuthError(err):
		return fmt.Errorf("%s: %w: %w", s.name, ErrRefused, err)
	default:
		return fmt.Errorf("%s: %w", s.name, err)
	}
}

func (s *Store) checkSchema(ctx context.Context) error {
	stored, err := s.client.Get(ctx, schemaKey).Result()
	if errors.Is(err, redis.Nil) {
		if err := s.client.SetNX(ctx, schemaKey, contract.Schema, 0).Err(); err != nil {
			return err
		}
		stored, err = s.client.Get(ctx, schemaKey).Result()
	}
	if err != nil {
		return err
	}
	older, err := contract.CheckSchema(stored)
	if older {
		err = s.upgrade(ctx, stored)
	}
	if err == nil && s.Overlaps() {
		var left time.Duration
		if left, err = s.client.PTTL(ctx, overlapKey).Result(); err != nil {
			return err
		}
		s.overlapEnd.Store(time.Now().Add(left).UnixMilli())
	}
	s.checked.Store(err == nil)
	return err
}

// upgrade begins the overlap first, so that no gateway finds the new schema without it.
func (s *Store) upgrade(ctx context.Context, stored string) error {
	if err := s.client.SetNX(ctx, overlapKey, stored, overlapPeriod).Err(); err != nil {
		return err
	}
	return compareAndMark.Run(ctx, s.client, []string{schemaKey}, stored, contract.Schema).Err()
}

// Overlaps reports whether gateways of the first release may be using this Redis. Until it has answered, they may.
func (s *Store) Overlaps() bool {
	return !s.checked.Load() || time.Now().UnixMilli() < s.overlapEnd.Load()
}

// WarnOfDataLoss warns, once, about settings under which Redis loses what it is given.
func (s *Store) WarnOfDataLoss(ctx context.Context) {
	if s.warned.Swap(true) {
		return
	}
	if nodes, ok := s.client.(*redis.ClusterClient); ok {
		_ = nodes.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
			s.warnOfDataLoss(ctx, node, node.Options().Addr)
			return nil
		})
		return
	}
	s.warnOfDataLoss(ctx, s.client, s.name)
}

func (s *Store) warnOfDataLoss(ctx context.Context, node redis.Cmdable, name string) {
	// Hosted services often hide CONFIG, so it is asked only for what INFO lacks.
	info, err := node.Info(ctx, "persistence", "memory").Result()
	if err != nil {
		s.logger.Warn("can't tell whether Redis keeps penalties on disk", "redis", name, "error", err)
		return
	}
	if strings.Contains(info, "aof_enabled:0") {
		save, err := node.ConfigGet(ctx, "save").Result()
		if schedule, told := save["save"]; err == nil && told && schedule == "" {
			s.logger.Warn("Redis keeps nothing on disk, so its restart loses every penalty and limit count: set appendonly yes", "redis", name)
		} else {
			s.logger.Warn("Redis has no append-only file, so its crash loses the penalties since its last snapshot: set appendonly yes", "redis", name)
		}
	}
	if !strings.Contains(info, "maxmemory:0\r") && !strings.Contains(info, "maxmemory_policy:noeviction") {
		s.logger.Warn("Redis evicts keys when it is full, which would reset limit counts: set maxmemory-policy noeviction", "redis", name)
	}
}
