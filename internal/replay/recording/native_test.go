package recording_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func lastAnswer(t *testing.T, entry string) *turn.Turn {
	t.Helper()
	read, err := recording.NewDecoder(recording.Defaults{}).Decode(recording.Entry{Text: []byte(entry)})
	require.NoError(t, err, entry)
	return &read.Turns[len(read.Turns)-1].Turn
}

func TestNativeRequestsAreReadAsChatsAre(t *testing.T) {
	const schema = `{"type":"object"}`
	for name, entry := range map[string]string{
		"Bedrock": `{"modelId":"m","system":[{"text":"Be kind."},{"cachePoint":{"type":"default"}}],
			"toolConfig":{"tools":[{"toolSpec":{"name":"refund","description":"Pays.","inputSchema":{"json":` + schema + `}}},{"cachePoint":{"type":"default"}}],"toolChoice":{"any":{}}},
			"messages":[{"role":"user","content":[{"text":"Yes"},{"image":{"format":"png"}}]},
			{"role":"assistant","content":[{"toolUse":{"toolUseId":"1","name":"look","input":{}}}]},
			{"role":"user","content":[{"toolResult":{"toolUseId":"1","content":[{"json":{"total":5}}]}}]},
			{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Hm"}}},{"citationsContent":{"content":[{"text":"One moment."}]}},
				{"toolUse":{"toolUseId":"2","name":"refund","input":{"amount":5}}}]}]}`,
		"Gemini, streamed": `{"systemInstruction":{"parts":[{"text":"Be kind."}]},"toolConfig":{"functionCallingConfig":{"mode":"ANY"}},
			"tools":[{"functionDeclarations":[{"name":"refund","description":"Pays.","parameters":{"type":"OBJECT"}}]}],
			"contents":[{"role":"user","parts":[{"text":"Yes"}]},{"role":"model","parts":[{"functionCall":{"id":"1","name":"look","args":{}}}]},
			{"role":"user","parts":[{"functionResponse":{"id":"1","name":"look","response":{"result":{"total":5}}}}]},
			{"role":"model","parts":[{"text":"Hm","thought":true}]},{"role":"model","parts":[{"text":"One mo"}]},{"role":"model","parts":[{"text":"ment."}]},
			{"role":"model","parts":[{"text":"","functionCall":{"id":"2","name":"refund","args":{"amount":5}}}]},{"role":"model","parts":[{"thoughtSignature":"c2ln"}]}]}`,
		"Gemini's Python SDK": `{"config":{"system_instruction":"Be kind.","tool_config":{"function_calling_config":{"mode":"ANY"}},
			"tools":[{"function_declarations":[{"name":"refund","description":"Pays.","parameters":null,"parameters_json_schema":` + schema + `}]}]},
			"contents":[{"role":"user","parts":[{"function_call":null,"text":"Yes","thought":null}]},{"role":"model","parts":[{"function_call":{"id":"1","name":"look","args":{}},"text":null}]},
			{"role":"tool","parts":[{"function_response":{"id":null,"name":"look","response":{"total":5}}}]},
			{"role":"model","parts":[{"thought_signature":"c2ln","text":"One moment."},{"function_call":{"id":"2","name":"refund","args":{"amount":5}}}]}]}`,
		"OpenAI Realtime": `{"instructions":"Be kind.","tool_choice":"required","tools":[{"type":"function","name":"refund","description":"Pays.","parameters":` + schema + `}],
			"input":[{"type":"message","role":"user","content":[{"type":"input_audio","transcript":"Yes"}]},
			{"type":"function_call","call_id":"1","name":"look","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"{\"total\":5}"},
			{"type":"message","role":"assistant","content":[{"type":"output_audio","transcript":"One moment."}]},
			{"type":"function_call","call_id":"2","name":"refund","arguments":"{\"amount\":5}"}]}`,
		"LiveKit": `{"tool_choice":"required","tools":[{"name":"refund","description":"Pays.","parameters":` + schema + `}],
			"messages":[{"type":"message","role":"system","content":["Be kind."]},{"type":"message","role":"user","content":["Yes"]},
			{"type":"function_call","call_id":"1","name":"look","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"{\"total\":5}"},
			{"type":"message","role":"assistant","content":["One moment."]},{"type":"function_call","call_id":"2","name":"refund","arguments":"{\"amount\":5}"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			read := lastAnswer(t, entry)
			require.Len(t, read.Messages, 4)
			assert.Equal(t, []turn.Message{
				{Role: turn.System, Text: "Be kind."},
				{Role: turn.User, Text: "Yes"},
				{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: "look", Arguments: "{}"}}},
			}, read.Messages[:3])
			assert.Equal(t, []string{"tool", "1", `{"total":5}`}, []string{string(read.Messages[3].Role), read.Messages[3].CallID, read.Messages[3].Text})
			assert.Equal(t, []turn.Output{{Text: "One moment.", Calls: []turn.Call{{ID: "2", Name: "refund", Arguments: `{"amount":5}`}}}}, read.Outputs)
			assert.Equal(t, []turn.ToolSpec{{Name: "refund", Description: "Pays.", Parameters: []byte(schema)}}, read.Tools.All())
			assert.True(t, read.MustCall)
		})
	}
}

func TestLookalikesOfNativeFormsStayAsTheyAre(t *testing.T) {
	const notes = `[{"text":"Late","by":"Ann"}]`
	read := lastAnswer(t, `[{"role":"tool","content":`+notes+`},{"role":"tool","content":["A1"]},
		{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"result":"ok","error":"late"}}}]},
		{"role":"assistant","content":"One."},{"role":"assistant","content":"Two."}]`)
	var texts []string
	for _, message := range read.Messages {
		texts = append(texts, message.Text)
	}
	assert.Equal(t, []string{notes, `["A1"]`, `{"result":"ok","error":"late"}`, "One."}, texts)
	assert.Equal(t, []turn.Output{{Text: "Two."}}, read.Outputs)
}

func TestSpeechIsCheckedByItsTranscript(t *testing.T) {
	for _, message := range []string{
		`{"role":"assistant","content":null,"audio":{"id":"a","transcript":"Hello"}}`,
		`{"role":"assistant","content":[{"type":"audio","transcript":"Hello"}]}`,
		`{"role":"model","parts":[{"inlineData":{"mimeType":"audio/pcm"}},{"text":"Hello"}]}`,
	} {
		assert.Equal(t, "Hello", lastAnswer(t, "["+message+"]").Outputs[0].Text)
	}
}
