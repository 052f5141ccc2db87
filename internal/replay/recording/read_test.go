package recording_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// turnsIn gives ID:INDEX for each turn, and !LINE for each fault.
func turnsIn(log string) string {
	var found []string
	for entry := range recording.Split("f", strings.NewReader(log)) {
		c, err := recording.NewDecoder(recording.Defaults{}).Decode(entry)
		if err != nil {
			found = append(found, fmt.Sprint("!", entry.Line))
			continue
		}
		for _, t := range c.Turns {
			found = append(found, fmt.Sprintf("%s:%d", c.ID, t.Index))
		}
	}
	return strings.Join(found, " ")
}

const (
	bare = `[{"role":"user","content":"}] \" \\"},{"role":"assistant","content":"hi"}]`
	row  = `{"id":"a","messages":` + bare + `}`
)

func TestEveryShapeOfLogIsRead(t *testing.T) {
	for log, want := range map[string]string{
		"\ufeff" + row + "\r\n\r\n\ufeff" + row + "\r" + row: "a:1 a:1 a:1",
		"[" + row + ",\n" + row + "]":                        "a:1 a:1",
		strings.ReplaceAll(row, ",", ",\n"):                  "a:1",
		bare + "\n" + bare:                                   "f:1:1 f:2:1",
		"[\n" + bare + "," + bare + "]":                      "f:2#1:1 f:2#2:1",
		`[{"role":"Assistant"}]`:                             "!1",
		`{"backstop_schema":2,"messages":[]}`:                "!1",
		"[" + row + ",":                                      "a:1 !1",
		"oops\n{}\n" + row + "\n{\"messages\":7}":            "!1 !2 a:1 !4",
		`{"id":"m","system":"s","messages":[{"role":"user","content":"a"},{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"n","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1"},{"type":"text","text":"b"}]},{"role":"assistant","content":"c"}]}`: "m:1 m:3",
		`{"id":"r","instructions":"s","input":[{"role":"user","content":"a"},{"type":"function_call","call_id":"1","name":"n"},` +
			`{"type":"function_call","call_id":"2","name":"n"},{"type":"function_call_output","call_id":"1","output":""},{"role":"assistant","content":"c"}]}`: "r:1 r:4",
		`{"id":"p","request":` + row + `,"response":{"choices":[{"index":0,"message":{"role":"assistant","content":"c"}}]}}`: "p:2",
	} {
		assert.Equal(t, want, turnsIn(log), log)
	}
}

func TestALineCutAnywhereSpoilsNoOther(t *testing.T) {
	for cut := 1; cut < len(row); cut++ {
		assert.Equal(t, "!1 a:1 !3 a:1", turnsIn(strings.Repeat(row[:cut]+"\n"+row+"\n", 2)), row[:cut])
	}
}

func TestARecordingReadsBackAsTheTurnsThatWereJudged(t *testing.T) {
	first := turn.Turn{
		Caller: turn.Caller{Agent: "a", Conversation: "c", Customer: "C1"},
		Now:    time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		Prompt: turn.Prompt{
			Model: "m", NoCalls: true, HistoryUnknown: true,
			Tools: &turn.Toolset{Tools: []turn.ToolSpec{{Name: "n", Description: "d", Parameters: []byte("{}")}}},
			Messages: []turn.Message{
				{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: "n", Arguments: "{"}}},
				{Role: turn.Tool, CallID: "1", Text: "a\nb", Failed: true},
			},
		},
		Outputs: []turn.Output{{Text: "t", Reasoning: "r"}, {Calls: []turn.Call{{ID: "2", Name: "sql", Arguments: "select", Freeform: true}}}},
	}
	repaired := first
	repaired.Outputs = []turn.Output{{Text: "better"}}
	outcome := &guard.Outcome{Case: guard.Case{ID: "d", Policy: &rules.Agent{}}, Attempts: []*guard.Decision{{Turn: &first}, {Turn: &repaired}}}

	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(`{"id":"torn`), 0o600))
	writer, err := recording.Open(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() { writer.Record(outcome) })
	}
	writers.Wait()
	require.NoError(t, writer.Close())

	whole := 0
	for entry := range (recording.Files{Paths: []string{path}}).Entries() {
		if c, err := recording.NewDecoder(recording.Defaults{}).Decode(entry); err == nil {
			whole++
			assert.Equal(t, []recording.Turn{{Turn: first, Index: 2}, {Turn: repaired, Index: 2, Repair: 1}}, c.Turns)
		}
	}
	assert.Equal(t, 20, whole)
}
