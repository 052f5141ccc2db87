package recording_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
)

func readLog(log string) (conversations []*recording.Conversation, faults []string) {
	for entry := range (recording.Files{Paths: []string{"-"}, Stdin: strings.NewReader(log)}).Entries() {
		if c, err := recording.NewDecoder(recording.Defaults{}).Decode(entry); err != nil {
			faults = append(faults, err.Error())
		} else {
			conversations = append(conversations, c)
		}
	}
	return conversations, faults
}

// answersIn gives each turn's text and calls, with | between conversations.
func answersIn(t *testing.T, log string) string {
	t.Helper()
	conversations, faults := readLog(log)
	assert.Empty(t, faults, log)
	var all []string
	for _, c := range conversations {
		var said []string
		for _, answer := range c.Turns {
			for _, output := range answer.Outputs {
				said = append(said, output.Text)
				for _, call := range output.Calls {
					said = append(said, call.Name+strings.ReplaceAll(call.Arguments, " ", ""))
				}
			}
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(said, " ")), " "))
	}
	return strings.Join(all, " | ")
}

// testdata/generate.py has each library log the same chat.
func TestEachLibrarysLogIsTheSameConversation(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.json*")
	require.NoError(t, err)
	require.Len(t, paths, 10)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			logs := []string{string(content)}
			if lines := strings.Split(strings.TrimSpace(logs[0]), "\n"); strings.HasSuffix(path, ".jsonl") {
				slices.Reverse(lines)
				logs = append(logs, "["+strings.Join(lines, ",")+"]", logs[0]+logs[0])
			}
			for _, log := range logs {
				require.Equal(t, `get_order{"order_id":"A1"} issue_refund{"order_id":"A1","amount":40} I refunded A1.`, answersIn(t, log))
				conversations, _ := readLog(log)
				var history []string
				for _, m := range conversations[0].Whole.Messages {
					history = append(history, fmt.Sprint(m.Role, " ", m.CallID, " ", m.Text))
				}
				assert.Equal(t, []string{
					"system  Verify before you refund.", "user  Please refund A1.", "assistant  ", `tool call_0 {"order_id": "A1", "total": 40}`,
					"assistant  ", `tool call_1 {"refund_id": "R1"}`, "assistant  I refunded A1.",
				}, history)
				assert.Empty(t, conversations[0].Branches)
				if strings.Contains(log, "Refund an order.") {
					assert.Len(t, conversations[0].Turns[1].Tools.All(), 2)
				}
			}
		})
	}
}

// call is a row whose texts alternate between the customer and the model. The last is the output.
func call(trace string, texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], text))
	}
	last := len(messages) - 1
	return fmt.Sprintf(`{"type":"GENERATION","traceId":%q,"input":[%s],"output":%s}`+"\n", trace, strings.Join(messages[:last], ","), messages[last])
}

