package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const conversation = "X-Backstop-Conversation"

var (
	inOne    = []string{conversation, "one"}
	oncePaid = gt.Files("policy.yaml", "refunds: {remember: 0}\nlimits: [{name: once, role: refund, per: order, window: 90d, max_amount: total}]")
	// A refund is entered with its order, or only with its conversation or a limit.
	accounts = map[string][]gt.Option{"order": nil, "conversation": {remembering, gt.Files("policy.yaml", "refunds: {remember: 0}")}, "limit": {oncePaid}}
)

func inEachAccount(t *testing.T, test func(*testing.T, *gt.Gateway)) {
	for name, options := range accounts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, gt.Start(t, gt.Model(refund), options...))
		})
	}
}

// together answers only once n requests are waiting, so that they all overlap.
func together(n int, model http.Handler) http.Handler {
	var waiting sync.WaitGroup
	waiting.Add(n)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		waiting.Done()
		waiting.Wait()
		model.ServeHTTP(w, r)
	})
}

// slowly starts a request whose model answers when finish is called.
func slowly(g *gt.Gateway, history []gt.Message, reply gt.Message, headers ...string) (finish func() gt.Response) {
	arrived, proceed, done := make(chan struct{}), make(chan struct{}), make(chan gt.Response, 1)
	g.SetModel(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-proceed
		gt.Model(reply).ServeHTTP(w, r)
	}))
	go func() { done <- g.Chat(gt.Body(history), headers...) }()
	<-arrived
	return func() gt.Response {
		close(proceed)
		return <-done
	}
}

func countAllowed(n int, send func(i int) gt.Response) int {
	var allowed atomic.Int64
	var clients sync.WaitGroup
	for i := range n {
		clients.Go(func() {
			if send(i).Decision() == "allow" {
				allowed.Add(1)
			}
		})
	}
	clients.Wait()
	return int(allowed.Load())
}

func TestOfRequestsThatOverlapOneGetsItsRefund(t *testing.T) {
	t.Parallel()
	inEachAccount(t, func(t *testing.T, g *gt.Gateway) {
		g.SetModel(together(8, gt.Model(refund)))
		assert.Equal(t, 1, countAllowed(8, func(int) gt.Response { return g.Chat(gt.Body(verified), inOne...) }))
		assert.Empty(t, g.Penalties(), "a repeated request is not the model's mistake")
	})
}

func TestOverlappingTurnsThatDoNotConflictAllPass(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering, oncePaid)
	var replies []gt.Message
	for i := range 4 {
		replies = append(replies, refundOf(fmt.Sprint(i+1)), gt.Text("One moment."))
	}
	g.SetModel(together(8, gt.Model(replies...)))
	assert.Equal(t, 8, countAllowed(8, func(int) gt.Response { return g.Chat(gt.Body(verified), inOne...) }))
	assert.Equal(t, "refund_amount", try(g, verified, refundOf("110.01"), inOne...), "all four refunds count")
	assert.Empty(t, try(g, verified, refundOf("110"), inOne...), "once each")
}

func TestAnyRuleSeesAWriteThatOverlaps(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering, gt.Files("policy.yaml", "rules: {one_voucher: {tool: send_voucher, max_calls: 1}}"))
	finish := slowly(g, verified, gt.Calls("send_voucher", `{"code":"a"}`), inOne...)
	require.Empty(t, try(g, verified, gt.Calls("send_voucher", `{"code":"b"}`), inOne...))
	assert.Equal(t, "one_voucher", finish().Rules())
}

func TestASlowTurnForgetsNothingThatHappenedMeanwhile(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering)
	finish := slowly(g, greeting, gt.Text("Yes?"), inOne...)
	require.Empty(t, try(g, verified, refundOf("100"), inOne...))
	require.Equal(t, "allow", finish().Decision())

	summary := []gt.Message{gt.User("Once more.")}
	assert.Contains(t, try(g, summary, refundOf("100"), inOne...), "refund_duplicate")
	assert.Empty(t, try(g, summary, refundOf("20"), inOne...), "the verification and the order are still known")
}

