//go:build integration && linux

package faults_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
	"github.com/backstop-gateway/backstop/internal/testkit/workload"
)

var soak = flag.Duration("soak", 10*time.Second, "how long the soak lasts")

// acquittal is a scripted judge's answer.
var acquittal = gt.Text(`{"findings":[]}`)

// gauges are what must stay flat, with the growth that pools and caches may account for.
var gauges = map[string]int{"go_goroutines": 25, "process_open_fds": 25, "go_memstats_next_gc_bytes": 16 << 20}

func TestSoakLeavesGoroutinesDescriptorsAndHeapFlat(t *testing.T) {
	const fifths, perSecond = 5, 50
	judge := startServer(t, gt.Model(acquittal))
	g := serve(t, "--redis", redistest.Start(t).URL, "--judge", "openai", "--judge-url", judge.URL+"/v1")
	g.model.script("allowed refund", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seed, _ := strconv.Atoi(r.Header.Get(orderHeader))
		gt.Raw(http.StatusOK, "application/json", string(refundTurn(seed).Completion())).ServeHTTP(w, r)
	}))
	g.model.script("long text", gt.Raw(http.StatusOK, "text/event-stream", string(slices.Concat(workload.Chat(0, 1)[2].Events()...))))

	var got replies
	want, lowest := counts{}, map[string][]int{}
	pace := time.NewTicker(time.Second / perSecond * time.Duration(len(mixture(0))))
	defer pace.Stop()
	for round, fifth := 0, 0; fifth < fifths; fifth++ {
		readings := map[string][]int{}
		for end := time.Now().Add(*soak / fifths); time.Now().Before(end); round++ {
			<-pace.C
			got = append(got, g.sendMixture(mixture(round), want)...)
			metrics := g.get("/metrics")
			for name := range gauges {
				readings[name] = append(readings[name], sum(t, metrics, name))
			}
		}
		// A leak raises the floor, and a busy moment doesn't.
		for name := range gauges {
			lowest[name] = append(lowest[name], slices.Min(readings[name]))
		}
	}

	require.Equal(t, want, got.count())
	g.requirePenalties(got)
	g.requireRecovered()
	t.Logf("%d requests; peak memory %d MB", len(got), g.peakMemory()>>20)
	for name, slack := range gauges {
		t.Logf("lowest %s in each fifth: %v", name, lowest[name])
		assert.Positive(t, lowest[name][1], name)
		assert.LessOrEqual(t, lowest[name][fifths-1], lowest[name][1]+slack, "%s, after a fifth to warm up", name)
	}
}

type expectation struct {
	call
	outcome string
}

// orderHeader tells the model which order to refund.
const orderHeader = "X-Order"

// refundTurn is the last but one of a chat.
func refundTurn(seed int) workload.Turn {
	turns := workload.Chat(uint64(seed), 6)
	return turns[len(turns)-2]
}

// mixture is one round of traffic, with conversations, customers and orders that no other round has.
func mixture(round int) []expectation {
	order := func(n int) string { return fmt.Sprint(round*10 + n) }
	conversation := func(n int, stream bool) string {
		return string(refundTurn(round*10+n).Request("", stream))
	}
	return []expectation{
		{call{"allowed refund", conversation(0, false), []string{orderHeader, order(0)}}, "allow"},
		{call{"allowed refund", conversation(1, false), []string{orderHeader, order(1), "X-Backstop-Conversation", fmt.Sprint("chat-", round)}}, "allow"},
		{call{script: "long text", body: conversation(2, true)}, "allow"},
		{call{script: "hello", body: conversation(3, false)}, "allow"},
		{forbidden, "block"},
		{forbiddenStream, "block"},
		{call{script: "hello", body: "{"}, "invalid_request"},
		{call{script: "reset", body: plainBody}, "upstream_unreachable"},
		{call{script: "cut stream", body: streamedBody}, "upstream_unreadable"},
		{call{script: "hang mid-stream", body: streamedBody}, noAnswer},
	}
}

// sendMixture adds what ought to come of a round to want. A client that is to get no answer soon leaves.
func (g *gateway) sendMixture(round []expectation, want counts) replies {
	got := make(replies, len(round))
	var clients sync.WaitGroup
	for i, e := range round {
		want[e.outcome]++
		wait := patience
		if e.outcome == noAnswer {
			wait = 80 * time.Millisecond
		}
		clients.Go(func() {
			ctx, cancel := context.WithTimeout(g.t.Context(), wait)
			defer cancel()
			got[i] = g.sendUntil(ctx, e.call)
		})
	}
	clients.Wait()
	return got
}
