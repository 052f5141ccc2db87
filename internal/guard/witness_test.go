package guard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/storetest"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestAResultThatDoesNotCountExcusesOnlyWhatItCauses(t *testing.T) {
	used := func(name, arguments, result string) []turn.Message {
		return []turn.Message{
			{Role: turn.Assistant, Calls: []turn.Call{{ID: name, Name: name, Arguments: arguments}}},
			{Role: turn.Tool, CallID: name, Text: result},
		}
	}
	lookup := used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","customer_id":"C1","total":120,"payment_method":"card_1"}`)
	verified := slices.Concat(used("verify_identity", `{"email":"ann@example.com"}`, `{"verified":true,"customer_id":"C1"}`), lookup)
	refund := func(amount int) turn.Output {
		return calls("issue_refund", fmt.Sprintf(`{"order_id":"A1","amount":%d}`, amount))
	}
	policy := loadPolicy(t, "history: witnessed").For("")

	for name, c := range map[string]struct {
		history   []turn.Message
		output    turn.Output
		penalties []string
	}{
		"no verification anywhere":    {lookup, refund(120), []string{"refund_unverified"}},
		"a card number":               {verified, says(leak), []string{"sensitive_data"}},
		"right by what the model saw": {verified, refund(120), nil},
	} {
		for _, down := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/store down=%t", name, down), func(t *testing.T) {
				g := New(nil, storetest.Open(t, store.Options{Dir: t.TempDir()}))
				if down {
					g.pausedUntil.Store(time.Now().Add(time.Hour).UnixNano())
				}
				constant := func() string { return "one" }
				asked := &turn.Turn{Prompt: turn.Prompt{Messages: c.history}, Now: time.Now()}
				run, err := g.Begin(t.Context(), Case{Policy: policy, Turn: asked, Shop: constant, Request: constant})
				require.NoError(t, err)
				d := run.Decide(t.Context(), Completion{Outputs: []turn.Output{c.output}})

				var penalties []string
				for _, penalty := range run.Penalties() {
					penalties = append(penalties, penalty.Rule)
					assert.NotContains(t, penalty.Reason, "witness")
				}
				assert.NotEqual(t, Allow, d.Verdict)
				assert.Equal(t, c.penalties, penalties)
				assert.Equal(t, down && c.penalties == nil, d.Failed())
			})
		}
	}
}
