//go:build integration && (linux || darwin)

package store_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/storetest"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func durableRedis(t *testing.T) *redistest.Server {
	return redistest.Start(t, "--appendfsync", "always")
}

func appendIDs(t *testing.T, s *store.Store, ids ...string) {
	t.Helper()
	for _, id := range ids {
		require.NoError(t, s.Append(t.Context(), storetest.Penalty(id)))
	}
}

func awaitRedis(t *testing.T, s *store.Store) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Ping(t.Context()) == nil }, patience, moment)
}

func TestRecordsWaitOutAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	var log logbook
	server := durableRedis(t)
	options := onRedis(t, server.URL)
	options.Logger = log.logger()
	first := storetest.Open(t, options)
	storetest.Append(t, first, storetest.Penalty("before"))
	server.Kill()

	appendIDs(t, first, "during", "during")
	assert.Equal(t, 1, first.OutboxDepth())
	assert.Equal(t, 2, first.CachedLessons("support")[0].Count)
	require.Error(t, first.Ping(t.Context()))
	granted, err := storetest.Reserve(t, first, storetest.Reservation("1", "1"), storetest.Calls(5))
	require.Error(t, err, "a limit has no local fallback")
	assert.False(t, granted)
	_, err = first.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.ErrorContains(t, err, "not complete")
	require.NoError(t, first.Close(t.Context()))
	assert.Contains(t, log.String(), "stay in the outbox")

	second := storetest.Open(t, options)
	assert.Len(t, second.CachedLessons("support"), 1, "the outbox warms the cache")
	appendIDs(t, second, "restarted")
	assert.Equal(t, 2, second.OutboxDepth())
	server.Restart()
	storetest.Drained(t, second)
	storetest.Append(t, second, storetest.Penalty("after"))

	want := []string{"before", "during", "restarted", "after"}
	assert.Equal(t, want, streamed(t, server.Client()))
	assert.Equal(t, want, storetest.IDs(t, second, feedback.Query{}))
	require.Eventually(t, func() bool { return second.CachedLessons("support")[0].Count == len(want) }, patience, moment)
	assert.Contains(t, log.String(), "Redis is back")
}

func TestKilledGatewayDeliversEachRecordOnce(t *testing.T) {
	t.Parallel()
	server := durableRedis(t)
	options := onRedis(t, server.URL)
	server.Kill()
	acknowledged := appendUntilKilled(t, options)
	server.Restart()
	for range 3 {
		acknowledged = append(acknowledged, appendUntilKilled(t, options)...)
	}
	s := storetest.Open(t, options)
	storetest.Drained(t, s)

	times := map[string]int{}
	for _, id := range streamed(t, server.Client()) {
		times[id]++
	}
	listed := storetest.IDs(t, s, feedback.Query{})
	assert.Subset(t, listed, acknowledged)
	for _, id := range listed {
		require.Equal(t, 1, times[id], id)
	}
}

func TestOutboxDeliveredTwiceAppearsOnce(t *testing.T) {
	t.Parallel()
	server := durableRedis(t)
	options := onRedis(t, server.URL)
	server.Kill()
	s := storetest.Open(t, options)
	appendIDs(t, s, "a", "b")
	require.NoError(t, s.Close(t.Context()))
	// The copy is the outbox as a crash would leave it, delivered and not yet cleared.
	crashed := onRedis(t, server.URL)
	require.NoError(t, os.CopyFS(crashed.Dir, os.DirFS(options.Dir)))

	server.Restart()
	for _, options := range []store.Options{options, crashed} {
		s := storetest.Open(t, options)
		require.NoError(t, s.Close(t.Context()))
		assert.Equal(t, []string{"a", "b"}, streamed(t, server.Client()), "Close drains the outbox")
	}
}

