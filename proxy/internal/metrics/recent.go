package metrics

import (
	"strings"
	"sync"
	"unique"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/internal/guard"
)

// Ending is how a request ended. It holds nothing that a customer wrote.
type Ending struct {
	// Decision is as X-Backstop-Decision gives it, and is empty if none was made.
	Decision string `json:"decision,omitempty"`
	Rules    string `json:"rules,omitempty"`
	Shadow   bool   `json:"shadow,omitempty"`
	// Unchecked is as X-Backstop-Unchecked gives it.
	Unchecked string `json:"unchecked,omitempty"`
	// Error is the code of the error that the agent was sent, with its Status.
	Error  string `json:"error,omitempty"`
	Status int    `json:"status,omitempty"`
}

// Endings remembers one process's latest requests, so that an id with no record can still be explained.
type Endings struct {
	mu sync.Mutex
	// The two are apart so that a busy hour can't push out the one that failed.
	allowed, others ring
}

const ringSize = 1 << 16

type ring struct {
	rows []endingRow
	next int
}

type endingRow struct {
	id     uuid.UUID
	ending unique.Handle[Ending]
}

func endingOf(outcome *guard.Outcome) Ending {
	return Ending{Decision: outcome.Name(), Rules: strings.Join(outcome.Rules(), ","), Shadow: outcome.Shadow, Unchecked: string(outcome.Final().Unchecked)}
}

// Add notes how the request with an id ended.
func (e *Endings) Add(id string, ending Ending) {
	parsed, _ := uuid.Parse(id) // the gateway made it
	row, r := endingRow{parsed, unique.Make(ending)}, &e.others
	if ending.Decision == string(guard.Allow) {
		r = &e.allowed
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.rows == nil {
		r.rows = make([]endingRow, ringSize)
	}
	r.rows[r.next], r.next = row, (r.next+1)%ringSize
}

// Find returns nil for an id that is too old, or that this process never gave.
func (e *Endings) Find(id uuid.UUID) *Ending {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, rows := range [][]endingRow{e.allowed.rows, e.others.rows} {
		for _, row := range rows {
			if row.id == id && id != uuid.Nil {
				return new(row.ending.Value())
			}
		}
	}
	return nil
}

// Failed returns the ids of the requests that ended in an error.
func (e *Endings) Failed() map[uuid.UUID]bool {
	failed := map[uuid.UUID]bool{}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, row := range e.others.rows {
		if row.id != uuid.Nil && row.ending.Value().Error != "" {
			failed[row.id] = true
		}
	}
	return failed
}
