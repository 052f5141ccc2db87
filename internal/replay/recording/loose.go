package recording

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Other programs' logs hold anything under any name, so these read without recording a misreading.

// member returns the first of the named members that has a value.
func member(object jsondoc.Value, names ...string) jsondoc.Value {
	for _, name := range names {
		for child := range object.Children() {
			if child.Name() == name && child.Exists() {
				return child
			}
		}
	}
	return jsondoc.Value{}
}

// has reports whether one of the members is written, even as null.
func has(object jsondoc.Value, names ...string) bool {
	for child := range object.Children() {
		if slices.Contains(names, child.Name()) {
			return true
		}
	}
	return false
}

func word(object jsondoc.Value, names ...string) string { return member(object, names...).Scalar() }

func isTrue(object jsondoc.Value, names ...string) bool {
	return string(member(object, names...).Raw()) == "true"
}

// objectIn returns a member if it is an object.
func objectIn(object jsondoc.Value, name string) jsondoc.Value {
	if inner := member(object, name); inner.Kind() == jsondoc.Object {
		return inner
	}
	return jsondoc.Value{}
}

// object and array put values together. They give the absent Value for one that is nested too deeply, which is then reported missing.
func object(members ...jsondoc.Member) jsondoc.Value {
	built, _ := jsondoc.Parse(jsondoc.NewObject(members...))
	return built
}

func array(items ...[]byte) jsondoc.Value {
	built, _ := jsondoc.Parse(jsondoc.NewArray(items...))
	return built
}

// unquoted opens an object or an array that a database or a span keeps in a string, however many times it was encoded.
func unquoted(value jsondoc.Value) jsondoc.Value {
	if value.Kind() == jsondoc.String {
		if inner, err := jsondoc.ParseString(strings.TrimSpace(value.Text())); err == nil {
			if inner = unquoted(inner); inner.Kind() >= jsondoc.Array {
				return inner
			}
		}
	}
	return value
}

func firstItem(list jsondoc.Value) jsondoc.Value {
	if list.Kind() == jsondoc.Array {
		for item := range list.Children() {
			return item
		}
	}
	return jsondoc.Value{}
}

func firstFilled(values ...jsondoc.Value) jsondoc.Value {
	for _, value := range values {
		if value = unquoted(value); !value.Empty() {
			return value
		}
	}
	return jsondoc.Value{}
}

func hasOneMember(object jsondoc.Value) bool {
	return object.Kind() == jsondoc.Object && len(slices.Collect(object.Children())) == 1
}
