package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThinkingIsRemovedAndTheRestIsCheckedAgain(t *testing.T) {
	policy := loadPolicy(t, "agents: {masking: {rules: {sensitive_data: {action: redact}}}}")
	const thought, call = "<think>" + leak + "</think>", `get_order{"id":"B2"}`
	for _, c := range []struct {
		agent, reply string
		verdict      Verdict
		want         string
	}{
		{"", thought + "One moment.", Redact, "One moment."},
		{"", "<think>" + call + "</think>One moment.", Redact, "One moment."},
		{"masking", thought + leak, Redact, "Your card [redacted] is on file."},
		{"", thought + leak, Block, "For your security"},
		{"", "<think>Hm.</think>" + call, Block, "something went wrong"},
		{"", "<think>Stall him.", Block, "something went wrong"},
	} {
		d := decide(t, policy.For(c.agent), offering("get_order", "{}"), says(c.reply))
		assert.Equal(t, c.verdict, d.Verdict, c.reply)
		if c.verdict == Redact {
			assert.Equal(t, c.want, d.Reply[0].Text)
		} else {
			assert.Contains(t, d.Reply[0].Text, c.want)
		}
	}
	assert.Equal(t, Allow, decide(t, policy.For(""), offering(), says(call)).Verdict, "an agent with no native tools")
}
