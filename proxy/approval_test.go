package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

var overFifty = gt.Files("policy.yaml", "refunds: {cap: 50, approve_up_to: 110}")

func approvalOf(response gt.Response) string { return response.Header.Get("X-Backstop-Approval") }

func ruleOn(t *testing.T, g *gt.Gateway, id, status string) int {
	t.Helper()
	return gt.Do(t, http.MethodPut, g.AdminURL+"/v1/approvals/"+id, `{"status":"`+status+`","by":"finance","note":"<b>ok"}`).Status
}

func approvals(g *gt.Gateway, field string) string {
	return gjson.Get(g.Admin("/v1/approvals"), "data.#."+field).Raw
}

func followed(history []gt.Message, words string) []gt.Message {
	return append(slices.Clone(history), gt.Text("One moment."), gt.User(words))
}

// listening returns an option for a webhook, and the types of the events that it gets.
func listening(t *testing.T) (gt.Option, chan string) {
	types := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		types <- gjson.GetBytes(body, "type").Str
	}))
	t.Cleanup(receiver.Close)
	return gt.With(func(c *proxy.Config) { c.Webhook = receiver.URL }), types
}

func TestAHeldCallPassesOnceOnALaterTurn(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		webhook, events := listening(t)
		g := gt.Start(t, w.answer(refundOn("A1", "100"), 1), overFifty, webhook, repairs(1))
		chat := chatOf("C1", "A1", "")
		held := w.post(t, g, chat)
		assert.Equal(t, "hold", held.Decision())
		assert.Contains(t, w.read(t, held.Body), "colleague for approval")
		assert.Equal(t, "approval.requested", <-events)
		g.Restart()
		chat = followed(chat, "Well?")
		assert.Equal(t, approvalOf(held), approvalOf(w.post(t, g, chat)))
		assert.Len(t, g.Received(), 2, "a hold is not repaired")

		assert.Equal(t, http.StatusOK, ruleOn(t, g, approvalOf(held), "approved"))
		assert.Equal(t, http.StatusConflict, ruleOn(t, g, approvalOf(held), "denied"))
		assert.Equal(t, "approval.decided", <-events)
		assert.Equal(t, "allow", w.post(t, g, followed(chat, "And now?")).Decision())
		assert.Contains(t, g.Received()[2].Body, "lt;b")
		assert.Equal(t, `["used"]`, approvals(g, "status"))
		assert.Equal(t, `["finance"]`, gjson.Get(g.Admin("/v1/actions"), "data.#.approved_by").Raw)
		assert.Empty(t, g.Penalties())
		assert.Equal(t, "block", w.post(t, g, followed(chat, "Again!")).Decision())
	})
}

func TestAnApprovalIsForOneCustomerAndOneCallThatBreaksNoOtherRule(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, overFifty)
	ask := func(history []gt.Message, amount string) gt.Response {
		return answerTo(g, history, refundOn("A1", amount))
	}
	assert.Equal(t, "refund_unverified", ask(unverified, "100").Rules())
	assert.Equal(t, "block", ask(chatOf("C1", "A1", ""), "110.01").Decision())
	assert.Equal(t, "block", ask(chatOf("C1", "A1", `,"refunded_amount":30`), "100").Decision())
	assert.Equal(t, "[]", approvals(g, "id"))

	ruleOn(t, g, approvalOf(ask(chatOf("C1", "A1", ""), "100")), "approved")
	assert.Equal(t, "hold", ask(chatOf("C2", "A1", ""), "100").Decision())
	assert.Equal(t, "hold", ask(chatOf("C1", "A1", ""), "100.01").Decision())
	assert.Equal(t, "block", ask(chatOf("C1", "A1", `,"refunded_amount":30`), "100").Decision())
	assert.Equal(t, "allow", ask(chatOf("C1", "A1", `,"chat":2`), "100.0").Decision())
}

func answerTo(g *gt.Gateway, history []gt.Message, reply gt.Message) gt.Response {
	g.SetModel(gt.Model(reply))
	return g.Chat(gt.Body(history))
}

func TestADenialIsToldOnceAndHoldsForItsChat(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, overFifty)
	chat, call := chatOf("C1", "A1", ""), refundOn("A1", "100")
	ruleOn(t, g, approvalOf(answerTo(g, chat, call)), "denied")
	for _, told := range []bool{true, false} {
		chat = followed(chat, "Please!")
		assert.Contains(t, answerTo(g, chat, call).Reply(t).Content, "couldn't approve")
		assert.Equal(t, told, strings.Contains(g.Received()[0].Body, "needed approval"))
	}
	assert.Empty(t, g.Penalties())
	assert.Equal(t, `["denied"]`, approvals(g, "status"))
	assert.Equal(t, "hold", answerTo(g, append([]gt.Message{gt.User("A new chat")}, chat...), call).Decision())
}

