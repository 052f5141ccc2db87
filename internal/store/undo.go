package store

import (
	"context"
	"sync"
	"time"
)

const (
	undoRetry = time.Second
	maxUndo   = 10_000
)

// undoList entries the cancellations that the store has yet to take.
type undoList struct {
	mu   sync.Mutex
	refs []EntryRef
}

func (u *undoList) add(refs []EntryRef) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.refs = append(u.refs, refs[:min(len(refs), maxUndo-len(u.refs))]...)
}

func (u *undoList) take() (refs []EntryRef) {
	u.mu.Lock()
	defer u.mu.Unlock()
	refs, u.refs = u.refs, nil
	return refs
}

func (s *Store) retryUndo(ctx context.Context) {
	for refs := s.undo.take(); len(refs) > 0; refs = refs[1:] {
		if s.drop(ctx, refs[0]) != nil {
			s.undo.add(refs)
			return
		}
	}
}
