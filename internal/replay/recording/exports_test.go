package recording_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
)

// generation is a Langfuse observation, which keeps its input and output in strings.
func generation(id, parent, input, output string, more ...string) string {
	return fmt.Sprintf(`{"type":"GENERATION","traceId":"t","id":%q,"parentObservationId":%q,"input":%q,"output":%q%s}`+"\n", id, parent, input, output, strings.Join(more, ""))
}

func TestEachFrameworksExportIsTheSameConversation(t *testing.T) {
	const (
		asks   = `{"role":"system","content":"Be kind."},{"role":"user","content":"Refund A1"}`
		schema = `{"type":"object"}`

		graphCall = `{"content":"","role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"pay","arguments":"{\"n\":1}"}}]}`
		graphTool = `{"role":"tool","content":{"type":"function","function":{"name":"pay","parameters":` + schema + `}}}`

		vercelCalls   = `[{"toolCallId":"1","toolName":"pay","input":"{\"n\":1}"}]`
		vercelHistory = asks + `,{"role":"assistant","content":[{"type":"tool-call","toolCallId":"1","toolName":"pay","input":{"n":1}}]},` +
			`{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","toolName":"pay","output":{"type":"json","value":{"ok":true}}}]}`

		adkAsks = `{"config":{"system_instruction":"Be kind.","tools":[{"function_declarations":[{"name":"pay","parameters":{"type":"OBJECT"}}]}]},` +
			`"contents":[{"role":"user","parts":[{"text":"Refund A1"}]}`
		adkCall = `{"role":"model","parts":[{"function_call":{"name":"pay","args":{"n":1}}}]}`
	)
	vercelTools := "[" + strconv.Quote(`{"type":"function","name":"pay","inputSchema":`+schema+`}`) + "]"
	vercelMetadata := `,"metadata":` + strconv.Quote(`{"tools":`+vercelTools+`}`)
	vercelSpan := func(messages, name, answer string) string {
		return fmt.Sprintf(`{"traceId":"t","attributes":{"ai.prompt.messages":%q,"ai.prompt.tools":%s,%q:%q}}`+"\n", "["+messages+"]", vercelTools, name, answer)
	}
	for name, log := range map[string]string{
		"LangGraph JS": generation("a", "", "["+asks+","+graphTool+"]", graphCall) +
			generation("b", "", "["+asks+","+graphCall+`,{"content":"{\"ok\":true}","additional_kwargs":{},"role":"pay"},`+graphTool+"]", `{"content":"Done.","role":"assistant"}`),
		"Vercel's SDK": generation("run", "", `{"system":"Be kind.","prompt":"Refund A1"}`, "Done.") +
			generation("a", "run", "["+asks+"]", vercelCalls, vercelMetadata) + generation("b", "run", "["+vercelHistory+"]", "Done.", vercelMetadata),
		"Vercel's SDK, with calls in a string": generation("a", "", "["+asks+"]", `{"role":"assistant","content":"","tool_calls":`+strconv.Quote(vercelCalls)+`}`, vercelMetadata) +
			generation("b", "", "["+vercelHistory+"]", "Done.", vercelMetadata),
		"Vercel's own spans": `{"traceId":"t","attributes":{"ai.prompt":"{}","ai.response.text":"Done."}}` +
			vercelSpan(asks, "ai.response.toolCalls", vercelCalls) + vercelSpan(vercelHistory, "ai.response.text", "Done."),
		"Google ADK": generation("a", "", adkAsks+"]}", `{"content":`+adkCall+`,"finish_reason":"STOP"}`) +
			generation("b", "", adkAsks+","+adkCall+`,{"role":"user","parts":[{"function_response":{"name":"pay","response":{"ok":true}}}]}]}`,
				`{"content":{"role":"model","parts":[{"text":"Done."}]},"finish_reason":"STOP"}`),
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, `pay{"n":1} Done.`, answersIn(t, log))
			conversations, _ := readLog(log)
			last := conversations[0].Turns[1]
			var history []string
			for _, m := range last.Messages {
				history = append(history, fmt.Sprint(m.Role, " ", m.Text))
			}
			require.Equal(t, []string{"system Be kind.", "user Refund A1", "assistant ", `tool {"ok":true}`}, history)
			assert.Equal(t, last.Messages[2].Calls[0].ID, last.Messages[3].CallID)
			require.Len(t, last.Tools.All(), 1)
			assert.JSONEq(t, schema, string(last.Tools.All()[0].Parameters))
		})
	}
}

func TestACallAroundAnotherIsCheckedIfItHasItsOwnAnswer(t *testing.T) {
	assert.Equal(t, "a b", answersIn(t, generation("outer", "", "q", "a")+generation("inner", "outer", "r", "b")))
}

