package backstop.lib

# _counted is the earlier calls that the rule is about. What was looked up for them is no longer known.
_counted(rule) := [step |
	some step in calls(object.get(rule, "tool", "*"), _about(object.get(rule, "per", [])))
	step.role in _listed(object.get(rule, "role", step.role))
	_applies(rule, step.args, null)
]

_each(rule) := _subject(object.get(rule, "per", []))

# A pass doesn't reset the count, or one's own PIN would buy more guesses at another's.
_attempts(rule) := {_attempt(step, i) |
	some i, step in _counted(rule)
	[step.role, step.status] != ["verify", "ok"]
}

# A read may succeed and still say "wrong code", so only asking the same again is no new guess.
_attempt(step, position) := [full_tool_name(step), step.args] if [step.role, step.status] == ["read", "ok"]

else := position

_repeats_lookup(call) if {
	call.role in {"read", "verify"}
	some step in calls(full_tool_name(call), {})
	[full_tool_name(step), step.args, step.status] == [full_tool_name(call), call.args, "ok"]
}

_oversum(rule, path, most) := reason if {
	amounts := _amounts(input.call.args, path)
	some value in amounts
	not _holds("at_least", value, [0])
	reason := sprintf("has a wrong argument: %s is %s, and must be a number from 0 up", [path, _shown(amounts)])
} else := sprintf("has an earlier call whose %s is no number, so the sum can't be told", [path]) if {
	some value in _spent(rule, path)
	not number(value)
} else := sprintf("would bring the sum of %s%s to %v, and it must be %s", [path, _each(rule), total, demand]) if {
	amounts := array.concat(_spent(rule, path), _amounts(input.call.args, path))
	total := backstop.sum([max([0, number(amount)]) | some amount in amounts])
	options := _options(most, _earlier_result(rule))
	not _holds("at_most", total, options)
	demand := _demand("at_most", most, options)
}

_spent(rule, path) := [amount |
	some step in _counted(rule)
	step.status != "failed"
	some amount in _amounts(step.args, path)
]

_amounts(args, path) := backstop.follow(args, path).values
