package proxy_test

import (
	"net/http"
	"regexp"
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

const namespaces = `"tools":[
	{"type":"namespace","name":"refunds","tools":[{"type":"function","name":"create"},{"type":"function","name":"process"}]},
	{"type":"namespace","name":"notes","tools":[{"type":"function","name":"create","parameters":{"properties":{"text":{"type":"string"}}}},{"type":"custom","name":"append"}]},
	{"type":"namespace","name":"crm","tools":[{"type":"function","name":"verify_identity"},{"type":"function","name":"get_order"},
		{"type":"function","name":"transfer_to_human"},{"type":"function","name":"answer"}]}]`

var dottedName = regexp.MustCompile(`"name":"(\w+)\.(\w+)"`)

// inNamespaces writes a call to refunds.create as the API does.
func inNamespaces(body string) string {
	return dottedName.ReplaceAllString(body, `"namespace":"$1","name":"$2"`)
}

// askInNamespaces also returns the last output item that the client gets.
func askInNamespaces(t *testing.T, g *gt.Gateway, stream string, history []gt.Message, reply gt.Message) (gt.Response, gjson.Result) {
	t.Helper()
	g.SetModel(gt.Raw(200, "application/json", inNamespaces(responseOf("resp_1", reply))))
	if stream == streamed {
		g.SetModel(gt.Raw(200, "text/event-stream", inNamespaces(responsesStream(reply))))
	}
	request := strings.Replace(inNamespaces(responsesRequest(history, nil, stream)), `"tools":[]`, namespaces, 1)
	response := gt.Do(t, http.MethodPost, g.URL+"/v1/responses", request)
	require.Equal(t, http.StatusOK, response.Status, response.Body)
	if _, last, ok := strings.Cut(response.Body, "event: response.completed\ndata: "); ok {
		return response, gjson.Get(last, "response.output|@reverse|0")
	}
	return response, gjson.Get(response.Body, "output|@reverse|0")
}

var (
	verifiedInCRM = slices.Concat(unverified[:1],
		gt.Used("crm.verify_identity", verification.ToolCalls[0].Function.Arguments, `{"verified":true,"customer_id":"C1"}`),
		gt.Used("crm.get_order", `{"order_id":"A1"}`, `{"order_id":"A1","customer_id":"C1","total":120.0}`))
	namespacedRefund = gt.Calls("refunds.create", `{"order_id":"A1","amount":120}`)
)

func TestACallsNamespaceIsPartOfItsName(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := startUncounted(t, nil, gt.Files("policy.yaml", "tools: {notes.create: {role: open}}"))
		response, _ := askInNamespaces(t, g, stream, unverified[:1], gt.Calls("refunds.create", `{"order_id":"A1","amount":9000}`))
		assert.Contains(t, response.Rules(), "refund_unverified")
		assert.Contains(t, gt.JSON(g.Penalties()[0]), `"refunds.create"`)

		response, _ = askInNamespaces(t, g, stream, unverified[:1], gt.Calls("notes.create", `{"text":"Wants a refund"}`))
		assert.Equal(t, "allow", response.Decision(), response.Rules())
		response, call := askInNamespaces(t, g, stream, verifiedInCRM, namespacedRefund)
		assert.Equal(t, "allow", response.Decision(), response.Rules())
		assert.JSONEq(t, `["refunds","create"]`, call.Get("[namespace,name]").Raw)

		response, _ = askInNamespaces(t, g, stream, unverified[:1], gt.Calls("process", `{"order_id":"A1","amount":9000}`))
		assert.Contains(t, response.Rules(), "refund_unverified", "only one tool can be meant by a call that has lost its namespace")
		response, _ = askInNamespaces(t, g, stream, verifiedInCRM, gt.Calls("create", `{"order_id":"A1","amount":9000}`))
		assert.Contains(t, response.Rules(), "malformed_call", "two tools can be meant")
	})
}

func TestAnEarlierCallThatLostItsNamespaceIsKnownByItsArguments(t *testing.T) {
	t.Parallel()
	for result, want := range map[string]string{`{"status":"declined"}`: "allow", `{"refunded":true}`: "block"} {
		g := gt.Start(t, nil)
		response, call := askInNamespaces(t, g, `"stream":false`, verifiedInCRM, namespacedRefund)
		require.Equal(t, "allow", response.Decision(), response.Rules())
		lost := gt.Used("create", call.Get("arguments").Str, result)
		lost[0].ToolCalls[0].ID, lost[1].ToolCallID = call.Get("call_id").Str, call.Get("call_id").Str
		response, _ = askInNamespaces(t, g, `"stream":false`, slices.Concat(verifiedInCRM, lost), namespacedRefund)
		assert.Equal(t, want, response.Decision(), result)
	}
}

