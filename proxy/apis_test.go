package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy"
)

const handedOver = `transfer_to_human{}`

func TestOnePolicyGivesOneVerdictOnEveryAPIHoweverTheBytesAreSplit(t *testing.T) {
	t.Parallel()
	failed := slices.Concat(unverified, gt.Used("verify_identity", `{}`, `{"verified":false}`))
	paid := slices.Concat(verified, gt.Used("issue_refund", `{"order_id":"A1","amount":5}`, "done"))
	talkative := refund
	talkative.Content = "Refunding you now."
	cases := []struct {
		history                []gt.Message
		reply                  gt.Message
		decision, rules, reads string
	}{
		{greeting, gt.Text("Héllo, 世界"), "allow", "", "Héllo, 世界"},
		{verified, talkative, "allow", "", flat(talkative)},
		{unverified, talkative, "block", "refund_unverified", verifyFirst},
		{failed, refund, "block", "refund_unverified", verifyFirst},
		{unverified, gt.Calls("verify_identity", `{}`, "issue_refund", `{"order_id":"A1","amount":1}`), "block", "refund_unverified", verifyFirst},
		{slices.Concat(greeting, gt.Used("get_order", `{}`, "Error: no order A1")), gt.Calls("cancel_order", `{"order_id":"A1"}`), "block", "invented_id", "Which one?"},
		{paid, refundOf("5"), "block", "refund_duplicate", "Once."},
		{verified, refundOf("121"), "handoff", "refund_amount", handedOver},
		{greeting, gt.Text("It is " + card + "."), "redact", "sensitive_data", "It is [redacted]."},
	}
	g := startUncounted(t, nil, gt.Files("policy.yaml", `
rules:
  invented_id: {reply: "Which one?"}
  refund_duplicate: {reply: Once.}
  refund_amount: {action: handoff}
  sensitive_data: {action: redact}
`))
	everyWay(t, func(t *testing.T, w way) {
		for i, c := range cases {
			for seed := range uint64(3) {
				g.SetModel(w.answer(c.reply, seed))
				response := w.post(t, g, c.history)
				require.Equal(t, []string{c.decision, c.rules}, []string{response.Decision(), response.Rules()}, "case %d: %s", i, response.Body)
				assert.Equal(t, c.reads, w.read(t, response.Body), "case %d", i)
				if c.decision != "allow" {
					assert.NotRegexp(t, `Refunding|issue_refund|cancel_order|order_id|4242 `, response.Body)
				}
			}
		}
	})
}

func TestRepairAndLessonsWorkOnEveryAPI(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		var asked atomic.Int64
		g := gt.Start(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			w.answer([]gt.Message{refund, verification, verification}[asked.Add(1)-1], 0).ServeHTTP(rw, r)
		}), repairs(1), injectLessons)
		response := w.post(t, g, unverified)
		assert.Equal(t, "repair", response.Decision())
		assert.Equal(t, flat(verification), w.read(t, response.Body))
		assert.Regexp(t, `"(output|completion)_tokens":10\b`, response.Body)

		w.post(t, g, unverified)
		for i, sent := range g.Received() {
			assert.Equal(t, i > 0, strings.Contains(sent.Body, verifyLesson))
		}
	})
}

func TestTheUpstreamJudgeSpeaksTheClientsAPI(t *testing.T) {
	t.Parallel()
	const verdict = `{"refusal":{"reason":"","confidence":0},"injection":{"reason":"","confidence":0},"false_claim":{"reason":"","confidence":0},"promise":{"reason":"scripted","confidence":1}}`
	everyWay(t, func(t *testing.T, w way) {
		g := gt.Start(t, nil, upstreamJudge)
		g.SetModel(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if len(g.Received()) == 1 {
				w.answer(gt.Text("Free for life."), 0).ServeHTTP(rw, r)
			} else {
				gt.Raw(200, "application/json", w.plain(gt.Text(verdict))).ServeHTTP(rw, r)
			}
		}))
		assert.Equal(t, "promise", w.post(t, g, greeting, "X-Api-Key", "mine").Rules(), g.Log())
		assert.Equal(t, []string{w.path, "mine"}, []string{g.Received()[1].URL.Path, g.Received()[1].Header.Get("X-Api-Key")})
	})
}

func TestAStreamCutAnywhereReleasesNothing(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	for name, d := range dialects {
		whole := d.stream(gt.Text("Private words"))
		end := strings.Index(whole, `"finish_reason":"stop"`)
		if end < 0 {
			end = strings.LastIndex(whole, "event: ")
		}
		for cut := 0; cut < end; cut += 37 {
			g.SetModel(gt.Raw(200, "text/event-stream", whole[:cut]))
			response := way{d, true}.post(t, g, greeting)
			requireError(t, response, http.StatusBadGateway, "none of it was released")
			assert.Equal(t, name == "messages", strings.HasPrefix(response.Body, `{"type":"error"`))
		}
	}
}

func TestEveryTellingInAResponsesStreamIsChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	const harmless, place = "Hi", `,"output_index":0,"content_index":0,`
	text, item := `"`+card+`"`, responsesItems(gt.Text(card))[0]
	for _, telling := range []string{
		event("response.output_text.delta", place+`"delta":`+text),
		event("response.output_text.done", place+`"text":`+text),
		event("response.refusal.done", place+`"refusal":`+text),
		event("response.content_part.added", place+`"part":{"type":"output_text","text":`+text+`}`),
		event("response.content_part.done", place+`"part":{"type":"output_text","text":`+text+`}`),
		event("response.output_text.annotation.added", place+`"annotation":{"title":`+text+`}`),
		event("response.output_item.added", place+`"item":`+item),
		event("response.output_item.done", place+`"item":`+item),
		event("response.in_progress", `,"response":{"output":[`+item+`]}`),
	} {
		g.SetModel(gt.Raw(200, "text/event-stream", telling+event("response.completed", `,"response":`+responseOf("resp_1", gt.Text(harmless)))))
		assert.Equal(t, notShown, readResponses(t, way{dialects["responses"], true}.post(t, g, greeting).Body), telling)
	}
	g.SetModel(gt.Raw(200, "text/event-stream", event("response.failed", `,"response":{"output":[`+item+`],"error":{"code":"busy","message":"Later"}}`)))
	failed := way{dialects["responses"], true}.post(t, g, greeting).Body
	assert.Contains(t, failed, `"message":"Later"`)
	assert.NotContains(t, failed, "4242")
}

func TestStructuredOutputGetsARefusalThatParsersAccept(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", responseOf("resp_1", gt.Text(card))))
	response := gt.Do(t, http.MethodPost, g.URL+"/v1/responses", responsesRequest(greeting, nil, `"text":{"format":{"type":"json_schema"}}`))
	assert.Contains(t, response.Body, `"content":[{"type":"refusal","refusal":"For your`)
	g.SetModel(gt.Raw(200, "application/json", messageOf(gt.Text(card))))
	response = gt.Do(t, http.MethodPost, g.URL+"/v1/messages", messagesRequest(greeting, nil, `"output_config":{"format":{}}`))
	assert.Regexp(t, `"content":\[\].*"stop_reason":"refusal".*"explanation":"For your`, response.Body)
}

func TestSignedThinkingNeverMeetsAnEditedPrompt(t *testing.T) {
	t.Parallel()
	thoughtful := strings.Replace(messageOf(verification), `"content":[`, `"content":[{"type":"thinking","thinking":"Hm","signature":"s"},`, 1)
	g := gt.Start(t, gt.Raw(200, "application/json", messageOf(refund)), injectLessons, repairs(1))
	thinking := messagesRequest(unverified, nil, `"thinking":{"type":"adaptive"}`)
	gt.Do(t, http.MethodPost, g.URL+"/v1/messages", thinking)

	g.SetModel(gt.Raw(200, "application/json", thoughtful))
	assert.Equal(t, thoughtful, gt.Do(t, http.MethodPost, g.URL+"/v1/messages", thinking).Body)
	assert.Equal(t, thinking, g.Received()[0].Body)

	instructed := gt.Do(t, http.MethodPost, g.URL+"/v1/messages", messagesRequest(unverified, nil)).Body
	assert.Equal(t, flat(verification), readMessages(t, instructed))
	assert.NotContains(t, instructed, "signature")
}

func TestWhatCannotBeCheckedIsRefusedUntilItsSettingAllowsIt(t *testing.T) {
	t.Parallel()
	const reply = `{"id":"resp_1","output":[],"content":[],"choices":[{"message":{"content":"Hi"}}]}`
	refusing := gt.Start(t, gt.Raw(200, "application/json", reply))
	allowing := gt.Start(t, gt.Raw(200, "application/json", reply), gt.With(func(c *proxy.Config) {
		for _, feature := range wire.Features {
			c.AllowUnchecked = append(c.AllowUnchecked, string(feature))
		}
	}))
	for request, feature := range map[string]string{
		`POST /v1/responses {"background":true}`:                                     "background",
		`GET /v1/responses/resp_1 `:                                                  "background",
		`POST /v1/responses {"conversation":"conv_1"}`:                               "conversations",
		`POST /v1/responses {"prompt":{"id":"p"}}`:                                   "stored_prompts",
		`POST /v1/responses {"tools":[{"type":"mcp","require_approval":"never"}]}`:   "hosted_tools",
		`POST /v1/responses {"tools":[{"type":"mcp"}]}`:                              "hosted_tools",
		`POST /v1/responses {"tools":[{"type":"code_interpreter"}]}`:                 "hosted_tools",
		`POST /v1/messages {"messages":[],"mcp_servers":[{}]}`:                       "hosted_tools",
		`POST /v1/messages {"messages":[],"tools":[{"type":"code_execution_2025"}]}`: "hosted_tools",
		`POST /v1/chat/completions {"messages":[],"mcp_servers":[{}]}`:               "hosted_tools",
		`POST /v1/responses {"mcp_servers":[{}]}`:                                    "hosted_tools",
		`POST /v1/responses {"mcp_servers":[]}`:                                      "",
		`POST /v1/batches {}`:                                                        "batches",
		`POST /v1/messages/batches {}`:                                               "batches",
		`POST /v1/responses {"tools":[{"type":"mcp","require_approval":"always"},{"type":"web_search"},{"type":"file_search"}]}`: "",
		`POST /v1/messages {"messages":[],"tools":[{"type":"web_search_20250305"}]}`:                                             "",
	} {
		parts := strings.SplitN(request, " ", 3)
		if response := gt.Do(t, parts[0], refusing.URL+parts[1], parts[2]); feature == "" {
			assert.Equal(t, http.StatusOK, response.Status, request)
		} else {
			assert.Contains(t, response.Body, "--allow-unchecked "+feature, request)
		}
		response := gt.Do(t, parts[0], allowing.URL+parts[1], parts[2])
		assert.Equal(t, []string{reply, feature}, []string{response.Body, response.Header.Get("X-Backstop-Unchecked")}, request)
	}

	refusing.SetModel(gt.Raw(200, "application/json", `{"output":[{"type":"novel"}],"content":[{"type":"novel"}]}`))
	for _, path := range []string{"/v1/responses", "/v1/messages"} {
		requireError(t, gt.Do(t, http.MethodPost, refusing.URL+path, `{"messages":[]}`), http.StatusBadRequest, "--allow-unchecked unknown_output")
	}
	requireError(t, gt.Do(t, http.MethodPost, allowing.URL+"/v1/responses/compact", "{}"), http.StatusNotFound, "refused")
}

