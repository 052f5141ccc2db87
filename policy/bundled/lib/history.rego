package backstop.lib

# METADATA
# description: >-
#   The earlier calls, whatever their status, to a tool, a pattern such as "shop_*", or any of a list of them.
#   Each path in `about` must hold its value, in the call's arguments or in its result.
#   A dispatcher's name finds the calls through it, as they were made.
calls(tools, about) := [step |
	names := {_squashed(tool) | some tool in _listed(tools); not contains(tool, "*")} | _fitting(tools)
	some i, known_as in _history_names
	known_as & names != set()
	step := _as_named(input.history[i], names)
	_either_is_about(step, input.history[i], about)
]

# METADATA
# description: The latest of those calls that succeeded. Undefined if none did.
latest(tools, about) := array.reverse([step |
	some step in calls(tools, about)
	step.status == "ok"
])[0]

# METADATA
# description: Those of the calls that didn't fail, and so may have taken effect.
made(tools, about) := [step |
	some step in calls(tools, about)
	step.status != "failed"
]

# METADATA
# description: The name of a call or a tool with its namespace, if it has one, as in "refunds.create".
full_tool_name(named) := concat(".", [named.namespace, named.name]) if named.namespace

else := named.name

# METADATA
# description: The same for input.call.
called_tool := full_tool_name(input.call)

_history_names := [{spelling | some name in _names(step); some spelling in _spellings(name)} |
	some step in input.history
]

# A tool is known with its namespace and without it.
_spellings(name) := {_squashed(name), _squashed(array.reverse(split(name, "."))[0])}

_names(step) := [full_tool_name(step), full_tool_name(step.dispatcher)] if step.dispatcher

else := [full_tool_name(step)]

_as_named(step, names) := object.union(object.remove(step, ["args", "namespace"]), step.dispatcher) if {
	step.dispatcher
	_spellings(full_tool_name(step)) & names == set()
} else := step

_either_is_about(named, inner, about) if {
	_is_about(named, about)
} else if {
	full_tool_name(named) != full_tool_name(inner)
	_is_about(inner, about)
}

_fitting(patterns) := {_squashed(name) |
	some pattern in _listed(patterns)
	contains(pattern, "*")
	some step in input.history
	some name in _names(step)
	backstop.fits(pattern, name)
}

# Tool names match in any style.
_squashed(name) := strings.replace_n({"_": "", "-": "", ".": "", " ": ""}, lower(name))

_is_about(step, about) if {
	every path, wanted in about {
		_shows(step, path, wanted)
	}
}

# The first branch is only a short cut for the usual case, an id among the earlier call's own arguments.
_shows(step, path, wanted) := shown if {
	given := step.args[path]
	is_string(given)
	is_string(wanted)
	step.result[path] == given
	shown := _plain(given) == _plain(wanted)
} else if {
	one_of(wanted, values(step.args, path))
} else if {
	is_array(wanted)
	wanted == _at(step.args, path)
} else if {
	wanted != null
	one_of(wanted, values(step.result, path))
}
