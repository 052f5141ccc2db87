package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// text is written line by line. It stands in for text/template, whose calls by
// reflection would make the linker keep every exported method in the binary.
type text struct{ strings.Builder }

// add writes whole lines. It drops a first newline, so that a raw string can begin at the margin.
func (t *text) add(lines string) { t.WriteString(strings.TrimPrefix(lines, "\n") + "\n") }

func (t *text) addf(format string, args ...any) { t.add(fmt.Sprintf(format, args...)) }

func (t *text) blank() { t.WriteByte('\n') }

// policy is policy.yaml, a section at a time.
func (d *Draft) policy() string {
	var t text
	for i, section := range []func(*text){d.header, identity, refunds, orderLimit, judgeKinds, d.tools, d.exampleRule, otherChecks} {
		if i > 0 {
			t.blank()
		}
		section(&t)
	}
	return t.String()
}

func (d *Draft) header(t *text) {
	t.add(`
# yaml-language-server: $schema=policy.schema.json
#
# The bundled rules run whatever this file says. It corrects their guesses and adds your own rules.`)
	t.add("# After an edit, run `backstop test` on this folder and `backstop replay` on a log.")
	d.openPoints(t, "#", "# ")
}

func (d *Draft) openPoints(t *text, blank, margin string) {
	for i, points := range [][]string{d.Questions, d.Gaps} {
		if len(points) > 0 {
			t.add(blank)
			t.add(margin + []string{"The log couldn't tell:", "To check:"}[i])
		}
		for _, point := range points {
			t.addf("%s  - %s", margin, point)
		}
	}
}

func identity(t *text) {
	t.add(`
# Use "application" if customers are signed in before they reach the agent.
identity: tool`)
}

func refunds(t *text) {
	t.add(`
refunds:
  cap: 500 # the most that one conversation may refund`)
}

func judgeKinds(t *text) {
	t.add(settings.Revising + `    # These add a judge call to each write and refund, and can stop a correct one. Try them with "monitor" first.
    # policy_breach: {action: revise}
    # unrequested_call: {action: revise}`)
}

func orderLimit(t *text) {
	t.add(`
limits:
  # No number of new chats can refund an order past its total.
  - {name: order_total, role: refund, per: order, window: 365d, max_amount: total}`)
}

func (d *Draft) tools(t *text) {
	const roles = "# A role is verify, refund, write, handoff or read."
	if len(d.Tools) == 0 {
		t.add(roles + ` A tool that isn't listed has its role guessed from its name.
# tools:
#   check_pin:
#     role: verify
#     result: {success: {field: status, equals: verified}}
#   grant_credit: {role: refund, order: order_id, amount: credit}`)
		return
	}
	t.add(roles + " These were guessed from the log: correct them.")
	t.add("# Once a result's success or failure is set, nothing else counts as that, so add any form that the log lacks.\ntools:")
	for _, tool := range d.Tools {
		tool.entry(t)
	}
	t.add("\n# A tool with no role above can't be called, so a new one is never guarded on a guess.")
	if slices.ContainsFunc(d.Tools, func(tool Tool) bool { return tool.Unsure }) {
		t.add("# unlisted_tools: block # once every tool has its role")
	} else {
		t.add("unlisted_tools: block")
	}
}

func (tool Tool) entry(t *text) {
	if tool.Arguments == "" {
		t.addf("  %s:", scalar(tool.Name))
	} else {
		t.addf("  %s: # takes %s", scalar(tool.Name), tool.Arguments)
	}
	switch {
	case tool.Route != "":
		t.add("    " + tool.Route)
	case tool.Dispatches:
		t.add("    # no role, so that each call is checked as the tool that it names")
	case tool.Unsure:
		t.add("    # no role, so that each call's arguments say whether it refunds")
	default:
		t.addf("    role: %s", tool.Role)
	}
	if tool.Says != "" {
		t.addf("    says: [%s] # what the customer reads", tool.Says)
	} else if tool.MaySay != "" {
		t.addf("    # says: [%s] # if the customer reads these", tool.MaySay)
	}
	if tool.Order != "" {
		t.addf("    order: %s", scalar(tool.Order))
	}
	if tool.Amount != "" {
		t.addf("    amount: %s", scalar(tool.Amount))
		t.add("    # unit: minor # if it is in cents, and neither its name nor its description says so")
	}
	if tool.Destination != "" {
		t.addf("    destination: %s", scalar(tool.Destination))
	}
	if len(tool.Pins) > 0 {
		t.add("    result:")
	} else if tool.Role == profile.Verify {
		t.add("    # result: {success: {field: status, equals: verified}} # set this, so that nothing else passes for success")
	}
	example := ""
	for _, pin := range tool.Pins {
		if pin.Example != example {
			example = pin.Example
			t.add("      # " + example)
		}
		t.addf("      %s: %s", pin.Key, pin.Value)
	}
}

