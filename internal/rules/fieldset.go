package rules

import "strings"

// fieldSet has a flag for each of inputFields, and grows with them.
type fieldSet [len(inputFields)]bool

var (
	allFields      = fieldsWhere(func(inputField) bool { return true })
	callFields     = fieldsWhere(func(f inputField) bool { return f.reach == callOnly })
	textFields     = fieldsWhere(func(f inputField) bool { return f.reach == textOnly })
	reasoningField = fieldsWhere(func(f inputField) bool { return strings.Contains(f.path, "reasoning") })
)

func fieldsWhere(match func(inputField) bool) (set fieldSet) {
	for i, field := range inputFields {
		set[i] = match(field)
	}
	return set
}

func (s fieldSet) union(other fieldSet) fieldSet {
	for i := range s {
		s[i] = s[i] || other[i]
	}
	return s
}

func (s fieldSet) overlaps(other fieldSet) bool {
	for i := range s {
		if s[i] && other[i] {
			return true
		}
	}
	return false
}
