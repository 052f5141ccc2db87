package backstop.rules.refund_destination_test

import data.backstop.rules.refund_destination

_reasons(destinations, methods) := reasons if {
	reasons := refund_destination.deny with input as {"facts": {
		"order": {"id": "A1", "payment_methods": methods},
		"refund": {"destinations": destinations},
	}}
}

test_another_card_is_denied if {
	reasons := _reasons(["card_9"], ["card_1"])
	reasons == {{
		"reason": "the refund goes to card_9, but the order was paid with card_1",
		"advice": "",
		"missing_fact": false,
	}}
}

test_an_unknown_payment_method_names_its_setting if {
	some denial in _reasons(["card_1"], [])
	contains(denial.advice, "result.payment_method")
}

test_a_name_that_only_starts_with_original_is_denied if count(_reasons(["original_card_9"], ["card_1"])) == 1

test_the_same_card_passes_in_any_case if _reasons(["CARD_1"], ["gift_2", "card_1"]) == set()

test_back_to_the_original_method_passes if _reasons(["original_payment_method"], []) == set()

test_no_destination_passes if _reasons([], ["card_1"]) == set()
