package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestCallsThatTheSecondReleaseCopiedFromTheLedgerAreNotReadAsMessages(t *testing.T) {
	memory, err := Decode([]byte(`{"schema":1,"messages":[
		{"role":"assistant","calls":[{"id":"1","name":"get_order","arguments":"{}"}]},
		{"role":"assistant","calls":[{"id":"2","name":"refund","arguments":"{}"}],"held":true}]}`))
	require.NoError(t, err)
	assert.Equal(t, []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: "get_order", Arguments: "{}"}}}}, memory.Messages)
}