func TestRowsAreJoinedIntoConversations(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"a trace for each turn":    {call("2", "q", "a", "r", "b") + call("1", "q", "a"), "a b"},
		"two that open alike":      {call("", "q", "a") + call("", "q", "a") + call("", "q", "a", "r", "b") + call("", "q", "a", "s", "c"), "a b | a c"},
		"two that are alike":       {call("1", "q", "a") + call("2", "q", "a"), "a | a"},
		"a missing row":            {call("1", "q", "a") + call("1", "q", "a", "r", "b", "s", "c"), "a b c"},
		"only the last row":        {call("1", "q", "a", "r", "b"), "a b"},
		"a trimmed history":        {call("1", "q", "a") + call("1", "q", "a", "r", "b") + call("1", "r", "b", "s", "c"), "a b c"},
		"an answer given again":    {call("1", "q", "a") + call("2", "q", "a", "r", "b") + call("3", "q", "a", "r", "c"), "a b c"},
		"the same words twice":     {call("1", "q", "a") + call("1", "q", "a", "q", "a"), "a a"},
		"a call that failed":       {`{"type":"GENERATION","traceId":"1","level":"ERROR","input":"q","output":null}` + call("1", "q", "a"), "a"},
		"a tool's span":            {`[{"type":"TOOL","traceId":"1","input":null,"output":"x"},` + call("1", "q", "a") + "]", "a"},
		"an embedding":             {`{"call_type":"aembedding","messages":"x","response":{"data":[]}}` + call("1", "q", "a"), "a"},
		"a graph's run, alone":     {`{"run_type":"chain","inputs":{"messages":[["user","q"]]},"outputs":{"messages":[{"type":"human","content":"q"},{"type":"ai","content":"a"}]}}`, "a"},
		"a spend log":              {`{"call_type":"acompletion","messages":{},"proxy_server_request":"{\"messages\":[[\"user\",\"q\"]]}","response":{"choices":[{"message":{"content":"a"}},{"message":{"content":"b"}}]}}`, "a b"},
		"a call centre's own keys": {`{"call_type":"search","attributes":{},"output":"resolved","messages":[{"role":"assistant","content":"a"}]}`, "a"},
		"messages and an output":   {`{"messages":[{"role":"user","content":"q"}],"output":{"role":"assistant","content":"a"}}`, "a"},
		"a span, alone":            {`{"type":"SPAN","traceId":"1","input":[{"role":"assistant","tool_calls":[{"name":"pay","args":{}}]}],"output":"b"}`, "pay{} b"},
		"a hosted tool":            {`[{"role":"assistant","content":[{"type":"web_fetch_tool_result"},{"type":"text","text":"a"}]}]`, "a"},
		"parts under messages":     {`{"messages":[{"role":"assistant","parts":[{"type":"tool_call","name":"pay","arguments":{"n":1}}]}]}`, `pay{"n":1}`},
		"an input and an output":   {`{"input":[{"role":"user","content":"q"}],"output":{"tool_calls":[{"name":"pay","args":{}}]}}`, "pay{}"},
		"the Responses API":        {`{"input":"q","output":[{"type":"reasoning","summary":[]},{"type":"function_call","call_id":"1","name":"pay","arguments":"{}"}]}`, "pay{}"},
		"one call in two places":   {`[{"type":"ai","content":[{"type":"tool_use","id":"1","name":"pay","input":{}}],"tool_calls":[{"id":"1","name":"pay","args":{}}]}]`, "pay{}"},
		"structured OTLP": {`{"spanId":"1","attributes":[{"key":"gen_ai.input.messages","value":{"stringValue":"q"}},{"key":"gen_ai.output.messages","value":` +
			`{"arrayValue":{"values":[{"kvlistValue":{"values":[{"key":"content","value":{"stringValue":"a"}}]}}]}}}]}`, "a"},
	} {
		assert.Equal(t, c.want, answersIn(t, c.log), name)
	}
}

func TestAMessageThatCannotBeReadIsAnErrorWithItsLine(t *testing.T) {
	for log, want := range map[string]string{
		`{"messages":[{"role":"assistant","parts":[{"type":"act"}]}]}`:              `messages[0] has a part of the unknown type "act"`,
		`{"messages":[{"role":"assistant","content":[{"type":"act"}]}]}`:            `messages[0] has a part of the unknown type "act"`,
		`{"messages":[{"role":"assistant","tool_calls":[{"tool":"pay"}]}]}`:         "messages[0] has a call with no name",
		`{"messages":[{"role":"assistant","toolCalls":[{"name":"pay"}]}]}`:          "messages[0] has calls in a form",
		`{"messages":[{"role":"assistant","action":{"name":"pay"}}]}`:               `messages[0] has no content or calls`,
		`{"model":"m","input":[{"speaker":"bot"}],"output":"a"}`:                    `input[0] has no "role"`,
		`{"input":"q","output":{"act":"pay"}}`:                                      "output is not a message",
		`{"model":"m","input":"q","output":"{\"role\":\"assistant\",\"tool_ca"}`:    "output is JSON that is broken or cut short",
		`{"attributes":{"gen_ai.operation.name":"chat"}}`:                           "logged without its messages",
		`{"call_type":"completion","messages":"redacted-by-litellm","response":{}}`: "logged without its messages",
		`{"run_type":"chain","outputs":{"messages":[{"role":"mysterious"}]}}`:       "output[0] has the unknown role",
	} {
		conversations, faults := readLog(call("1", "q", "a") + log)
		assert.Len(t, conversations, 1, log)
		if assert.Len(t, faults, 1, log) {
			assert.Contains(t, faults[0], "stdin:2: ")
			assert.Contains(t, faults[0], want)
		}
	}
}

func TestARecordingsEntriesShareTheirConversationsThread(t *testing.T) {
	const (
		first  = `{"check":"last","messages":[["user","q"],["assistant","blocked"]]}`
		second = `{"check":"last","messages":[["user","q"],["assistant","sorry"],["user","r"],["assistant","b"]]}`
		named  = `{"check":"last","conversation":"c","messages":[["assistant","a"]]}`
	)
	for log, want := range map[string][]int{
		first + first + second + second: {1, 2, 1, 2}, second + first + first: {1, 1, 2}, row + row: {0, 0}, named + first + named + named + named: {1, 2, 1, 1, 1},
	} {
		conversations, _ := readLog(log)
		var threads []int
		var chains recording.Chains
		for _, c := range conversations {
			threads = append(threads, chains.Of(c))
		}
		assert.Equal(t, want, threads, log)
	}
}
