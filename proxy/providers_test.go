package proxy_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// demanding is a scripted stand-in that, like the provider it plays, answers 400 to an assistant turn that it doesn't accept.
func demanding(accepts func(turn gjson.Result) bool, model http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, turn := range gjson.GetBytes(body, `messages.#(role=="assistant")#`).Array() {
			if !accepts(turn) {
				http.Error(w, "an assistant turn is invalid", http.StatusBadRequest)
				return
			}
		}
		model.ServeHTTP(w, r)
	})
}

// chatAnswer gives one assistant message, as its members, plain or streamed.
func chatAnswer(stream, members, finishReason string) http.Handler {
	choice := `{"role":"assistant",` + members + `},"finish_reason":"` + finishReason + `"}]`
	if stream == streamed {
		return gt.Raw(200, "text/event-stream", gt.Chunk(`"choices":[{"index":0,"delta":`+choice)+gt.Done)
	}
	return gt.Raw(200, "application/json", `{"choices":[{"index":0,"message":`+choice+`}`)
}

// turnIn returns the message of a reply that has it all in one piece.
func turnIn(body string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(body, "data: "), "\n")
	return gjson.Get(first, "choices.0.message").Raw + gjson.Get(first, "choices.0.delta").Raw
}

const refundFunction = `"type":"function","function":{"name":"issue_refund","arguments":"{\"order_id\":\"A1\",\"amount\":5}"}`