func TestANamespaceIsPartOfAToolsName(t *testing.T) {
	read := lastAnswer(t, `{"tools":[{"type":"namespace","name":"refunds","tools":[{"type":"function","name":"create"}]}],`+
		`"input":[{"type":"function_call","call_id":"1","namespace":"refunds","name":"create","arguments":"{}"}]}`)
	assert.Equal(t, []string{"refunds.create", "refunds.create"}, []string{read.Tools.All()[0].Name, read.Outputs[0].Calls[0].Name})
}

func TestALostNamespaceIsRestoredIfOnlyOneToolFits(t *testing.T) {
	const (
		refunds = `{"type":"namespace","name":"refunds","tools":[{"type":"function","name":"create"}]}`
		both    = refunds + `,{"type":"namespace","name":"notes","tools":[{"type":"function","name":"create"}]}`
		create  = `{"type":"function_call","call_id":"1","name":"create","arguments":"{}"}`
		listed  = `"tool_calls":[{"id":"1","name":"create","args":{}}]`
	)
	for log, want := range map[string]string{
		`{"tools":[` + refunds + `],"input":[` + create + `]}`:                                                                                     "refunds.create{}",
		`{"tools":[` + both + `],"input":[` + create + `]}`:                                                                                        "create{}",
		generation("a", "", `{"tools":[`+refunds+`],"input":"q"}`, "["+create+"]"):                                                                 "refunds.create{}",
		generation("a", "", `{"tools":[`+refunds+`],"input":[{"role":"assistant",`+listed+`},{"role":"create","content":"ok"}]}`, "a"):             "refunds.create{} a",
		generation("a", "", `{"tools":[`+both+`],"input":"q"}`, `{"role":"assistant","content":[{"namespace":"notes",`+create[1:]+`],`+listed+`}`): "notes.create{}",
	} {
		assert.Equal(t, want, answersIn(t, log), log)
	}
}

func TestDefaultToolsRestoreANamespaceOnlyWhereTheyApply(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.json")
	require.NoError(t, os.WriteFile(path, []byte(`[{"type":"namespace","name":"refunds","tools":[{"type":"function","name":"pay"}]}]`), 0o600))
	tools, err := recording.ReadTools(path)
	require.NoError(t, err)
	for log, want := range map[string]string{
		"[" + pays + "]": "refunds.pay", generation("a", "", "q", pays): "refunds.pay",
		`{"tools":[{"type":"function","name":"pay"}],"input":[` + pays + `]}`: "pay",
	} {
		entries := slices.Collect(recording.Files{Paths: []string{"-"}, Stdin: strings.NewReader(log)}.Entries())
		c, err := recording.NewDecoder(recording.Defaults{Tools: tools}).Decode(entries[0])
		require.NoError(t, err)
		assert.Equal(t, want, c.Turns[0].Outputs[0].Calls[0].Name, log)
		assert.Equal(t, want, c.Whole.Messages[len(c.Whole.Messages)-1].Calls[0].Name, log)
	}
}

func TestVercelsResultsSayWhetherTheToolFailed(t *testing.T) {
	for output, failed := range map[string]bool{`{"type":"error-text","value":"No"}`: true, `{"type":"execution-denied","reason":"No"}`: true, `{"type":"text","value":"No"}`: false} {
		result := lastAnswer(t, `[{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":`+output+`}]},["assistant","a"]]`).Messages[0]
		assert.Equal(t, "No", result.Text)
		assert.Equal(t, failed, result.Failed, output)
	}
}

func spendLog(request, answer string) string {
	return fmt.Sprintf(`{"call_type":"acompletion","proxy_server_request":{%s},"response":{"choices":[{"message":{%s}}]}}`, request, answer)
}

const (
	cutText     = `{\"total\": 1... (litellm_truncated skipped 900 chars. Truncation is a DB storage safeguard.) ...}`
	tracesTable = `{"id":"t","timestamp":"2026-01-01T00:00:00Z","name":"chat","tags":[],"input":"q","output":"a"}`
)

