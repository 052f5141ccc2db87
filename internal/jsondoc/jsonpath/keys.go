package jsonpath

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Keys picks keys in any style, as in total|*_total|!sub_total. The zero Keys picks none.
type Keys struct {
	written string
	any     bool
	// exact gives each plain key its rank, from 1.
	exact         map[string]int
	globs, except []glob
	// numbered is set if a plain key may be an item's number.
	numbered bool
	// endings has the last byte of each plain key.
	endings string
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
			keys.addExact(key, i+1)
		}
	}
	return keys, nil
}

// KeysOf picks exactly the given keys, whatever characters they hold.
func KeysOf(given ...string) Keys {
	keys := Keys{written: strings.Join(given, "|"), exact: map[string]int{}}
	for i, key := range given {
		keys.addExact(key, i+1)
	}
	return keys
}

func (k *Keys) addExact(key string, rank int) {
	key = Key(key)
	k.exact[key], k.numbered = rank, k.numbered || strings.Trim(key, "0123456789") == ""
	k.endings += key[max(len(key)-1, 0):]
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

func (k *Keys) picksItems() bool { return k.any || k.numbered }

// rankChild is rank for a member, or for the item at an index.
func (k *Keys) rankChild(child jsondoc.Value, isItem bool, index int) int {
	switch {
	case k.any && (isItem || k.except == nil):
		return 1
	case isItem:
		return k.exact[strconv.Itoa(index)]
	}
	if name := child.Name(); k.any || k.mayPick(name) {
		return k.rank(Key(name))
	}
	return 0
}

// mayPick rules out most names by their first and last letter, which spares putting them in snake case.
func (k *Keys) mayPick(name string) bool {
	if name == "" {
		return true
	}
	first, last := plainLetter(name[0]), plainLetter(name[len(name)-1])
	return first == 0 || last == 0 || strings.IndexByte(k.endings, last) >= 0 || slices.ContainsFunc(k.globs, func(g glob) bool {
		start, end := g.parts[0], g.parts[len(g.parts)-1]
		return (start == "" || start[0] == first) && (end == "" || end[len(end)-1] == last)
	})
}

// plainLetter gives an ASCII letter or digit in lower case, and 0 for any other byte.
func plainLetter(c byte) byte {
	switch {
	case 'A' <= c && c <= 'Z':
		return c - 'A' + 'a'
	case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
		return c
	}
	return 0
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (k *Keys) UnmarshalYAML(node *yaml.Node) (err error) {
	*k, err = ParseKeys(node.Value)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (k Keys) MarshalText() ([]byte, error) { return []byte(k.written), nil }
