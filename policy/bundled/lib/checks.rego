package backstop.lib

# METADATA
# description: The reasons against input.call under the checks of a rule in policy.yaml, given with the same keys.
call_violations(rule) := {sprintf("%s %s", [called_tool, reason]) |
	_applies_to_call(rule)
	some check, setting in rule
	setting != false
	some reason in _reasons(check, rule)
}

# A rule in policy.yaml leaves `confirmed` to the judge, if there is one.
_call_violations_for_judge(rule) := call_violations(object.remove(rule, ["confirmed"])) | _questions if {
	_has_judge
	_applies_to_call(rule)
} else := call_violations(rule)

_has_judge if input.has_judge

_questions contains {"reason": reason, "agreement": _agreement} if {
	reason := sprintf("%s needs the customer's go-ahead", [called_tool])
}

default _agreement := "unclear"

_agreement := "plain" if confirmed

# METADATA
# description: The same for input.text. Each reason names the span to redact.
text_violations(rule) := {object.union(found, {"reason": sprintf("the reply says %q", [found.redact])}) |
	_applies(rule, null, null)
	some found in array.concat(
		backstop.find_phrases(input.text, _array(object.get(rule, "phrases", []))),
		backstop.find_patterns(input.text, _array(object.get(rule, "patterns", []))),
	)
}

_applies_to_call(rule) if {
	not rule.when
	not rule.unless
} else if {
	input.call.malformed
} else if {
	_applies(rule, input.call.args, _earlier_result(rule))
}

# Which of two spellings the tool would read can't be told.
_reasons(check, rule) := reasons if {
	reasons := {sprintf("gives %s twice, in different spellings", [path]) |
		some path in _argument_paths(check, rule[check])
		backstop.follow(input.call.args, path).ambiguous
	}
	reasons != set()
} else := _broken(check, rule)

_argument_paths(check, setting) := object.keys(setting) if check in {"arguments", "max_sum"}

_argument_paths("after", setting) := object.keys(_links(setting.same))

_argument_paths("per", setting) := _listed(setting)

_broken("verified", _) := {"was called before the customer was verified" | not input.facts.identity.verified}

_broken("confirmed", _) := {"was called without the customer's go-ahead" | not confirmed}

_broken("after", rule) := {sprintf("needs another result from %s: %s", [earlier.name, reason]) |
	some path, condition in rule.after.where
	some reason in _unmet(earlier.result, path, condition, earlier.result)
} if {
	earlier := _earlier(rule)
} else := {sprintf("needs %s to have succeeded first%s%s", [
	concat(" or ", _listed(rule.after.tool)),
	_subject(object.get(rule.after, "same", [])),
	_looked_in(rule),
])}

_broken("arguments", rule) := {sprintf("has a wrong argument: %s", [reason]) |
	some path, condition in rule.arguments
	some reason in _unmet(input.call.args, path, condition, _earlier_result(rule))
}

_broken("max_calls", rule) := {sprintf("would be call %d%s, and the most is %d", [nth, _each(rule), rule.max_calls]) |
	nth := count([step | some step in _counted(rule); step.status != "failed"]) + 1
	nth > rule.max_calls
}

_broken("max_attempts", rule) := {reason |
	nth := count(_attempts(rule)) + 1
	nth > rule.max_attempts
	not _repeats_lookup(input.call)
	reason := sprintf("would be attempt %d%s, and the most is %d", [nth, _each(rule), rule.max_attempts])
}

_broken("max_sum", rule) := {reason |
	some path, most in rule.max_sum
	reason := _oversum(rule, path, most)
}

_earlier(rule) := {"name": full_tool_name(step), "result": _narrowed(step.result, about)} if {
	about := _about(object.get(rule.after, "same", []))
	not null in about
	step := latest(rule.after.tool, about)
}

_looked_in(rule) := sprintf("; it did succeed, but with no such value at %s in its arguments or result", [paths]) if {
	latest(rule.after.tool, {})
	paths := concat(" and ", {path | some path in _links(rule.after.same)})
} else := ""

# Where `same` reaches into a list, only the items that match are this call's concern.
_narrowed(result, about) := _with_item(json.patch(result, changes), changes[0].value) if {
	changes := [{"op": "replace", "path": backstop.follow(result, list).keys, "value": kept} |
		some list in {split(path, "*")[0] | some path, _ in about; contains(path, "*")}
		kept := _matching_items(result, list, about)
		kept != []
	]
	changes != []
} else := result

# A field that the result itself lacks, such as `status`, is the matching item's.
_with_item(result, items) := object.union(items[0], result) if {
	count(items) == 1
	is_object(items[0])
	is_object(result)
} else := result

_matching_items(result, list, about) := [item |
	items := _at(result, list)
	is_array(items)
	prefix := concat("", [list, "*"])
	within := {trim_prefix(path, prefix): wanted | some path, wanted in about; startswith(path, prefix)}
	some item in items
	every path, wanted in within {
		one_of(wanted, values(item, path))
	}
]

_earlier_result(rule) := earlier.result if earlier := _earlier(rule)

else := null

# _links maps each argument of this call to its path in an earlier one.
_links(written) := written if is_object(written)

else := {path: path | some path in _listed(written)}

_about(written) := {theirs: _argument(ours) | some ours, theirs in _links(written)}

_argument(path) := _at(input.call.args, path)

_subject(written) := concat("", [sprintf(" for %s %s", [path, json.marshal(_argument(path))]) |
	some path, _ in _links(written)
])
