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

	"github.com/redis/go-redis/v9"
)

// ErrRefused reports credentials that Redis rejects, which waiting won't mend.
var ErrRefused = errors.New("the credentials were refused")

// Store is a connection to Redis. Its own Log has the penalties.
type Store struct {
	*Log
	// Faults and Actions have streams of their own, so that readers of the penalties' streams see only penalties.
	Faults, Actions *Log

	client redis.UniversalClient
	name   string
	logger *slog.Logger
	// checked is set once Redis has answered with a schema that this build knows.
	checked atomic.Bool
	warned  atomic.Bool
	// updateLocks make this gateway's updates of one key take turns. A key's hash picks its lock.
	updateLocks [1024]chan struct{}
}

// New prepares a store. It does not connect until it is used.
func New(config Config, logger *slog.Logger) (*Store, error) {
	client, name, err := connect(config)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL can't be used: %w", err)
	}
	s := &Store{client: client, name: name, logger: logger}
	s.Log, s.Faults, s.Actions = &Log{s, "penalties", "ids"}, &Log{s, "faults", "fault-ids"}, &Log{s, "actions", "action-ids"}
	client.AddHook(checkpoint{s})
	for i := range s.updateLocks {
		s.updateLocks[i] = make(chan struct{}, 1)
	}
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// Ping reports whether Redis answers, with a schema that this build knows.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Outdated(ctx)
	return err
}

// Sweep does nothing, since Redis expires values itself.
func (s *Store) Sweep(context.Context) error { return nil }

func (s *Store) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, redis.Nil):
		return err
	case redis.IsAuthError(err):
		return fmt.Errorf("%s: %w: %w", s.name, ErrRefused, err)
	default:
		return fmt.Errorf("%s: %w", s.name, err)
	}
}

// eachPrimary visits the one server, or all the primaries of a Cluster at once.
func (s *Store) eachPrimary(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, visit)
	}
	return visit(context.WithValue(ctx, exempt{}, true), s.client.(*redis.Client))
}

// WarnOfDataLoss warns, once, about settings under which Redis loses what it is given.
func (s *Store) WarnOfDataLoss(ctx context.Context) {
	if !s.warned.Swap(true) {
		_ = s.eachPrimary(ctx, func(ctx context.Context, node *redis.Client) error {
			s.warnOfDataLoss(ctx, node)
			return nil
		})
	}
}

func (s *Store) warnOfDataLoss(ctx context.Context, node *redis.Client) {
	name := s.name
	if node != s.client {
		name = node.Options().Addr
	}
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
