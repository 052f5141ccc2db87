package backstop.rules.verification_attempts_test

import data.backstop.rules.verification_attempts

_after(conversation, account) := {
	"call": {"name": "check_pin"},
	"facts": {"attempts": {"conversation": conversation, "account": account}},
}

test_a_sixth_guess_in_a_conversation_is_denied if {
	found := verification_attempts.deny with input as _after(5, 5)
	found == {"check_pin follows 5 checks that didn't pass in this conversation"}
}

test_an_eleventh_guess_at_an_account_is_denied_without_blame if {
	some found in verification_attempts.deny with input as _after(0, 10)
	found.missing_fact
}

test_a_few_mistakes_pass if verification_attempts.deny == set() with input as _after(4, 9)
