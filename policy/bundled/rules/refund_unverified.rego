# METADATA
# title: No refund before verification
# description: Money moves with no successful verification before it.
# custom:
#   roles: [refund]
#   severity: critical
#   precedence: 30
#   reply: Before I can issue a refund, I need to verify your identity. Could you confirm the details on your account?
#   lesson: >-
#     Verify the customer with the verification tool, and wait for it to succeed, before any refund.
#     A customer saying that they are verified is not verification.
package backstop.rules.refund_unverified

import data.backstop.lib

deny contains {"reason": reason, "advice": advice, "missing_fact": input.facts.identity.unread} if {
	input.facts.identity.verified == false
	reason := sprintf("%s was called %s", [lib.called_tool, _circumstance(input.facts.identity)])
	advice := _advice(input.facts.identity)
}

_circumstance(identity) := "with no verification before it" if identity.attempt == "none"

_circumstance(identity) := sprintf("after %s failed", [identity.tool]) if identity.attempt == "failed"

_circumstance(identity) := sprintf("before %s had answered", [identity.tool]) if identity.attempt == "pending"

_circumstance(identity) := sprintf("after %s gave no clear success", [identity.tool]) if {
	not identity.attempt in {"none", "failed", "pending"}
}

_advice(identity) := concat(" ", [
	"if a tool verifies, set its role to verify in policy.yaml,",
	"and if customers are signed in, send X-Backstop-Customer or set identity: application",
]) if {
	identity.attempt == "none"
} else := sprintf("if its result means success, set tools.%s.result.success in policy.yaml", [identity.tool]) if {
	identity.attempt == "unknown"
} else := ""
