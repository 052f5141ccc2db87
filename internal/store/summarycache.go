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

// summaryCacheIdle is how long a cache outlasts its last reader.
const summaryCacheIdle = 5 * time.Minute

// summaryCache keeps a log's summaries, without their reasons and lessons, so that an open console
// can count them all at each poll and read only those that are new.
type summaryCache struct {
	// syncing lets one reader at a time go to the store, and mu is never held meanwhile.
	syncing sync.Mutex

	mu sync.Mutex
	// summaries are in order of position. None is changed, since readers share them.
	summaries []*contract.Summary
	used      time.Time
	// edits counts the changes made here, any of which may be missing from a scan under way.
	edits int
}

// current returns every summary of the log.
func (m *summaryCache) current(ctx context.Context, from contract.Log) ([]*contract.Summary, error) {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.mu.Lock()
	summaries, edits := slices.Clone(m.summaries), m.edits
	m.used = time.Now()
	m.mu.Unlock()

	summaries, err := catchUp(ctx, from, summaries)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.edits == edits {
		m.summaries = slices.Clone(summaries) // even after an error, so that a long first reading goes on from here
	}
	return summaries, err
}

func catchUp(ctx context.Context, from contract.Log, summaries []*contract.Summary) ([]*contract.Summary, error) {
	summaries, err := appendNewer(ctx, from, summaries)
	if err != nil {
		return summaries, err
	}
	count, err := from.Count(ctx)
	if err != nil || count >= len(summaries) {
		return summaries, err
	}
	// Retention takes the oldest, and only an erasure needs everything read again.
	oldest, err := from.Scan(ctx, contract.Span{Term: contract.Everything, Limit: 1})
	if err != nil || len(oldest) == 0 {
		return nil, err
	}
	if first, _ := findPosition(summaries, oldest[0].Position); len(summaries)-first <= count {
		return summaries[first:], nil
	}
	return appendNewer(ctx, from, nil)
}

func appendNewer(ctx context.Context, from contract.Log, summaries []*contract.Summary) ([]*contract.Summary, error) {
	for span := (contract.Span{Term: contract.Everything, Limit: feedback.MaxLimit}); ctx.Err() == nil; {
		if len(summaries) > 0 {
			span.After = summaries[len(summaries)-1].Position
		}
		newer, err := from.Scan(ctx, span)
		for i := range newer {
			summary := &newer[i]
			summary.Reason, summary.Lesson, summary.StreamID = "", "", ""
			summaries = append(summaries, summary)
		}
		if err != nil || len(newer) < span.Limit {
			return summaries, err
		}
	}
	return summaries, ctx.Err()
}

func findPosition(summaries []*contract.Summary, position uint64) (at int, found bool) {
	return slices.BinarySearchFunc(summaries, position, func(e *contract.Summary, position uint64) int { return cmp.Compare(e.Position, position) })
}

func withLabel(summary *contract.Summary, label feedback.Label) *contract.Summary {
	if summary.Label != label {
		summary = new(*summary)
		summary.Label = label
	}
	return summary
}

func (m *summaryCache) relabel(position uint64, label feedback.Label) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.edits++
	if at, found := findPosition(m.summaries, position); found {
		m.summaries[at] = withLabel(m.summaries[at], label)
	}
}

// dropAfter empties a cache that has gone unread for so long.
func (m *summaryCache) dropAfter(idle time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.used) >= idle {
		m.summaries = nil
		m.edits++
	}
}
