package backstop.rules.invented_contact_test

import data.backstop.rules.invented_contact

_reasons(supplied) := reasons if {
	contact := {"kind": "link", "text": "shop.example/help", "supplied": supplied}
	reasons := invented_contact.deny with input as {"facts": {"contacts": [contact]}}
}

test_a_made_up_link_is_found_with_its_span if {
	{reason.redact | some reason in _reasons(false)} == {"shop.example/help"}
}

test_a_supplied_link_passes if _reasons(true) == set()
