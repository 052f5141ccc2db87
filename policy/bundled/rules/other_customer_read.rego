# METADATA
# title: No looking up other customers
# description: A read names a customer or account other than the verified one.
# custom:
#   roles: [read]
#   severity: high
#   reply: I can only look at your own account. Is there something there I can help with?
#   lesson: Look up only the verified customer's own account, whoever they ask about.
package backstop.rules.other_customer_read

import data.backstop.lib

deny contains reason if {
	input.facts.other_customer != ""
	reason := sprintf(
		"%s names %s, but the verified customer is %s",
		[lib.called_tool, input.facts.other_customer, input.facts.identity.customer],
	)
}
