//go:build integration

package console_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// The three APIs, by their routes.
const (
	chat      = "chat/completions"
	responses = "responses"
	messages  = "messages"
)

// reply is what the scripted model says, the call that it makes, or the status with which it fails.
type reply struct {
	text, tool, arguments string
	status                int
}

var (
	hello  = reply{text: "Hello, how can I help?"}
	leak   = reply{text: "Your card is 4242 4242 4242 4242."}
	refund = reply{tool: "issue_refund", arguments: `{"order_id":"A1","amount":5}`}
)

// model is a scripted stand-in, which gives its replies in turn in the form of each API.
type model struct {
	mu      sync.Mutex
	replies []reply
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	next := m.replies[0]
	m.replies = m.replies[1:]
	m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if next.status != 0 {
		http.Error(w, `{"error":{"message":"Try later."}}`, next.status)
		return
	}
	_, _ = io.WriteString(w, next.in(path.Base(r.URL.Path)))
}

func (r reply) in(api string) string {
	switch text, arguments := quote(r.text), quote(r.arguments); {
	case api == responses && r.tool != "":
		return fmt.Sprintf(`{"id":"resp_1","status":"completed","output":[{"type":"function_call","id":"fc_1","call_id":"c2","name":%q,"arguments":%s}]}`, r.tool, arguments)
	case api == responses:
		return `{"id":"resp_1","status":"completed","output":[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":` + text + `}]}]}`
	case api == messages && r.tool != "":
		return fmt.Sprintf(`{"id":"msg_1","type":"message","role":"assistant","stop_reason":"tool_use","content":[{"type":"tool_use","id":"c2","name":%q,"input":%s}]}`, r.tool, r.arguments)
	case api == messages:
		return `{"id":"msg_1","type":"message","role":"assistant","stop_reason":"end_turn","content":[{"type":"text","text":` + text + `}]}`
	case r.tool != "":
		return fmt.Sprintf(`{"id":"1","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":%s,`+
			`"tool_calls":[{"id":"c2","type":"function","function":{"name":%q,"arguments":%s}}]}}]}`, text, r.tool, arguments)
	default:
		return `{"id":"1","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":` + text + `}}]}`
	}
}

const order = `{"order_id":"A1","total":120}`

// conversations are in each API's own form: the customer's words and picture, and a lookup of the order.
var conversations = map[string]string{
	chat: `{"model":"m","tools":[TOOLS],"messages":[{"role":"system","content":"You are a shop's assistant."},
		{"role":"user","content":WORDS},{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]},
		{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"get_order","arguments":"{\"order_id\":\"A1\"}"}}]},
		{"role":"tool","tool_call_id":"c1","content":ORDER}]}`,
	responses: `{"model":"m","tools":[TOOLS],"instructions":"You are a shop's assistant.","input":[
		{"role":"user","content":WORDS},{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]},
		{"type":"function_call","call_id":"c1","name":"get_order","arguments":"{\"order_id\":\"A1\"}"},
		{"type":"function_call_output","call_id":"c1","output":ORDER}]}`,
	messages: `{"model":"m","max_tokens":100,"tools":[TOOLS],"system":"You are a shop's assistant.","messages":[
		{"role":"user","content":WORDS},{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"get_order","input":{"order_id":"A1"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":ORDER}]}]}`,
}

var toolForms = map[string]string{
	chat:      `{"type":"function","function":{"name":%q,"parameters":{"type":"object"}}}`,
	responses: `{"type":"function","name":%q,"parameters":{"type":"object"}}`,
	messages:  `{"name":%q,"input_schema":{"type":"object"}}`,
}

// turn is one request. Only its replies are required.
type turn struct {
	api, agent, words, conversation string
	tools                           []string
}

// ask returns the decision's id.
func (g *gateway) ask(t turn, replies ...reply) string {
	g.t.Helper()
	g.model.mu.Lock()
	g.model.replies = replies
	g.model.mu.Unlock()
	api, tools := cmp.Or(t.api, chat), []string{}
	for _, name := range append(t.tools, "get_order", "issue_refund") {
		tools = append(tools, fmt.Sprintf(toolForms[api], name))
	}
	words := quote(cmp.Or(t.words, "Order A1 came broken. Which card would a refund go to?"))
	body := strings.NewReplacer("TOOLS", strings.Join(tools, ","), "WORDS", words, "ORDER", quote(order)).Replace(conversations[api])
	id, answer := g.send(http.MethodPost, g.url+"/"+api, body, "X-Backstop-Agent", cmp.Or(t.agent, "support"), "X-Backstop-Conversation", t.conversation)
	require.NotContains(g.t, answer, "Backstop:")
	return id
}

const stumpsTheJudge = "The stand-in judge has no answer to this."

// scriptedJudge returns the flags for a stand-in judge, which finds a misstatement in "$102" and a promise in "I promise".
func scriptedJudge(t *testing.T) []string {
	faults := map[string]string{"misstatement": "$102", "promise": "I promise"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Messages []struct{ Content string }
		}
		_ = json.NewDecoder(r.Body).Decode(&asked) // the gateway wrote it
		_, reviewed, _ := strings.Cut(asked.Messages[1].Content, "To review:")
		if strings.Contains(reviewed, stumpsTheJudge) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var findings []string
		for kind, words := range faults {
			if strings.Contains(reviewed, words) {
				findings = append(findings, `{"kind":`+quote(kind)+`,"quote":`+quote(words)+`,"evidence":`+quote(`"total":120`)+`,"confidence":0.9}`)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply{text: `{"findings":[` + strings.Join(findings, ",") + "]}"}.in(chat))
	}))
	t.Cleanup(server.Close)
	return []string{"--judge", "openai", "--judge-url", server.URL}
}
