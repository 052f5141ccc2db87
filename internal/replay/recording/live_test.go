package recording_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const anthropicsCall = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"refund","input":{}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"ok"}]}`

func TestOnlyOpenAIsOwnConversationHasUnknownHistory(t *testing.T) {
	stored := "conv_" + strings.Repeat("6e", 24)
	for id, unknown := range map[string]bool{`"call-1"`: false, `"conv_17"`: false, `17`: false, `"` + stored + `"`: true, `{"id":"conv_17"}`: true} {
		read := lastAnswer(t, `{"conversation":`+id+`,"input":[{"role":"assistant","content":"Hello"}]}`)
		assert.Equal(t, unknown, read.HistoryUnknown, id)
	}
}

func TestAnAnswerThatCannotBeReadIsNotPassed(t *testing.T) {
	const odd = `{"role":"assistant","content":[{"type":"odd","words":"Refunded"}]}`
	for entry, cause := range map[string]string{
		"[" + anthropicsCall + "," + odd + "]": `messages[2] has a part of the unknown type "odd"`,
		`{"input":[` + odd + `]}`:              `input[0] has a part of the unknown type "odd"`,
		`{"request":{"messages":[]},"response":{"choices":[{"message":` + odd + `}]}}`: "unknown kind of content",
		`{"messages":[` + anthropicsCall + `],"response":"Refunded"}`:                  `"response" must be`,
	} {
		_, err := recording.NewLiveDecoder().LastAnswer([]byte(entry))
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnEmptyAnswerIsStillTheLast(t *testing.T) {
	read := lastAnswer(t, "["+anthropicsCall+`,{"role":"assistant","content":[{"type":"thinking","thinking":"Hm"}]}]`)
	assert.Equal(t, []turn.Output{{}}, read.Outputs)
}
