package backstop.rules.duplicate_call_test

import data.backstop.rules.duplicate_call

_reasons(repeated) := reasons if {
	reasons := duplicate_call.deny with input as {"call": {"name": "book_visit", "repeated": repeated}}
}

test_a_repeat_is_denied if _reasons(true) == {"book_visit is called more than once with the same arguments"}

test_a_call_that_differs_passes if _reasons(false) == set()

test_an_unknown_tool_with_no_arguments_may_repeat if {
	call := {"name": "draw", "repeated": true, "role_unknown": true, "args": {}}
	duplicate_call.deny == set() with input as {"call": call}
	count(duplicate_call.deny) == 1 with input as {"call": object.union(call, {"args": {"seat": 4}})}
	count(duplicate_call.deny) == 1 with input as {"call": object.union(call, {"role_unknown": false})}
}
