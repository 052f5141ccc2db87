package backstop.rules.invented_id_test

import data.backstop.rules.invented_id

_reasons(supplied) := reasons if {
	reasons := invented_id.deny with input as {
		"call": {"name": "verify_identity"},
		"facts": {"ids": [{"field": "zip", "value": "12345", "supplied": supplied}]},
	}
}

test_a_guessed_zip_is_denied if {
	some denial in _reasons(false)
	startswith(denial.reason, `verify_identity uses zip "12345", which neither`)
}

test_a_zip_that_only_looks_made_up_passes if _reasons(true) == set()