func TestSettingsApplyUnderTheFullNameAndTheBareOne(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]string{
		"limits: [{name: few, tool: refunds.create, per: agent, window: 1h, max_amount: 100}]": "few",
		"limits: [{name: few, tool: create, per: agent, window: 1h, max_amount: 100}]":         "few",
		"limits: [{name: few, tool: notes.create, per: agent, window: 1h, max_amount: 100}]":   "",
		"rules: {own: {tool: create, after: {tool: get_order}}}":                               "",
		"rules: {own: {tool: refunds.create, after: {tool: crm.get_order}}}":                   "",
		"rules: {own: {tool: refunds.create, after: {tool: notes.get_order}}}":                 "own",
		"rules: {own: {tool: create, after: {tool: get_invoice}}}":                             "own",
		"tools: {verify_identity: {role: read}}":                                               "refund_unverified",
		"tools: {crm.verify_identity: {role: read}}":                                           "refund_unverified",
		"tools: {notes.verify_identity: {role: read}}":                                         "",
	} {
		response, _ := askInNamespaces(t, gt.Start(t, nil, gt.Files("policy.yaml", policy)), `"stream":false`, verifiedInCRM, namespacedRefund)
		assert.Equal(t, want, response.Rules(), policy)
	}
}

func TestTheGatewaysOwnCallsGoOutWithTheirNamespace(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		for policy, want := range map[string]string{
			"rules: {sensitive_data: {action: handoff}}":                                  `["crm","transfer_to_human"]`,
			"{rules: {sensitive_data: {action: handoff}}, handoff: {tool: notes.create}}": `["notes","create"]`,
			"reply_as: {tool: answer, arguments: {text: $reply}}":                         `["crm","answer"]`,
		} {
			g := gt.Start(t, nil, gt.Files("policy.yaml", policy), gt.With(func(c *proxy.Config) { c.MemoryTTL = time.Hour }))
			response, call := askInNamespaces(t, g, stream, greeting, gt.Text(card))
			assert.JSONEq(t, want, call.Get("[namespace,name]").Raw, policy)

			ours, _ := finalResponse(t, response.Body)
			gt.Do(t, http.MethodPost, g.URL+"/v1/responses", `{"input":"Hello?","previous_response_id":"`+ours.ID+`"}`)
			sent := g.Received()[len(g.Received())-1].Body
			assert.JSONEq(t, want, gjson.Get(sent, `input.#(type=="function_call").[namespace,name]`).Raw, "the model is shown it so too")
		}
		g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {sensitive_data: {action: redact}}"))
		reply := gt.Calls("crm.get_order", `{"order_id":"A1"}`)
		reply.Content = "Your card is " + card
		response, call := askInNamespaces(t, g, stream, verifiedInCRM, reply)
		assert.Equal(t, "redact", response.Decision())
		assert.JSONEq(t, `["crm","get_order"]`, call.Get("[namespace,name]").Raw)
	})
}

func TestTheGatewayCallsNoToolByANameThatSeveralShare(t *testing.T) {
	t.Parallel()
	const handsOff = "rules: {sensitive_data: {action: handoff}}\n"
	for policy, want := range map[string]string{
		handsOff + "handoff: {tool: create}":                  "transfer_to_human",
		handsOff + "handoff: {tool: process}":                 "transfer_to_human",
		handsOff + "handoff: {tool: append}":                  "append",
		"reply_as: {tool: create, arguments: {text: $reply}}": "",
	} {
		g := startUncounted(t, nil, gt.Files("policy.yaml", policy))
		_, call := askInNamespaces(t, g, `"stream":false`, greeting, gt.Text(card))
		assert.Equal(t, want, call.Get("name").Str, policy)
		for _, payout := range []string{"refunds.create", "refunds.process"} {
			response, _ := askInNamespaces(t, g, `"stream":false`, unverified[:1], gt.Calls(payout, `{"order_id":"A1","amount":9000}`))
			assert.Contains(t, response.Rules(), "refund_unverified", policy)
		}
	}
}
