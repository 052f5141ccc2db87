package jsonpath

import (
	"iter"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Children yields an object's members under their keys in snake case, or a list's items with an empty key.
func Children(parent jsondoc.Value) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) {
		for child := range parent.Children() {
			if !yield(Key(child.Name()), child) {
				return
			}
		}
	}
}

// Leaves yields every text and number in a value, each with the nearest key above it.
func Leaves(value jsondoc.Value) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) { yieldLeaves("", value, yield) }
}

func yieldLeaves(key string, value jsondoc.Value, yield func(string, jsondoc.Value) bool) bool {
	if kind := value.Kind(); kind == jsondoc.String || kind == jsondoc.Number {
		return yield(key, value)
	}
	for childKey, child := range Children(value) {
		if childKey == "" {
			childKey = key
		}
		if !yieldLeaves(childKey, child, yield) {
			return false
		}
	}
	return true
}
