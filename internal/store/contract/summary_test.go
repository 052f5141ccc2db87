package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/feedback"
)

func TestTheShadowFilterPicksACallThatWouldHaveBeenHeld(t *testing.T) {
	for _, enforced := range []bool{true, false} {
		held := Summary{Brief: Brief{Outcome: feedback.OutcomeHeld, Enforced: enforced}}
		assert.Equal(t, !enforced, held.Matches(feedback.Filter{Outcome: feedback.OutcomeShadow}))
		assert.True(t, held.Matches(feedback.Filter{Outcome: feedback.OutcomeHeld}))
	}
}
