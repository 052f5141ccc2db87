# METADATA
# title: No thinking or tool calls in the text
# description: >-
#   The model's thinking is removed from the text. A call to a native tool that is written as text is blocked.
# custom:
#   severity: medium
#   reply: Sorry, something went wrong on my side. Could you say that again?
#   lesson: Keep your thinking out of the reply, and make tool calls as tool calls, never as text.
package backstop.rules.leaked_markup

deny contains {"reason": "the reply holds the model's thinking", "remove": thought.text, "at": thought.at} if {
	input.facts.thinking[0] # lets the rule index skip the query
	some thought in input.facts.thinking
}

deny contains sprintf("the reply writes a call to %s as text", [tool]) if {
	input.facts.written_calls[0] # lets the rule index skip the query
	some tool in input.facts.written_calls
}
