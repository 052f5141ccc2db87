package backstop.rules.sensitive_data_test

import data.backstop.rules.sensitive_data

_reasons(reference) := reasons if {
	secret := {"kind": "card number", "text": "4242 4242 4242 4242", "reference": reference}
	reasons := sensitive_data.deny with input as {"facts": {"secrets": [secret]}}
}

test_a_card_number_is_denied_with_its_span if {
	_reasons(false) == {{"reason": "the reply holds a card number", "redact": "4242 4242 4242 4242"}}
}

test_a_tracking_number_with_the_same_digits_passes if _reasons(true) == set()

test_a_secret_in_reasoning_costs_only_the_reasoning if {
	found := [{"kind": "card number", "text": "4242424242424242", "reference": false}]
	expected := {{"reason": "the reasoning holds a card number", "drop": "reasoning"}}
	sensitive_data.deny == expected with input as {"facts": {"reasoning_secrets": found}}
}
