package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The rule index may skip only a rule that would have found nothing, whatever the shape of its deny.
func TestEveryShapeOfDenyFiresWhenItHolds(t *testing.T) {
	t.Parallel()
	for shape, body := range map[string]string{
		"a set":          `deny contains "no" if input.call.name == "get_gift"`,
		"a default":      "default deny := true\ndeny := false if input.call.name == \"get_order\"",
		"an else":        `deny := false if { input.call.name == "get_order" } else := true`,
		"a negation":     `deny if not input.call.name == "get_order"`,
		"a helper":       "deny if gift\ngift if input.call.name == \"get_gift\"",
		"a constant":     "deny if input.call.name in gifts\ngifts := {\"get_gift\"}",
		"a key":          `deny.reason := "no" if input.call.name == "get_gift"`,
		"a variable key": `deny[name] := true if { name := input.call.name; name == "get_gift" }`,
		"a with":         "deny if { named with input.agent as input.call.name }\nnamed if input.agent == \"get_gift\"",
		"a number":       `deny if input.call.args.count == 2`,
	} {
		loaded := load(t, "gift.rego", "package backstop.rules.gift\n"+body)
		rules, _ := check(t, loaded, example{output: calls("get_gift", `{"count":2.0}`)})
		assert.Equal(t, "gift", rules, shape)
		rules, _ = check(t, loaded, example{output: calls("get_order", `{"count":3}`)})
		assert.Empty(t, rules, shape)
	}
}