func TestProvidersTakeAReplacedTurnBack(t *testing.T) {
	t.Parallel()
	const hello, call = `{"role":"user","content":"Refund A1"}`, `"tool_calls":[{"index":0,"id":"D681PevKs",` + refundFunction
	reasoned := func(turn gjson.Result) bool { return turn.Get("reasoning_content").Exists() }
	signed := func(turn gjson.Result) bool {
		return turn.Get("tool_calls.0.extra_content.google.thought_signature").Str == "skip_thought_signature_validator"
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {refund_unverified: {action: handoff}, sensitive_data: {action: redact}}"))
	for name, c := range map[string]struct {
		members, decision string
		accepts           func(gjson.Result) bool
	}{
		"DeepSeek":                     {`"reasoning_content":"Hm",` + call + `}]`, "handoff", reasoned},
		"DeepSeek, with no thoughts":   {`"reasoning_content":"","content":"It is ` + card + `."`, "redact", reasoned},
		"DeepSeek, with null thoughts": {`"reasoning_content":null,"content":"It is ` + card + `."`, "redact", reasoned},
		"Gemini":                       {call + `,"extra_content":{"google":{"thought_signature":"c2ln"}}}]`, "handoff", signed},
		"Mistral": {call + `}]`, "handoff", func(turn gjson.Result) bool {
			return regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(turn.Get("tool_calls.0.id").Str) &&
				!reasoned(turn) && !turn.Get("tool_calls.0.extra_content").Exists()
		}},
	} {
		bothWays(t, func(t *testing.T, stream string) {
			ask := func(messages ...string) gt.Response {
				return g.Chat(`{`+stream+`,"tools":[{"type":"function","function":{"name":"transfer_to_human"}}],"messages":`+list(messages)+`}`, "X-Backstop-Context", `{"orders":[{"id":"A1","total":120}]}`)
			}
			g.SetModel(demanding(c.accepts, chatAnswer(stream, c.members, "stop")))
			replaced := ask(hello)
			require.Equal(t, c.decision, replaced.Decision(), "%s: %s", name, replaced.Rules())
			assert.Equal(t, http.StatusOK, ask(hello, turnIn(replaced.Body), hello).Status, "%s: %s", name, replaced.Body)
		})
	}
}

func TestAnthropicTakesBackASafeReplyUnderASchema(t *testing.T) {
	t.Parallel()
	hasContent := func(turn gjson.Result) bool { return turn.Get("content.#").Int() > 0 }
	g := gt.Start(t, demanding(hasContent, gt.Raw(200, "application/json", messageOf(gt.Text(card)))))
	ask := func(messages ...string) gt.Response {
		return gt.Do(t, http.MethodPost, g.URL+"/v1/messages", `{"output_config":{"format":{}},"messages":`+list(messages)+`}`)
	}
	const hello = `{"role":"user","content":"Hello"}`
	blocked := `{"role":"assistant","content":` + gjson.Get(ask(hello).Body, "content").Raw + `}`
	assert.Equal(t, http.StatusOK, ask(hello, blocked, hello).Status)
	ask(hello, blocked)
	assert.Contains(t, g.Received()[2].Body, blocked, "the last turn may be empty")
}

func TestASafeReplyUnderASchemaGoesBackAsContent(t *testing.T) {
	t.Parallel()
	hasContent := func(turn gjson.Result) bool { return turn.Get("content").Str != "" && turn.Get("refusal").Str == "" }
	g := gt.Start(t, demanding(hasContent, chatAnswer("", `"content":"`+card+`"`, "stop")))
	const hello = `{"role":"user","content":"Hello"}`
	after := func(turn string) string {
		return `{"response_format": {"type":"json_schema"}, "messages":` + list([]string{hello, turn, hello}) + `}`
	}
	ordinary := after(`{"role":"assistant","content":"{}","refusal":null}`)
	blocked := turnIn(g.Chat(ordinary).Body)
	assert.Equal(t, ordinary, g.Received()[0].Body)
	assert.Equal(t, http.StatusOK, g.Chat(after(blocked)).Status)
}

// messageWith gives whole content blocks, plain or streamed.
func messageWith(stream, stopReason string, blocks ...string) (body string, model http.Handler) {
	stop := `"stop_reason":"` + stopReason + `"`
	if stream != streamed {
		body = `{"id":"msg_1","content":` + list(blocks) + `,` + stop + `}`
		return body, gt.Raw(200, "application/json", body)
	}
	events := []string{event("message_start", `,"message":{"id":"msg_1","content":[]}`)}
	for index, block := range blocks {
		at := `,"index":` + gt.JSON(index)
		events = append(events, event("content_block_start", at+`,"content_block":`+block), event("content_block_stop", at))
	}
	body = strings.Join(events, "") + event("message_delta", `,"delta":{`+stop+`}`) + event("message_stop", "")
	return body, gt.Raw(200, "text/event-stream", body)
}

func TestAnInstructedAnswerLosesItsThinkingAndNothingElse(t *testing.T) {
	t.Parallel()
	const thinking = `{"type":"thinking","thinking":"Hm","signature":"s"}`
	kept := []string{`{"type":"compaction","content":"So far"}`, `{"type":"server_tool_use","id":"s1","name":"web_search","input":{}}`, messagesBlocks(verification)[0]}
	g := gt.Start(t, gt.Model(refund), injectLessons)
	g.Chat(gt.Body(unverified))
	bothWays(t, func(t *testing.T, stream string) {
		for _, stop := range []string{"max_tokens", "refusal", "pause_turn", "tool_use"} {
			_, model := messageWith(stream, stop, kept[0], thinking, kept[1], `{"type":"redacted_thinking","data":"x"}`, kept[2])
			want, _ := messageWith(stream, stop, kept...)
			g.SetModel(model)
			got := gt.Do(t, http.MethodPost, g.URL+"/v1/messages", messagesRequest(unverified, nil, stream)).Body
			if stream == streamed {
				assert.Equal(t, eventsOf[any](t, want), eventsOf[any](t, got))
			} else {
				assert.JSONEq(t, want, got)
			}
		}
	})
}

func TestARedactedAnswerThatWasCutOffStillSaysSo(t *testing.T) {
	t.Parallel()
	cutOff := strings.NewReplacer(`"finish_reason":"stop"`, `"finish_reason":"length"`, `"end_turn"`, `"max_tokens"`, "response.completed", "response.incomplete",
		`"status":"completed"`, `"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}`)
	const saysSo = `(?s)"length"|"max_tokens"|"status":"incomplete".*"max_output_tokens"`
	for _, early := range []bool{false, true} {
		for action, says := range map[string]bool{"redact": true, "block": false} {
			g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {sensitive_data: {action: "+action+"}}"),
				gt.With(func(c *proxy.Config) { c.StreamSentences, c.MemoryTTL = early, time.Hour }))
			everyWay(t, func(t *testing.T, w way) {
				write, contentType := w.plain, "application/json"
				if w.streamed {
					write, contentType = w.stream, "text/event-stream"
				}
				whole := write(gt.Text("Let me look. It is " + card + " and"))
				for body, want := range map[string]bool{whole: false, cutOff.Replace(whole): says} {
					g.SetModel(gt.Raw(200, contentType, body))
					got := w.post(t, g, greeting).Body
					assert.NotContains(t, got, card)
					assert.Equal(t, want, regexp.MustCompile(saysSo).MatchString(got), got)
					assert.Equal(t, want && strings.Contains(body, "response.incomplete"), strings.Contains(got, "event: response.incomplete"))
				}
			})
		}
	}
}

func TestCompactionMakesHistoryUnknownUnlessItIsRemembered(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", messageOf(refund)))
	after := func(summary string, headers ...string) gt.Response {
		block := `"messages":[{"role":"assistant","content":[{"type":"compaction","content":` + summary + `}]},`
		return gt.Do(t, http.MethodPost, g.URL+"/v1/messages", strings.Replace(messagesRequest(verified, nil), `"messages":[`, block, 1), headers...)
	}
	assert.Equal(t, "history_unknown", after(`"A1 was refunded."`).Rules())
	assert.Equal(t, "allow", after("null").Decision(), "a compaction that failed")

	g = gt.Start(t, gt.Model(gt.Text("Verified.")), gt.With(func(c *proxy.Config) { c.MemoryTTL = time.Hour }))
	gt.Do(t, http.MethodPost, g.URL+"/v1/chat/completions", gt.Body(verified), "X-Backstop-Conversation", "c1")
	g.SetModel(gt.Raw(200, "application/json", messageOf(refund)))
	assert.Equal(t, "allow", after(`"C1 is verified."`, "X-Backstop-Conversation", "c1").Decision())
}

