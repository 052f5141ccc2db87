package store

import (
	"context"
	"errors"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	retentionInterval = 30 * time.Second
	// removeBatch keeps each removal short, so that blocks aren't kept waiting.
	removeBatch = 200
	// abandonedAfter is longer than any write to Redis may take.
	abandonedAfter = 2 * deliveryTimeout
)

// Trim removes the records beyond MaxAge and MaxCount, and expired values and
// ledger entries. The store calls it when it opens and twice a minute. It leaves the
// outbox alone.
func (s *Store) Trim(ctx context.Context) error {
	for _, collection := range s.collections() {
		collection.cache.dropAfter(summaryCacheIdle)
		for _, next := range []surplus{s.tooOld, s.tooMany} {
			if err := removeAll(ctx, collection.log, next); err != nil {
				return err
			}
		}
	}
	// This comes after the removals, which a full Redis needs before it takes a write.
	if err := s.finishWrites(ctx, abandonedAfter); err != nil {
		return err
	}
	s.refreshLessons(ctx)
	return s.backend.Sweep(ctx)
}

// finishWrites indexes what a gateway that died left in Redis.
func (s *Store) finishWrites(ctx context.Context, grace time.Duration) error {
	if s.redis == nil {
		return nil
	}
	return errors.Join(s.redis.Finish(ctx, grace), s.redis.Faults.Finish(ctx, grace), s.redis.Actions.Finish(ctx, grace))
}

// maintain trims the store, and migrates a Redis that was down or full when the store opened.
func (s *Store) maintain(ctx context.Context) {
	// The outbox reports an outage, so this warns only while the store answers.
	if err := errors.Join(s.Trim(ctx), s.backend.migrate(ctx)); err != nil && ctx.Err() == nil && s.Ping(ctx) == nil {
		s.options.Logger.Warn("the store was not trimmed or migrated", "error", err)
	}
}

// surplus returns some of the summaries that a log shouldn't keep.
type surplus func(context.Context, contract.Log) ([]contract.Summary, error)

func (s *Store) tooOld(ctx context.Context, log contract.Log) ([]contract.Summary, error) {
	if s.options.MaxAge == 0 {
		return nil, nil
	}
	return log.Before(ctx, time.Now().Add(-s.options.MaxAge), removeBatch)
}

func (s *Store) tooMany(ctx context.Context, log contract.Log) ([]contract.Summary, error) {
	if s.options.MaxCount == 0 {
		return nil, nil
	}
	// Counting second means that another gateway trimming at the same moment can
	// only make this one remove too few, never too many.
	oldest, err := log.Scan(ctx, contract.Span{Term: contract.Everything, Limit: removeBatch})
	if err != nil {
		return nil, err
	}
	count, err := log.Count(ctx)
	if err != nil {
		return nil, err
	}
	return oldest[:min(max(count-s.options.MaxCount, 0), len(oldest))], nil
}

// removeAll removes what next returns until it returns nothing.
func removeAll(ctx context.Context, log contract.Log, next surplus) error {
	for ctx.Err() == nil {
		summaries, err := next(ctx, log)
		if err != nil || len(summaries) == 0 {
			return err
		}
		if err := log.Remove(ctx, summaries); err != nil {
			return err
		}
	}
	return ctx.Err()
}
