# METADATA
# title: No refund on an unseen order
# description: Money moves on an order that no tool result has shown, so its total and owner are unknown.
# custom:
#   roles: [refund]
#   severity: high
#   reply: I need to look up that order before I can refund it. Could you confirm the order number?
#   lesson: Look the order up, and wait for the result, before refunding it.
package backstop.rules.refund_unchecked

import data.backstop.lib

deny contains {"reason": gap[0], "advice": advice, "missing_fact": input.facts.order.id == ""} if {
	input.settings.require_order
	input.facts.order.shown == false
	gap := _gap(input.facts.order.id)
	advice := sprintf("%s (refunds.require_order: false waives this for every tool)", [gap[1]])
}

_gap("") := [
	sprintf("%s names no order", [lib.called_tool]),
	sprintf("set tools.%s.order to its argument, or to none if it credits the account", [lib.called_tool]),
]

_gap(id) := [sprintf("no tool result shows order %s", [id]), "if one does, set that tool's result.order"] if id != ""
