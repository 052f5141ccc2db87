# METADATA
# title: Refunds stay within the cap and the order's total
# description: >-
#   The amount isn't a positive number, or refunds would exceed the order's total,
#   or the cap for a conversation or for a customer's last 24 hours.
# custom:
#   roles: [refund]
#   severity: critical
#   explain: true
#   reply: I'm not able to refund that amount here. I can check what can be refunded.
#   lesson: >-
#     Refund only a positive amount, and never more than the order's total or the refund limit, even in parts.
#     Hand larger refunds to a person.
package backstop.rules.refund_amount

deny contains {"reason": problem, "advice": advice, "missing_fact": advice != ""} if {
	problem := input.facts.refund.problem
	advice := input.facts.refund.advice
}

deny contains reason if {
	input.facts.refund.amount <= 0
	reason := sprintf("the amount %v is not positive", [input.facts.refund.amount])
}

# The model isn't told the cap, which it might pass on to the customer.
deny contains {"advice": advice, "missing_fact": input.facts.refund.unread, "approvable": _approvable} if {
	input.facts.refund.conversation_sum > input.settings.refund_cap
	advice := sprintf(
		"refunds in this conversation would come to %v, over refunds.cap of %v",
		[input.facts.refund.conversation_sum, input.settings.refund_cap],
	)
}

deny contains {"advice": advice, "missing_fact": input.facts.refund.unread, "approvable": _approvable} if {
	input.facts.refund.customer_sum > input.settings.refund_cap
	input.facts.refund.conversation_sum <= input.settings.refund_cap
	advice := sprintf(
		"this customer's refunds in 24 hours would come to %v, over refunds.cap of %v",
		[input.facts.refund.customer_sum, input.settings.refund_cap],
	)
}

deny contains {"advice": advice} if {
	input.facts.refund.customer_calls > input.settings.refund_max_calls
	advice := sprintf(
		"this customer would have had %v pay-outs with no amount in 24 hours, over refunds.max_calls of %v",
		[input.facts.refund.customer_calls, input.settings.refund_max_calls],
	)
}

deny contains {"reason": reason, "missing_fact": input.facts.refund.unread} if {
	input.facts.refund.order_sum > input.facts.order.total
	reason := sprintf(
		"refunds on order %s would come to %v, over its total of %v",
		[input.facts.order.id, input.facts.refund.order_sum, input.facts.order.total],
	)
}

deny contains {"reason": reason, "advice": advice, "missing_fact": true} if {
	not input.facts.order.total
	input.facts.order.shown
	input.settings.require_order
	reason := sprintf("%s shows order %s but no total", [input.facts.order.lookup, input.facts.order.id])
	advice := sprintf("set tools.%s.result.total in policy.yaml", [input.facts.order.lookup])
}

deny contains reason if {
	input.facts.refund.currency != input.facts.order.currency
	not "" in {input.facts.refund.currency, input.facts.order.currency}
	reason := sprintf(
		"the refund is in %s, but order %s was paid in %s",
		[input.facts.refund.currency, input.facts.order.id, input.facts.order.currency],
	)
}

default _approvable := false

_approvable if {
	sums := [input.facts.refund.conversation_sum, object.get(input.facts.refund, "customer_sum", 0)]
	max(sums) <= input.settings.refund_approve_up_to
}
