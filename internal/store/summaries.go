package store

import (
	"context"
	"errors"
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/redisstore"
)

// Summary is a record without its conversation. Those from Summaries are shared, and have no Reason.
type Summary = contract.Summary

// Summaries returns a summary of every penalty and then every fault, in the order in which they were stored.
// It reads no record, so its cost doesn't grow with their size.
func (s *Store) Summaries(ctx context.Context) ([]*Summary, error) {
	// Ping has a short timeout, so a Redis that hangs fails here and not at the caller's deadline.
	if s.redis != nil {
		if err := s.Ping(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.backend.migrate(ctx); err != nil {
		return nil, err
	}
	penalties, err := s.penalties.summaries(ctx)
	if err != nil {
		return nil, err
	}
	faults, err := s.faults.cache.current(ctx, s.faults.log)
	return slices.Concat(penalties, faults), err
}

// ActionSummaries is Summaries for actions.
func (s *Store) ActionSummaries(ctx context.Context) ([]*Summary, error) {
	return s.actions.summaries(ctx)
}

// summaries reads Redis's labels each time, since another gateway may have changed any.
func (c *collection) summaries(ctx context.Context) ([]*Summary, error) {
	all, err := c.cache.current(ctx, c.log)
	shared, isRedis := c.log.(*redisstore.Log)
	if err != nil || !isRedis {
		return all, err
	}
	labels, err := shared.Labels(ctx)
	for i, stored := range all {
		all[i] = withLabel(stored, feedback.Label(labels[stored.ID]))
	}
	return all, err
}

// WithReasons returns the summaries with their reasons, and leaves out any whose record has gone.
func (s *Store) WithReasons(ctx context.Context, summaries []*Summary) (complete []Summary, _ error) {
	for _, summary := range summaries {
		log := s.penalties.log
		if summary.Outcome.Blameless() {
			log = s.faults.log
		}
		stored, err := log.Find(ctx, summary.ID)
		if errors.Is(err, feedback.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		// A record of schema 1 that was lost before the migration has nothing to show.
		if stored.Outcome != "" {
			complete = append(complete, stored)
		}
	}
	return complete, nil
}

// Wrote reports whether this process added the record.
func (s *Store) Wrote(summary *Summary) bool { return summary.Writer == s.writer }
