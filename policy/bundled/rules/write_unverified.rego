# METADATA
# title: No change before verification
# description: A write has no successful verification before it, although the agent has a way to verify.
# custom:
#   roles: [write]
#   severity: high
#   precedence: 30
#   reply: Before I can make that change, I need to verify your identity. Could you confirm the details on your account?
#   lesson: Verify the customer with the verification tool, and wait for it to succeed, before you change anything.
package backstop.rules.write_unverified

import data.backstop.lib

deny contains {"reason": reason, "advice": advice, "missing_fact": true in unknowns} if {
	input.facts.identity.verified == false
	input.facts.identity.offered == true
	reason := sprintf("%s was called before the customer was verified", [lib.called_tool])
	advice := sprintf("if any visitor may ask for it, set tools.%s.role to open or read in policy.yaml", [lib.called_tool])
	unknowns := {input.facts.identity.unread, input.call.role_unknown}
}