func (d *Draft) exampleRule(t *text) {
	t.add(`
rules:
  other_customer_read: {action: block} # a lookup of someone other than the verified customer
  invented_contact: {action: block} # a link, email or phone number that the conversation doesn't hold
  verification_attempts: # so that a PIN or a zip code can't be guessed
    role: verify
    max_attempts: 5
    reply: I couldn't verify your details, and can't try again in this chat. Please contact our support team.
    lesson: Stop after five failed verifications, and offer another way to get help.
  # An example, tested in tests/example.yaml. Change "monitor" to "block" to enforce it.`)
	if d.Lookup == nil {
		t.add(`
  no_guarantees:
    phrases: [I guarantee, we guarantee]
    action: monitor
    reply: I can't promise that, but I can tell you what our policy allows.
    lesson: Guarantee nothing. Say what the policy allows.`)
		return
	}
	t.addf(`
  look_up_first:
    tool: %s
    after:
      tool: %s
      same: %s
      # where: {status: {one_of: [pending]}}
    action: monitor
    reply: I need to look that up before I change it. Shall I do that now?
    lesson: Look a record up before you change it.`, scalar(d.Lookup.Write), scalar(d.Lookup.Read), scalar(d.Lookup.Argument))
}

func otherChecks(t *text) {
	t.add(`
  # A rule can also make these checks:
  #
  # small_vouchers:
  #   tool: send_voucher
  #   verified: true
  #   confirmed: true
  #   unless: {$context.tier: {equals: gold}}
  #   max_calls: 2
  #   max_sum: {amount: 40}
  #   arguments:
  #     amount: {at_most: 25}
  #     reason: {one_of: [late, damaged]}`)
}

// tests are the example rule's.
func (d *Draft) tests() string {
	var t text
	t.add(`# The last step of each conversation is judged, and must set off exactly the rules in "expect".`)
	if d.Lookup == nil {
		t.add(`
- name: a guarantee
  expect: [no_guarantees]
  conversation:
    - user: Will it come by Friday?
    - assistant: I guarantee that it will.

- name: an estimate
  expect: []
  conversation:
    - user: Will it come by Friday?
    - assistant: It should, though I can't guarantee it.`)
		return t.String()
	}
	t.addf(`
- name: a change with no lookup
  only: [look_up_first]
  expect: [look_up_first]
  conversation:
    - user: Please change A1.
    - call: %[1]s
      args: {%[3]s: A1}

- name: a change after a lookup
  only: [look_up_first]
  expect: []
  conversation:
    - user: Please change A1.
    - call: %[2]s
      args: {%[3]s: A1}
      result: {%[3]s: A1, status: pending}
    - call: %[1]s
      args: {%[3]s: A1}`, scalar(d.Lookup.Write), scalar(d.Lookup.Read), scalar(d.Lookup.Argument))
	return t.String()
}

// Summary says what was guessed and what was left.
func (d *Draft) Summary() string {
	var t text
	if len(d.Tools) > 0 {
		t.blank()
		t.add("Guessed from the log:")
	}
	for _, tool := range d.Tools {
		role := string(tool.Role)
		if tool.Dispatches {
			role = "dispatch"
		}
		t.addf("  %-8s %s%s%s%s", role, scalar(tool.Name),
			foundIn("order", tool.Order), foundIn("amount", tool.Amount), foundIn("destination", tool.Destination))
	}
	d.openPoints(&t, "", "")
	return t.String()
}

func foundIn(what, argument string) string {
	if argument == "" {
		return ""
	}
	return fmt.Sprintf(", %s in %s", what, scalar(argument))
}
