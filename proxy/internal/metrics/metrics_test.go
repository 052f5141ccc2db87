package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func allow(m *Metrics, agent string) {
	m.Decided(&guard.Outcome{Case: guard.Case{API: "chat", Turn: &turn.Turn{Caller: turn.Caller{Agent: agent}}}, Attempts: []*guard.Decision{{Verdict: guard.Allow}}})
}

func scrape(m *Metrics) string {
	recorder := httptest.NewRecorder()
	m.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestAnAgentsFirstInterceptHasAZeroBeforeIt(t *testing.T) {
	m := New()
	assert.Contains(t, scrape(m), `backstop_judge_calls_total{outcome="timeout"} 0`)
	allow(m, "support")
	assert.Contains(t, scrape(m), `backstop_completions_total{agent="support",api="chat",decision="block"} 0`)
}

func TestAgentsNamesCannotGrowTheSeriesWithoutBound(t *testing.T) {
	m := New()
	for i := range mostValues + 1 {
		allow(m, fmt.Sprint("agent", i))
	}
	series := strings.Count(scrape(m), "\nbackstop_")
	for i := range 500 {
		allow(m, fmt.Sprint("late", i))
	}
	assert.Equal(t, series, strings.Count(scrape(m), "\nbackstop_"))
	assert.Contains(t, scrape(m), `backstop_completions_total{agent="(other)",api="chat",decision="allow"} 501`)
}

var midnight = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

func total(series Series) (completions int) {
	for _, bucket := range series.Buckets {
		completions += int(bucket.Completions)
	}
	return completions
}

func TestActivityFillsTheChartHoweverLongTheTrafficLasted(t *testing.T) {
	for _, span := range []time.Duration{300 * time.Millisecond, 7 * time.Second, time.Hour, 50 * 24 * time.Hour} {
		activity := &New().Activity
		for i := range 1000 {
			activity.add("support", midnight.Add(span/1000*time.Duration(i)), false)
		}
		all := activity.Between("", Range{From: midnight, To: activity.Ends("")[1], OpenFrom: true, OpenTo: true}, MostBuckets)
		assert.Equal(t, 1000, total(all), span)
		assert.Equal(t, midnight, all.Start, span)
		assert.InDelta(t, 40, len(all.Buckets), 20, span)
	}
}

func TestAWindowCountsOnlyItsOwnTraffic(t *testing.T) {
	activity := &New().Activity
	lastHour := func(now time.Time) Series {
		return activity.Between("", Range{From: WindowStart(now, 59*time.Minute), To: now, OpenTo: true}, MostBuckets)
	}
	activity.add("support", midnight, true)
	assert.Equal(t, 1, total(lastHour(midnight.Add(time.Minute))))
	assert.Zero(t, total(lastHour(midnight.Add(time.Hour))))

	activity.add("support", midnight.Add(time.Hour), false)
	assert.Equal(t, Counts{Completions: 1}, lastHour(midnight.Add(time.Hour)).Buckets[MostBuckets-1])
}

func TestABusyAgentsPastIsExactToTheMinuteAndSaysWhenItIsNot(t *testing.T) {
	activity := &New().Activity
	for i := range 2 * 24 * 60 * 6 {
		activity.add("support", midnight.Add(time.Duration(i)*10*time.Second), false)
	}
	activity.add("billing", midnight.Add(13*time.Hour+20*time.Minute), true)
	afternoon := Range{From: midnight.Add(13*time.Hour + 7*time.Minute), To: midnight.Add(18*time.Hour - time.Nanosecond)}
	for agent, want := range map[string]int{"support": 293 * 6, "billing": 1, "": 293*6 + 1, "nobody": 0} {
		series := activity.Between(agent, afternoon, 12)
		assert.Equal(t, want, total(series), agent)
		assert.LessOrEqual(t, len(series.Buckets), 12)
		assert.False(t, series.Approximate)
	}
	afternoon.From = afternoon.From.Add(time.Second)
	assert.True(t, activity.Between("support", afternoon, 12).Approximate)
}

func TestAllowedRequestsCannotPushOutOneThatFailed(t *testing.T) {
	var endings Endings
	failed, early := uuid.New(), uuid.New()
	endings.Add(failed.String(), Ending{Error: "overloaded"})
	endings.Add(early.String(), Ending{Decision: "allow"})
	assert.Equal(t, "allow", endings.Find(early).Decision)
	assert.Nil(t, endings.Find(uuid.Nil))
	for range ringSize {
		endings.Add(uuid.NewString(), Ending{Decision: "allow"})
	}
	assert.Nil(t, endings.Find(early))
	assert.Equal(t, "overloaded", endings.Find(failed).Error)
}
