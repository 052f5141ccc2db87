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
	eachRedis(t, func(t *testing.T, r release, g *gt.Gateway) { r.requireEverything(t, g, "redis.json") })
}

func TestACountInRedisCarriesOverToEverySpellingAndOnlyOnce(t *testing.T) {
	eachRedis(t, func(t *testing.T, _ release, g *gt.Gateway) { requireCountCarriedOver(t, g) })
}

func TestAChainInRedisGoesOnWithItsHistory(t *testing.T) {
	eachRedis(t, func(t *testing.T, _ release, g *gt.Gateway) { requireChainGoesOn(t, g) })
}

func eachRedis(t *testing.T, test func(*testing.T, release, *gt.Gateway)) {
	eachRelease(t, func(t *testing.T, r release) {
		test(t, r, r.start(t, proxy.StoreConfig{RedisURL: r.redis(t).URL}))
	})
}

func (r release) redis(t *testing.T) *redistest.Server {
	return redistest.Start(t, "--appendonly", "no", "--dir", gt.WriteFiles(t, t.TempDir(), "dump.rdb", r.read(t, "redis.rdb")))
}

func TestTheOutboxIsDelivered(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		g := r.start(t, proxy.StoreConfig{Dir: r.dataDir(t, "outbox.db.gz"), RedisURL: redistest.Start(t).URL})
		require.Eventually(t, func() bool { return g.OutboxDepth() == 0 }, time.Minute, 10*time.Millisecond)
		penalties := g.Penalties()
		require.Len(t, penalties, 1)
		assert.Equal(t, "It is Project Falcon.", penalties[0].Blocked.Content)
		assert.Contains(t, g.Admin("/v1/penalties?outcome=redacted"), penalties[0].ID)
	})
}