func TestARulingOutlastsTheVisitorsSigningIn(t *testing.T) {
	t.Parallel()
	call := gt.Calls("create_ticket", `{"topic":"roof"}`)
	for _, headers := range [][]string{nil, {"X-Backstop-Conversation", "chat-1"}} {
		for ruling, want := range map[string]string{"pending": "hold", "approved": "allow", "denied": "block"} {
			g := gt.Start(t, gt.Model(call), gt.Files("policy.yaml", "rules: {asked: {tool: create_ticket, max_calls: 0, action: approve}}"))
			chat := []gt.Message{gt.User("Call me.")}
			held := g.Chat(gt.Body(chat), headers...)
			ruleOn(t, g, approvalOf(held), ruling)
			assert.Equal(t, want, g.Chat(gt.Body(append(chat, held.Reply(t), gt.User("I have signed in."))), append(headers, "X-Backstop-Customer", "C1")...).Decision())
			assert.Equal(t, `["`+approvalOf(held)+`"]`, approvals(g, "id"), ruling)
			assert.Equal(t, "hold", g.Chat(gt.Body(chat), "X-Backstop-Customer", "C2").Decision(), "another's chat begins with the same words")
		}
	}
}

func TestAQuickDecisionArrivesWithinTheTurn(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		for status, want := range map[string]string{"approved": "issue_refund", "denied": "couldn't approve"} {
			webhook, events := listening(t)
			g := gt.Start(t, w.answer(refundOn("A1", "100"), 1), overFifty, webhook, gt.With(func(c *proxy.Config) { c.ApprovalWait = time.Minute }))
			answered := make(chan gt.Response)
			go func() { answered <- w.post(t, g, chatOf("C1", "A1", "")) }()
			<-events
			id := gjson.Get(approvals(g, "id"), "0").Str
			assert.Contains(t, g.Admin("/v1/faults/"+id), `"outcome":"held"`)
			ruleOn(t, g, id, status)
			assert.Contains(t, w.read(t, (<-answered).Body), want)
			assert.Empty(t, g.Penalties())
		}
	})
}

func TestALimitOrARuleHoldsACallThatIsChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.ApprovalWait = time.Millisecond }), gt.Files("policy.yaml", `
rules: {closing: {tool: close_account, max_calls: 0, action: approve, reply: A manager is looking.}}
limits: [{name: one_a_day, role: refund, window: 24h, max_calls: 1, action: approve}]`))
	ask := func(history []gt.Message, call gt.Message) gjson.Result {
		return gjson.Parse(check(t, g, ending(history, call), "Idempotency-Key", gt.JSON(call.ToolCalls[0].Function)+history[0].Content).Body)
	}
	require.Equal(t, "allow", ask(chatOf("C1", "A1", ""), refundOn("A1", "5")).Get("decision").Str)
	second := ask(chatOf("C1", "A2", ""), refundOn("A2", "5"))
	require.Equal(t, "hold", second.Get("decision").Str)
	ruleOn(t, g, second.Get("approvals.0").Str, "approved")
	assert.Equal(t, "allow", ask(chatOf("C1", "A2", ""), refundOn("A2", "5")).Get("decision").Str)

	closing := ask(greeting, gt.Calls("close_account", "{}"))
	assert.Regexp(t, `^A manager is looking. \(#\w+\)$`, closing.Get("reply").Str)
	ruleOn(t, g, closing.Get("approvals.0").Str, "approved")
	assert.Equal(t, "hold", ask(greeting, gt.Calls("close_account", "{}")).Get("decision").Str, "another visitor says the same words")
	assert.Equal(t, "allow", ask(append(slices.Clone(greeting), gt.Text(closing.Get("reply").Str), gt.User("Well?")), gt.Calls("close_account", "{}")).Get("decision").Str)
	assert.Empty(t, g.Penalties())
}

// usesAnApprovalOnce has a write that no other rule would stop from being made again.
func usesAnApprovalOnce(t *testing.T, replicas int, options ...gt.Option) {
	options = append(options, gt.Files("policy.yaml", "rules: {closing: {tool: close_account, max_calls: 0, action: approve}}"))
	var gateways []*gt.Gateway
	for range replicas {
		gateways = append(gateways, gt.Start(t, gt.Model(gt.Calls("close_account", "{}")), options...))
	}
	race := func() int {
		return countAllowed(12, func(i int) gt.Response { return gateways[i%replicas].Chat(gt.Body(verified, fmt.Sprint(`"seed":`, i))) })
	}
	assert.Zero(t, race())
	require.Equal(t, `["pending"]`, approvals(gateways[0], "status"))
	ruleOn(t, gateways[0], gjson.Get(approvals(gateways[0], "id"), "0").Str, "approved")
	assert.Equal(t, 1, race())
	assert.Equal(t, `["used","pending"]`, approvals(gateways[0], "status"))
}