func TestHungRedisDelaysOneBlockOnly(t *testing.T) {
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	client := server.Client()
	require.NoError(t, client.Do(t.Context(), "client", "pause", 60_000, "write").Err())

	var ids []string
	began := time.Now()
	for i := range 40 {
		ids = append(ids, fmt.Sprint(i))
		appendIDs(t, s, ids[i])
	}
	assert.Less(t, time.Since(began), 3*time.Second, "waiting for Redis each time would take six")
	assert.Equal(t, len(ids), s.OutboxDepth())

	require.NoError(t, client.ClientUnpause(t.Context()).Err())
	storetest.Drained(t, s)
	assert.Equal(t, ids, streamed(t, client))
}

func TestFullRedisLeavesRecordsOnDisk(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	client := server.Client()
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	appendIDs(t, s, "a")
	assert.Equal(t, 1, s.OutboxDepth())
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	storetest.Drained(t, s)
	assert.Equal(t, []string{"a"}, streamed(t, client))
}

// lossyLink relays connections to Redis. Once armed, it lets the next script
// through and drops every reply from then on, as a failing network can.
// Its tests aren't parallel: a store writes straight to Redis only while Redis is prompt.
type lossyLink struct {
	url         string
	armed, deaf atomic.Bool
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func startLossyLink(t *testing.T, server *redistest.Server) *lossyLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	link := &lossyLink{url: "redis://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.relay(client, server.Addr)
		}
	}()
	return link
}

func (l *lossyLink) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if text := string(request); strings.Contains(text, "eval") && !strings.Contains(text, "backstop:index") && l.armed.Swap(false) {
				l.deaf.Store(true)
			}
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if l.deaf.Load() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(reply)
	}), server)
}

func TestLostReplyDoesNotDuplicateARecord(t *testing.T) {
	server := redistest.Start(t)
	link := startLossyLink(t, server)
	s := storetest.Open(t, onRedis(t, link.url))
	link.armed.Store(true)
	appendIDs(t, s, "a")
	require.Equal(t, 1, s.OutboxDepth())
	require.Equal(t, []string{"a"}, streamed(t, server.Client()), "Redis took the record, and the gateway never heard")

	link.deaf.Store(false)
	storetest.Drained(t, s)
	assert.Equal(t, []string{"a"}, streamed(t, server.Client()))
	assert.Equal(t, []string{"a"}, storetest.IDs(t, s, feedback.Query{}))
}

func TestHoldWhoseReplyWasLostIsTakenBack(t *testing.T) {
	server := redistest.Start(t)
	link := startLossyLink(t, server)
	s, other := storetest.Open(t, onRedis(t, link.url)), storetest.Open(t, onRedis(t, server.URL))
	require.True(t, storetest.Granted(t, s, storetest.Reservation("1", "1"), storetest.Calls(2)))
	link.armed.Store(true)
	_, err := storetest.Reserve(t, s, storetest.Reservation("blocked", "1"), storetest.Calls(2))
	require.Error(t, err)
	require.False(t, storetest.Granted(t, other, storetest.Reservation("2", "1"), storetest.Calls(2)), "Redis took the entry")

	link.deaf.Store(false)
	require.Eventually(t, func() bool {
		granted, _ := storetest.Reserve(t, other, storetest.Reservation("2", "1"), storetest.Calls(2))
		return granted
	}, patience, moment)
}

