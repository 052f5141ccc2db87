package jsonpath

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Keys picks keys in any style, as in total|*_total|!sub_total. The zero Keys picks none.
type Keys struct {
	written string
	any     bool
	// exact gives each plain key its rank, from 1.
	exact         map[string]int
	globs, except []glob
}

// glob is the parts of a pattern between its stars.
type glob struct {
	parts []string
	rank  int
}

// ParseKeys reads keys with | between them.
func ParseKeys(written string) (Keys, error) {
	keys := Keys{written: written, exact: map[string]int{}}
	for i, key := range strings.Split(written, "|") {
		key, excluded := strings.CutPrefix(strings.TrimSpace(key), "!")
		switch {
		case key == "" || strings.ContainsAny(key, "[]"):
			return keys, errSyntax
		case excluded:
			keys.except = append(keys.except, glob{parts: names.PatternParts(key)})
		case key == "*":
			keys.any = true
		case names.IsPattern(key):
			keys.globs = append(keys.globs, glob{names.PatternParts(key), i + 1})
		default:
			keys.exact[Key(key)] = i + 1
		}
	}
	return keys, nil
}

// KeysOf picks exactly the given keys, whatever characters they hold.
func KeysOf(given ...string) Keys {
	keys := Keys{written: strings.Join(given, "|"), exact: map[string]int{}}
	for i, key := range given {
		keys.exact[Key(key)] = i + 1
	}
	return keys
}

// Key returns the form in which keys are compared: snake case, unless the key has no letter or digit.
func Key(name string) string { return cmp.Or(names.Snake(name), name) }

// Has reports whether a key, in the form that Key gives, is picked.
func (k Keys) Has(key string) bool { return k.rank(key) > 0 }

// Any reports whether a star alone is among the keys.
func (k Keys) Any() bool { return k.any }

// String returns the keys as they were written.
func (k Keys) String() string { return k.written }

// IsZero reports whether no keys were given.
func (k Keys) IsZero() bool { return k.written == "" && !k.any }

// rank is 0 for a key that isn't picked, and otherwise lowest for the most preferred.
func (k Keys) rank(key string) int {
	rank := k.exact[key]
	for i := 0; rank == 0 && i < len(k.globs); i++ {
		if names.Fits(k.globs[i].parts, key) {
			rank = k.globs[i].rank
		}
	}
	if rank == 0 && k.any {
		rank = len(k.written) + 1
	}
	if rank == 0 || slices.ContainsFunc(k.except, func(g glob) bool { return names.Fits(g.parts, key) }) {
		return 0
	}
	return rank
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (k *Keys) UnmarshalYAML(node *yaml.Node) (err error) {
	*k, err = ParseKeys(node.Value)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (k Keys) MarshalText() ([]byte, error) { return []byte(k.written), nil }
