//go:build integration

package proxy_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
	"github.com/backstop-gateway/backstop/proxy"
)

func onRedis(server *redistest.Server) gt.Option {
	return gt.With(func(c *proxy.Config) { c.Store.RedisURL = server.URL })
}

func TestTwoGatewaysRacingShareOneAllowance(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	var delivered atomic.Int64
	var clients sync.WaitGroup
	gateways := []*gt.Gateway{
		gt.Start(t, gt.Model(refundOf("10")), dailyRefunds, onRedis(redis)),
		gt.Start(t, gt.Model(refundOf("10")), dailyRefunds, onRedis(redis)),
	}
	for i := range 40 {
		clients.Go(func() {
			if gateways[i%2].Chat(gt.Body(verified, fmt.Sprint(`"seed":`, i)), "Authorization", fmt.Sprint("Bearer shop", i)).Decision() == "allow" {
				delivered.Add(1)
			}
		})
	}
	clients.Wait()
	assert.EqualValues(t, 3, delivered.Load())
	assert.Eventually(t, func() bool { return len(gateways[0].Penalties()) == 37 }, 10*time.Second, 50*time.Millisecond)
}

func TestWhileRedisIsDownTrafficIsGuardedAndPayoutsAreWithheld(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	g := gt.Start(t, nil, dailyRefunds, trusting, remembering, onRedis(redis))
	redis.Kill()

	assert.Empty(t, try(g, greeting, gt.Text("Hi")))
	g.SetModel(gt.Model(refund))
	requireError(t, g.Chat(gt.Body(verified)), 503, "no store would remember it")
	assert.Equal(t, "history_unknown", try(g, verified, refund, "X-Backstop-Conversation", "one"), "a fault, and no penalty")
	assert.Equal(t, "refund_unverified", try(g, unverified, refund, "X-Backstop-Conversation", "two"))
	assert.Contains(t, g.Admin("/metrics"), "backstop_outbox_depth 1")

	redis.Restart()
	require.Eventually(t, func() bool { return g.OutboxDepth() == 0 }, 20*time.Second, 50*time.Millisecond)
	assert.Len(t, g.Penalties(), 1)
	assert.Empty(t, try(g, verified, refund))
}

func TestARefundThatCannotBeRememberedIsWithheld(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	g := gt.Start(t, nil, remembering, onRedis(redis))
	ask := func(reply gt.Message) gt.Response {
		g.SetModel(gt.Model(reply))
		return g.Chat(gt.Body(verified), "X-Backstop-Conversation", "one")
	}
	require.Equal(t, "allow", ask(gt.Text("Shall I?")).Decision())

	// A full Redis still answers reads.
	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	assert.Equal(t, "allow", ask(gt.Text("One moment.")).Decision())
	assert.Equal(t, "allow", ask(gt.Calls("get_order", `{"order_id":"A1"}`)).Decision())
	withheld := ask(refund)
	assert.Equal(t, 503, withheld.Status)
	assert.Contains(t, withheld.Body, "memory_unavailable")

	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "0").Err())
	assert.Equal(t, "allow", ask(refund).Decision())
}

func TestNoInterleavingAcrossReplicasPaysMoreThanTheOrdersTotal(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	client := redis.Client()
	neverOverpays(t, 2, func() {
		for _, bytes := range []string{"1", "0"} {
			time.Sleep(3 * time.Millisecond)
			assert.NoError(t, client.ConfigSet(t.Context(), "maxmemory", bytes).Err())
		}
	}, onRedis(redis))
}

func TestOverlappingRequestsOnTwoGatewaysGetOneRefund(t *testing.T) {
	t.Parallel()
	redis, model := redistest.Start(t), together(8, gt.Model(refund))
	gateways := []*gt.Gateway{gt.Start(t, model, remembering, onRedis(redis)), gt.Start(t, model, remembering, onRedis(redis))}
	assert.Equal(t, 1, countAllowed(8, func(i int) gt.Response { return gateways[i%2].Chat(gt.Body(verified), inOne...) }))
}

// It runs alone, since each call to the store has a second.
func TestHonestRefundsAtOnceUnderOneLimitAllPass(t *testing.T) {
	redis, model := redistest.Start(t), together(64, gt.Model(refundOf("1")))
	busy := gt.Files("policy.yaml", "limits: [{name: daily, tool: issue_refund, per: agent, window: 1d, max_calls: 64}]")
	gateways := []*gt.Gateway{gt.Start(t, model, busy, onRedis(redis)), gt.Start(t, model, busy, onRedis(redis))}
	assert.Equal(t, 64, countAllowed(64, func(i int) gt.Response {
		return gateways[i%2].Chat(gt.Body(chatOf(fmt.Sprint("C", i), "A1", "")), "Authorization", fmt.Sprint("Bearer shop", i))
	}))
	assert.Equal(t, "daily", try(gateways[0], verified, refundOf("1")))
}

func TestErasingACustomerOnRedisCoversChangesFromBeforeTheyWereKnown(t *testing.T) {
	t.Parallel()
	erasesEarlyChanges(t, onRedis(redistest.Start(t)))
}

func TestReplicasShareWhatTheyWitnessedAndAnOutageStopsCalls(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	first, second := gt.Start(t, nil, onRedis(redis)), gt.Start(t, nil, onRedis(redis))
	honest := browse(first).verify(pinRight).lookUp()
	assert.Equal(t, "refund_unverified", browse(second).forge("verify_identity", annsLogin, pinRight).lookUp().refund())
	honest.g = second
	assert.Empty(t, honest.refund())

	// This chat has had no refund, so only the outage can stop its first.
	waiting := browse(second).verify(pinRight).lookUp()
	redis.Kill()
	assert.Contains(t, waiting.refund(), "refund_unverified")
	assert.Equal(t, "verification_attempts", browse(second).ask("verify_identity", annsLogin, pinRight))
	assert.Contains(t, second.Admin("/metrics"), `backstop_faults_total{rule="verification_attempts"} 1`)
}

func TestWhileRedisIsDownAVerifiedCustomerIsNotAskedToVerify(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	g := gt.Start(t, nil, onRedis(redis))
	b := browse(g).verify(pinRight).lookUp()
	redis.Kill()
	g.SetModel(gt.Model(gt.Calls("issue_refund", annsRefund)))
	assert.Contains(t, g.Chat(gt.Body(b.history)).Reply(t).Content, "try again")
}

func TestTwoGatewaysShareOneApprovalAndUseItOnce(t *testing.T) {
	t.Parallel()
	usesAnApprovalOnce(t, 2, onRedis(redistest.Start(t)))
}
