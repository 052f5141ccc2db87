package store

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

func TestWhatAnOlderGatewayCountsDuringAnUpgradeIsSoonCarriedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(t.Context(), Options{Dir: t.TempDir()})
		require.NoError(t, err)
		defer s.Close(t.Context())
		granted := func(id string, most int) bool {
			granted, err := s.Reserve(t.Context(), Reservation{
				Account: Account{Customer, "C1", "daily"}, Choices: [][]Entry{{{ID: id}}}, Allowance: Allowance{Window: time.Hour, MaxCalls: &most},
			})
			require.NoError(t, err)
			return granted
		}
		require.True(t, granted("first", 2))

		count := fmt.Appendf(nil, `{"daily": {"keep": %d, "claims": [{"id": "a", "call": "b", "amount": "0", "at": %q}]}}`, time.Hour, time.Now().Format(time.RFC3339))
		require.NoError(t, s.backend.Put(t.Context(), contract.NewTerm("ledger", "c1"), contract.Value{Data: count, TTL: time.Hour}))
		time.Sleep(10 * time.Second)
		assert.False(t, granted("second", 2))
		time.Sleep(10 * time.Second)
		assert.True(t, granted("second", 3), "it is counted once")
	})
}