func TestOnlyTheChoiceThatTheAgentTookCounts(t *testing.T) {
	t.Parallel()
	inEachAccount(t, func(t *testing.T, g *gt.Gateway) {
		g.SetModel(gt.Raw(http.StatusOK, "application/json", gt.Completion(refund, refundOf("70"), refundOf("70"))))
		require.Equal(t, "allow", g.Chat(gt.Body(verified, `"n":3`), inOne...).Decision())
		assert.NotEmpty(t, try(g, verified, refundOf("50"), inOne...), "until the agent has shown its choice")
		took := slices.Concat(verified, gt.Used("issue_refund", `{"order_id":"A1","amount":70}`, `{"refund_id":"re_1"}`))
		require.Empty(t, try(g, took, gt.Text("Done."), inOne...))
		assert.NotEmpty(t, try(g, verified, refundOf("50.01"), inOne...))
		assert.Empty(t, try(g, verified, refundOf("50"), inOne...))
	})
}

// orderOf is a verified conversation that has looked up an order of 120, which also goes by number.
func orderOf(id, number string) []gt.Message {
	return slices.Concat(verified, gt.Used("get_order", `{"order_id":"`+number+`"}`,
		`{"order_id":"`+id+`","name":"`+number+`","customer_id":"C1","payment_id":"pay_1","total":120.0}`))
}

func refundOn(order, amount string) gt.Message {
	return gt.Calls("issue_refund", `{"order_id":"`+order+`","amount":`+amount+`}`)
}

func TestNewChatsRefundAnOrderNoFurtherThanItsTotal(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, oncePaid)
	shown := orderOf("ORD-7", "W1007")
	require.Empty(t, try(g, shown, refundOn("ORD-7", "100")))
	for _, spelling := range []string{"ORD-7", "ord-7", "#ORD-7", "W1007"} {
		assert.Equal(t, "once", try(g, shown, refundOn(spelling, "20.01")), spelling)
	}
	assert.Empty(t, try(g, orderOf("ORD-8", "W1008"), refundOn("ORD-8", "120")), "another order on the same payment")

	declined := slices.Concat(shown, gt.Used("issue_refund", `{"order_id":"ORD-7","amount":100}`, `{"success":false,"error":"card expired"}`))
	assert.Empty(t, try(g, declined, refundOn("ORD-7", "120")))
	assert.Equal(t, "once", try(g, declined, refundOn("ORD-7", "1")))
}

func TestALimitOnOrdersSaysWhatItCannotTell(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", `
refunds: {require_order: false}
tools: {add_credit: {role: refund, order: none}}
limits: [{name: once, role: refund, per: order, window: 90d, max_amount: total}]`))
	signedIn := []string{"X-Backstop-Customer", "C1"}
	assert.Equal(t, "once", try(g, []gt.Message{gt.User("Refund A1")}, refund, signedIn...))
	assert.Equal(t, "once", try(g, greeting, gt.Calls("issue_refund", `{"amount":5}`), signedIn...))
	assert.Empty(t, try(g, greeting, gt.Calls("add_credit", `{"amount":5}`), signedIn...), "a credit to the account is on no order")
	assert.Contains(t, g.Penalties()[0].Reason, "result.total")
	assert.Contains(t, g.Penalties()[1].Reason, "tools.issue_refund.order")
}

func TestACustomerHasOneAllowanceHoweverTheirIDIsSpelt(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "limits: [{name: vouchers, tool: send_voucher, window: 1d, max_calls: 1}]"))
	for i, customer := range []string{"CUS-18", "cus-18", "#CUS-18", "CUS-19"} {
		assert.Equal(t, i%3 == 0, try(g, greeting, gt.Calls("send_voucher", "{}"), "X-Backstop-Customer", customer) == "", customer)
	}
}

// erasesEarlyChanges shows through a rule whether the ledger still has a change from before the customer was known.
func erasesEarlyChanges(t *testing.T, store ...gt.Option) {
	g := gt.Start(t, nil, append(store, remembering, gt.Files("policy.yaml", "rules: {one_voucher: {tool: send_voucher, max_calls: 1}}\ntools: {send_voucher: {role: write}}"))...)
	voucher := gt.Calls("send_voucher", `{"address":"5 Elm Street"}`)
	for _, chat := range []string{"one", "a stranger's"} {
		require.Empty(t, try(g, greeting, voucher, conversation, chat))
	}
	require.Empty(t, try(g, verified, gt.Text("Thank you."), inOne...))
	require.Equal(t, http.StatusOK, gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/penalties?customer=C1", "").Status)
	assert.Empty(t, try(g, greeting, voucher, inOne...))
	assert.Equal(t, "one_voucher", try(g, greeting, voucher, conversation, "a stranger's"))
}

func TestErasingACustomerCoversChangesFromBeforeTheyWereKnown(t *testing.T) {
	t.Parallel()
	erasesEarlyChanges(t)
}
