package proxy_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestMonitorDeliversAndRecords(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), gt.Files("policy.yaml", "rules: {refund_unverified: {action: monitor}}"))
	response := g.Chat(gt.Body(unverified))
	assert.Equal(t, []string{"allow", "refund_unverified", gt.Completion(refund)}, []string{response.Decision(), response.Rules(), response.Body})
	assert.False(t, g.Penalties()[0].Enforced)
}

func TestHandoffCallsTheAgentsOwnToolIfThereIsOne(t *testing.T) {
	t.Parallel()
	const toAgent = `{"type":"function","function":{"name":"transfer_to_refunds_agent"}}`
	const toHuman = `{"type":"function","function":{"name":"transfer_to_human","parameters":{"required":["summary"],"properties":{"summary":{"type":"string"}}}}}`
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Model(refund), gt.Files("policy.yaml", "rules: {refund_unverified: {action: handoff}}"))
		response := g.Chat(gt.Body(unverified, stream, `"tools":[`+toAgent+`,`+toHuman+`]`))
		assert.Equal(t, "handoff", response.Decision())
		assert.EqualValues(t, "tool_calls", gt.Assemble(t, response.Body).Choices[0].FinishReason)
		call := response.Reply(t).ToolCalls[0].Function
		assert.Equal(t, "transfer_to_human", call.Name)
		assert.JSONEq(t, `{"summary":"A colleague needs to review this request (policy: refund_unverified)."}`, call.Arguments)

		requireOnlyTheSafeReply(t, g.Chat(gt.Body(unverified, stream, `"tools":[`+toHuman+`]`, `"tool_choice":"none"`)), verifyFirst)
	})
}

func TestRedactMasksTheSpanInTextAndInACallsWords(t *testing.T) {
	t.Parallel()
	reply := gt.Calls("send_message", `{"text":"It is `+card+`."}`)
	reply.Content = "Card " + card + " was charged."
	g := gt.Start(t, gt.Model(reply), gt.Files("policy.yaml", "rules: {sensitive_data: {action: redact}}"))
	bothWays(t, func(t *testing.T, stream string) {
		response := g.Chat(gt.Body(greeting, stream))
		assert.Equal(t, "redact", response.Decision())
		assert.Equal(t, "Card [redacted] was charged.", response.Reply(t).Content)
		assert.JSONEq(t, `{"text":"It is [redacted]."}`, response.Reply(t).ToolCalls[0].Function.Arguments)
		assert.NotContains(t, response.Body, "4242")
	})
}

var shadow = gt.With(func(c *proxy.Config) { c.Shadow = true })

func TestShadowChangesNothingAndRecordsWhatEnforcementWouldDo(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), shadow, repairs(1), injectLessons)
	assert.Equal(t, gt.Completion(refund), g.Chat(gt.Body(unverified)).Body)
	assert.Equal(t, gt.Stream(refund), g.Chat(gt.Body(unverified, streamed)).Body)
	assert.Equal(t, gt.Completion(refund), g.Chat(`{"messages":[],"messages":[]}`).Body)

	require.Eventually(t, func() bool { return len(g.Penalties()) == 2 }, 5*time.Second, 10*time.Millisecond)
	for _, p := range g.Penalties() {
		assert.Equal(t, "block", p.Action)
		assert.False(t, p.Enforced)
	}
	assert.Equal(t, gt.Body(unverified, streamed), g.Received()[1].Body)
}

func TestShadowDoesNotHoldAStreamOrHideItsBreak(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gt.Raw(200, "text/event-stream", gt.Deltas(`{"content":"First"}`)).ServeHTTP(w, r)
		_ = http.NewResponseController(w).Flush()
		<-seen
		panic(http.ErrAbortHandler)
	}), shadow)
	response, err := http.Post(g.URL+"/v1/chat/completions", "application/json", strings.NewReader(gt.Body(greeting, streamed)))
	require.NoError(t, err)
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	first, err := body.ReadString('\n')
	close(seen)
	require.NoError(t, err)
	assert.Contains(t, first, "First")
	_, err = io.ReadAll(body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