func TestAnExportThatCannotBeDecidedSaysWhatToExport(t *testing.T) {
	for log, want := range map[string]string{
		spendLog(`"messages":[{"role":"tool","content":"`+cutText+`"}]`, `"content":"a"`):                                  "LiteLLM cut",
		spendLog(`"system":"Be... (litellm_truncated 9 chars)","messages":[["user","q"]]`, `"content":"a"`):                "MAX_STRING_LENGTH_PROMPT_IN_DB",
		spendLog(`"messages":[["user","q"]]`, `"tool_calls":[{"function":{"name":"pay","arguments":"`+cutText+`"}}]`):      "LiteLLM cut",
		`{"call_type":"completion","messages":"[{'role': 'us...truncated by litellm, this logger does not","response":{}}`: "LiteLLM cut",
		generation("a", "", `{"args":["q"]}`, "a"):                                                                         "log the request that was sent",
		tracesTable: "Observations table",
		`{"id":"t","bookmarked":false,"input":[["user","q"]],"output":{"role":"assistant","content":"a"}}`: "its tool calls are missing",
		`{"data":[{"id":"t","htmlPath":"/t","observations":["1"],"input":"q","output":"a"}]}`:              "without its calls to the model",
		"id,input,output\r\n1,\"[{\"\"role\"\":\"\"user\"\"}]\",a\r\n2,q,a\r\n":                            "this is CSV, which isn't read: export the same rows as JSON",
		"\"Trace ID\";\"Input\"\n\"1\";\"q\"\n":                                                            "CSV",
		`{"attributes":{"gen_ai.request.model":"m","gcp.vertex.agent.llm_request":"{}"}}`:                  "this is Google ADK's",
		`{"attributes":{"langfuse.observation.type":"generation","langfuse.observation.input":"q"}}`:       "Langfuse's SDK",
		`{"attributes":{"ai.prompt":"{}","ai.response.text":"a"}}`:                                         "the outer span of Vercel's AI SDK",
		`{"messages":[["tool","` + cutText + `"]],"response":{"choices":[{"message":{"content":"a"}}]}}`:   "LiteLLM cut",
		`{"request":{"messages":[]},"response":{"choices":[{"message":{"content":"` + cutText + `"}}]}}`:   "LiteLLM cut",
		call("t", "I see ... (litellm_truncated 9 chars)", "a"):                                            "LiteLLM cut",
		"PAR1\x15\x04\n\x00": "Parquet",
		`{"attributes":{"openinference.span.kind":"LLM","llm.input_messages.0.message.role":"user"}}`:                           "this is OpenInference",
		`{"context.span_id":"1","span_kind":"LLM","attributes.llm.input_messages":[]}`:                                          "this is OpenInference",
		`{"span_kind":"LLM","attributes":{"llm":{"input_messages":[]}}}`:                                                        "this is OpenInference",
		`{"attributes":{"gen_ai.request.model":"m","gen_ai.prompt.0.content":"q"}}`:                                             "older form",
		`{"object":"trace.span","trace_id":"t","span_data":{"type":"response","response_id":"r"}}`:                              "Agents SDK",
		`{"object":"trace","id":"t","workflow_name":"Agent"}`:                                                                   "to_input_list()",
		generation("a", "", "q", `[{"role":"assistant","content":"pay(1)","finish_reason":"tool_calls"}]`):                      "ended with tool calls",
		generation("a", "", `[{"role":"assistant","tool_calls":[{"name":"pay"}]},{"role":"asistant","content":"Paid"}]`, "Bye"): `unknown role "asistant"`,
	} {
		conversations, faults := readLog(log)
		assert.Empty(t, conversations, log)
		if assert.Len(t, faults, 1, log) {
			assert.Contains(t, faults[0], want)
			assert.NotContains(t, faults[0], "capture of content")
		}
	}
}

func TestLookalikesOfThoseExportsAreRead(t *testing.T) {
	for name, log := range map[string]string{
		"a cut description":             spendLog(`"messages":[["user","q"]],"tools":[{"function":{"name":"f","description":"`+cutText+`"}}]`, `"content":"a"`),
		"a customer who names the mark": spendLog(`"messages":[["user","What is litellm_truncated?"]]`, `"content":"a"`),
		"the mark in a recording":       `{"backstop_schema":1,"check":"last","messages":[["user","` + cutText + `"],["assistant","a"]]}`,
		"traces and their observations": tracesTable + call("t", "q", "a"),
		"a trace of a graph's state":    `{"id":"t","bookmarked":false,"input":"q","output":{"messages":[["user","q"],["ai","a"]]}}`,
		"a log of calls, with times":    `{"id":"t","timestamp":"2026-01-01T00:00:00Z","name":"chat","tags":[],"model":"m","input":"q","output":"a"}`,
		"both conventions in one span":  `{"attributes":{"openinference.span.kind":"LLM","gen_ai.input.messages":"q","gen_ai.output.messages":"a"}}`,
		"a format's key in a chat":      `{"span_data":1,"messages":[["assistant","a"]]}`,
	} {
		assert.Equal(t, "a", answersIn(t, log), name)
	}
	assert.Equal(t, "!1 a:1", turnsIn("Chats, May\n"+row), "a title is no CSV header")
	assert.Equal(t, "!1 a:1", turnsIn(row[9:]+"\n"+row), "nor is the end of a line")
}
