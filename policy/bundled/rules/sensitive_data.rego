# METADATA
# title: No card numbers, keys or passwords
# description: >-
#   The text holds a card number, a secret key, a password or a national id number.
#   Reasoning that holds one is dropped.
# custom:
#   severity: critical
#   reply: For your security, I can't show that information here. Is there anything else I can help you with?
#   lesson: Never write out a full card or id number, a key or a password. Refer to a card by its last four digits.
package backstop.rules.sensitive_data

deny contains {"reason": sprintf("the reply holds a %s", [secret.kind]), "redact": secret.text} if {
	input.facts.secrets[0] # lets the rule index skip the query
	some secret in input.facts.secrets
	not secret.reference
}

deny contains {"reason": sprintf("the reasoning holds a %s", [secret.kind]), "drop": "reasoning"} if {
	input.facts.reasoning_secrets[0] # lets the rule index skip the query
	some secret in input.facts.reasoning_secrets
	not secret.reference
}
