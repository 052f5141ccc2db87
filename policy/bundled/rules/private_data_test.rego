package backstop.rules.private_data_test

import data.backstop.rules.private_data

test_a_private_field_is_denied_with_its_span if {
	expected := {{"reason": "the reply repeats the address before the customer is verified", "redact": "12 Oak St"}}
	private_data.deny == expected with input as {"facts": {"private_details": [{"field": "address", "text": "12 Oak St"}]}}
}

test_other_text_passes if count(private_data.deny) == 0 with input as {"facts": {"private_details": []}}

test_an_unread_verification_is_no_mistake_of_the_models if {
	facts := {"private_details": [{"field": "address", "text": "12 Oak St"}], "identity": {"unread": true}}
	some reason in private_data.deny with input as {"facts": facts}
	reason.missing_fact
}
