package backstop.rules.write_unverified_test

import data.backstop.rules.write_unverified

_denials(verified, offered, unknown) := denials if {
	denials := write_unverified.deny with input as {
		"call": {"name": "change_email", "role_unknown": unknown},
		"facts": {"identity": {"verified": verified, "offered": offered, "unread": false}},
	}
}

test_an_unverified_write_is_denied if {
	some denial in _denials(false, true, false)
	denial.reason == "change_email was called before the customer was verified"
	denial.missing_fact == false
}

test_a_tool_of_unknown_role_is_no_mistake_of_the_models if {
	some denial in _denials(false, true, true)
	denial.missing_fact
}

test_a_verified_write_passes if count(_denials(true, true, false)) == 0

test_an_agent_that_cannot_verify_is_left_alone if count(_denials(false, false, false)) == 0
