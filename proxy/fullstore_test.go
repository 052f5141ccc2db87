//go:build integration

package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
	"github.com/backstop-gateway/backstop/proxy"
)

// fill puts Redis over its maxmemory, where it answers reads and refuses writes.
func fill(t *testing.T, redis *redistest.Server) (makeRoom func()) {
	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	return func() { require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "0").Err()) }
}

// awaitRefund asks until the turns that were waiting have reached Redis.
func awaitRefund(t *testing.T, ask func() gt.Response) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ask().Decision() != "allow"; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the refund is still refused")
	}
}

func requireNoPenalties(t *testing.T, gateways ...*gt.Gateway) {
	t.Helper()
	for _, g := range gateways {
		require.Zero(t, g.OutboxDepth())
		require.Empty(t, g.Penalties())
	}
}

func TestAChainOnAFullRedisTalksOnAndRefundsOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	g := gt.Start(t, nil, trusting, remembering, onRedis(redis))
	makeRoom := fill(t, redis)
	require.Equal(t, "allow", respond(t, g, "", unverified, "resp_1", verification).Decision())
	require.Equal(t, "allow", respond(t, g, "resp_1", passed, "resp_2", gt.Text("Shall I?")).Decision())
	withheld := respond(t, g, "resp_2", greeting, "resp_3", refund)
	assert.Equal(t, http.StatusServiceUnavailable, withheld.Status)
	assert.Contains(t, withheld.Body, "memory_unavailable")
	assert.Contains(t, g.Log(), "OOM")
	requireNoPenalties(t, g)

	// A real breach is still one, and its safe reply can be continued.
	breach := respond(t, g, "resp_2", greeting, "resp_4", refundOf("121"))
	assert.Equal(t, "refund_amount", breach.Rules())
	assert.Equal(t, 1, g.OutboxDepth())
	safe, _ := finalResponse(t, breach.Body)
	require.Equal(t, "allow", respond(t, g, safe.ID, greeting, "resp_5", gt.Text("Shall I?")).Decision())

	makeRoom()
	assert.Equal(t, "allow", respond(t, g, "resp_5", greeting, "resp_6", refund).Decision())
	g.Restart()
	assert.Contains(t, respond(t, g, "resp_6", greeting, "resp_7", refund).Rules(), "refund_duplicate")
	requireError(t, respond(t, g, "resp_4", greeting, "resp_8", gt.Text("Hi")), http.StatusBadRequest, "withheld")
}

func TestAChainThatCrossesGatewaysInAnOutageIsAFaultAndThenWhole(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*testing.T, *redistest.Server) (end func()){
		"full": fill,
		"down": func(_ *testing.T, redis *redistest.Server) func() { redis.Kill(); return redis.Restart },
	} {
		for _, headers := range [][]string{nil, inOne} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				redis := redistest.Start(t)
				a, b := gt.Start(t, nil, trusting, remembering, onRedis(redis)), gt.Start(t, nil, trusting, remembering, onRedis(redis))
				end := begin(t, redis)
				require.Equal(t, "allow", respond(t, a, "", unverified, "resp_1", verification, headers...).Decision())
				require.Equal(t, "allow", respond(t, b, "resp_1", passed, "resp_2", gt.Text("Shall I?"), headers...).Decision())
				blocked := respond(t, a, "resp_2", greeting, "resp_3", refund, headers...)
				require.Equal(t, "history_unknown", blocked.Rules())
				assert.Contains(t, a.Admin("/metrics"), `backstop_faults_total{rule="history_unknown"} 1`)
				safe, _ := finalResponse(t, blocked.Body)
				requireError(t, respond(t, b, safe.ID, greeting, "resp_4", gt.Text("Hi"), headers...), http.StatusServiceUnavailable, "is full or can't be reached")
				require.Equal(t, "allow", respond(t, a, safe.ID, greeting, "resp_4", gt.Text("Hi"), headers...).Decision())

				end()
				awaitRefund(t, func() gt.Response { return respond(t, b, "resp_4", greeting, "resp_5", refund, headers...) })
				requireNoPenalties(t, a, b)
				assert.Contains(t, respond(t, a, "resp_5", greeting, "resp_6", refund, headers...).Rules(), "refund_duplicate")
			})
		}
	}
}

func TestAVerificationOnAFullRedisOutlastsTrimming(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	a, b := gt.Start(t, nil, remembering, onRedis(redis)), gt.Start(t, nil, remembering, onRedis(redis))
	ask := func(g *gt.Gateway, history []gt.Message, reply gt.Message) gt.Response {
		g.SetModel(gt.Model(reply))
		return g.Chat(gt.Body(history), inOne...)
	}
	ask(a, unverified, gt.Text("One moment."))
	makeRoom := fill(t, redis)
	require.Equal(t, "allow", ask(a, verified, gt.Text("Shall I?")).Decision())
	assert.Equal(t, http.StatusServiceUnavailable, ask(a, greeting, refund).Status)
	require.Equal(t, "allow", ask(b, greeting, gt.Text("Hi")).Decision())
	assert.Equal(t, "block", ask(b, greeting, refund).Decision())

	makeRoom()
	awaitRefund(t, func() gt.Response { return ask(b, greeting, refund) })
	requireNoPenalties(t, a, b)
}

func TestAFailedCallThatAFullRedisCannotReleaseIsNoBreachOfItsLimit(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	g := gt.Start(t, nil, onRedis(redis), gt.Files("policy.yaml", "limits: [{name: once, tool: issue_refund, window: 1d, max_calls: 1}]"))
	require.Empty(t, try(g, verified, refund))
	declined := slices.Concat(verified, []gt.Message{refund, {Role: "tool", ToolCallID: refund.ToolCalls[0].ID, Content: "Error: declined"}})
	makeRoom := fill(t, redis)
	requireError(t, g.Chat(gt.Body(declined)), http.StatusServiceUnavailable, "no store would remember it")
	makeRoom()
	awaitRefund(t, func() gt.Response { return g.Chat(gt.Body(declined)) })
	requireNoPenalties(t, g)
}

func TestAnErasureAtAnotherGatewayCoversTurnsThatWait(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	admin := redis.Client()
	require.NoError(t, admin.Do(t.Context(), "ACL", "SETUSER", "a", "on", ">secret", "~*", "+@all").Err())
	a := gt.Start(t, nil, remembering, gt.With(func(c *proxy.Config) { c.Store.RedisURL = strings.Replace(redis.URL, "//", "//a:secret@", 1) }))
	b := gt.Start(t, nil, remembering, onRedis(redis))
	require.NoError(t, admin.Do(t.Context(), "ACL", "SETUSER", "a", "-@write").Err())
	respond(t, a, "", verified, "resp_erased", gt.Text("Shall I?"))
	respond(t, a, "", greeting, "resp_kept", gt.Text("Hi"))
	require.Equal(t, http.StatusOK, gt.Do(t, http.MethodDelete, b.AdminURL+"/v1/penalties?customer=C1", "").Status)
	require.NoError(t, admin.Do(t.Context(), "ACL", "SETUSER", "a", "+@all").Err())
	a.Stop()
	assert.Contains(t, respond(t, b, "resp_erased", greeting, "resp_x", refund).Rules(), "history_unknown")
	assert.Equal(t, "allow", respond(t, b, "resp_kept", verified, "resp_y", refund).Decision())
}
