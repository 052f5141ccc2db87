package backstop.lib

# METADATA
# description: >-
#   A record's latest state: what the results of those tools show of it, lookups and writes alike, with later fields
#   over earlier ones. The record holds each path and value in `about`, or was asked for by them.
#   Undefined if none shows it.
latest_state(tools, about) := merged if {
	shown := [_record_in(step, about) |
		some step in calls(tools, {})
		step.status in {"ok", "unknown"}
	]
	shown != []
	merged := {key: value |
		some i, record in shown
		some key, value in record
		not _any_has_key(array.slice(shown, i + 1, count(shown)), key)
	}
}

_any_has_key(records, key) if {
	some record in records
	key in object.keys(record)
}

# The outermost match is the record, since its parts may repeat its id.
_record_in(step, about) := outermost[2] if {
	outermost := min({[count(path), path, node] |
		walk(step.result, [path, node])
		is_object(node)
		_has_all(node, about)
	})
} else := step.result if {
	is_object(step.result)
	_has_all(step.args, about)
}

_has_all(document, about) if {
	every path, wanted in about {
		wanted != null
		same(_at(document, path), wanted)
	}
}
