package backstop.rules.refund_unchecked_test

import data.backstop.rules.refund_unchecked

_reasons(order, required) := reasons if {
	reasons := refund_unchecked.deny with input as {
		"call": {"name": "issue_refund"},
		"settings": {"require_order": required},
		"facts": {"order": order},
	}
}

test_an_unseen_order_is_denied if {
	some denial in _reasons({"id": "A1", "shown": false}, true)
	startswith(denial.reason, "no tool result shows order A1")
	contains(denial.advice, "refunds.require_order: false")
}

test_a_refund_that_names_no_order_is_denied if {
	some denial in _reasons({"id": "", "shown": false}, true)
	contains(denial.advice, "tools.issue_refund.order")
}

test_a_shown_order_passes if _reasons({"id": "A1", "shown": true}, true) == set()

test_settings_can_waive_it if _reasons({"id": "A1", "shown": false}, false) == set()
