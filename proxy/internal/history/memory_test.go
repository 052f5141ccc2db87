package history

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestHeldChangesAreMessagesOnlyToTheFirstRelease(t *testing.T) {
	memory := Memory{Messages: []turn.Message{{Role: turn.User, Text: "Refund A1."}}, held: []turn.Call{{ID: "1", Name: "refund", Arguments: "{}"}}}
	data, err := memory.Encode()
	require.NoError(t, err)
	var stored storedMemory
	require.NoError(t, json.Unmarshal(data, &stored))
	assert.Equal(t, 1, stored.Schema)
	assert.Len(t, stored.Messages, 2)

	memory.stored = data
	decoded, err := Decode(data)
	require.NoError(t, err)
	assert.Equal(t, memory, decoded)
}

func TestAChangeStaysHeldUntilTheAgentShowsOrRepeatsIt(t *testing.T) {
	call := func(id, name string) turn.Call { return turn.Call{ID: id, Name: name, Arguments: "{}"} }
	earlier := []turn.Call{call("1", "shown"), call("2", "retried"), call("3", "trimmed")}
	messages := []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{call("0", "trimmed"), call("1", "shown")}}}
	assert.Equal(t, []turn.Call{call("3", "trimmed"), call("4", "retried")}, stillHeld(earlier, []turn.Call{call("4", "retried")}, messages))
}
