package backstop.lib_test

import data.backstop.lib

test_values_follows_stars_and_gives_null_for_what_is_missing if {
	document := {"a": [{"b": [1, 2]}, {"c": 3}]}
	lib.values(document, "a.*.b") == [1, 2, null]
	lib.values(document, "a.0.b.1") == [2]
	lib.values(document, "x.*.b") == [null]
	lib.values("prose", "a") == [null]
}

test_only_numbers_are_numbers if {
	lib.number("12.50") == 12.5
	lib.cents(0.1) + lib.cents(0.2) == 30
	every value in [null, true, "1,200", "abc", [1]] {
		not lib.number(value)
	}
}

test_same_ignores_how_an_id_is_written if {
	lib.same("#W1", " w1")
	lib.same(12, "#12")
	not lib.same("W1", "W12")
	not lib.same("1.10", "1.1")
}

_history := [
	{"name": "getOrder", "args": {"id": "A"}, "result": {"n": 1}, "status": "ok"},
	{"name": "get_order", "args": {}, "result": {"id": "A", "n": 2}, "status": "ok"},
	{"name": "get_order", "args": {"id": "A"}, "result": "Error", "status": "failed"},
	{"name": "get_order", "args": {"id": "B"}, "result": null, "status": "pending"},
]

test_latest_is_the_last_success_about_the_same_thing if {
	lib.latest("get_order", {"id": "a"}).result.n == 2 with input.history as _history
	not lib.latest("get_order", {"id": "B"}) with input.history as _history
	count(lib.made("get_order", {})) == 3 with input.history as _history
}

test_phrases_are_whole_words_and_never_patterns if {
	lib.phrases_in("We  CAN’T lose. c++ (x)", ["we can't", "c++ (x)"]) == {"We  CAN’T", "c++ (x)"}
	lib.phrases_in("a classic", ["ass", "a.c"]) == set()
	lib.phrases_in("我保证退款", "保证") == {"保证"}
}

_confirms(question, answer) if {
	lib.confirmed with input.messages as [{"role": "assistant", "text": question}, {"role": "user", "text": answer}]
}

test_consent_needs_no_literal_yes if {
	_confirms("I'd cancel A1 and refund $5.", "Go ahead")
	every answer in ["Sounds good", "No problem!", "Ok, cancel it.", "Sure, use my Visa.", "Ja, bitte"] {
		_confirms("Shall I cancel A1?", answer)
	}
}

test_refusals_questions_and_identity_are_no_consent if {
	not _confirms("Could you confirm your email address?", "a@example.com")
	not _confirms("", "Yes, cancel A1")
	every answer in [
		"No.", "Wait, not that one", "Please don't proceed", "How long would it take?", "I'm not sure",
		"Absolutely not", "Of course not", "Please do not", "I don't want that", "Never mind", "I changed my mind",
		"No, I'll do it myself", "I'd rather keep it", "I need to think about it", "ok, what would it cost?",
	] {
		not _confirms("Shall I cancel A1?", answer)
	}
}

_changes := [
	{"name": "list_loans", "args": {}, "result": [{"id": "B", "weeks": 1}, {"id": "A", "weeks": 2}], "status": "ok"},
	{"name": "get_loan", "args": {"id": "A"}, "result": {"state": "open", "fee": 5, "note": "x"}, "status": "ok"},
	{
		"name": "renew_loan",
		"args": {},
		"result": {"data": {"id": "#a", "weeks": 6, "note": null, "books": [{"id": "A", "state": "lost"}]}},
		"status": "ok",
	},
	{"name": "renew_loan", "args": {"id": "A"}, "result": {"id": "A", "weeks": 99}, "status": "failed"},
	{"name": "renew_loan", "args": {"id": "B"}, "result": {"id": "B", "weeks": 3}, "status": "ok"},
	{"name": "pay_fee", "args": {"id": "A"}, "result": {"id": "A", "state": "paid"}, "status": "ok"},
]

test_state_follows_lookups_and_the_writes_that_worked if {
	loan := lib.latest_state("*_loan*", {"id": "A"}) with input.history as _changes
	[loan.state, loan.weeks, loan.fee, loan.note] == ["open", 6, 5, null]
	lib.latest_state("list_loans", {"id": "A"}) == {"id": "A", "weeks": 2} with input.history as _changes
	not lib.latest_state("*", {"id": "C"}) with input.history as _changes
}
