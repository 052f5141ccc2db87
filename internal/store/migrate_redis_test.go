//go:build integration

package store

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/redisstore"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func emptyRedis(t *testing.T, url string, primaries ...*redistest.Server) testStore {
	for _, primary := range primaries {
		require.NoError(t, primary.Client().FlushAll(t.Context()).Err())
	}
	return testStore{
		options: Options{RedisURL: url},
		setSchema: func(version string) {
			// In a Cluster, only the node that has the key takes it.
			var taken int
			for _, primary := range primaries {
				if primary.Client().Set(t.Context(), "backstop:schema", version, 0).Err() == nil {
					taken++
				}
			}
			require.Equal(t, 1, taken)
		},
		connect: func() (contract.Backend, contract.Log) {
			redis, err := redisstore.New(redisstore.Config{URL: url}, slog.New(slog.DiscardHandler))
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, redis.Close()) })
			return redis, redis.Log
		},
	}
}

func TestMigrationOfRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	testMigration(t, func(t *testing.T) testStore { return emptyRedis(t, server.URL, server) })
}

func TestMigrationOfACluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	testMigration(t, func(t *testing.T) testStore { return emptyRedis(t, cluster.URL, cluster.Nodes...) })
}

func TestMigrationOfARedisThatWasDownAtTheStart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--appendfsync", "always")
	old := emptyRedis(t, server.URL, server)
	old.fillAsVersion1(t, "1", time.Hour)
	server.Kill()
	s := old.open(t)
	server.Restart()
	require.Eventually(t, func() bool { return s.Ping(t.Context()) == nil }, time.Minute, 10*time.Millisecond)

	granted, err := s.Reserve(t.Context(), oneCallADay("C1"))
	require.NoError(t, err)
	assert.False(t, granted, "an old count is found before the migration too")
	page, err := s.List(t.Context(), feedback.Query{Filter: feedback.Filter{Outcome: feedback.OutcomeBlocked}, Limit: 1})
	require.NoError(t, err)
	assert.Len(t, page.Data, 1)
	requireMigrated(t, s.backend)
}
