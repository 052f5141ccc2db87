package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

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
	for i := range mostAgents + 1 {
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
		completions += bucket.Completions
	}
	return completions
}

func TestActivityFillsTheChartHoweverLongTheTrafficLasted(t *testing.T) {
	for _, span := range []time.Duration{300 * time.Millisecond, 7 * time.Second, time.Hour, 50 * 24 * time.Hour} {
		var activity Activity
		for i := range 1000 {
			activity.add(midnight.Add(span/1000*time.Duration(i)), "", false)
		}
		all := activity.All()
		assert.Equal(t, 1000, total(all), span)
		assert.Equal(t, midnight, all.Start, span)
		assert.InDelta(t, 40, len(all.Buckets), 20, span)
	}
}

func TestActivityForgetsWhatItsRingHasLapped(t *testing.T) {
	var activity Activity
	assert.Empty(t, activity.All().Buckets)
	activity.add(midnight, "old", true)
	assert.Equal(t, 1, total(activity.Recent(midnight.Add(time.Minute), 59*time.Minute)))
	assert.Zero(t, total(activity.Recent(midnight.Add(time.Hour), 59*time.Minute)))

	activity.add(midnight.Add(time.Hour), "new", false)
	assert.Equal(t, Counts{Completions: 1}, activity.Recent(midnight.Add(time.Hour), 59*time.Minute).Buckets[ringSize-1])
	assert.Len(t, activity.Recent(midnight, 200*365*24*time.Hour).Buckets, ringSize)
}
