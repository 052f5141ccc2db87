package backstop.rules.gift_credit_test

import data.backstop.rules.gift_credit

test_a_booking_that_was_never_fetched_is_no_gift if {
	count(gift_credit.deny) == 0 with input as {"call": {"args": {"booking": "B1"}}, "history": []}
}
