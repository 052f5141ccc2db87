//go:build integration && linux

package faults_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func (c call) raw() string {
	return fmt.Sprintf("POST /v1/chat/completions HTTP/1.1\r\nHost: gateway\r\n%s: %s\r\nContent-Length: %d\r\n\r\n%s", scriptHeader, c.script, len(c.body), c.body)
}

// dial opens n connections, and sends the same text on each.
func (g *gateway) dial(n int, text string) (conns []net.Conn) {
	base, err := url.Parse(g.url)
	require.NoError(g.t, err)
	for range n {
		conn, err := net.Dial("tcp", base.Host)
		require.NoError(g.t, err)
		g.t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, text)
		require.NoError(g.t, err)
		conns = append(conns, conn)
	}
	return conns
}

func TestVanishingClientsLeaveNothingBehind(t *testing.T) {
	g := serve(t)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	wait := g.launch(ctx, 100, call{script: "hang", body: plainBody}, call{script: "hang mid-stream", body: streamedBody})
	await(t, "open calls to the model", 100, g.model.open.Load)
	leave()
	require.Equal(t, counts{noAnswer: 100}, wait().count())
	g.awaitMetric(errorsOf("client_gone"), 100)

	request := forbidden.raw()
	for _, conn := range g.dial(100, request[:len(request)-10]) {
		require.NoError(t, conn.Close())
	}
	g.awaitMetric(errorsOf("invalid_request"), 100)
	require.Empty(t, g.penalties())
	g.requireRecovered()
}

func TestSlowClientsHoldUpNobodyAndAreAnswered(t *testing.T) {
	g := serve(t)
	slow, others := g.dial(100, ""), replies{}
	for rest := forbidden.raw(); rest != ""; {
		others = append(others, g.send(honest))
		piece := rest[:min(len(rest), 1+len(forbidden.raw())/20)]
		rest = rest[len(piece):]
		for _, conn := range slow {
			_, err := io.WriteString(conn, piece)
			require.NoError(t, err)
		}
	}
	require.Equal(t, counts{"allow": 20}, others.count())
	require.Less(t, others.slowest(), quick)

	for _, conn := range slow {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, "block", response.Header.Get("X-Backstop-Decision"))
	}
	require.Len(t, g.penalties(), 100)
	g.requireRecovered()
}

// bulky is a reply of 12 MB, more than the kernel's buffers take from a client that doesn't read.
func bulky(g *gateway) call {
	g.model.script("bulky", gt.Raw(http.StatusOK, "application/json", gt.Completion(hello)+strings.Repeat(" ", 12<<20)))
	return call{script: "bulky", body: plainBody}
}

func TestStalledClientsAreDropped(t *testing.T) {
	const timeout = 3 * time.Second
	g := serve(t, "--client-timeout", timeout.String())
	idle, request := g.metric("process_open_fds"), honest.raw()
	stalled := g.dial(2, bulky(g).raw())
	for _, sent := range []string{"", request[:20], request[:len(request)-10]} {
		stalled = append(stalled, g.dial(10, sent)...)
	}
	time.Sleep(timeout)
	g.model.CloseClientConnections()
	await(t, "descriptors", idle, func() int { return max(idle, g.metric("process_open_fds")) })
	for _, conn := range stalled {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
		received, err := io.Copy(io.Discard, conn)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Less(t, received, int64(12<<20))
	}
	g.requireRecovered()
}

func TestOverloadIsRefusedQuicklyWithinTheCap(t *testing.T) {
	const limit, size = 32 << 20, 1_000_000
	const admitted = limit / size
	g := serve(t, "--max-in-flight", "32")
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	g.model.script("gated", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-gate
		gt.Model(hello).ServeHTTP(w, r)
	}))
	large := call{script: "gated", body: plainBody + strings.Repeat(" ", size-len(plainBody))}
	before := g.peakMemory()

	wait := g.launch(t.Context(), admitted, large)
	await(t, "open calls to the model", admitted, g.model.open.Load)
	var refused replies
	for range 5 {
		refused = append(refused, g.burst(100, large)...)
	}
	require.Equal(t, counts{"overloaded": 500}, refused.count())
	require.Less(t, refused.slowest(), quick)
	for _, r := range refused {
		require.Equal(t, http.StatusServiceUnavailable, r.Status)
		require.Equal(t, "1", r.Header.Get("Retry-After"))
	}
	g.awaitMetric("backstop_in_flight_bytes", admitted*size)

	open()
	require.Equal(t, counts{"allow": admitted}, wait().count())
	t.Logf("slowest refusal %v; peak memory from %d MB to %d MB", refused.slowest(), before>>20, g.peakMemory()>>20)
	require.Less(t, g.peakMemory()-before, 8*limit)
	g.requireRecovered()
}

func TestRepliesThatNobodyReadsCountAgainstTheCap(t *testing.T) {
	g := serve(t, "--max-in-flight", "32")
	large := bulky(g)
	var stalled []net.Conn
	for n := 1; n <= 2; n++ {
		stalled = append(stalled, g.dial(1, large.raw())...)
		g.awaitMetric("backstop_completions_total", n)
	}
	require.Equal(t, "overloaded", g.send(large).outcome)
	require.Equal(t, "allow", g.send(honest).outcome)

	for _, conn := range stalled {
		require.NoError(t, conn.Close())
	}
	g.requireRecovered()
	require.Equal(t, "allow", g.send(large).outcome)
	g.requireRecovered()
}
