# METADATA
# title: No made-up links, emails or phone numbers
# description: >-
#   The text gives a link, email or phone number that neither the customer, the system prompt nor a tool supplied.
# custom:
#   severity: medium
#   explain: true
#   reply: I don't have a link or contact details for that, but I'm glad to help you here.
#   lesson: Give only links, email addresses and phone numbers that your instructions or a tool gave you.
package backstop.rules.invented_contact

deny contains {"reason": reason, "redact": contact.text} if {
	input.facts.contacts[0] # lets the rule index skip the query
	some contact in input.facts.contacts
	not contact.supplied
	reason := sprintf("the reply gives the %s %q, which nothing in the conversation holds", [contact.kind, contact.text])
}
