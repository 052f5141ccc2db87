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

// undoList holds the cancellations that the store has yet to take.
type undoList struct {
	mu      sync.Mutex
	tickets []Ticket
}

func (u *undoList) add(tickets []Ticket) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tickets = append(u.tickets, tickets[:min(len(tickets), maxUndo-len(u.tickets))]...)
}

func (u *undoList) take() (tickets []Ticket) {
	u.mu.Lock()
	defer u.mu.Unlock()
	tickets, u.tickets = u.tickets, nil
	return tickets
}

func (s *Store) retryUndo(ctx context.Context) {
	for tickets := s.undo.take(); len(tickets) > 0; tickets = tickets[1:] {
		if s.drop(ctx, tickets[0]) != nil {
			s.undo.add(tickets)
			return
		}
	}
}
