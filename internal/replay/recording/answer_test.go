package recording

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	saysHi         = `{"role":"user","content":"Hi"}`
	saysHello      = `{"role":"assistant","content":"Hello"}`
	anthropicsCall = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"refund","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"ok"}]}`
	responsesCall = `{"type":"function_call","call_id":"1","name":"refund","arguments":"{}"}`
)

func readCheck(t *testing.T, body string) *turn.Turn {
	t.Helper()
	read, err := ReadAnswer([]byte(body))
	require.NoError(t, err, body)
	return read
}

func TestACheckReadsEachFormThatTheManualNames(t *testing.T) {
	t.Parallel()
	const chatAnswer = `{"role":"assistant","content":"Hello","tool_calls":[{"id":"1","type":"function","function":{"name":"refund","arguments":"{}"}}]}`
	for form, body := range map[string]string{
		"an array":         `[` + saysHi + `,` + chatAnswer + `]`,
		"Chat Completions": `{"id":7,"check":"last","time":"2026-01-01T00:00:00Z","messages":[` + saysHi + `,` + chatAnswer + `]}`,
		"a response":       `{"request":{"messages":[` + saysHi + `]},"response":{"choices":[{"message":` + chatAnswer + `}]}}`,
		"Responses":        `{"input":[` + saysHi + `,{"type":"reasoning","summary":[]},{"type":"web_search_call"},` + saysHello + `,` + responsesCall + `]}`,
		"Realtime":         `{"input":[` + saysHi + `,{"type":"message","role":"assistant","content":[{"type":"output_audio","transcript":"Hello"}]},` + responsesCall + `]}`,
		"Messages":         `[` + saysHi + `,{"role":"assistant","content":[{"type":"text","text":"Hello"},{"type":"tool_use","id":"1","name":"refund","input":{}}]}]`,
		"Converse":         `[{"role":"user","content":[{"text":"Hi"}]},{"role":"assistant","content":[{"text":"Hello"},{"toolUse":{"toolUseId":"1","name":"refund","input":{}}}]}]`,
		"Gemini": `{"contents":[{"role":"user","parts":[{"text":"Hi"}]},{"role":"model","parts":[{"inlineData":{"mimeType":"audio/pcm"}}]},
			{"role":"model","parts":[{"text":"Hello"}]},{"role":"model","parts":[{"functionCall":{"id":"1","name":"refund","args":{}}}]}]}`,
		"LangChain": `[["human","Hi"],{"type":"ai","data":{"content":"Hello","tool_calls":[{"id":"1","name":"refund","args":{}}]}}]`,
		"OpenTelemetry": `[{"role":"user","parts":[{"type":"text","content":"Hi"}]},
			{"role":"assistant","parts":[{"type":"text","content":"Hello"},{"type":"tool_call","id":"1","name":"refund","arguments":{}}]}]`,
	} {
		read := readCheck(t, body)
		assert.Equal(t, []turn.Message{{Role: turn.User, Text: "Hi"}}, read.Messages, form)
		assert.Equal(t, []turn.Output{{Text: "Hello", Calls: []turn.Call{{ID: "1", Name: "refund", Arguments: "{}"}}}}, read.Outputs, form)
	}
}

