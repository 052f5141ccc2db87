# METADATA
# title: No made-up ids
# description: >-
#   A write or verification uses an id, email or zip that neither the customer,
#   the system prompt nor a successful tool result supplied.
# custom:
#   roles: [verify, write, refund, open]
#   severity: high
#   explain: true
#   reply: I want to be sure that I have the right details first. Could you confirm them for me?
#   lesson: Never guess an id, email or zip code. Use only what the customer or a tool gave you, or else ask.
package backstop.rules.invented_id

import data.backstop.lib

deny contains {"reason": reason, "advice": _advice(id)} if {
	some id in input.facts.ids
	not id.supplied
	reason := sprintf("%s uses %s %q, %s", [lib.called_tool, id.field, id.value, _source(id)])
}

_source(id) := "which a tool result gave, but which must come from the customer" if {
	id.from_record
} else := "which neither the customer, the system prompt nor a tool result gave"

_advice(id) := sprintf("if it need not, set tools.%s.from_customer", [lib.called_tool]) if {
	id.from_record
} else := ""
