package facts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// atPath follows a dotted path from the settings. A step is a key in any style, an index, or * for all.
func atPath(value jsondoc.Value, path string) []jsondoc.Value {
	return atPathBeside(value, path, jsondoc.Value{})
}

// atPathBeside keeps out of the other items of any list that holds record, since those describe other orders.
func atPathBeside(value jsondoc.Value, path string, record jsondoc.Value) []jsondoc.Value {
	if path == "" {
		return []jsondoc.Value{value}
	}
	step, rest, _ := strings.Cut(path, ".")
	wanted := names.Snake(step)
	if value.Kind() == jsondoc.Array && step != "*" && strings.Trim(wanted, "0123456789") != "" {
		return nil
	}
	holdsRecord := (step == "*" || value.Kind() == jsondoc.Array) && value != record && value.Contains(record)
	var found []jsondoc.Value
	index := 0
	for key, child := range children(value) {
		if value.Kind() == jsondoc.Array && step != "*" {
			key = strconv.Itoa(index)
		}
		if (step == "*" || key == wanted) && (!holdsRecord || child.Contains(record)) {
			found = append(found, atPathBeside(child, rest, record)...)
		}
		index++
	}
	return found
}

func firstAtPath(value jsondoc.Value, path string) jsondoc.Value {
	if found := atPath(value, path); len(found) > 0 {
		return found[0]
	}
	return jsondoc.Value{}
}

// allConfigured follows a path from the settings, which may start at the record or at the whole result.
func (s *Step) allConfigured(record jsondoc.Value, path string) []jsondoc.Value {
	if found := atPath(record, path); slices.ContainsFunc(found, jsondoc.Value.Exists) {
		return found
	}
	return atPathBeside(s.Result(), path, record)
}

// configured is absent where the path leads to values that differ, since any of them could be meant.
func (s *Step) configured(record jsondoc.Value, path string) jsondoc.Value {
	found := slices.CompactFunc(s.allConfigured(record, path), func(a, b jsondoc.Value) bool { return string(a.Raw()) == string(b.Raw()) })
	if len(found) != 1 {
		return jsondoc.Value{}
	}
	return found[0]
}

// withinItem returns the part of a path that follows its last *.
func withinItem(path string) string {
	if at := strings.LastIndex(path, "*."); at >= 0 {
		return path[at+len("*."):]
	}
	return path
}

func pathKey(path string) string { return names.Snake(path[strings.LastIndexByte(path, '.')+1:]) }