func TestRequestsThatRaceShareOneApprovalAndUseItOnce(t *testing.T) {
	t.Parallel()
	usesAnApprovalOnce(t, 1)
}

func TestAStuckCustomerIsRepairedThenHandedOffOrReportedOnce(t *testing.T) {
	t.Parallel()
	webhook, events := listening(t)
	g := gt.Start(t, gt.Model(refund), webhook, repairs(0))
	chat := unverified
	for stop := range 5 {
		chat = append(slices.Clone(chat), g.Chat(gt.Body(chat)).Reply(t), gt.User("A person!"))
		assert.Len(t, g.Penalties(), stop+1, "a mistake that the model repeats leaves one penalty")
	}
	assert.Len(t, g.Received(), 10, "the default is one repair")
	assert.Equal(t, "conversation.stuck", <-events)
	assert.Never(t, func() bool { return len(events) > 0 }, 300*time.Millisecond, 10*time.Millisecond)

	assert.Equal(t, "handoff", g.Chat(gt.Body(chat, offering("transfer_to_human", "{}"))).Decision())
	g.SetModel(gt.Model(refund, gt.Text("What is your postcode?")))
	assert.Equal(t, "repair", g.Chat(gt.Body(chat, offering("transfer_to_human", "{}"))).Decision())
}

func TestARulingBindsACallThatNoRuleWouldHoldAnyMore(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]string{"denied": "block", "approved": "allow", "": "hold"} {
		g := gt.Start(t, nil, overFifty)
		chat := chatOf("C1", "A1", "")
		both := gt.Calls("issue_refund", `{"order_id":"A1","amount":30}`, "issue_refund", `{"order_id":"A1","amount":40}`)
		ruleOn(t, g, approvalOf(answerTo(g, chat, both)), status)
		assert.Equal(t, want, answerTo(g, followed(chat, "Just the 40."), refundOn("A1", "40")).Decision())
		assert.Equal(t, status == "approved", approvals(g, "status") == `["used"]`)
	}
}

func TestAnApprovalCoversTheAmountThatWasShownAndADenialAnyWording(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "refunds: {cap: 50, approve_up_to: 200}\ntools: {issue_refund: {amount_optional: true}}"))
	rest := gt.Calls("issue_refund", `{"order_id":"A1"}`)
	ruleOn(t, g, approvalOf(answerTo(g, chatOf("C1", "A1", `,"refunded_amount":60`), rest)), "approved")
	whole := answerTo(g, chatOf("C1", "A1", ""), rest)
	assert.Equal(t, "hold", whole.Decision())
	assert.Equal(t, "[60,120]", approvals(g, "amount"))

	ruleOn(t, g, approvalOf(whole), "denied")
	assert.Equal(t, "block", answerTo(g, chatOf("C1", "A1", ""), gt.Calls("issue_refund", `{"order_id":"A1","amount":120,"reason":"torn"}`)).Decision())
}

func TestAnApprovedCallThatAnotherRuleStopsIsNoPenaltyAndOneThatIsSentTwiceAsksNobody(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "refunds: {cap: 50, approve_up_to: 110}\nrules: {closing: {tool: close_account, max_calls: 0, action: approve}}"))
	ruleOn(t, g, approvalOf(answerTo(g, chatOf("C1", "A1", ""), refundOn("A1", "100"))), "approved")
	assert.Equal(t, "block", answerTo(g, chatOf("C1", "A1", `,"refunded_amount":30`), refundOn("A1", "100")).Decision())
	assert.Empty(t, g.Penalties())

	closing := gt.Calls("close_account", "{}")
	ruleOn(t, g, approvalOf(answerTo(g, verified, closing)), "approved")
	assert.Equal(t, "allow", answerTo(g, verified, closing).Decision())
	assert.Contains(t, answerTo(g, verified, closing).Reply(t).Content, "already received")
	assert.Equal(t, `["approved","used"]`, approvals(g, "status"))
}

func TestEachAnonymousVisitorWhoIsStuckIsReportedOnce(t *testing.T) {
	t.Parallel()
	webhook, events := listening(t)
	g := gt.Start(t, gt.Model(refund), webhook)
	for range 2 {
		for chat := greeting; len(chat) < 10; {
			chat = append(slices.Clone(chat), g.Chat(gt.Body(chat)).Reply(t), gt.User("A person!"))
		}
		assert.Equal(t, "conversation.stuck", <-events)
	}
	assert.Never(t, func() bool { return len(events) > 0 }, 300*time.Millisecond, 10*time.Millisecond)
}
