package metrics

import (
	"sync"
	"time"
)

// ringSize is the most buckets in a series.
const ringSize = 60

// bucketWidths reach from a demo that lasts under a second to a gateway that has run for two months.
var bucketWidths = [...]time.Duration{
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond,
	10 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

// Activity counts one process's completions over time in a fixed amount of memory, for the console.
type Activity struct {
	mu          sync.Mutex
	first, last time.Time
	rings       [len(bucketWidths)][ringSize]slot
}

type slot struct {
	// number counts widths since 1970, and tells a slot from the one a lap before it.
	number int64
	Counts
}

// Counts is what happened in a stretch of time.
type Counts struct {
	Completions int `json:"completions"`
	Intercepted int `json:"intercepted"`
	// DecisionID is the last intercept's, which leads from a spike to a conversation.
	DecisionID string `json:"decision_id,omitempty"`
}

// Series is consecutive buckets of one width.
type Series struct {
	Start         time.Time `json:"start"`
	BucketSeconds float64   `json:"bucket_seconds"`
	Buckets       []Counts  `json:"buckets"`
}

func (a *Activity) add(at time.Time, decisionID string, intercepted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.first.IsZero() || at.Before(a.first) {
		a.first = at
	}
	if at.After(a.last) {
		a.last = at
	}
	for i, width := range bucketWidths {
		number := bucketNumber(at, width)
		s := &a.rings[i][number%ringSize]
		if s.number != number {
			*s = slot{number: number}
		}
		s.Completions++
		if intercepted {
			s.Intercepted++
			s.DecisionID = decisionID
		}
	}
}

// All runs from the first completion to the last.
func (a *Activity) All() Series {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.first.IsZero() {
		return Series{Buckets: []Counts{}}
	}
	return a.between(a.first, a.last)
}

// Recent covers the window that ends now.
func (a *Activity) Recent(now time.Time, window time.Duration) Series {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.between(now.Add(-window), now)
}

// between uses the finest ring that spans the two times, or the latest part of the coarsest.
func (a *Activity) between(from, to time.Time) Series {
	ring := 0
	for ring < len(bucketWidths)-1 && bucketNumber(to, bucketWidths[ring])-bucketNumber(from, bucketWidths[ring]) >= ringSize {
		ring++
	}
	width := bucketWidths[ring]
	last := bucketNumber(to, width)
	first := max(bucketNumber(from, width), last-ringSize+1, 0)

	series := Series{Start: time.Unix(0, first*int64(width)).UTC(), BucketSeconds: width.Seconds(), Buckets: []Counts{}}
	for number := first; number <= last; number++ {
		var counts Counts
		if s := a.rings[ring][number%ringSize]; s.number == number {
			counts = s.Counts
		}
		series.Buckets = append(series.Buckets, counts)
	}
	return series
}

func bucketNumber(at time.Time, width time.Duration) int64 { return at.UnixNano() / int64(width) }
