package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// mirrorIdle is how long a mirror outlasts its last reader.
const mirrorIdle = 5 * time.Minute

// mirror is a shelf's entries in memory, without their words, so that an open console
// can count them all at each poll and read only those that are new.
type mirror struct {
	// syncing lets one reader at a time go to the store, and mu is never held meanwhile.
	syncing sync.Mutex

	mu sync.Mutex
	// entries are in order of position. None is changed, since readers share them.
	entries []*contract.Entry
	used    time.Time
	// edits counts the changes made here, any of which may be missing from a scan under way.
	edits int
}

// current returns every entry of the shelf.
func (m *mirror) current(ctx context.Context, from *shelf) ([]*contract.Entry, error) {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.mu.Lock()
	entries, edits := slices.Clone(m.entries), m.edits
	m.used = time.Now()
	m.mu.Unlock()

	entries, err := catchUp(ctx, from, entries)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.edits == edits {
		m.entries = slices.Clone(entries) // even after an error, so that a long first reading goes on from here
	}
	return entries, err
}

func catchUp(ctx context.Context, from *shelf, entries []*contract.Entry) ([]*contract.Entry, error) {
	entries, err := appendNewer(ctx, from, entries)
	if err != nil {
		return entries, err
	}
	count, err := from.log.Count(ctx)
	if err != nil || count >= len(entries) {
		return entries, err
	}
	// Retention takes the oldest, and only an erasure needs everything read again.
	oldest, err := from.log.Scan(ctx, contract.Span{Term: contract.Everything, Limit: 1})
	if err != nil || len(oldest) == 0 {
		return nil, err
	}
	if first, _ := findPosition(entries, oldest[0].Position); len(entries)-first <= count {
		return entries[first:], nil
	}
	return appendNewer(ctx, from, nil)
}

func appendNewer(ctx context.Context, from *shelf, entries []*contract.Entry) ([]*contract.Entry, error) {
	for span := (contract.Span{Term: contract.Everything, Limit: feedback.MaxLimit}); ctx.Err() == nil; {
		if len(entries) > 0 {
			span.After = entries[len(entries)-1].Position
		}
		newer, err := from.scan(ctx, span, true)
		for _, entry := range newer {
			entry.Reason, entry.Lesson, entry.StreamID = "", "", ""
			entries = append(entries, &entry)
		}
		if err != nil || len(newer) < span.Limit {
			return entries, err
		}
	}
	return entries, ctx.Err()
}

func findPosition(entries []*contract.Entry, position uint64) (at int, found bool) {
	return slices.BinarySearchFunc(entries, position, func(e *contract.Entry, position uint64) int { return cmp.Compare(e.Position, position) })
}

func withLabel(entry *contract.Entry, label feedback.Label) *contract.Entry {
	if entry.Label != label {
		entry = new(*entry)
		entry.Label = label
	}
	return entry
}

func (m *mirror) relabel(position uint64, label feedback.Label) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.edits++
	if at, found := findPosition(m.entries, position); found {
		m.entries[at] = withLabel(m.entries[at], label)
	}
}

// dropAfter empties a mirror that has gone unread for so long.
func (m *mirror) dropAfter(idle time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.used) >= idle {
		m.entries = nil
		m.edits++
	}
}
