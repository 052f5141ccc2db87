package facts

import (
	"iter"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// fields yields an object's members under their snake_case keys.
func fields(object jsondoc.Value) iter.Seq2[string, jsondoc.Value] {
	if object.Kind() != jsondoc.Object {
		object = jsondoc.Value{}
	}
	return children(object)
}

// children yields an object's fields, or an array's items with an empty key.
func children(parent jsondoc.Value) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) {
		for child := range parent.Children() {
			if !yield(names.Snake(child.Name()), child) {
				return
			}
		}
	}
}

// leaves yields every string and number beneath value, each with the nearest key above it.
func leaves(key string, value jsondoc.Value) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) { yieldLeaves(key, value, yield) }
}

func yieldLeaves(key string, value jsondoc.Value, yield func(string, jsondoc.Value) bool) bool {
	if kind := value.Kind(); kind == jsondoc.String || kind == jsondoc.Number {
		return yield(key, value)
	}
	for childKey, child := range children(value) {
		if childKey == "" {
			childKey = key
		}
		if !yieldLeaves(childKey, child, yield) {
			return false
		}
	}
	return true
}

// flatFields yields an object's fields, and those of the objects that it holds under the given keys.
func flatFields(object jsondoc.Value, within ...set) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) {
		for queue := []jsondoc.Value{object}; len(queue) > 0; queue = queue[1:] {
			for key, value := range fields(queue[0]) {
				if !yield(key, value) {
					return
				}
				if holds(within, key, value) {
					queue = append(queue, value)
				}
			}
		}
	}
}

// bestField returns the field that ranks first in keys and has a value.
// It also looks in the objects held under the keys in within, which lose a tie.
func bestField(object jsondoc.Value, keys set, within ...set) (bestKey string, best jsondoc.Value) {
	offer := func(key string, value jsondoc.Value) {
		if rank := keys[key]; rank > 0 && !value.Empty() && (bestKey == "" || rank < keys[bestKey]) {
			bestKey, best = key, value
		}
	}
	for key, value := range fields(object) {
		offer(key, value)
	}
	if len(within) == 0 {
		return bestKey, best
	}
	for key, value := range fields(object) {
		if holds(within, key, value) {
			offer(bestField(value, keys, within...))
		}
	}
	return bestKey, best
}

func holds(within []set, key string, value jsondoc.Value) bool {
	return value.Kind() == jsondoc.Object && slices.ContainsFunc(within, func(keys set) bool { return keys.has(key) })
}

// NormalID is the form in which ids are compared: any case, width and digits, a leading # ignored.
func NormalID(id string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text.FoldValue(id)), "#"))
}
