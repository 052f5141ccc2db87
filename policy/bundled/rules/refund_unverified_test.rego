package backstop.rules.refund_unverified_test

import data.backstop.rules.refund_unverified

_reasons(identity) := reasons if {
	facts := {"identity": object.union({"unread": false}, identity)}
	reasons := refund_unverified.deny with input as {"call": {"name": "issue_refund"}, "facts": facts}
}

test_no_attempt_names_the_settings_that_vouch if {
	some denial in _reasons({"verified": false, "attempt": "none", "tool": ""})
	contains(denial.advice, "identity: application")
}

test_a_failed_verification_is_none if {
	reasons := _reasons({"verified": false, "attempt": "failed", "tool": "verify_identity"})
	reasons == {{"reason": "issue_refund was called after verify_identity failed", "advice": "", "missing_fact": false}}
}

test_a_verification_in_the_same_completion_is_none if {
	reasons := _reasons({"verified": false, "attempt": "pending", "tool": "verify_identity"})
	reason := "issue_refund was called before verify_identity had answered"
	reasons == {{"reason": reason, "advice": "", "missing_fact": false}}
}

test_an_unclear_result_names_the_setting_that_would_tell if {
	some denial in _reasons({"verified": false, "attempt": "unknown", "tool": "check_pin"})
	contains(denial.advice, "tools.check_pin.result.success")
}

test_a_failed_attempt_after_a_good_one_passes if {
	_reasons({"verified": true, "attempt": "failed", "tool": "verify_identity"}) == set()
}
