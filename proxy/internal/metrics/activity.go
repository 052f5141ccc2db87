package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// MostBuckets is the longest series.
const MostBuckets = 60

// Times here are milliseconds since 1970.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// bucketWidths reach from a demo that lasts under a second to a store that keeps everything.
var bucketWidths = []int64{
	10, 20, 50, 100, 200, 500, second, 2 * second, 5 * second, 10 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 3 * hour, 6 * hour, day, 7 * day, 30 * day, 365 * day, 36500 * day,
}

// grains are the resolutions at which an agent's traffic is kept. Only a slot with traffic takes room,
// so even the busiest agent has a quarter of an hour by the second, two days by the minute, and two months in all.
var grains = [...]struct {
	width int64
	slots int
}{{10, 1024}, {second, 1024}, {minute, 3072}, {30 * minute, 3072}}

// Activity counts one process's completions over time in bounded memory, for the console.
type Activity struct {
	mu     sync.Mutex
	agents map[string]*history
}

type history struct {
	first, last int64
	tracks      [len(grains)]track
}

// track is an agent's traffic at one grain. It is complete from floor on.
type track struct {
	floor int64
	slots []slot
}

type slot struct {
	start int64
	Counts
}

// Counts is what happened in a stretch of time.
type Counts struct {
	Completions int32 `json:"completions"`
	Intercepted int32 `json:"intercepted"`
}

func (c *Counts) add(more Counts) {
	c.Completions += more.Completions
	c.Intercepted += more.Intercepted
}

// Series is consecutive buckets of one width.
type Series struct {
	Start         time.Time `json:"start"`
	BucketSeconds float64   `json:"bucket_seconds"`
	Buckets       []Counts  `json:"buckets"`
	// Approximate is set when the range begins or ends more finely than its traffic is still known.
	Approximate bool `json:"approximate,omitempty"`

	width int64
}

// Total adds up the buckets.
func (s Series) Total() (total Counts) {
	for _, bucket := range s.Buckets {
		total.add(bucket)
	}
	return total
}

// Index returns the bucket that holds a time in the series' range.
func (s Series) Index(at time.Time) int { return int((at.UnixMilli() - s.Start.UnixMilli()) / s.width) }

func (a *Activity) add(agent string, at time.Time, intercepted bool) {
	now, counts := at.UnixMilli(), Counts{Completions: 1}
	if intercepted {
		counts.Intercepted = 1
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	h := a.agents[agent]
	if h == nil {
		h = &history{first: now, last: now}
		a.agents[agent] = h
	}
	h.first, h.last = min(h.first, now), max(h.last, now)
	for i, grain := range grains {
		h.tracks[i].add(now-now%grain.width, counts, grain.slots)
	}
}

func (t *track) find(start int64) (at int, found bool) {
	return slices.BinarySearchFunc(t.slots, start, func(s slot, start int64) int { return cmp.Compare(s.start, start) })
}

func (t *track) add(start int64, counts Counts, most int) {
	if start < t.floor {
		return
	}
	at, found := t.find(start)
	if !found {
		t.slots = slices.Insert(t.slots, at, slot{start: start})
	}
	t.slots[at].add(counts)
	if len(t.slots) > most {
		t.floor, t.slots = t.slots[0].start+1, t.slots[1:]
	}
}

// of returns one agent's history, or for "" everyone's.
func (a *Activity) of(agent string) (histories []*history) {
	for name, h := range a.agents {
		if agent == "" || agent == name {
			histories = append(histories, h)
		}
	}
	return histories
}

// Agents names those that have sent traffic.
func (a *Activity) Agents() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(a.agents)), func(name string) bool { return name == otherValues })
}

// Ends returns the times of an agent's first and last completions, or nothing.
func (a *Activity) Ends(agent string) (ends []time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range a.of(agent) {
		ends = append(ends, time.UnixMilli(h.first), time.UnixMilli(h.last))
	}
	return ends
}

// WindowStart rounds the start of a window down to a time from which traffic is known exactly.
func WindowStart(now time.Time, window time.Duration) time.Time {
	width := int64(0)
	for _, grain := range grains[1:] {
		if width = grain.width; window.Milliseconds() < width*int64(grain.slots-1) {
			break
		}
	}
	return now.Add(-window).Truncate(time.Duration(width) * time.Millisecond)
}

// Range holds both of its ends. An open one has no traffic beyond it to leave out.
type Range struct {
	From, To         time.Time
	OpenFrom, OpenTo bool
}

// Between covers a range with up to most buckets, for one agent or, with "", for all.
func (a *Activity) Between(agent string, r Range, most int) Series {
	a.mu.Lock()
	defer a.mu.Unlock()
	from, histories, grain := max(r.From.UnixMilli(), 0), a.of(agent), 0
	to := max(r.To.UnixMilli(), from)
	for grain < len(grains)-1 && slices.ContainsFunc(histories, func(h *history) bool { return h.tracks[grain].floor > from }) {
		grain++
	}
	step := grains[grain].width
	fits := slices.IndexFunc(bucketWidths, func(width int64) bool { return width >= step && to/width-from/width < int64(most) })
	if fits < 0 {
		fits = len(bucketWidths) - 1
	}
	width := bucketWidths[fits]
	series := Series{
		Start: time.UnixMilli(from - from%width).UTC(), BucketSeconds: float64(width) / second, width: width,
		Buckets:     make([]Counts, to/width-from/width+1),
		Approximate: !r.OpenFrom && from%step != 0 || !r.OpenTo && (to+1)%step != 0,
	}
	for _, h := range histories {
		t := &h.tracks[grain]
		series.Approximate = series.Approximate || t.floor > from
		for at, _ := t.find(from - from%step); at < len(t.slots) && t.slots[at].start <= to; at++ {
			series.Buckets[t.slots[at].start/width-from/width].add(t.slots[at].Counts)
		}
	}
	return series
}
