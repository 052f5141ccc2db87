package proxy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestToolsThatAConfigurationUpdateOffersAreRead(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", responseOf("resp_1", gt.Text("Hi"))))
	for update, status := range map[string]int{
		`{"add":[{"definition":{"type":"function","name":"f"}},{"reference":{"type":"mcp"}}]}`: http.StatusOK,
		`{"remove":[{"type":"code_interpreter"}]}`:                                             http.StatusOK,
		`{"add":[{"definition":{"type":"mcp"}}]}`:                                              http.StatusBadRequest,
		`{"replace":[{"reference":{"type":"code_interpreter"}}]}`:                              http.StatusBadRequest,
	} {
		response := gt.Do(t, http.MethodPost, g.URL+"/v1/responses", `{"input":[{"type":"configuration_update","tools":`+update+`}]}`)
		assert.Equal(t, status, response.Status, update)
		assert.Equal(t, status != http.StatusOK, strings.Contains(response.Body, "--allow-unchecked hosted_tools"), update)
	}
}

func TestToolsThatAMessageAddsAreRead(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", messageOf(gt.Text("Hi"))))
	for tool, status := range map[string]int{
		`{"type":"tool_reference","name":"f"}`:                                       http.StatusOK,
		`{"type":"tool_definition","definition":{"name":"f"}}`:                       http.StatusOK,
		`{"type":"tool_definition","definition":{"type":"web_search_20260209"}}`:     http.StatusOK,
		`{"type":"tool_definition","definition":{"type":"mcp_toolset"}}`:             http.StatusBadRequest,
		`{"type":"tool_definition","definition":{"type":"code_execution_20260120"}}`: http.StatusBadRequest,
	} {
		addition := `{"type":"tool_addition","tool":` + tool + `}`
		for _, block := range []string{addition, `{"type":"compaction","content":"So far","tool_changes":[` + addition + `]}`} {
			response := gt.Do(t, http.MethodPost, g.URL+"/v1/messages", `{"messages":[{"role":"system","content":[`+block+`]}]}`)
			assert.Equal(t, status, response.Status, block)
		}
	}
}

func TestAToolAddedInTheConversationCanTakeAHandoff(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {sensitive_data: {action: handoff}}"))
	const tool = `"name":"transfer_to_human"`
	for _, c := range []struct{ api, request string }{
		{"messages", `{"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{` + tool + `}}}]}]}`},
		{"responses", `{"input":[{"type":"additional_tools","tools":[{"type":"function",` + tool + `}]}]}`},
		{"responses", `{"input":[{"type":"configuration_update","tools":{"add":[{"definition":{"type":"function",` + tool + `}}]}}]}`},
	} {
		d := dialects[c.api]
		g.SetModel(gt.Raw(200, "application/json", d.plain(gt.Text(card))))
		assert.Equal(t, "handoff", gt.Do(t, http.MethodPost, g.URL+d.path, c.request).Decision(), c.request)
	}
}

func TestAResultsStatusIsRead(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", messageOf(refund)))
	const result = `"type":"tool_result"`
	request := messagesRequest(verified, nil)
	last := strings.LastIndex(request, result)
	require.Positive(t, last)
	for status, decision := range map[string]string{"completed": "allow", "failed": "block", "running": "block"} {
		marked := request[:last] + `"status":"` + status + `",` + request[last:]
		assert.Equal(t, decision, gt.Do(t, http.MethodPost, g.URL+"/v1/messages", marked).Decision(), status)
	}
}

func TestShellAndAudioEventsAreChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	send := func(output string, events ...string) (sent string, _ gt.Response) {
		sent = strings.Join(events, "") + event("response.completed", `,"response":{"output":[`+output+`]}`)
		g.SetModel(gt.Raw(200, "text/event-stream", sent))
		return sent, gt.Do(t, http.MethodPost, g.URL+"/v1/responses", responsesRequest(verified, nil, streamed))
	}
	const shell = `{"type":"shell_call","call_id":"c1","action":{"commands":["pwd","ls -l"]}}`
	command := func(stage, members string) string {
		return event("response.shell_call_command."+stage, `,"output_index":0,"command_index":1,`+members)
	}
	begun := command("added", `"command":""`) + command("delta", `"delta":"ls"`)
	sent, got := send(shell, begun, command("delta", `"delta":" -l"`), command("done", `"command":"ls -l"`))
	assert.Equal(t, sent, got.Body)
	_, got = send(shell, begun, command("delta", `"delta":" -a"`), command("done", `"command":"ls -l"`))
	requireError(t, got, http.StatusBadRequest, "differ from its call")
	_, got = send("", command("done", `"command":"ls -l"`))
	requireError(t, got, http.StatusBadRequest, "differ from its call")
	_, got = send(shell, event("response.shell_call_output_content.delta", `,"delta":{"stdout":"a"}`))
	requireError(t, got, http.StatusBadRequest, "--allow-unchecked hosted_tools")

	sound := event("response.audio.delta", `,"delta":"AAAA"`)
	say := func(words string) string { return event("response.audio.transcript.delta", `,"delta":`+gt.JSON(words)) }
	sent, got = send("", sound, say("It ends in 4242."), event("response.audio.done", ""), event("response.steer.accepted", `,"steer":{}`))
	assert.Equal(t, sent, got.Body)
	_, got = send("", sound, say(card[:7]), say(card[7:]))
	assert.Equal(t, "sensitive_data", got.Rules())
	assert.NotRegexp(t, "AAAA|4242", got.Body)
	_, got = send("", sound)
	requireError(t, got, http.StatusBadRequest, "audio with no transcript")
}

func TestVLLMsReasoningPartsAreChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	send := func(kind, thought string) (sent string, _ gt.Response) {
		const place = `,"item_id":"rs_1","output_index":0,"content_index":0`
		sent = event("response.output_item.added", `,"output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[]}`) +
			event(kind+".added", place+`,"part":{"type":"reasoning_text","text":""}`) +
			event("response.reasoning_text.delta", place+`,"delta":"A greeting."`) +
			event(kind+".done", place+`,"part":{"type":"reasoning_text","text":"`+thought+`"}`) +
			event("response.completed", `,"response":`+responseOf("resp_1", gt.Text("Hi")))
		g.SetModel(gt.Raw(200, "text/event-stream", sent))
		return sent, gt.Do(t, http.MethodPost, g.URL+"/v1/responses", responsesRequest(greeting, nil, streamed))
	}
	sent, got := send("response.reasoning_part", "A greeting.")
	assert.Equal(t, sent, got.Body)
	_, got = send("response.reasoning_part", "The card is "+card)
	assert.Equal(t, "sensitive_data", got.Rules())
	assert.NotContains(t, got.Body, card)
	_, got = send("response.novel_part", "A greeting.")
	assert.Contains(t, got.Body, "unknown kind of event")
}

func TestRepairLeavesSignedThinkingValid(t *testing.T) {
	t.Parallel()
	const thinking = `{"type":"thinking","thinking":"Hm","signature":"s"}`
	g := gt.Start(t, nil, repairs(1))
	bothWays(t, func(t *testing.T, stream string) {
		for _, mode := range []string{"adaptive", "enabled"} {
			_, careless := messageWith(stream, "tool_use", thinking, messagesBlocks(refund)[0])
			_, careful := messageWith(stream, "tool_use", thinking, messagesBlocks(verification)[0])
			g.SetModel(inTurn(careless, careful))
			request := messagesRequest(unverified, []string{"issue_refund"}, stream, `"system":"Be kind."`, `"thinking":{"type":"`+mode+`"}`)
			response := gt.Do(t, http.MethodPost, g.URL+"/v1/messages", request)
			require.Equal(t, "repair", response.Decision())
			assert.Contains(t, response.Body, "verify_identity")
			assert.NotContains(t, response.Body, "signature", "it was signed with a note that later requests lack")

			again := g.Received()[1].Body
			assert.Equal(t, "Be kind.", gjson.Get(again, "system").Str)
			assert.Contains(t, again, strings.TrimSuffix(gjson.Get(request, "messages").Raw, "]")+",")
		}
	})
}

// inTurn lets each model answer one request.
func inTurn(models ...http.Handler) http.Handler {
	waiting := make(chan http.Handler, len(models))
	for _, model := range models {
		waiting <- model
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (<-waiting).ServeHTTP(w, r) })
}
