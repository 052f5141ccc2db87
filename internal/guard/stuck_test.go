package guard

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestEveryBundledReplyIsTranslatedAndOnlyAHoldMentionsAColleague(t *testing.T) {
	replies := []settings.Reply{{Text: faultReply}, {Text: repeatReply}, {Text: rules.DefaultReply}, limitTreatment.Reply}
	for _, check := range Checks(loadPolicy(t, "").For("")) {
		replies = append(replies, check.reply)
	}
	for _, reply := range replies {
		assert.NotContains(t, reply.Text, "colleague")
	}
	for _, reply := range append(replies, settings.Reply{Text: heldReply}, denial.Reply) {
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(reply.Texts()))), 13, reply.Text)
	}
	fault := settings.Reply{Text: faultReply}
	assert.Contains(t, fault.In("fi, de-AT;q=0.8, en;q=0.5"), "Bitte")
	assert.Equal(t, faultReply, fault.In("fi"))
}

func TestTheThirdStopInARowBecomesAHandoff(t *testing.T) {
	const sorry = "Before I can issue a refund, I need to verify your identity. Could you confirm the details on your account?"
	reply := func(text string) []turn.Message {
		return []turn.Message{{Role: turn.Assistant, Text: text}, {Role: turn.User, Text: "A person, please."}}
	}
	used := func(tool, arguments string) []turn.Message {
		return []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: tool, Arguments: arguments}}}, {Role: turn.Tool, CallID: "1", Text: "{}"}}
	}
	stop := reply(sorry)
	for name, c := range map[string]struct {
		settings string
		history  []turn.Message
		want     Verdict
	}{
		"one":                 {"", stop, Block},
		"two":                 {"", slices.Concat(stop, stop), Handoff},
		"translated":          {"", slices.Concat(stop, reply(settings.Reply{Text: sorry}.In("ja"))), Handoff},
		"in JSON and a call":  {"", slices.Concat(reply(`{"message":"`+sorry+`"}`), used("final_result", `{"text":"`+sorry+`"}`)), Handoff},
		"a lookup between":    {"", slices.Concat(stop, used("get_order", "{}"), stop), Handoff},
		"an answer between":   {"", slices.Concat(stop, reply("It ships today."), stop), Block},
		"a change between":    {"", slices.Concat(stop, used("cancel_order", "{}"), stop), Block},
		"handed off already":  {"", slices.Concat(stop, stop, used("transfer_to_human", "{}")), Block},
		"the customer quotes": {"", []turn.Message{{Role: turn.User, Text: sorry}, {Role: turn.User, Text: sorry}}, Block},
		"never":               {"handoff: {after: 0}", slices.Concat(stop, stop, stop), Block},
		"sooner":              {"handoff: {after: 1}", stop, Handoff},
	} {
		asked := offering("transfer_to_human", "{}")
		asked.Messages = c.history
		assert.Equal(t, c.want, decide(t, loadPolicy(t, c.settings).For(""), asked, calls("issue_refund", `{"amount":5}`)).Verdict, name)
	}
}

func TestTheHandoffSettingSuppliesWhatCannotBeInventedAndItsLackIsShown(t *testing.T) {
	asked := offering("escalate_to_human", `{"required":["urgency","reason","summary"],"properties":{"urgency":{"enum":["low","high"]},"reason":{"type":"string"},"summary":{"type":"string"}}}`)
	try := func(setting string) (*Decision, CheckInForce) {
		agent := loadPolicy(t, "refunds: {require_order: false}\nrules: {refund_unverified: {action: handoff}}\n"+setting).For("")
		d := decide(t, agent, asked, calls("issue_refund", `{"amount":5}`))
		checks := InForce(agent, Setup{})
		return d, checks[slices.IndexFunc(checks, func(c CheckInForce) bool { return c.Name == "refund_unverified" })]
	}
	const others = "\nhandoff: {tool: escalate_to_human, arguments: {reason: 'Backstop: $reason', urgency: %s}}"
	for _, setting := range []string{"", fmt.Sprintf(others, "hgih")} {
		d, check := try(setting)
		assert.Equal(t, "block", check.InForce)
		assert.Contains(t, check.Because, `"urgency"`)
		assert.Contains(t, d.HandoffProblem, `"urgency"`)
	}
	agent := loadPolicy(t, "handoff: {after: 1, tool: escalate_to_human, arguments: {reason: 'Why: $reason', urgency: high}}").For("")
	asked.Messages = []turn.Message{{Role: turn.Assistant, Text: faultReply}}
	d := decide(t, agent, asked, calls("issue_refund", `{"amount":5}`))
	require.Equal(t, Handoff, d.Verdict)
	const why = "A colleague needs to review this request (policy: refund_unverified)."
	assert.JSONEq(t, `{"urgency":"high","reason":"Why: `+why+`","summary":"`+why+`"}`, d.Reply[0].Calls[0].Arguments)
}
