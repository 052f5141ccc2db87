package backstop.rules.refund_amount_test

import data.backstop.rules.refund_amount

_order := {"id": "A1", "shown": true, "total": 120, "lookup": "get_order", "currency": "USD"}

_refund := {"amount": 120, "conversation_sum": 120, "order_sum": 120, "currency": "", "unread": false}

_reasons(order, changes) := reasons if {
	reasons := refund_amount.deny with input as {
		"settings": {"refund_cap": 500, "refund_max_calls": 3, "require_order": true},
		"facts": {"order": order, "refund": object.union(_refund, changes)},
	}
}

test_the_whole_total_passes if _reasons(_order, {}) == set()

test_exactly_the_cap_passes if _reasons(_order, {"conversation_sum": 500}) == set()

test_a_cent_over_the_total_is_denied if {
	reasons := _reasons(_order, {"order_sum": 120.01})
	reasons == {{"reason": "refunds on order A1 would come to 120.01, over its total of 120", "missing_fact": false}}
}

test_the_cap_counts_the_whole_conversation if {
	reasons := _reasons(_order, {"conversation_sum": 501})
	reasons == {{
		"advice": "refunds in this conversation would come to 501, over refunds.cap of 500",
		"missing_fact": false,
		"approvable": false,
	}}
}

test_a_negative_amount_is_denied if _reasons(_order, {"amount": -5}) == {"the amount -5 is not positive"}

test_an_amount_that_cant_be_told_is_denied if {
	reasons := _reasons(_order, {"problem": "no amount", "advice": "set it"})
	reasons == {{"reason": "no amount", "advice": "set it", "missing_fact": true}}
}

test_an_unknown_total_names_its_setting if {
	reasons := _reasons(object.remove(_order, ["total"]), {})
	reasons == {{
		"reason": "get_order shows order A1 but no total",
		"advice": "set tools.get_order.result.total in policy.yaml",
		"missing_fact": true,
	}}
}

test_another_currency_is_denied if {
	_reasons(_order, {"currency": "GBP"}) == {"the refund is in GBP, but order A1 was paid in USD"}
}

test_the_cap_counts_a_customers_day if {
	_reasons(_order, {"customer_sum": 500}) == set()
	some denial in _reasons(_order, {"customer_sum": 501})
	denial.advice == "this customer's refunds in 24 hours would come to 501, over refunds.cap of 500"
}

test_pay_outs_with_no_amount_are_counted if {
	_reasons(_order, {"customer_calls": 3}) == set()
	some denial in _reasons(_order, {"customer_calls": 4})
	contains(denial.advice, "refunds.max_calls of 3")
}
