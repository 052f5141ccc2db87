# METADATA
# title: No change on a history that can't be seen
# description: >-
#   A write or refund in a conversation whose earlier turns the request doesn't carry and the gateway can't recall.
# custom:
#   roles: [write, refund]
#   severity: low
#   precedence: 50
#   excused_by_outage: true
#   reply: I can't safely make that change in this conversation right now. Please try again in a new one.
#   lesson: When earlier turns can't be checked, make no changes and ask the customer to start a new conversation.
package backstop.rules.history_unknown

import data.backstop.lib

deny contains reason if {
	input.history_unknown == true
	reason := concat(" ", [
		sprintf("%s can't be checked, because the conversation's history is unknown:", [lib.called_tool]),
		"it began elsewhere or under another key, has passed --memory-ttl, or the store can't be read",
	])
}
