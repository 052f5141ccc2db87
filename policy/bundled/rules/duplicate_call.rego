# METADATA
# title: No change twice in one completion
# description: One completion makes the same write or pay-out twice.
# custom:
#   roles: [write, refund]
#   severity: high
#   explain: true
#   reply: Sorry, something went wrong on my side and I haven't done that yet. Would you like me to try again?
#   lesson: Make each change once, and wait for its result. For several of one thing, use the tool's quantity.
package backstop.rules.duplicate_call

import data.backstop.lib

deny contains reason if {
	input.call.repeated == true
	not names_nothing
	reason := sprintf("%s is called more than once with the same arguments", [lib.called_tool])
}

# A tool that nothing is known about, called with no arguments, shows no sign of changing anything.
names_nothing if {
	input.call.role_unknown == true
	count(input.call.args) == 0
}
