//go:build integration && linux

package faults_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func TestSickRedisStopsNoTrafficAndLosesNoPenalty(t *testing.T) {
	limitMemory := func(t *testing.T, redis *redistest.Server, bytes string) {
		require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", bytes).Err())
	}
	for name, sicken := range map[string]func(*testing.T, *redistest.Server, *link){
		"slow":          func(_ *testing.T, _ *redistest.Server, l *link) { l.delay.Store(int64(500 * time.Millisecond)) },
		"partitioned":   func(_ *testing.T, _ *redistest.Server, l *link) { l.requestsCut.Store(true) },
		"answers lost":  func(_ *testing.T, _ *redistest.Server, l *link) { l.answersCut.Store(true) },
		"out of memory": func(t *testing.T, redis *redistest.Server, _ *link) { limitMemory(t, redis, "1") },
	} {
		t.Run(name, func(t *testing.T) {
			redis := redistest.Start(t)
			network := startLink(t, redis.Addr)
			g := serve(t, "--redis", network.redisURL())
			traffic := func() (got replies) {
				for range 5 {
					got = append(got, g.burst(30, honest, forbidden, forbiddenStream)...)
				}
				return got
			}

			got := traffic()
			sicken(t, redis, network)
			got = append(got, traffic()...)
			require.Positive(t, g.metric("backstop_outbox_depth"), "the fault had no effect")
			g.get("/readyz")
			network.mend()
			limitMemory(t, redis, "0")
			got = append(got, traffic()...)

			require.Equal(t, counts{"allow": 150, "block": 300}, got.count())
			require.Less(t, got.slowest(), quick)
			g.requirePenalties(got)
			requireStreamLength(t, redis, 300)
		})
	}
}

func TestARefundWhoseHoldTimedOutCanBeRetried(t *testing.T) {
	network := startLink(t, redistest.Start(t).Addr)
	g := serve(t, "--redis", network.redisURL())
	history := slices.Concat(unverified, gt.Used("verify_identity", "{}", `{"verified":true,"customer_id":"C1"}`))
	allowed := call{script: "refund", body: gt.Body(history), headers: []string{"X-Backstop-Conversation", "one"}}

	network.loseNextHold.Store(true)
	assert.Equal(t, "memory_unavailable", g.send(allowed).outcome)
	assert.Equal(t, "allow", g.send(allowed).outcome)
	assert.Equal(t, "block", g.send(allowed).outcome, "the one that was delivered counts")
}

func TestFullDiskWithholdsWhatItCannotRecord(t *testing.T) {
	t.Run("tmpfs", func(t *testing.T) {
		const size = 32 << 20
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"); err != nil {
			t.Skipf("can't mount a tmpfs (%v), so only the file-size limit stands for a full disk", err)
		}
		t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, 0)) })
		g, ballast := serve(t, "--data", dir), filepath.Join(dir, "ballast")
		g.outlastFullDisk(
			func() { require.ErrorIs(t, os.WriteFile(ballast, make([]byte, size), 0o600), syscall.ENOSPC) },
			func() { require.NoError(t, os.Remove(ballast)) },
		)
	})
	t.Run("file-size limit", func(t *testing.T) {
		dir := t.TempDir()
		g := serve(t, "--data", dir)
		var usual unix.Rlimit
		require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
		limit := func(bytes uint64) {
			require.NoError(t, unix.Prlimit(g.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: usual.Max}, nil))
		}
		g.outlastFullDisk(func() {
			file, err := os.Stat(filepath.Join(dir, boltstore.FileName))
			require.NoError(t, err)
			limit(uint64(file.Size()))
		}, func() { limit(usual.Cur) })
	})
}

func (g *gateway) outlastFullDisk(fill, free func()) {
	t := g.t
	got := g.burst(20, forbidden)
	fill()
	// The store first uses up the room within its file.
	await(t, "50 refusals", true, func() bool {
		got = append(got, g.burst(10, forbidden, forbiddenStream)...)
		return got.count()["penalty_not_stored"] >= 50
	})
	require.Equal(t, counts{"allow": 20}, g.burst(20, honest).count())
	refused := g.metric("backstop_store_failures_total")
	require.Equal(t, counts{"block": len(got) - refused, "penalty_not_stored": refused}, got.count())

	free()
	after := g.burst(20, forbidden)
	require.Equal(t, counts{"block": 20}, after.count())
	g.kill()
	g.start()
	g.requirePenalties(append(got, after...))
}
