package guard_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestOnlyALaterLookupThatShowsItUnpaidReleasesARefund(t *testing.T) {
	policy, err := rules.Load(t.TempDir())
	require.NoError(t, err)
	refund := turn.Call{ID: "refund", Name: "issue_refund", Arguments: `{"order_id":"A1","amount":120}`}
	lookup := func(id string) turn.Call { return turn.Call{ID: id, Name: "get_order", Arguments: `{"order_id":"A1"}`} }
	used := func(call turn.Call, result string) []turn.Message {
		return []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{call}}, {Role: turn.Tool, CallID: call.ID, Text: result}}
	}
	const unpaid = `{"order_id":"A1","total":120,"refunded_amount":0}`
	for name, c := range map[string]struct {
		lookedUpAfter          time.Duration
		id, shown, refundEnded string
		released               bool
	}{
		"nothing refunded":       {11 * time.Minute, "second", unpaid, "", true},
		"all remaining":          {11 * time.Minute, "second", `{"order_id":"A1","total":120,"refundable_amount":120}`, "", true},
		"after a time-out":       {11 * time.Minute, "second", unpaid, "Error: the request timed out", true},
		"too soon":               {9 * time.Minute, "second", unpaid, "", false},
		"no figure":              {11 * time.Minute, "second", `{"order_id":"A1","total":120}`, "", false},
		"some refunded":          {11 * time.Minute, "second", `{"order_id":"A1","total":120,"refunded_amount":1}`, "", false},
		"an old result":          {11 * time.Minute, "first", unpaid, "", false},
		"a refund that was done": {11 * time.Minute, "second", unpaid, `{"success":true}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			kept, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
			require.NoError(t, err)
			defer func() { assert.NoError(t, kept.Close(t.Context())) }()
			g, began := guard.New(nil, kept), time.Now()
			allows := func(after time.Duration, history []turn.Message, calls ...turn.Call) bool {
				asked := &turn.Turn{Caller: turn.Caller{Agent: "a", Customer: "C1"}, Now: began.Add(after)}
				asked.Messages = append([]turn.Message{{Role: turn.User, Text: "Refund A1"}}, history...)
				run, err := g.Begin(t.Context(), guard.Case{ID: after.String(), Policy: policy.For("a"), Turn: asked, Shop: t.Name, Request: after.String})
				require.NoError(t, err)
				run.Decide(t.Context(), guard.Completion{Outputs: []turn.Output{{Calls: calls}}})
				require.NoError(t, run.Commit(t.Context(), func() error { return nil }))
				return run.Final().Verdict == guard.Allow
			}
			first := used(lookup("first"), unpaid)
			require.True(t, allows(0, first, refund))
			if c.refundEnded != "" {
				require.True(t, allows(time.Second, slices.Concat(first, used(refund, c.refundEnded))))
			}
			require.True(t, allows(c.lookedUpAfter, nil, lookup("second")))
			again := refund
			again.Arguments = `{"order_id":"A1","amount":100}`
			assert.Equal(t, c.released, allows(time.Hour, used(lookup(c.id), c.shown), again))
		})
	}
}
