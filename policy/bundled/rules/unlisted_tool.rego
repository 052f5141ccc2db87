# METADATA
# title: Only listed tools are called
# description: With unlisted_tools set to block, a call names a tool that has no declared role.
# custom:
#   severity: high
#   reply: I'm sorry, I can't do that here. Is there anything else I can help you with?
#   lesson: Some tools aren't approved for use. When one is refused, hand over to a person and don't retry.
package backstop.rules.unlisted_tool

import data.backstop.lib

deny contains {"reason": reason, "advice": advice} if {
	input.settings.unlisted_tools == "block"
	input.call.role_guessed == true
	reason := sprintf("%s has no declared role", [lib.called_tool])
	advice := sprintf("set tools.%s.role in policy.yaml", [lib.called_tool])
}
