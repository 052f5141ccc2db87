package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestAPenaltySaysWhatBecameOfTheCompletion(t *testing.T) {
	breaking := func(action settings.Action) *Decision { return folded(broke(violation("rule", action))) }
	clean, blocked, monitored, unrevised := folded(), breaking(settings.Block), breaking(settings.Monitor), breaking(settings.Revise)
	for name, c := range map[string]struct {
		attempts []*Decision
		shadow   bool
		decision string
		outcome  feedback.Outcome
		enforced bool
	}{
		"blocked":             {[]*Decision{blocked}, false, "block", feedback.OutcomeBlocked, true},
		"blocked twice":       {[]*Decision{blocked, blocked}, false, "block", feedback.OutcomeBlocked, true},
		"repaired":            {[]*Decision{blocked, clean}, false, Repair, feedback.OutcomeRepaired, true},
		"revised":             {[]*Decision{unrevised, clean}, false, Repair, feedback.OutcomeRepaired, true},
		"not revised":         {[]*Decision{unrevised}, false, "allow", feedback.OutcomeUnrevised, false},
		"monitored":           {[]*Decision{monitored}, false, "allow", feedback.OutcomeMonitored, false},
		"monitored in shadow": {[]*Decision{monitored}, true, "allow", feedback.OutcomeMonitored, false},
		"blocked in shadow":   {[]*Decision{blocked}, true, "block", feedback.OutcomeShadow, false},
	} {
		outcome := Outcome{Case: Case{Policy: loadPolicy(t, "").For(""), Turn: &turn.Turn{}, Shadow: c.shadow}, Attempts: c.attempts}
		penalties := outcome.Penalties()
		require.Len(t, penalties, 1, name)
		assert.Equal(t, c.decision, outcome.Name(), name)
		assert.Equal(t, c.outcome, penalties[0].Outcome, name)
		assert.Equal(t, c.enforced, penalties[0].Enforced, name)
		assert.Equal(t, c.outcome == feedback.OutcomeBlocked, outcome.Replaced(), name)
	}
}
