// Package jsonpath is the one language in which policies, profiles and models point into JSON.
//
//	.                          the whole value
//	order.total                a key in any style, so also Order.Total
//	items.0.price              an item of a list
//	items.*.price              every item, or every member
//	total|*_total|!sub_total   any of these keys, the first preferred, apart from those after a !
//	data?.total                a step that may be left out
//	**.email                   at any depth; at the end of a path, every text and number
//	payments[type=refund]      the items, or the object, that pass a test: =, or != for none of the values
//	payments[]                 the items of a list, or an object that stands in its place
package jsonpath

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Path is a parsed path. The zero Path is the whole value.
type Path struct {
	written string
	Steps   []Step
}

// Step leads from a value to some of the values in it.
type Step struct {
	// Keys is zero in a step that only tests the value where it stands.
	Keys Keys
	// Deep repeats the step any number of times, and Optional lets it be left out.
	Deep, Optional bool
	tests          []test
}

type test struct {
	path    Path
	values  Keys
	negated bool
}

var errSyntax = errors.New("a path is written like items.0.price, items.*.price or items[type=refund].price")

// Parse reads a path.
func Parse(written string) (Path, error) {
	path := Path{written: written}
	if written == "." {
		return path, nil
	}
	for _, part := range splitOutsideBrackets(written) {
		step, err := parseStep(part)
		if err != nil {
			return path, err
		}
		path.Steps = append(path.Steps, step)
	}
	return path, nil
}

// To is the path to one key, whatever characters the key holds.
func To(key string) Path { return Path{key, []Step{{Keys: KeysOf(key)}}} }

// AtAnyDepth returns the path as it would be with "**." before it.
func (p Path) AtAnyDepth() Path {
	return Path{"**." + p.written, slices.Insert(slices.Clone(p.Steps), 0, Step{Keys: Keys{any: true}, Deep: true})}
}

func splitOutsideBrackets(written string) (parts []string) {
	start, inTest := 0, false
	for at, r := range written {
		inTest = r == '[' || inTest && r != ']'
		if r == '.' && !inTest {
			parts, start = append(parts, written[start:at]), at+1
		}
	}
	return append(parts, written[start:])
}

func parseStep(written string) (step Step, err error) {
	keys, tests, hasTests := strings.Cut(written, "[")
	keys, step.Optional = strings.CutSuffix(keys, "?")
	if step.Deep = keys == "**" || strings.HasPrefix(keys, "**|"); step.Deep {
		keys = keys[1:]
	}
	if keys != "" || !hasTests {
		if step.Keys, err = ParseKeys(keys); err != nil || !hasTests {
			return step, err
		}
	}
	tests, closed := strings.CutSuffix(tests, "]")
	if step.tests = []test{}; closed && tests == "" {
		return step, nil
	}
	for one := range strings.SplitSeq(tests, ",") {
		path, values, compares := strings.Cut(one, "=")
		var t test
		path, t.negated = strings.CutSuffix(path, "!")
		var badPath, badValues error
		t.path, badPath = Parse(strings.TrimSpace(path))
		if t.values, badValues = ParseKeys(strings.Trim(values, `'" `)); !closed || !compares || badPath != nil || badValues != nil {
			return step, errSyntax
		}
		step.tests = append(step.tests, t)
	}
	return step, nil
}

// String returns the path as it was written.
func (p Path) String() string {
	if p.written == "" {
		return "."
	}
	return p.written
}

// EndsIn reports whether the path's last step picks a key, which must be in snake case.
func (p Path) EndsIn(key string) bool {
	return len(p.Steps) > 0 && p.Steps[len(p.Steps)-1].Keys.Has(key)
}

// IsZero reports whether no path was given.
func (p Path) IsZero() bool { return p.written == "" }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Path) UnmarshalYAML(node *yaml.Node) (err error) {
	if *p, err = Parse(node.Value); err != nil {
		return fmt.Errorf("%.60q is no path: %w", node.Value, err)
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }
