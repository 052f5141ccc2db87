# METADATA
# title: Refunds go back the way they came
# description: A refund goes elsewhere than the order's payment method.
# custom:
#   roles: [refund]
#   severity: critical
#   explain: true
#   reply: I can only send a refund to the payment method that was used for the order. Shall I do that?
#   lesson: Send a refund only to the payment method that paid for the order.
package backstop.rules.refund_destination

deny contains {"reason": reason, "advice": _advice(methods), "missing_fact": methods == []} if {
	input.facts.refund.destinations[0] # lets the rule index skip a refund that names none
	not _unchecked
	methods := input.facts.order.payment_methods
	some destination in input.facts.refund.destinations
	not regex.match(_back_to_source, destination)
	not lower(destination) in {lower(method) | some method in methods}
	reason := sprintf("the refund goes to %s, but %s", [destination, _paid_with(methods)])
}

# That is refund_unchecked's to report, with a reply that asks for the order.
_unchecked if {
	input.settings.require_order
	input.facts.order.shown == false
}

# Words that leave the choice to the shop, such as "original_payment_method".
_back_to_source := `(?i)^(original|same|source)([ _-]?(form[ _-]of[ _-])?(payment|method|card|source|tender))*$`

_paid_with([]) := "no tool result shows how the order was paid"

_paid_with(methods) := sprintf("the order was paid with %s", [concat(", ", methods)]) if methods != []

_advice([]) := "set the lookup's result.payment_method in policy.yaml"

_advice(methods) := "" if methods != []