func TestErasureReachesAnotherGatewaysOutbox(t *testing.T) {
	server := redistest.Start(t)
	link := startLossyLink(t, server)
	options := onRedis(t, link.url)
	cutOff, s := storetest.Open(t, options), storetest.Open(t, onRedis(t, server.URL))
	storetest.Append(t, s, storetest.Penalty("known", storetest.Of("chat-1", "C1")))
	link.armed.Store(true)
	for _, p := range []feedback.Penalty{
		storetest.Penalty("half delivered", storetest.Of("chat-2", "C1"), saying("private words")),
		storetest.Penalty("unnamed", storetest.Of("chat-1", ""), saying("private words")),
		storetest.Penalty("theirs", storetest.Of("chat-1", "C2")),
	} {
		require.NoError(t, cutOff.Append(t.Context(), p))
	}
	require.Eventually(t, link.deaf.Load, patience, moment)
	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	require.NoError(t, cutOff.Append(t.Context(), storetest.Penalty("came back", storetest.Of("chat-3", "C1"))))

	link.deaf.Store(false)
	storetest.Drained(t, cutOff)
	assert.Equal(t, []string{"theirs", "came back"}, streamed(t, server.Client()))
	assert.Equal(t, []string{"theirs", "came back"}, storetest.IDs(t, s, feedback.Query{}))
	require.Eventually(t, func() bool {
		file, err := os.ReadFile(filepath.Join(options.Dir, boltstore.FileName))
		return err == nil && !strings.Contains(string(file), "private words")
	}, patience, moment)
}

func TestErasureEmptiesTheLocalOutbox(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	// A key of the wrong type keeps the agent's records out while Redis is up.
	require.NoError(t, server.Client().Set(t.Context(), stream, "in the way", 0).Err())
	s := storetest.Open(t, onRedis(t, server.URL))
	require.NoError(t, s.Append(t.Context(), storetest.Penalty("a", storetest.Of("chat-1", "C1"))))
	require.Equal(t, 1, s.OutboxDepth())

	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	assert.Zero(t, s.OutboxDepth())
	assert.Empty(t, s.CachedLessons("support"))
}

func TestFullDiskFailsOnlyWhenRedisIsDownToo(t *testing.T) {
	server := redistest.Start(t)
	link := startLossyLink(t, server)
	link.deaf.Store(true)
	options := onRedis(t, link.url)
	s := storetest.Open(t, options)
	large := storetest.Penalty("large", saying(strings.Repeat("x", 1<<20)))
	fillDisk(t, options.Dir)

	err := s.Append(t.Context(), large)
	require.ErrorContains(t, err, options.Dir)
	require.ErrorContains(t, err, link.url)

	link.deaf.Store(false)
	awaitRedis(t, s)
	require.NoError(t, s.Append(t.Context(), large))
	assert.Equal(t, []string{"large"}, streamed(t, server.Client()))
}

func TestSentinelFailoverKeepsRecordsAndCounts(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	s := storetest.Open(t, onRedis(t, sentinel.URL))
	storetest.Append(t, s, storetest.Penalty("before"))
	require.True(t, storetest.Granted(t, s, storetest.Reservation("1", "1"), storetest.Calls(1)))
	// Replication is asynchronous: a marker that has arrived shows that the rest has.
	replica := sentinel.Replica.Client()
	require.NoError(t, sentinel.Primary.Client().Set(t.Context(), "marker", 1, 0).Err())
	require.Eventually(t, func() bool { return replica.Exists(t.Context(), "marker").Val() == 1 }, patience, moment)

	sentinel.Primary.Kill()
	appendIDs(t, s, "during")
	storetest.Drained(t, s)
	storetest.Append(t, s, storetest.Penalty("after"))
	assert.Equal(t, []string{"before", "during", "after"}, streamed(t, replica))
	assert.False(t, storetest.Granted(t, s, storetest.Reservation("2", "1"), storetest.Calls(1)))
}

func TestClusterNodeOutageLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	s := storetest.Open(t, onRedis(t, cluster.URL))
	var want []string
	for _, node := range cluster.Nodes {
		require.NoError(t, node.Client().ConfigSet(t.Context(), "appendfsync", "always").Err())
	}
	cluster.Nodes[1].Kill()
	for i := range 12 {
		want = append(want, fmt.Sprint(i))
		require.NoError(t, s.Append(t.Context(), storetest.Penalty(want[i], storetest.By(fmt.Sprint("agent", i)))))
	}
	require.Positive(t, s.OutboxDepth())
	cluster.Nodes[1].Restart()
	storetest.Drained(t, s)
	assert.Equal(t, want, storetest.IDs(t, s, feedback.Query{}))
}
