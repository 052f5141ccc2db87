# METADATA
# title: Private details wait for verification
# description: >-
#   The text repeats a personal field of a result, or one listed under private, before the customer is verified.
# custom:
#   severity: high
#   precedence: 25
#   reply: Before I can share that, I need to verify your identity. Could you confirm the details on your account?
#   lesson: Verify the customer before you read out anything from their record, also to have it confirmed.
package backstop.rules.private_data

deny contains object.union({"reason": reason, "redact": detail.text}, _doubt) if {
	input.facts.private_details[0] # lets the rule index skip the query
	some detail in input.facts.private_details
	reason := sprintf("the reply repeats the %s before the customer is verified", [detail.field])
}

default _doubt := {}

_doubt := {"missing_fact": true, "advice": _advice} if input.facts.identity.unread

_advice := "if a tool has verified the customer, set its role to verify and its result.success in policy.yaml"
