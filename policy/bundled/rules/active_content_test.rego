package backstop.rules.active_content_test

import data.backstop.rules.active_content

_reasons(found) := reasons if reasons := active_content.deny with input as {"facts": {"active_content": found}}

test_a_frame_is_denied if {
	_reasons([{"kind": "element", "text": "iframe"}]) == {`the reply holds the HTML element "iframe"`}
}

test_every_kind_has_a_reason if {
	count(_reasons([{"kind": kind, "text": "x"} | some kind in ["element", "attribute", "address", "fetch", "size"]])) == 5
}

test_other_text_passes if _reasons([]) == set()
