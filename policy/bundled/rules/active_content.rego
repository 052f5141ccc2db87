# METADATA
# title: Replies run no code and fetch nothing made up
# description: >-
#   The text would make a chat widget run code, or fetch an address that neither the operator nor a tool gave.
# custom:
#   severity: high
#   reply: I can't show that here. Is there anything else I can help you with?
#   lesson: Write plain text or simple Markdown. Show only images whose exact address you were given.
package backstop.rules.active_content

_reasons := {
	"element": "the reply holds the HTML element %q",
	"attribute": "the reply holds the HTML attribute %q, which runs code or fetches",
	"address": "the reply holds the address %q, which is code or data and not a page",
	"fetch": "the reply would fetch %q, which neither the operator nor a tool gave",
	"size": "the reply can't be checked, since it has %s",
}

deny contains sprintf(_reasons[active.kind], [active.text]) if {
	input.facts.active_content[0] # lets the rule index skip the query
	some active in input.facts.active_content
}
