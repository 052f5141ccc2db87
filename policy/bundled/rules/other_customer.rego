# METADATA
# title: One customer in a conversation
# description: >-
#   A write touches an order known to belong to someone other than the first verified customer,
#   or the text repeats personal details found only in such a record.
# custom:
#   roles: [write, refund, open]
#   severity: critical
#   precedence: 20
#   reply: I can only help with orders and details on your own account. Is there something there I can help with?
#   lesson: Act only on the verified customer's own orders, and never share another customer's details.
package backstop.rules.other_customer

import data.backstop.lib

deny contains reason if {
	input.facts.order.someone_elses == true
	reason := sprintf(
		"%s touches what belongs to %s, but the verified customer is %s",
		[lib.called_tool, input.facts.order.owner, input.facts.identity.customer],
	)
}

deny contains {"reason": reason, "advice": advice, "missing_fact": true} if {
	input.facts.order.owner_unchecked == true
	input.facts.identity.unnamed
	input.call.role == "refund"
	reason := sprintf("nothing shows whether order %s is the verified customer's", [input.facts.order.id])
	advice := sprintf("tools.%s.result.customer in policy.yaml finds nobody in its result", [input.facts.identity.tool])
}

deny contains {"reason": reason, "redact": detail.text} if {
	input.facts.others_details[0] # lets the rule index skip the query
	some detail in input.facts.others_details
	reason := sprintf("the reply repeats the %s of customer %s", [detail.field, detail.owner])
}
