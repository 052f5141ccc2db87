package guard

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

var errDown = errors.New("down")

func broke(violations ...Violation) findings { return findings{violations: violations} }

// folded returns the decision on a completion with two choices.
func folded(stages ...findings) *Decision {
	bundled, _ := rules.Load("") // other tests would fail first
	c := Case{Policy: bundled.For("")}
	return fold(c, Completion{}, &turn.Turn{Outputs: []turn.Output{says("a"), says("b")}}, stages)
}

func TestTheGravestFindingSettlesTheVerdictAndTheReply(t *testing.T) {
	block, monitor, revise := violation("block", settings.Block), violation("monitor", settings.Monitor), violation("revise", settings.Revise)
	severe, urgent := violation("severe", settings.Block), violation("urgent", settings.Block)
	severe.Severity, urgent.precedence = "high", 1
	fault := findings{faults: []Fault{{"broken", errDown}}}
	for name, c := range map[string]struct {
		stages       []findings
		verdict      Verdict
		rules, reply string
		revise       bool
	}{
		"nothing":                    {nil, Allow, "", "", false},
		"monitoring":                 {[]findings{broke(monitor)}, Allow, "monitor", "", false},
		"text to revise":             {[]findings{broke(monitor, revise)}, Allow, "revise monitor", "", true},
		"a call to revise":           {[]findings{broke(onCall(revise))}, Block, "revise", "revise", true},
		"a block from a later stage": {[]findings{broke(revise), broke(block)}, Block, "block revise", "block", false},
		"a block before a handoff":   {[]findings{broke(violation("handoff", settings.Handoff), block)}, Block, "block handoff", "block", false},
		"the higher severity":        {[]findings{broke(block, severe)}, Block, "severe block", "severe", false},
		"precedence before severity": {[]findings{broke(severe, urgent)}, Block, "urgent severe", "urgent", false},
		"one rule's gravest action":  {[]findings{broke(violation("block", settings.Monitor), block)}, Block, "block", "block", false},
		"a fault":                    {[]findings{broke(monitor), fault}, Block, "monitor broken", faultReply, false},
		"a fault beside a violation": {[]findings{broke(block), fault}, Block, "block broken", "block", false},
		"an error from the ledger":   {[]findings{{withheld: errDown}}, Block, "", faultReply, false},
	} {
		d := folded(c.stages...)
		assert.Equal(t, c.verdict, d.Verdict, name)
		assert.Equal(t, c.rules, strings.Join(d.Rules(), " "), name)
		assert.Equal(t, c.revise, d.WantsRevision(), name)
		if c.verdict == Allow {
			assert.Empty(t, d.Reply, name)
		} else {
			assert.Equal(t, []turn.Output{says(c.reply), says(c.reply)}, d.Reply, name)
		}
	}
}

func TestOnlyADeliveredReplyIsCalledUnchecked(t *testing.T) {
	skipped := findings{judgeReport: &JudgeReport{Unchecked: JudgeError}}
	assert.Equal(t, JudgeError, folded(skipped).Unchecked)
	assert.Empty(t, folded(skipped, broke(violation("limit", settings.Block))).Unchecked)
}

func TestARuleKeepsItsFirstFewDistinctReasons(t *testing.T) {
	for reasons, want := range map[string]string{"a": "a", "a b a": "a; b", "a b c d e f g": "a; b; c; d; e; f"} {
		var found []Violation
		for reason := range strings.FieldsSeq(reasons) {
			found = append(found, Violation{Rule: "rule", Reasons: turn.Reasons{{Text: reason}}})
		}
		assert.Equal(t, want, onePerRule(found)[0].Reasons.String())
	}
}

func TestAViolationThatTheStoreMayHaveCausedIsNoPenalty(t *testing.T) {
	excused := func(action settings.Action) Violation {
		v := violation("excused", action)
		v.excused = true
		return v
	}
	own, watched := violation("own", settings.Block), violation("watched", settings.Monitor)
	for name, c := range map[string]struct {
		found, kept []Violation
		fault       bool
	}{
		"nothing to excuse":              {[]Violation{own}, []Violation{own}, false},
		"a block becomes a fault":        {[]Violation{watched, excused(settings.Block)}, []Violation{watched}, true},
		"another block needs no fault":   {[]Violation{excused(settings.Block), own}, []Violation{own}, false},
		"monitoring still stops nothing": {[]Violation{excused(settings.Monitor)}, []Violation{}, false},
	} {
		found := (&Run{recalled: Recalled{Missing: errDown}}).excuse(broke(c.found...))
		assert.Equal(t, c.kept, found.violations, name)
		if assert.Equal(t, c.fault, len(found.faults) == 1, name) && c.fault {
			assert.Equal(t, "excused", found.faults[0].Rule)
			assert.ErrorIs(t, found.faults[0].Err, errDown)
		}
	}
}
