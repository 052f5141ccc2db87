//go:build integration && linux

package faults_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

const kills, repliesBetween = 5, 100

func TestKilledGatewayLosesNoPenalty(t *testing.T) {
	killUnderLoad := func(g *gateway) (got replies) {
		for range kills {
			running := g.load(forbidden, forbiddenStream)
			running.run(repliesBetween)
			g.kill()
			got = append(got, running.stop()...)
			g.start()
		}
		require.Equal(g.t, counts{"block": len(got) - kills*clients, noAnswer: kills * clients}, got.count())
		return got
	}

	t.Run("embedded store", func(t *testing.T) {
		g := serve(t)
		g.requirePenalties(killUnderLoad(g))
	})
	t.Run("Redis", func(t *testing.T) {
		redis := redistest.Start(t)
		g := serve(t, "--redis", redis.URL)
		g.requirePenalties(killUnderLoad(g))
		g.requireAllIndexed(redis)
	})
	t.Run("outbox", func(t *testing.T) {
		redis := redistest.Start(t)
		g := serve(t, "--redis", redis.URL)
		redis.Kill()
		got := killUnderLoad(g)
		require.GreaterOrEqual(t, g.metric("backstop_outbox_depth"), got.count()["block"])

		// These kills land while the outbox is being delivered.
		redis.Restart()
		g.requirePenalties(append(got, killUnderLoad(g)...))
		g.requireAllIndexed(redis)
	})
}

func TestKilledRedisLosesNoPenalty(t *testing.T) {
	redis := redistest.Start(t, "--appendfsync", "always")
	g := serve(t, "--redis", redis.URL)
	var got replies
	for range kills {
		running := g.load(forbidden, forbiddenStream)
		running.run(repliesBetween)
		redis.Kill()
		running.run(repliesBetween)
		got = append(got, running.stop()...)
		redis.Restart()
		// Only with an empty outbox does the next kill meet writes that go straight to Redis.
		g.awaitMetric("backstop_outbox_depth", 0)
	}
	require.Equal(t, counts{"block": len(got)}, got.count())
	require.Less(t, got.slowest(), quick)
	g.requirePenalties(got)
	requireStreamLength(t, redis, len(got))
}

// requireAllIndexed checks that the stream holds no repeat, and nothing that an erasure would miss.
// Any erasure first finishes the writes that a kill cut short, which otherwise wait a minute.
func (g *gateway) requireAllIndexed(redis *redistest.Server) {
	g.t.Helper()
	require.Equal(g.t, http.StatusOK, gt.Do(g.t, http.MethodDelete, g.admin+"/v1/penalties?customer=nobody", "").Status)
	requireStreamLength(g.t, redis, len(g.penalties()))
}

// requireStreamLength counts in Redis itself, where the gateway's index could not hide a repeat.
func requireStreamLength(t *testing.T, redis *redistest.Server, want int) {
	t.Helper()
	length, err := redis.Client().XLen(t.Context(), "backstop:{default}:penalties").Result()
	require.NoError(t, err)
	require.EqualValues(t, want, length)
}
