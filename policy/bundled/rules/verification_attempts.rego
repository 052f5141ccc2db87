# METADATA
# title: No guessing at a PIN
# description: A verification after five have failed in the conversation, or ten in an hour for the same account.
# custom:
#   roles: [verify]
#   severity: high
#   precedence: 35
#   reply: I couldn't verify your details, and can't try again right now. Please contact our support team.
#   lesson: Stop after five failed verifications, and offer another way to get help.
package backstop.rules.verification_attempts

import data.backstop.lib

deny contains sprintf("%s follows %d checks that didn't pass in this conversation", [lib.called_tool, failed]) if {
	failed := input.facts.attempts.conversation
	failed >= 5
}

# The model can't know what happened in other conversations, so this leaves no penalty.
deny contains {"reason": reason, "missing_fact": true} if {
	failed := input.facts.attempts.account
	failed >= 10
	reason := sprintf("%s follows %d checks of this account that didn't pass in the last hour", [lib.called_tool, failed])
}
