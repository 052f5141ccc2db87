//go:build integration

package compat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestTheRedisStoreOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		requireEverything(t, r.startOnRedis(t), r.read(t, "redis.json"))
	})
}

func TestACountInRedisCarriesOverToEverySpellingAndOnlyOnce(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) { requireCountCarriedOver(t, r.startOnRedis(t)) })
}

func TestAChainInRedisGoesOnWithItsHistory(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) { requireChainGoesOn(t, r.startOnRedis(t)) })
}

func (r release) startOnRedis(t *testing.T) *gt.Gateway {
	redis := redistest.Start(t, "--appendonly", "no", "--dir", gt.WriteFiles(t, t.TempDir(), "dump.rdb", r.read(t, "redis.rdb")))
	return r.start(t, proxy.StoreConfig{RedisURL: redis.URL})
}

func TestTheOutboxIsDelivered(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		g := r.start(t, proxy.StoreConfig{Dir: r.dataDir(t, "outbox.db.gz"), RedisURL: redistest.Start(t).URL})
		require.Eventually(t, func() bool { return g.OutboxDepth() == 0 }, time.Minute, 10*time.Millisecond)
		penalties := g.Penalties()
		require.Len(t, penalties, 1)
		assert.Equal(t, "It is Project Falcon.", penalties[0].Blocked.Content)
	})
}
