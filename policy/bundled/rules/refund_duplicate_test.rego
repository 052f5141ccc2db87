package backstop.rules.refund_duplicate_test

import data.backstop.rules.refund_duplicate

_reasons(refund) := reasons if {
	reasons := refund_duplicate.deny with input as {"call": {"name": "issue_refund"}, "facts": {"refund": refund}}
}

test_a_repeat_is_denied if _reasons({"repeats": "ok"}) == {"the same refund was already made"}

test_a_repeat_in_one_completion_is_denied if {
	_reasons({"repeats": "pending"}) == {"the same refund is made twice in this completion"}
}

test_an_unclear_outcome_names_the_setting_that_would_tell if {
	some denial in _reasons({"repeats": "unknown", "unread": true})
	denial.missing_fact
	contains(denial.advice, "tools.issue_refund.result.failure")
}

test_a_second_refund_that_differs_passes if _reasons({"amount": 20, "order_sum": 50}) == set()

test_a_repeat_from_another_chat_is_denied if {
	_reasons({"repeats": "delivered"}) == {"the same refund was already sent in the last 24 hours"}
}
