package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// ErrLost reports that Redis no longer has the ledger, so that any order could be paid again.
var ErrLost = errors.New("the data in Redis was lost, so pay-outs are stopped: restore it, or run `backstop actions resume` to go on without it")

// forever is the lifetime of a value that must not expire.
const forever = 100 * 365 * 24 * time.Hour

// lossWatch knows the identity that Redis had when this gateway last asked. The
// disk keeps it too, so that a loss is noticed even if the gateway was down.
type lossWatch struct {
	mu       sync.Mutex
	identity string
	lost     atomic.Bool
}

// CheckIntact asks Redis whether it still has its data, and returns ErrLost from a loss until Resume. Call it after
// reading the ledger, so that no loss can come between. The embedded store is checked when it opens instead.
func (s *Store) CheckIntact(ctx context.Context) error { return s.checkIntact(ctx, false) }

// Resume lets every gateway pay out again after a loss.
func (s *Store) Resume(ctx context.Context) error { return s.checkIntact(ctx, true) }

// Lost reports whether the latest check, which is at most seconds old, found a loss.
func (s *Store) Lost() bool { return s.loss.lost.Load() }

func (s *Store) checkIntact(ctx context.Context, resume bool) error {
	if s.redis == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.loss.mu.Lock()
	known := s.loss.identity
	s.loss.mu.Unlock()
	identity, lost, err := s.redis.Identify(ctx, known, resume)
	if err != nil {
		return err
	}
	if identity != known {
		s.rememberIdentity(ctx, identity)
	}
	if changed := s.loss.lost.Swap(lost) != lost; changed && lost {
		s.options.Logger.Error(ErrLost.Error())
	} else if changed {
		s.options.Logger.Info("pay-outs go on after the loss of the data in Redis")
	}
	if lost {
		return ErrLost
	}
	return nil
}

func (s *Store) identityKey() contract.Term { return contract.NewTerm("identity", s.redis.Name()) }

func (s *Store) rememberIdentity(ctx context.Context, identity string) {
	s.loss.mu.Lock()
	defer s.loss.mu.Unlock()
	if s.loss.identity = identity; s.disk == nil {
		return
	}
	if err := s.disk.Put(ctx, s.identityKey(), contract.Value{Data: []byte(identity), TTL: forever}); err != nil {
		s.options.Logger.Warn("if Redis loses its data while this gateway is down, it may not notice", "error", err)
	}
}

func (s *Store) recallIdentity(ctx context.Context) error {
	if s.disk == nil {
		return nil
	}
	identity, _, err := s.disk.Fetch(ctx, s.identityKey())
	s.loss.identity = string(identity)
	return err
}
