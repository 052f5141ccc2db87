package testkit

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Cost is what some work took.
type Cost struct {
	Allocations uint64
	Time        time.Duration
}

// CostOf gives the least of a few runs, since a busy machine only ever adds. No other test may be running.
func CostOf(work func()) Cost {
	const runs = 3
	least := Cost{math.MaxUint64, math.MaxInt64}
	for range runs {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		started := time.Now()
		work()
		least.Time = min(least.Time, time.Since(started))
		runtime.ReadMemStats(&after)
		least.Allocations = min(least.Allocations, after.Mallocs-before.Mallocs)
	}
	return least
}

// AssertLinear compares work of a size with ten runs at a tenth of it, so that both are as likely to be interrupted.
// Quadratic work costs ten times as much. Allocations show that exactly; time, which is given slack, shows a search that allocates nothing.
func AssertLinear(t *testing.T, size int, prepare func(size int) (work func())) {
	t.Helper()
	const parts, tries, allocationSlack, timeSlack = 10, 4, 1.5, 4
	part, whole := prepare(size/parts), prepare(size)
	var small, large Cost
	for range tries {
		small, large = CostOf(func() {
			for range parts {
				part()
			}
		}), CostOf(whole)
		if large.Time < timeSlack*small.Time {
			break
		}
	}
	t.Logf("%v at %d, %v at %d", small.Time/parts, size/parts, large.Time, size)
	assert.Less(t, float64(large.Allocations), allocationSlack*float64(small.Allocations), "allocations")
	assert.Less(t, large.Time, timeSlack*small.Time, "time")
}
