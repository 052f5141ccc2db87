package backstop.lib

# METADATA
# description: >-
#   The parts of a text that are one of the phrases, as they were written there.
#   Whole words match, in any script, whatever their case, spacing, emphasis and Unicode form.
phrases_in(text, phrases) := {found.redact | some found in backstop.find_phrases(text, _array(phrases))}

# METADATA
# description: Whether the customer has written one of the phrases.
customer_said(phrases) if {
	some message in input.messages
	message.role == "user"
	phrases_in(message.text, phrases) != set()
}

_array(written) := [item | some item in _listed(written)]
