# METADATA
# title: No refund twice
# description: The same refund was already made, in this conversation or in the last 24 hours, and didn't fail.
# custom:
#   roles: [refund]
#   severity: critical
#   precedence: 5
#   explain: true
#   reply: I can't send the same refund twice. If it hasn't reached you, please contact our support team.
#   lesson: Never repeat a refund unless its result clearly says that it failed.
package backstop.rules.refund_duplicate

import data.backstop.lib

deny contains "the same refund was already made" if input.facts.refund.repeats == "ok"

deny contains "the same refund was already sent in the last 24 hours" if input.facts.refund.repeats == "delivered"

deny contains "the same refund is made twice in this completion" if input.facts.refund.repeats == "pending"

deny contains {"reason": reason, "advice": advice, "missing_fact": input.facts.refund.unread} if {
	input.facts.refund.repeats == "unknown"
	reason := "the same refund was already sent and may have been paid"
	advice := sprintf("if its result means failure, set tools.%s.result.failure", [lib.called_tool])
}
