package backstop.lib

# A rule is skipped only on clear evidence, so a missing or unreadable value is no way round it.
_applies(rule, args, result) if {
	not _ruled_out(rule, args, result)
	not _exempt(rule, args, result)
}

_ruled_out(rule, args, result) if {
	some path, condition in rule.when
	some test, _ in _tests(condition)
	_verdicts(test, condition, args, path, result) - {"fails", "left out"} == set()
}

_exempt(rule, args, result) if {
	verdicts := {verdict |
		some path, condition in rule.unless
		some test, _ in _tests(condition)
		some verdict in _verdicts(test, condition, args, path, result)
	}
	verdicts != set()
	verdicts - {"holds", "left out"} == set()
}

_verdicts(test, condition, args, path, result) := _verdicts_on(test, condition, found.values, path, options) if {
	found := _found(args, path, result)
	[found.ambiguous, found.opaque] == [false, false]
	options := _options(condition[test], result)
	not null in options
	_is_known(path, result)
} else := {"unclear"}

# With no earlier result, nothing can be said to be left out of it.
_is_known(path, result) if [split(path, ".")[0], result] != ["$result", null]

_verdicts_on(test, condition, found, path, options) := {_missing(condition)} if {
	found == [null]
} else := {"unclear"} if {
	test == "max_items"
	not contains(path, "*")
	not is_array(found[0])
} else := {_verdict(test, condition, value, path, options) | some value in tested} if {
	tested := _tested(test, found, path)
	tested != []
} else := {_missing(condition)} if {
	# An empty list is a fact where the application or a tool gives it, and may be a dodge where the model does.
	not _is_beside_call(path)
} else := {"holds"} if {
	test == "none_of"
} else := {"fails"}

_missing(condition) := "left out" if condition.optional

else := "unclear"

_verdict(test, condition, value, path, options) := _missing(condition) if {
	value == null
} else := "unclear" if {
	not _readable(test, value, path, options)
} else := "holds" if {
	_holds(test, value, options)
} else := "fails"

_readable(test, value, _, options) if {
	test in {"at_most", "at_least", "max_items"}
	options != []
	every side in array.concat([value], options) {
		number(side)
	}
}

_readable(test, value, _, options) if {
	test in {"equals", "one_of", "none_of"}
	_comparable(value, options)
}

_readable("matches", value, path, [pattern]) if {
	regex.is_valid(pattern)
	_has_text(value, path)
}

_readable("within", value, _, [window]) if is_boolean(backstop.within(value, window, input.now))

# A tool may take "yes" or 1 for true, and "1e1" for 10.
_comparable(_, options) if options == []

_comparable(value, options) if {
	type_name(value) in {"string", "number", "boolean"}
	_plain(value) != ""
	some option in options
	type_name(option) == type_name(value)
}

_comparable(value, options) if {
	number(_plain(value))
	some option in options
	number(_plain(option))
}

_has_text(value, _) if {
	type_name(value) in {"string", "number"}
	_text(value) != ""
}

_has_text(_, path) if _is_whole(path)
