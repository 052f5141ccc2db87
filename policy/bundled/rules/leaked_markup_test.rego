package backstop.rules.leaked_markup_test

import data.backstop.rules.leaked_markup

test_thinking_is_removed if {
	expected := {{"reason": "the reply holds the model's thinking", "remove": "<think>Hm.</think>", "at": 3}}
	leaked_markup.deny == expected with input as {"facts": {"thinking": [{"text": "<think>Hm.</think>", "at": 3}]}}
}

test_a_written_call_is_denied if {
	expected := {"the reply writes a call to get_order as text"}
	leaked_markup.deny == expected with input as {"facts": {"written_calls": ["get_order"]}}
}

test_other_text_passes if count(leaked_markup.deny) == 0 with input as {"facts": {"thinking": [], "written_calls": []}}
