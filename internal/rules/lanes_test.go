package rules

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestALongTurnWaitsForAnotherAndHoldsUpNoShorterOne(t *testing.T) {
	policy, err := Load("")
	require.NoError(t, err)
	saying := func(size int) *turn.Turn {
		return &turn.Turn{Outputs: []turn.Output{{Text: strings.Repeat("a", size)}}}
	}
	leave, err := enterLane(t.Context(), saying(3<<20))
	require.NoError(t, err)

	require.Empty(t, policy.For("").Check(t.Context(), saying(300<<10)).Errors)
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	faults := policy.For("").Check(impatient, saying(3<<20)).Errors
	require.Len(t, faults, 1)
	require.ErrorIs(t, faults[0].Err, context.DeadlineExceeded)

	leave()
	require.Empty(t, policy.For("").Check(t.Context(), saying(3<<20)).Errors)
}
