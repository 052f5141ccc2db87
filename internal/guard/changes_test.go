package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestChangesThatARequestLacksAreRestoredOnce(t *testing.T) {
	first := change{ID: "call_1", Name: "issue_refund", Arguments: `{"order_id":"A1","amount":70}`, Nth: 1}
	second := change{ID: "call_2", Name: first.Name, Arguments: first.Arguments, Nth: 2}
	called := func(c change) turn.Message { return turn.Message{Role: turn.Assistant, Calls: []turn.Call{c.call()}} }
	rewritten := called(change{ID: "new", Name: first.Name, Arguments: `{"amount": 70, "order_id": "A1"}`})
	user, result := turn.Message{Role: turn.User}, turn.Message{Role: turn.Tool, CallID: first.ID}
	lookup := called(change{ID: first.ID, Name: "get_order"})
	type messages = []turn.Message
	for name, c := range map[string]struct {
		delivered                   []change
		sent, restored, unconfirmed messages
	}{
		"a call that is there":          {[]change{first}, messages{called(first), result}, messages{called(first), result}, nil},
		"a call that was rewritten":     {[]change{first}, messages{rewritten}, messages{rewritten}, nil},
		"a result without its call":     {[]change{first}, messages{user, result}, messages{user, called(first), result}, nil},
		"neither call nor result":       {[]change{first}, messages{user}, messages{user}, messages{called(first)}},
		"another call with the same id": {[]change{first}, messages{lookup, result}, messages{lookup, result}, messages{called(first)}},
		"one of two equal calls":        {[]change{first, second}, messages{called(first)}, messages{called(first)}, messages{called(second)}},
	} {
		restored, unconfirmed := deliveredChanges{list: c.delivered}.restore(c.sent, loadPolicy(t, "").For("").Read(&turn.Turn{Prompt: turn.Prompt{Messages: c.sent}}).Steps)
		assert.Equal(t, c.restored, restored, name)
		assert.Equal(t, c.unconfirmed, unconfirmed, name)
	}
}
