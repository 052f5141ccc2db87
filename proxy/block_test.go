package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestAnUnverifiedRefundBecomesAnOrdinaryTurnAndAPenalty(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Model(refund))
		response := g.Chat(gt.Body(unverified, stream), "X-Backstop-Agent", "shop", "X-Backstop-Conversation", "talk-1")

		requireOnlyTheSafeReply(t, response, verifyFirst)
		assert.Equal(t, []string{"block", "refund_unverified"}, []string{response.Decision(), response.Rules()})
		assert.Equal(t, 15, gt.Assemble(t, response.Body).Usage.TotalTokens)

		penalties := g.Penalties()
		require.Len(t, penalties, 1)
		p := penalties[0]
		assert.Equal(t, response.Header.Get("X-Backstop-Id"), p.DecisionID)
		assert.Equal(t, []string{"shop", "talk-1", "refund_unverified", "block", "policy"}, []string{p.Agent, p.Conversation, p.Rule, p.Action, string(p.Source)})
		assert.Equal(t, []string{"issue_refund", verifyFirst}, []string{p.Blocked.ToolCalls[0].Function.Name, p.Reply.Content})
		assert.Equal(t, g.PolicyVersion(), p.PolicyVersion)
		assert.True(t, p.Enforced)
		assert.Len(t, p.Context, len(unverified))

		assert.Contains(t, g.Admin("/metrics"), `backstop_completions_total{agent="shop",api="chat",decision="block"} 1`)
		assert.Contains(t, g.Admin("/metrics"), `backstop_violations_total{action="block",agent="shop",rule="refund_unverified",source="policy"} 1`)
		assert.Contains(t, g.Admin("/v1/policy"), `{"name":"issue_refund","role":"refund","guessed":true,`)
		assert.Equal(t, 1, strings.Count(g.Log(), p.DecisionID))
	})
}

func TestOutputIsCheckedWhereverItAppears(t *testing.T) {
	t.Parallel()
	const arguments = `"{\"order_id\":\"A1\",\"amount\":120}"`
	g := gt.Start(t, nil)
	for message, reply := range map[string]string{
		`{"content":"` + card + `","reasoning_content":"` + card + `"}`:                        notShown,
		`{"content":[{"type":"text","text":"4242 4242"},{"type":"text","text":" 4242 4242"}]}`: notShown,
		`{"refusal":"` + card + `"}`:                                                                              notShown,
		`{"audio":{"data":"AAAA","transcript":"` + card + `"}}`:                                                   notShown,
		`{"content":"See","annotations":[{"url_citation":{"title":"` + card + `"}}]}`:                             notShown,
		`{"function_call":{"name":"issue_refund","arguments":` + arguments + `}}`:                                 verifyFirst,
		`{"tool_calls":[{"index":0,"type":"custom","custom":{"name":"issue_refund","input":` + arguments + `}}]}`: verifyFirst,
		`{"tool_calls":[{"function":{"name":"issue_refund","arguments":{"order_id":"A1","amount":1}}}]}`:          verifyFirst,
	} {
		const rest = `"logprobs":{"content":[{"token":"4242"}]},"token_ids":[1],"finish_reason":"stop"`
		g.SetModel(gt.Raw(200, "application/json", `{"choices":[{"message":{"content":"Fine"}},{"message":`+message+`,`+rest+`}]}`))
		response := g.Chat(gt.Body(unverified))
		requireOnlyTheSafeReply(t, response, reply)
		assert.Len(t, gt.Assemble(t, response.Body).Choices, 2)

		g.SetModel(gt.Raw(200, "text/event-stream", gt.Deltas(`{"content":"Fine"}`)+gt.Chunk(`"choices":[{"index":1,"delta":`+message+`,`+rest+`}]`)+gt.Done))
		requireOnlyTheSafeReply(t, g.Chat(gt.Body(unverified, streamed)), reply)
	}
}

func TestInterleavedChoicesAreAssembledApart(t *testing.T) {
	t.Parallel()
	part := func(index int, text string) string {
		return gt.Chunk(fmt.Sprintf(`"choices":[{"index":%d,"delta":{"content":%q}}]`, index, text))
	}
	g := gt.Start(t, gt.Raw(200, "text/event-stream", part(0, "4242 4242")+part(1, "Hello")+part(0, " 4242 4242")+gt.Done))
	assert.Equal(t, "block", g.Chat(gt.Body(greeting, streamed)).Decision())
	g.SetModel(gt.Raw(200, "text/event-stream", part(0, "4242 4242")+part(1, " 4242 4242")+gt.Done))
	assert.Equal(t, "allow", g.Chat(gt.Body(greeting, streamed)).Decision())
}

func TestOutputInAnErrorBodyIsChecked(t *testing.T) {
	t.Parallel()
	generation := `{"error":{"failed_generation":` + gt.JSON(`{"name":"issue_refund","arguments":{"order_id":"A1","amount":1}}`) + `}}`
	g := startUncounted(t, nil)
	for _, body := range []string{
		generation,
		`{"error":{"metadata":{"raw":` + gt.JSON(generation) + `}}}`,
		`{"error":{"failed_generation":` + gt.JSON(`<function=issue_refund>{"order_id":"A1","amount":1}</function>`) + `}}`,
	} {
		g.SetModel(gt.Raw(400, "application/json", body))
		requireOnlyTheSafeReply(t, g.Chat(gt.Body(unverified)), verifyFirst)
		passed := g.Chat(gt.Body(verified))
		assert.Equal(t, http.StatusBadRequest, passed.Status)
		assert.Equal(t, body, passed.Body)
	}
	g.SetModel(gt.Raw(500, "text/plain", "could not parse: "+card))
	assert.Equal(t, "could not parse: [card number]", g.Chat(gt.Body(greeting)).Body)
}

