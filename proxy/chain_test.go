package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// passed is the result of verification.
var passed = verified[len(verified)-1:]

func TestEachBranchOfAChainHasOnlyItsOwnTurns(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, nil, trusting, remembering)
	respond(t, g, "", unverified, "resp_1", verification)
	respond(t, g, "resp_1", passed, "resp_passed", gt.Text("Shall I?"))
	respond(t, g, "resp_1", []gt.Message{{Role: "tool", ToolCallID: passed[0].ToolCallID, Content: `{"verified":false}`}}, "resp_failed", gt.Text("Sorry."))
	assert.Equal(t, "refund_unverified", respond(t, g, "resp_failed", greeting, "resp_x", refund).Rules())

	assert.Equal(t, "allow", respond(t, g, "resp_passed", []gt.Message{gt.User("Yes")}, "resp_paid", refund).Decision())
	respond(t, g, "resp_passed", []gt.Message{gt.User("Wait")}, "resp_waiting", gt.Text("Of course."))
	respond(t, g, "resp_paid", greeting, "resp_later", gt.Text("Hi"))
	assert.Equal(t, "allow", respond(t, g, "resp_waiting", greeting, "resp_y", refund).Decision())
	assert.Contains(t, respond(t, g, "resp_later", greeting, "resp_z", refund).Rules(), "refund_duplicate")
}

func TestALiveChainKeepsTurnsThatAreOlderThanTheTTL(t *testing.T) {
	t.Parallel()
	const ttl = 3 * time.Second
	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.MemoryTTL = ttl }))
	respond(t, g, "", verified, "resp_0", gt.Text("Shall I?"))
	for i := range 8 {
		time.Sleep(ttl / 6)
		respond(t, g, fmt.Sprint("resp_", i), greeting, fmt.Sprint("resp_", i+1), gt.Text("Hi"))
	}
	assert.Equal(t, "allow", respond(t, g, "resp_8", greeting, "resp_9", refund).Decision())
	assert.Contains(t, respond(t, g, "resp_0", greeting, "resp_x", refund).Rules(), "history_unknown")
}

func TestErasingACustomerCoversAChainsFirstTurnsAndSparesOthersFromItsOpening(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := startUncounted(t, nil, trusting, remembering, gt.With(func(c *proxy.Config) { c.Store.Dir = dir }))
	respond(t, g, "", []gt.Message{{Role: "system", Content: "Greet the customer."}}, "resp_0", gt.Text("Welcome."))
	respond(t, g, "resp_0", unverified, "resp_1", verification)
	respond(t, g, "resp_1", passed, "resp_2", gt.Text("Thank you."))
	respond(t, g, "resp_0", greeting, "resp_stranger", gt.Text("Hi"))
	require.Equal(t, http.StatusOK, gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/penalties?customer=C1", "").Status)

	content, err := os.ReadFile(filepath.Join(dir, "backstop.db"))
	require.NoError(t, err)
	assert.False(t, bytes.Contains(content, []byte("c1@example.com")))
	for _, erased := range []string{"resp_1", "resp_2"} {
		assert.Contains(t, respond(t, g, erased, greeting, "resp_x", refund).Rules(), "history_unknown")
	}
	for _, kept := range []string{"resp_0", "resp_stranger"} {
		assert.Equal(t, "allow", respond(t, g, kept, verified, "resp_y", refund).Decision())
	}
}

func TestEveryOneOfManyChangesAtOnceInAConversationGetsThrough(t *testing.T) {
	t.Parallel()
	const requests = 48
	var sent atomic.Int64
	g := gt.Start(t, together(requests, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gt.Model(gt.Calls("set_rating", fmt.Sprintf(`{"stars":%d}`, sent.Add(1)))).ServeHTTP(w, r)
	})), remembering)
	assert.Equal(t, requests, countAllowed(requests, func(int) gt.Response { return g.Chat(gt.Body(verified), inOne...) }))
}