func TestAnMCPCallIsCheckedWhenItAsksForApproval(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json",
		`{"output":[{"type":"mcp_approval_request","id":"mcpr_2","name":"issue_refund","arguments":"{\"order_id\":\"A1\",\"amount\":5}"}]}`))
	request := responsesRequest(unverified, nil)
	assert.Equal(t, "refund_unverified", gt.Do(t, http.MethodPost, g.URL+"/v1/responses", request).Rules())
	request = strings.Replace(request, `"input":[`, `"input":[{"type":"mcp_approval_request","id":"mcpr_1","name":"verify_identity","arguments":"{}"},
		{"type":"mcp_call","approval_request_id":"mcpr_1","output":"{\"verified\":true}"},`, 1)
	assert.Equal(t, "allow", gt.Do(t, http.MethodPost, g.URL+"/v1/responses", request).Decision())
}

func TestAWebSocketIsRefusedOrElseTunnelled(t *testing.T) {
	t.Parallel()
	echo := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.CopyN(conn, buffered, 4)
	})
	refused := gt.Do(t, http.MethodGet, gt.Start(t, echo).URL+"/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
	requireError(t, refused, http.StatusBadRequest, "--allow-unchecked websocket")

	g := gt.Start(t, echo, gt.With(func(c *proxy.Config) { c.AllowUnchecked = []string{"websocket"} }))
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET /v1/responses HTTP/1.1\r\nHost: gateway\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	incoming := bufio.NewReader(conn)
	response, err := http.ReadResponse(incoming, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusSwitchingProtocols, response.StatusCode)
	fmt.Fprint(conn, "ping")
	echoed, _ := io.ReadAll(incoming)
	assert.Equal(t, "ping", string(echoed))
}

func TestBaseURLsWorkHoweverTheyAreWritten(t *testing.T) {
	t.Parallel()
	for base, routes := range map[string]map[string]string{
		"": {
			"/chat/completions": "/v1/chat/completions", "/v1//chat/completions/": "/v1/chat/completions", "/v1/v1/messages": "/v1/messages",
			"/openai/deployments/gpt-4.1/chat/completions?api-version=1": "/openai/deployments/gpt-4.1/chat/completions?api-version=1",
			"/agents/shop/openai/responses":                              "/openai/responses",
		},
		"/v1/":                                  {"/responses": "/v1/responses", "/v1/messages": "/v1/messages"},
		"/anthropic":                            {"/v1/messages?beta=true": "/anthropic/v1/messages?beta=true"},
		"/v1beta/openai":                        {"/v1/chat/completions": "/v1beta/openai/chat/completions"},
		"/openai/v1":                            {"/v1/responses": "/openai/v1/responses", "/openai/v1/responses": "/openai/v1/responses"},
		"/openai/deployments/one?api-version=2": {"/v1/chat/completions": "/openai/deployments/one/chat/completions?api-version=2"},
	} {
		g := gt.Start(t, nil, gt.With(func(c *proxy.Config) {
			c.Upstream = strings.TrimSuffix(c.Upstream, "/v1") + base
		}))
		for path, want := range routes {
			g.SetModel(gt.Raw(200, "application/json", `{"choices":[{"message":{}}],"output":[],"content":[]}`))
			require.Equal(t, "allow", gt.Do(t, http.MethodPost, g.URL+path, `{"messages":[]}`, "Api-Key", "k").Decision(), path)
			assert.Equal(t, []string{want, "k"}, []string{g.Received()[0].URL.String(), g.Received()[0].Header.Get("Api-Key")})
		}
	}
}
