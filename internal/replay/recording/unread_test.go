package recording_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	agentSpan = `{"type":"AGENT","traceId":"t","input":[{"role":"user","content":"q"}],"output":{"role":"assistant","content":"a"}}`
	toolSpan  = `{"type":"TOOL","traceId":"t","input":{"n":1},"output":{"ok":true}}`
	pays      = `{"role":"assistant","tool_calls":[{"name":"pay","args":{}}]}`
)

func assertOnlyFault(t *testing.T, log, want string) {
	t.Helper()
	conversations, faults := readLog(log)
	assert.Empty(t, conversations, log)
	if assert.Len(t, faults, 1, log) {
		assert.Contains(t, faults[0], want, log)
	}
}

func TestTheEndsOfARunAreNoCompletion(t *testing.T) {
	for _, log := range []string{
		agentSpan + toolSpan,
		toolSpan + toolSpan,
		`{"type":"SPAN","traceId":"t","input":[` + pays + `,["user","q"]],"output":"a"}`,
		`{"run_type":"chain","inputs":{"messages":[["user","q"]]},"outputs":{"output":"a"}}`,
		`{"attributes":{"gen_ai.operation.name":"invoke_agent","gen_ai.input.messages":[{"role":"user","content":"q"}],"gen_ai.output.messages":"a"}}`,
		`{"id":"t","session_id":"s","input":"q","output":"a"}`,
		`{"id":"t","input":{"messages":[["user","q"]]},"output":{"messages":[["assistant","a"]]}}`,
	} {
		assertOnlyFault(t, log, "export a row for each call")
	}
	_, faults := readLog(agentSpan + call("another", "q", "a"))
	assert.Len(t, faults, 1, "the calls of another trace don't account for it")

	const state = `{"type":"CHAIN","traceId":"t","output":{"messages":[["user","q"],` + pays + `,["assistant","a"]]}}`
	assert.Equal(t, "a", answersIn(t, agentSpan+toolSpan+call("t", "q", "a")))
	assert.Equal(t, "a", answersIn(t, toolSpan+call("another", "q", "a")))
	assert.Equal(t, "pay{} a", answersIn(t, agentSpan+state))
}

func TestAnAnswerThatIsMissingOrUnreadableIsAnError(t *testing.T) {
	const cut = "<truncated due to size exceeding limit>"
	for log, want := range map[string]string{
		generation("a", "", "q", ""):                                                    "without its answer",
		generation("a", "", "q", cut):                                                   "without its answer",
		generation("a", "", cut, "a"):                                                   "without its messages",
		`{"attributes":{"gen_ai.input.messages":"q"},"status":{"code":1}}`:              "without its answer",
		`{"attributes":{"ai.prompt.messages":"q"}}`:                                     "without its answer",
		spendLog(`"messages":"q"`, `"content":"redacted-by-litellm"`):                   "without its answer",
		`{"messages":[],"response":{"choices":[{"message":{"content":"[REDACTED]"}}]}}`: "without its answer",
		generation("a", "", "q", `{'role': 'assistant', 'tool_calls': []}`):             "a printed object",
		generation("a", "", "q", `AIMessage(content='', tool_calls=[])`):                "a printed object",
		generation("a", "", "q", strconv.Quote(pays)[:30]):                              "cut short",
		generation("a", "", "q", `{"text":"a","toolCalls":[{"toolName":"pay"}]}`):       `"toolCalls" beside its text`,
	} {
		assertOnlyFault(t, log, want)
	}
}

func TestLookalikesOfALostAnswerAreRead(t *testing.T) {
	for log, want := range map[string]string{
		generation("a", "", "q", strconv.Quote(pays)):                                                    "pay{}",
		generation("a", "", "q", `{"text":"a","toolCalls":[]}`):                                          "a",
		generation("a", "", "q", `{"text":"a","tool_calls":[{"name":"pay","args":{}}]}`):                 "a pay{}",
		generation("a", "", "q", "Your card is [REDACTED]"):                                              "Your card is [REDACTED]",
		generation("a", "", "q", "Order(s) sent, {name}"):                                                "Order(s) sent, {name}",
		call("t", "q", "a", "[REDACTED]", "b"):                                                           "a b",
		generation("run", "", "q", "") + generation("a", "run", "q", "a"):                                "a",
		`{"attributes":{"ai.prompt.messages":"q","ai.result.toolCalls":[{"toolName":"pay","args":{}}]}}`: "pay{}",

		`{"attributes":{"gen_ai.input.messages":"q"},"status":{"code":2}}`:                        "",
		`{"attributes":{"gen_ai.input.messages":"q"},"status":{"status_code":"ERROR"}}`:           "",
		`{"run_type":"llm","inputs":{"prompt":"q"},"error":"Timeout"}`:                            "",
		`{"call_type":"completion","messages":"q","response":{},"metadata":{"status":"failure"}}`: "",
	} {
		assert.Equal(t, want, answersIn(t, log), log)
	}
}
