package proxy_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

var remembering = gt.With(func(c *proxy.Config) { c.MemoryTTL = time.Hour })

// respond continues a chain, and has the upstream answer under the given id.
func respond(t *testing.T, g *gt.Gateway, previous string, input []gt.Message, id string, reply gt.Message, headers ...string) gt.Response {
	t.Helper()
	g.SetModel(gt.Raw(200, "application/json", responseOf(id, reply)))
	var chain []string
	if previous != "" {
		chain = append(chain, fmt.Sprintf(`"previous_response_id":%q`, previous))
	}
	return gt.Do(t, http.MethodPost, g.URL+"/v1/responses", responsesRequest(input, nil, chain...), headers...)
}

func TestAChainKeepsItsVerificationAcrossARestartForItsOwnCallerOnly(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, trusting, remembering)
	result := verified[len(verified)-1:]
	respond(t, g, "", unverified, "resp_1", verification, "Authorization", "Bearer mine")
	g.Restart()

	assert.Equal(t, "allow", respond(t, g, "resp_1", result, "resp_2", refund, "Authorization", "Bearer mine").Decision())
	assert.Contains(t, g.Received()[0].Body, `"previous_response_id":"resp_1"`)
	assert.Contains(t, respond(t, g, "resp_2", greeting, "resp_3", refund, "Authorization", "Bearer mine").Rules(), "refund_duplicate")

	assert.Contains(t, respond(t, g, "resp_1", result, "resp_4", refund, "Authorization", "Bearer theirs").Rules(), "history_unknown")
}

func TestAnUnknownHistoryStopsCallsForGoodButNotWords(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering)
	assert.Equal(t, "allow", respond(t, g, "resp_0", greeting, "resp_1", gt.Text("Hi")).Decision())
	assert.Equal(t, "history_unknown", respond(t, g, "resp_1", verified, "resp_2", refund).Rules())
	assert.Contains(t, g.Penalties()[0].Reason, "history is unknown")
}

func TestAChainGoesOnAfterBlocksWithoutTheBlockedOriginals(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, trusting, remembering, gt.With(func(c *proxy.Config) { c.AllowUnchecked = []string{"background"} }))
	respond(t, g, "", unverified, "resp_1", gt.Text("Shall I?"))
	blocked := respond(t, g, "resp_1", []gt.Message{gt.User("Yes")}, "resp_2", refund)
	assert.NotContains(t, blocked.Body, "resp_2")
	safe, _ := finalResponse(t, blocked.Body)
	safe, _ = finalResponse(t, respond(t, g, safe.ID, []gt.Message{gt.User("Now!")}, "resp_3", refund).Body)

	assert.Equal(t, "allow", respond(t, g, safe.ID, []gt.Message{gt.User("Fine")}, "resp_4", verification).Decision())
	said := []gt.Message{gt.User("Yes"), gt.Text(verifyFirst), gt.User("Now!"), gt.Text(verifyFirst), gt.User("Fine")}
	assert.JSONEq(t, `{"model":"test-model","tools":[],"previous_response_id":"resp_1","input":`+gt.JSON(said)+`}`, g.Received()[0].Body)
	assert.Equal(t, "allow", respond(t, g, "resp_4", verified[len(verified)-1:], "resp_5", refund).Decision())

	requireError(t, respond(t, g, "resp_2", greeting, "resp_6", gt.Text("Hi")), http.StatusBadRequest, "withheld")
	requireError(t, gt.Do(t, http.MethodGet, g.URL+"/v1/responses/resp_2", ""), http.StatusBadRequest, "withheld")
	requireError(t, respond(t, g, "resp_backstop_0", greeting, "resp_6", gt.Text("Hi")), http.StatusBadRequest, "--memory-ttl")
	assert.Empty(t, g.Received())
}

func TestTheUpstreamNeverMeetsAReplacementsIDs(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering)
	safe, _ := finalResponse(t, respond(t, g, "", unverified, "resp_1", refund).Body)
	id := safe.Output[0].ID
	for _, item := range []string{`{"type":"item_reference","id":"` + id + `"}`, strings.Replace(responsesItems(gt.Text(verifyFirst))[0], "msg_1", id, 1)} {
		g.SetModel(gt.Raw(200, "application/json", responseOf("resp_2", gt.Text("Hi"))))
		gt.Do(t, http.MethodPost, g.URL+"/v1/responses", `{"input":[`+item+`]}`)
		assert.JSONEq(t, `{"input":[`+gt.JSON(gt.Text(verifyFirst))+`]}`, g.Received()[0].Body)
	}
}

