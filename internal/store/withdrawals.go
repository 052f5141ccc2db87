package store

import (
	"context"
	"sync"
	"time"
)

const (
	withdrawalRetry = time.Second
	maxWithdrawals  = 10_000
)

// withdrawalQueue has the entries that could not be withdrawn yet.
type withdrawalQueue struct {
	mu   sync.Mutex
	refs []EntryRef
}

func (q *withdrawalQueue) add(refs []EntryRef) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.refs = append(q.refs, refs[:min(len(refs), maxWithdrawals-len(q.refs))]...)
}

func (q *withdrawalQueue) take() (refs []EntryRef) {
	q.mu.Lock()
	defer q.mu.Unlock()
	refs, q.refs = q.refs, nil
	return refs
}

func (s *Store) retryWithdrawals(ctx context.Context) {
	for refs := s.withdrawals.take(); len(refs) > 0; refs = refs[1:] {
		if s.drop(ctx, refs[0]) != nil {
			s.withdrawals.add(refs)
			return
		}
	}
}
