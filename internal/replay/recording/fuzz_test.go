package recording_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
)

// Every entry of any file is a conversation or an error with its place, however the file arrives.
func FuzzLog(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"time":"2026-01-01T00:00:00Z","check":"last","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}],"repairs":[{"choices":[{"role":"assistant","content":"Hi"}]}],"other_choices":[{"role":"assistant"}]}`,
		`{"request":{"input":"Hi"},"response":{"output":[{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]}}`,
		"\ufeff[\r\n[{\"role\":\"assistant\",\"content\":[{\"type\":\"tool_use\",\"id\":\"c\",\"name\":\"f\",\"input\":{}}]}],\r\n{\"messages\":[\n",
		"\xff\xfe[\x00]\x00",
	} {
		f.Add([]byte(seed))
	}
	decoder := recording.NewDecoder(recording.Defaults{})
	f.Fuzz(func(t *testing.T, file []byte) {
		entries := slices.Collect(recording.Split("log", bytes.NewReader(file)))
		require.Equal(t, entries, slices.Collect(recording.Split("log", iotest.OneByteReader(bytes.NewReader(file)))))
		line := 1
		for _, entry := range entries {
			require.GreaterOrEqual(t, entry.Line, line)
			line = entry.Line
			conversation, err := decoder.Decode(entry)
			if err != nil {
				require.True(t, strings.HasPrefix(err.Error(), entry.Where()+": "), err)
				continue
			}
			require.True(t, json.Valid(entry.Text))
			for _, answer := range conversation.Turns {
				require.NotEmpty(t, answer.Outputs)
				require.LessOrEqual(t, len(answer.Messages), len(conversation.Whole.Messages))
			}
		}
	})
}

// A line that was cut off anywhere spoils neither of its neighbours.
func FuzzTruncatedLine(f *testing.F) {
	f.Add(`a "quoted" {[ text\`, uint16(40))
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		line := `{"messages":[{"role":"user","content":` + string(quoted) + `}]}`
		var whole []int
		for entry := range recording.Split("log", strings.NewReader(line+"\n"+line[:int(cut)%len(line)]+"\n"+line+"\n")) {
			if string(entry.Text) == line {
				whole = append(whole, entry.Line)
			}
		}
		require.Equal(t, []int{1, 3}, whole)
	})
}