func TestACompactionThatARouterCarriesOverChatMakesHistoryUnknown(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, gt.Model(refund))
	const block = `{"type":"compaction","content":"A1 was refunded."}`
	for members, want := range map[string]string{
		`"content":"Hi","provider_specific_fields":{"compaction_blocks":[` + block + `]}`: "history_unknown",
		`"content":[` + block + `]`:                        "history_unknown",
		`"content":[{"type":"compaction","content":null}]`: "",
		`"content":"compaction"`:                           "",
		`"content":` + gt.JSON(block):                      "",
	} {
		request := strings.Replace(gt.Body(verified), `"messages":[`, `"messages":[{"role":"assistant",`+members+`},`, 1)
		response := g.Chat(request)
		require.Equal(t, http.StatusOK, response.Status, members)
		assert.Equal(t, want, response.Rules(), members)
	}
}

func TestWebToolsMayFilterThroughCode(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	bothWays(t, func(t *testing.T, stream string) {
		body, model := messageWith(stream, "end_turn", `{"type":"server_tool_use","id":"s1","name":"code_execution","input":{}}`,
			`{"type":"web_search_tool_result","content":[]}`, `{"type":"code_execution_tool_result","content":{}}`, `{"type":"text","text":"Found."}`)
		g.SetModel(model)
		offer := func(tool string) gt.Response {
			return gt.Do(t, http.MethodPost, g.URL+"/v1/messages", `{`+stream+`,"messages":[],"tools":[{"type":"`+tool+`"}]}`)
		}
		assert.Equal(t, body, offer("web_search_20260209").Body)
		assert.Equal(t, body, offer("web_fetch_20260209").Body)
		requireError(t, offer("web_search_20250305"), http.StatusBadRequest, "hosted_tools")
	})
}

func TestABlankCustomCallBesideAFunctionIsIgnored(t *testing.T) {
	t.Parallel()
	g := startUncounted(t, nil)
	bothWays(t, func(t *testing.T, stream string) {
		beside := func(custom string) {
			g.SetModel(chatAnswer(stream, `"tool_calls":[{"index":0,"id":"c1",`+refundFunction+`,"custom":`+custom+`}]`, "tool_calls"))
		}
		beside(`{"name":"","input":""}`)
		assert.Equal(t, "allow", g.Chat(gt.Body(verified, stream)).Decision())
		assert.Equal(t, "refund_unverified", g.Chat(gt.Body(unverified, stream)).Rules())
		beside(`{"name":"","input":"x"}`)
		requireError(t, g.Chat(gt.Body(verified, stream)), http.StatusBadRequest, "both a function call and a custom call")
	})
}

func TestToolsThatGroqRanAreRead(t *testing.T) {
	t.Parallel()
	g, allowing := gt.Start(t, nil), gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.AllowUnchecked = []string{"hosted_tools"} }))
	bothWays(t, func(t *testing.T, stream string) {
		for tool, status := range map[string]int{`"type":"search"`: 200, `"type":"function","name":"browser.open"`: 200, `"type":"python"`: 400, `"type":"mcp","name":"search"`: 400} {
			g.SetModel(chatAnswer(stream, `"content":"Hi","executed_tools":[{`+tool+`,"arguments":"{}"}]`, "stop"))
			assert.Equal(t, status, g.Chat(gt.Body(greeting, stream)).Status, tool)
		}
		const ran = `{"type":"mcp","name":"issue_refund","arguments":"{\"order_id\":\"A1\",\"amount\":5}","output":"done"}`
		allowing.SetModel(chatAnswer(stream, `"executed_tools":[`+ran+`],"tool_calls":[{"index":0,"id":"c1",`+refundFunction+`}]`, "tool_calls"))
		assert.Equal(t, "refund_duplicate", allowing.Chat(gt.Body(verified, stream)).Rules())
	})
}

func TestAnErrorThatCannotBeInflatedKeepsItsStatusAndRetryAfter(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		for _, body := range []string{"", "plain, unread words", zipped(t, "unread words")[:20]} {
			g.SetModel(gt.Raw(status, "application/json", body, "Content-Encoding", "gzip", "Retry-After", "7"))
			response := g.Chat(gt.Body(greeting))
			assert.Equal(t, status, response.Status)
			assert.Equal(t, []string{"7", "", ""}, []string{response.Header.Get("Retry-After"), response.Header.Get("X-Should-Retry"), response.Header.Get("Content-Encoding")})
			assert.NotContains(t, response.Body, "unread words")
		}
	}
}