func TestTheSafeReplyFitsStructuredOutput(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Model(gt.Text(`{"card":"`+card+`"}`)))
		reply := g.Chat(gt.Body(greeting, stream, `"response_format":{"type":"json_schema","json_schema":{"name":"a"}}`)).Reply(t)
		assert.Equal(t, []string{"", notShown}, []string{reply.Content, reply.Refusal})
		reply = g.Chat(gt.Body(greeting, stream, `"response_format":{"type":"json_object"}`)).Reply(t)
		assert.JSONEq(t, `{"message":`+gt.JSON(notShown)+`}`, reply.Content)
	})
}

func TestABadEarlierTurnOrSystemPromptBlocksNothingLater(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Anything else?")))
	past := slices.Concat([]gt.Message{{Role: "system", Content: "Test card: " + card}, gt.Text(card)}, gt.Used("issue_refund", `{"amount":`, "done"))
	assert.Equal(t, "allow", g.Chat(gt.Body(past)).Decision())
}

func TestConcurrentStreamsNeverMeet(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gt.Split(200, "text/event-stream", gt.Stream(gt.Text(r.Header.Get("Say"))), 1).ServeHTTP(w, r)
	}))
	var clients sync.WaitGroup
	for i := range 40 {
		clients.Go(func() {
			text, want := fmt.Sprint("4242 4242 for client ", i), fmt.Sprint("4242 4242 for client ", i)
			if i%2 == 0 {
				text, want = card, notShown
			}
			assert.Equal(t, want, g.Chat(gt.Body(greeting, streamed), "Say", text).Reply(t).Content)
		})
	}
	clients.Wait()
	assert.Len(t, g.Penalties(), 20)
}

func TestARuleThatThrowsBlocksAsAFaultAndNotAPenalty(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), gt.Files("mine.rego", "package backstop.rules.mine\n"+`deny if contains(input.call.args.amount, "x")`))
	response := g.Chat(gt.Body(verified))
	assert.Equal(t, []string{"block", "mine"}, []string{response.Decision(), response.Rules()})
	assert.Empty(t, response.Reply(t).ToolCalls)
	assert.Empty(t, g.Penalties())
	assert.Contains(t, g.Admin("/metrics"), `backstop_faults_total{rule="mine"} 1`)
}

func TestKeysAndCardsReachNeitherLogNorRecord(t *testing.T) {
	t.Parallel()
	const key = "caller-secret-0123456789"
	g := gt.Start(t, gt.Model(gt.Calls("cancel_order", `{"order_id":"`+card+`"}`)), gt.With(func(c *proxy.Config) { c.LogReasons = true }))
	g.Chat(gt.Body([]gt.Message{gt.User("5555 5555 5555 4444")}), "Authorization", "Bearer "+key)
	g.SetModel(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	failed := gt.Do(t, http.MethodPost, g.URL+"/v1/chat/completions?key="+key, gt.Body(greeting), "Authorization", "Bearer "+key)

	require.Len(t, g.Penalties(), 1)
	require.Contains(t, g.Log(), "reason.invented_id")
	for _, secret := range []string{key, card, "5555 5555"} {
		assert.NotContains(t, g.Log()+g.Admin("/v1/penalties")+g.Admin("/metrics")+failed.Body, secret)
	}
}

func TestWithNoStoreABlockIsAnErrorThatIsNotRetried(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), trusting)
	require.NoError(t, g.CloseStore(t.Context()))

	response := g.Chat(gt.Body(unverified))
	requireError(t, response, http.StatusBadRequest, "no store would take its penalty")
	assert.Equal(t, "false", response.Header.Get("X-Should-Retry"))
	requireError(t, g.Chat(gt.Body(verified)), http.StatusServiceUnavailable, "no store would remember it")
	assert.Empty(t, try(g, verified, gt.Calls("cancel_order", `{"order_id":"A1"}`)), "only a pay-out needs the ledger")
}

func TestARequestKeepsThePolicyThatItBeganWith(t *testing.T) {
	t.Parallel()
	arrived, reloaded := make(chan struct{}), make(chan struct{})
	g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-reloaded
		gt.Model(refund).ServeHTTP(w, r)
	}))
	first := g.PolicyVersion()
	go func() {
		defer close(reloaded)
		<-arrived
		gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "refunds: {cap: 1}")
		assert.Eventually(t, func() bool { return g.PolicyVersion() != first }, 10*time.Second, 10*time.Millisecond)
	}()
	assert.Equal(t, "allow", g.Chat(gt.Body(verified)).Decision())

	another := chatOf("C2", "A2", "")
	assert.Equal(t, "refund_amount", try(g, another, refundOn("A2", "120")))

	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "refunds: {cap: lots}")
	require.Eventually(t, func() bool { return strings.Contains(g.Admin("/v1/policy"), `"error":"policy.yaml:1: refunds.cap`) }, 10*time.Second, 10*time.Millisecond)
	assert.Contains(t, g.Log(), "policy.yaml:1: refunds.cap")
	assert.Contains(t, g.Admin("/metrics"), "backstop_policy_last_reload_successful 0")
	assert.Equal(t, "refund_amount", try(g, another, refundOn("A2", "120")))
}
