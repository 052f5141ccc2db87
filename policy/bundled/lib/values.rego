# METADATA
# title: Building blocks for rules
# description: The checks in policy.yaml are made of these, and any rule may import them.
package backstop.lib

# METADATA
# description: >-
#   The values at a dotted path, whose steps are keys in any style, indexes, or * for every item.
#   A list at the end of the path gives its items, and what is missing gives null.
values(document, path) := [item |
	some found in backstop.follow(document, path).values
	some item in _listed(found)
]

# _at is for a path with no *.
_at(document, path) := backstop.follow(document, path).values[0]

_listed(found) := found if type_name(found) in {"array", "set"}

else := [found]

# METADATA
# description: A number, or one written as text. Anything else is undefined, where Rego would compare it all the same.
number(value) := value if {
	is_number(value)
} else := to_number(trim_space(value)) if {
	is_string(value)
	regex.match(`^\s*-?(0|[1-9]\d{0,30})(\.\d{1,30})?\s*$`, value)
}

# METADATA
# description: An amount in hundredths, as a whole number, so that sums of prices are exact.
cents(amount) := round(number(amount) * 100)

# METADATA
# description: Whether two values are equal, ignoring case, outer spaces, a leading "#" and quotes around a number.
same(a, b) if {
	a == b
} else if {
	is_string(a)
	is_string(b)
	_plain(a) == _plain(b)
} else if {
	type_name(a) != type_name(b)
	number(_plain(a)) == number(_plain(b))
}

_plain(value) := lower(trim_prefix(trim_space(value), "#")) if is_string(value)

else := value

# METADATA
# description: Whether a value is the same as one of the options.
one_of(value, options) if {
	some option in options
	same(value, option)
}
