package guard

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestOnlyARetryReplacesTheFirstSend(t *testing.T) {
	first, keyed, retry := send{ID: "first"}, send{ID: "first", Key: "k"}, send{ID: "last", Retried: true}
	for name, c := range map[string]struct {
		sends receipt
		want  bool
	}{
		"a retry count":                  {receipt{first, retry}, true},
		"a second retry":                 {receipt{first, {ID: "second", Retried: true}, retry}, true},
		"the same key":                   {receipt{keyed, {ID: "click"}, {ID: "last", Key: "k"}}, true},
		"beside a different request":     {receipt{first, {ID: "other", Body: "other"}, retry}, true},
		"a second click":                 {receipt{first, {ID: "last"}}, false},
		"another key":                    {receipt{keyed, {ID: "last", Key: "other"}}, false},
		"another body":                   {receipt{keyed, {ID: "last", Key: "k", Body: "other", Retried: true}}, false},
		"the retry of one of two clicks": {receipt{first, {ID: "click", Unanswered: true}, retry}, false},
		"after the agent went on":        {receipt{{ID: "first", Used: true}, retry}, false},
		"a retry that began earlier":     {receipt{{ID: "first", At: time.Now()}, retry}, false},
	} {
		assert.Equal(t, c.want, c.sends.replaces(c.sends[len(c.sends)-1], c.sends[0]), name)
	}
}

func TestTheChoicesThatTheAgentLeftAreFreed(t *testing.T) {
	small, large := []store.EntryRef{{ID: "small"}}, []store.EntryRef{{ID: "large"}}
	words, pay70, pay120 := choice{Content: "Shall I?"}, choice{"70", "call_1", small}, choice{"120", "call_2", large}
	offered := func(choices ...choice) send { return send{ID: "first", Choices: choices} }
	for name, c := range map[string]struct {
		sends  receipt
		answer choice
		want   []store.EntryRef
	}{
		"words":                                 {receipt{offered(words, pay120)}, words, large},
		"one of two calls":                      {receipt{offered(pay70, pay120)}, pay70, large},
		"a call whose id was changed":           {receipt{offered(pay70, pay120)}, choice{Content: "70", CallID: "new"}, large},
		"a call's id, after a double click":     {receipt{offered(pay70, pay120), {ID: "click"}}, pay70, large},
		"words, when the other click failed":    {receipt{offered(words, pay120), {ID: "click", Unanswered: true}}, words, large},
		"words that another click may have got": {receipt{offered(words, pay120), {ID: "click"}}, words, nil},
		"the same call in both choices":         {receipt{offered(pay70, choice{"70", "call_2", small})}, pay70, nil},
		"an answer that was never given":        {receipt{offered(pay70, pay120)}, words, nil},
	} {
		unused, _ := c.sends.markUsed(c.answer)
		assert.ElementsMatch(t, c.want, unused, name)
		_, again := c.sends.markUsed(c.answer)
		assert.False(t, again, name)
	}
}

func TestTheNextTurnFindsTheReceiptOfItsLastAnswer(t *testing.T) {
	user := func(text string) turn.Message { return turn.Message{Role: turn.User, Text: text} }
	answer, reminder := turn.Message{Role: turn.Assistant, Text: "Shall I?"}, turn.Message{Role: turn.System, Text: "Be brief."}
	asked := []turn.Message{user("Hello"), user("Refund A1"), reminder}
	for name, c := range map[string]struct {
		conversation string
		before       []turn.Message
		found        bool
	}{
		"the same messages":           {"", asked, true},
		"a reminder that has moved":   {"", asked[:2], true},
		"trimmed, and remembered":     {"one", asked[1:], true},
		"trimmed, and not remembered": {"", asked[1:], false},
		"another point":               {"one", asked[:1], false},
	} {
		run := Run{Outcome: Outcome{Case: Case{Turn: &turn.Turn{}}}, recalled: Recalled{ConversationKey: c.conversation}}
		before, last, _ := lastAnswer(slices.Concat(c.before, []turn.Message{answer, user("Yes"), reminder}))
		assert.Equal(t, choiceOf(answer.Text, nil), last, name)
		assert.Equal(t, c.found, run.receiptKey(before) == run.receiptKey(asked), name)
	}
}
