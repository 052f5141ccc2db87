package history_test

import (
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/proxy/internal/history"
)

// A request that repeats what was stored adds nothing to it, although the stored text is masked.
func FuzzEntry(f *testing.F) {
	f.Add("My card is 4242 4242 4242 4242.", `{"amount": 1.0}`)
	f.Fuzz(func(t *testing.T, text, arguments string) {
		if !utf8.ValidString(text) || !utf8.ValidString(arguments) {
			return // both come from JSON, which has been checked
		}
		sent := []turn.Message{
			{Role: turn.User, Text: text},
			{Role: turn.Assistant, Calls: []turn.Call{{ID: "c", Name: "f", Arguments: arguments}}},
			{Role: turn.Tool, CallID: "c", Text: text, Failed: true},
		}
		stored, err := history.Memory{Messages: sent}.Encode()
		require.NoError(t, err)
		read, err := history.Decode(stored)
		require.NoError(t, err)
		require.Equal(t, sent, history.Merge(read.Messages, sent))
	})
}

// However much an agent trims from the front, the history comes back whole, with no call lost or doubled.
func FuzzMerge(f *testing.F) {
	f.Add([]byte{0, 2, 1, 6, 2, 0, 19}, uint8(3), uint8(5))
	f.Fuzz(func(t *testing.T, script []byte, trimmed, remembered uint8) {
		// Few texts, ids and arguments, so that they repeat.
		var steps [][]turn.Message
		for i, b := range script[:min(len(script), 24)] {
			text, id := fmt.Sprint("text ", b>>2&1), fmt.Sprint("call_", b>>3&1)
			switch b & 3 {
			case 0:
				steps = append(steps, []turn.Message{{Role: turn.User, Text: text}})
			case 1:
				steps = append(steps, []turn.Message{{Role: turn.Assistant, Text: text}})
			default:
				call := turn.Call{ID: id, Name: "refund", Arguments: fmt.Sprintf(`{"amount":%d}`, b>>4&1)}
				steps = append(steps, []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{call}}, {Role: turn.Tool, CallID: id, Text: fmt.Sprint("result ", i)}})
			}
		}
		whole, sent := slices.Concat(steps...), slices.Concat(steps[int(trimmed)%(len(steps)+1):]...)
		require.Equal(t, fmt.Sprint(whole), fmt.Sprint(history.Merge(whole, sent)))
		// An agent that trims nothing is left as it is, however far it has gone on.
		earlier := slices.Concat(steps[:int(remembered)%(len(steps)+1)]...)
		require.Equal(t, fmt.Sprint(whole), fmt.Sprint(history.Merge(earlier, whole)))
	})
}
