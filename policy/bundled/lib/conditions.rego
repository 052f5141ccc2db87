package backstop.lib

# _unmet holds the values at a path against a condition, whose operands may come from an earlier result.
_unmet(document, path, condition, result) := {sprintf("%s %s", [path, _complaint(test, value, operand, options)]) |
	found := _found(document, path, result).values
	some test, operand in _tests(condition)
	options := _options(operand, result)
	some value in _tested(test, found, path)
	[value, object.get(condition, "optional", false)] != [null, true]
	not _passes(test, value, options)
}

_tests(condition) := object.filter(condition, _demands)

_demands := {
	"at_most": "at most",
	"at_least": "at least",
	"equals": "equal to",
	"one_of": "one of",
	"none_of": "none of",
	"matches": "a match for",
	"within": "a time within the last",
	"max_items": "at most",
}

_found(document, path, result) := backstop.follow(document, _into_list(document, path)) if not _is_beside_call(path)

else := backstop.follow({"$context": input.context, "$result": result}, path)

# Where a result is a list, a key means that of each item.
_into_list(document, path) := concat(".", ["*", path]) if {
	is_array(document)
	document != []
	regex.match(`^[\pL_]`, path)
} else := path

_is_beside_call(path) if regex.match(`^\$(context|result)(\.|$)`, path)

# A list is no number or time, even an empty one.
_tested(test, found, path) := [count(_items(found))] if {
	test == "max_items"
} else := found if {
	test in {"at_most", "at_least", "within"}
} else := found if {
	_is_whole(path)
} else := _items(found)

_is_whole(path) if path in {".", "$context", "$result"}

_items(found) := [item | some value in found; some item in _listed(value)]

_options(operand, result) := _listed(operand) if {
	not is_object(operand)
} else := values(result, _into_list(result, operand.result)) if {
	operand.result
} else := values(input.context, operand.context)

# What is missing, on either side, passes no test.
_passes(test, value, options) if {
	value != null
	options != [null]
	_holds(test, value, options)
}

_holds("at_most", value, options) if {
	options != []
	every limit in options {
		number(value) <= number(limit)
	}
}

_holds("at_least", value, options) if {
	options != []
	every limit in options {
		number(value) >= number(limit)
	}
}

_holds("max_items", value, options) if {
	[most] := options
	value <= number(most)
}

_holds("equals", value, options) if one_of(value, options)

_holds("one_of", value, options) if one_of(value, options)

_holds("none_of", value, options) if not one_of(value, options)

_holds("matches", value, options) if {
	[pattern] := options
	regex.is_valid(pattern)
	regex.match(pattern, _text(value))
}

_holds("within", value, options) if {
	[window] := options
	backstop.within(value, window, input.now)
}

_text(value) := trim_space(value) if is_string(value)

else := json.marshal(value)

_complaint(test, value, operand, options) := sprintf("has %d items, and the most is %s", [value, _shown(options)]) if {
	test == "max_items"
} else := sprintf("is %.200s, and must be %s", [_shown([value]), _demand(test, operand, options)])

_demand(test, operand, options) := concat(" ", [_demands[test], _bound(operand, options)])

_bound(operand, options) := _shown(options) if not is_object(operand)

_bound(operand, options) := sprintf("the earlier result's %s (%s)", [operand.result, _shown(options)])

_bound(operand, options) := sprintf("the context's %s (%s)", [operand.context, _shown(options)])

_shown(options) := "missing" if options == [null]

else := concat(", ", [json.marshal(option) | some option in options])