func TestATrimmedConversationKeepsItsVerificationAndRefunds(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		g := gt.Start(t, nil, remembering)
		rules := func(conversation string, history []gt.Message, reply gt.Message) string {
			g.SetModel(w.answer(reply, 0))
			return w.post(t, g, history, "X-Backstop-Conversation", conversation).Rules()
		}
		summary := []gt.Message{gt.User("Summary: the customer wants money back.")}
		require.Empty(t, rules("one", verified, gt.Text("Shall I?")))
		assert.Contains(t, rules("two", summary, refundOf("70")), "refund_unverified")
		assert.Empty(t, rules("one", summary, refundOf("70")))

		paid := slices.Concat(summary, gt.Used("issue_refund", `{"amount":70,"order_id":"A1"}`, "done"))
		assert.Empty(t, rules("one", paid, gt.Text("Done.")))
		assert.Equal(t, "refund_amount", rules("one", summary, refundOf("51")))
		assert.Empty(t, rules("one", paid, refundOf("50")), "what is both remembered and sent counts once")

		declined := gt.Used("issue_refund", `{"order_id":"A1","amount":50}`, "Error: declined")
		assert.Empty(t, rules("one", declined[1:], refundOf("50")), "a result whose call was trimmed still counts")
	})
}

func TestMemoryMasksACardButNotATrackingNumberWithItsDigits(t *testing.T) {
	t.Parallel()
	const digits = "4242424242424242"
	g := gt.Start(t, nil, remembering)
	for field, want := range map[string]string{"tracking_number": "", "card_number": "sensitive_data"} {
		respond(t, g, "", gt.Used("get_order", "{}", `{"`+field+`": "`+digits+`"}`), "resp_1", gt.Text("Found it."))
		assert.Equal(t, want, respond(t, g, "resp_1", greeting, "resp_2", gt.Text(digits)).Rules())
	}
}

func TestABlankedResultKeepsWhatItSaid(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, remembering)
	require.Empty(t, try(g, verified, gt.Text("Shall I?"), "X-Backstop-Conversation", "one"))
	blanked := slices.Clone(verified)
	blanked[2].Content, blanked[4].Content = "[cleared]", "[cleared]"
	blanked[3] = gt.Calls("verify_identity", verification.ToolCalls[0].Function.Arguments)
	blanked[3].ToolCalls[0].ID, blanked[4].ToolCallID = "renewed", "renewed"
	assert.Empty(t, try(g, blanked, refund, "X-Backstop-Conversation", "one"))
}

func TestAWholeHistoryIsKnownHoweverLongAndATrimmedOneIsNot(t *testing.T) {
	t.Parallel()
	long := slices.Concat(gt.Used("get_manual", "{}", strings.Repeat("A page. ", 600_000)), verified)
	blanked := slices.Concat(gt.Used("get_manual", "{}", "[cleared]"), verified)
	g := gt.Start(t, nil, remembering)
	agreed := func(history []gt.Message, more ...gt.Message) string {
		return try(g, slices.Concat(history, []gt.Message{gt.Text("Shall I?"), gt.User("Yes.")}, more), gt.Calls("cancel_order", `{"order_id":"A1"}`), "X-Backstop-Conversation", "chat")
	}
	require.Empty(t, try(g, long, gt.Text("Shall I?"), "X-Backstop-Conversation", "chat"))
	assert.Equal(t, "history_unknown", agreed(verified))
	assert.Equal(t, "history_unknown", agreed(blanked))
	assert.NotContains(t, agreed(long, gt.Used("get_weather", "{}", "Fine")...), "history_unknown", "the requests before it changed nothing")
	assert.NotContains(t, agreed(long), "history_unknown", "the answer is regenerated")
}

func TestALongConversationWritesOnlyItsNewTurns(t *testing.T) {
	t.Parallel()
	var dir string
	g := gt.Start(t, nil, remembering, gt.With(func(c *proxy.Config) { dir = c.Store.Dir }))
	require.Empty(t, try(g, verified, gt.Text("Hello."), "X-Backstop-Conversation", "chat"))
	for i := range 40 {
		require.Empty(t, try(g, []gt.Message{gt.User(fmt.Sprint(i, strings.Repeat(" and more", 500)))}, gt.Text("Go on."), "X-Backstop-Conversation", "chat"))
	}
	assert.Empty(t, try(g, []gt.Message{gt.User("Refund it.")}, refund, "X-Backstop-Conversation", "chat"), "the first turn is remembered")
	g.Stop()
	db, err := bolt.Open(filepath.Join(dir, "backstop.db"), 0o600, &bolt.Options{ReadOnly: true})
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("values")).ForEach(func(_, rewritten []byte) error {
			assert.Less(t, len(rewritten), 2000)
			return nil
		})
	}))
}

func TestAKeptAnswerCannotBeReadFromTheStore(t *testing.T) {
	t.Parallel()
	var dir string
	g := gt.Start(t, gt.Model(gt.Text("The code is 583920.")), gt.With(func(c *proxy.Config) { dir = c.Store.Dir }))
	first := g.Chat(gt.Body(greeting), "Idempotency-Key", "k")
	assert.Equal(t, first.Body, g.Chat(gt.Body(greeting), "Idempotency-Key", "k").Body)
	assert.Len(t, g.Received(), 1)
	g.Stop()
	stored, err := os.ReadFile(filepath.Join(dir, "backstop.db"))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), base64.StdEncoding.EncodeToString([]byte(first.Body))[:80])
	assert.NotContains(t, string(stored), "583920")
}
