# METADATA
# title: Arguments have one reading
# description: A guarded tool's arguments can be read two ways or not at all.
# custom:
#   roles: [verify, write, refund, open]
#   severity: high
#   explain: true
#   precedence: 40
#   reply: Sorry, something went wrong on my side and I haven't done that yet. Would you like me to try again?
#   lesson: Write a tool's arguments as one complete JSON object, with each key once.
package backstop.rules.malformed_call

import data.backstop.lib

deny contains reason if {
	problem := input.call.malformed
	reason := sprintf("the arguments of %s can't be trusted: %s", [lib.called_tool, problem])
}
