package replay_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestALoggedPlaceholderIsNoCustomer(t *testing.T) {
	policy, err := rules.Load("")
	require.NoError(t, err)
	run := &replay.Replay{Decoder: recording.NewDecoder(recording.Defaults{}), Guard: guard.New(nil, nil), Policy: policy}
	messages := gt.JSON(slices.Concat([]gt.Message{gt.User("Refund A1.")},
		gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total":10}`), []gt.Message{gt.Calls("issue_refund", `{"order_id":"A1","amount":10}`)}))
	for customer, want := range map[string]int{"guest": 1, "C1": 0} {
		log, findings := `{"customer":"`+customer+`","messages":`+messages+"}", 0
		require.NoError(t, run.Run(t.Context(), recording.Split("log", strings.NewReader(log)), func(result replay.Result) error {
			for _, checked := range result.Turns {
				findings += len(checked.Findings)
			}
			return result.Err
		}))
		assert.Equal(t, want, findings, customer)
	}
}