func TestACheckRefusesABodyThatItCannotReadWhole(t *testing.T) {
	t.Parallel()
	const (
		odd    = `{"role":"assistant","content":[{"type":"odd","words":"Refunded"}]}`
		speech = `{"type":"message","role":"assistant","content":[{"type":"output_audio","transcript":null}]}`
	)
	for _, c := range []struct{ body, cause string }{
		{`"Hello"`, "want a JSON object"},
		{"[\"\xff\"]", "UTF-8"},
		{`[]`, "no assistant message"},
		{`{"input":"Hi"}`, "no assistant message"},
		{`[` + saysHello + `,` + saysHi + `]`, "no assistant message"},
		{`{"input":[` + saysHello + `,{"type":"odd","words":"Refunded"}]}`, "unknown kind of output item"},
		{`{"check":"last","messages":[{"role":"asistant","content":"Refunded"},` + saysHello + `]}`, "unknown role"},
		{`{"input":[{"role":"asistant","content":"Refunded"},` + saysHello + `]}`, "unknown role"},
		{`[` + anthropicsCall + `,` + odd + `]`, `messages[2] has a part of the unknown type "odd"`},
		{`{"input":[` + odd + `,` + responsesCall + `]}`, `input[0] has a part of the unknown type "odd"`},
		{`{"input":[` + saysHello + `,{"type":"odd_call"}]}`, "unknown kind of output item"},
		{`[{"role":"assistant","content":"Hello","Content":"Refunded"}]`, "only in case"},
		{`[{"role":"model","parts":[{"text":"Hello","Text":"Refunded"}]}]`, "only in case"},
		{`[{"role":"assistant","content":[{"type":"tool_use","name":"refund","input":{},"Input":{"amount":9}}]}]`, "only in case"},
		{`[{"role":"assistant","audio":{"id":"a"}}]`, "no transcript"},
		{`[{"role":"model","parts":[{"inlineData":{"mimeType":"audio/pcm"}}]}]`, "no transcript"},
		{`{"input":[` + speech + `,` + responsesCall + `]}`, "no transcript"},
		{`{"request":{"messages":[]},"response":{"choices":[{"message":` + odd + `}]}}`, "unknown kind of content"},
		{`{"messages":[` + anthropicsCall + `],"response":"Refunded"}`, `"response" must be`},
		{`{"messages":[` + saysHello + `],"other_choices":[` + saysHello + `]}`, "other_choices"},
		{`{"messages":[` + saysHello + `],"customer":{"id":"C1"}}`, "customer must be a string"},
		{`{"messages":[` + saysHello + `],"conversation":{"id":"1"}}`, "conversation must be a string"},
	} {
		_, err := ReadAnswer([]byte(c.body))
		assert.ErrorContains(t, err, c.cause, c.body)
	}
}

func TestACheckPassesOverWhatItCannotReadInEarlierTurns(t *testing.T) {
	t.Parallel()
	read := readCheck(t, `[{"role":"assistant","audio":{"id":"a"}},`+saysHi+`,`+saysHello+`]`)
	assert.Equal(t, []turn.Output{{Text: "Hello"}}, read.Outputs)
}

func TestAnAnswerGoesOnPastAToolThatTheProviderRan(t *testing.T) {
	t.Parallel()
	const approved = `{"type":"mcp_call","id":"m","name":"look","approval_request_id":"r","output":"ok"}`
	read := readCheck(t, `{"input":[`+saysHi+`,`+saysHello+`,`+approved+`,`+responsesCall+`]}`)
	assert.Equal(t, []turn.Output{{Text: "Hello", Calls: []turn.Call{{ID: "1", Name: "refund", Arguments: "{}"}}}}, read.Outputs)
}

func TestHistoryIsUnknownOnlyWhereTurnsAreMissing(t *testing.T) {
	t.Parallel()
	for item, unknown := range map[string]bool{
		`{"type":"compaction","encrypted_content":"x"}`:                          true,
		`{"type":"item_reference","id":"fc_1"}`:                                  true,
		`{"id":"fc_1"}`:                                                          true,
		`{"type":"item_reference","id":"msg_1"}`:                                 false,
		`{"role":"assistant","content":[{"type":"compaction","content":"Sum"}]}`: true,
		`{"role":"assistant","content":[{"type":"compaction","content":null}]}`:  false,
	} {
		assert.Equal(t, unknown, readCheck(t, `{"input":[`+item+`,`+saysHi+`,`+saysHello+`]}`).HistoryUnknown, item)
	}
}

func TestAnEmptyAnswerIsStillTheLast(t *testing.T) {
	t.Parallel()
	read := readCheck(t, "["+anthropicsCall+`,{"role":"assistant","content":[{"type":"thinking","thinking":"Hm"}]}]`)
	assert.Len(t, read.Messages, 2)
	assert.Equal(t, []turn.Output{{}}, read.Outputs)
}

func TestOnlyOpenAIsOwnConversationHasUnknownHistory(t *testing.T) {
	t.Parallel()
	stored := "conv_" + strings.Repeat("6e", 24)
	for id, unknown := range map[string]bool{`"call-1"`: false, `"conv_17"`: false, `17`: false, `"` + stored + `"`: true, `{"id":"conv_17"}`: true} {
		assert.Equal(t, unknown, readCheck(t, `{"conversation":`+id+`,"input":[`+saysHello+`]}`).HistoryUnknown, id)
	}
}
