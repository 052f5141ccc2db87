package jsonpath

import (
	"iter"
	"slices"
	"strconv"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Match is a value, and the way to it from the top of its document.
type Match struct {
	jsondoc.Value
	// Key is the nearest key above the value, in snake case. A list's items have the list's.
	Key    string
	Parent *Match
	rank   int
}

// Top is where a search of a whole document starts.
func Top(document jsondoc.Value) *Match { return &Match{Value: document} }

// Outward yields the match, and then each value that holds it.
func (m *Match) Outward() iter.Seq[*Match] {
	return func(yield func(*Match) bool) {
		for at := m; at != nil && yield(at); {
			at = at.Parent
		}
	}
}

// InList reports whether the way to the value leads through a list.
func (m *Match) InList() bool {
	return m.Parent != nil && (m.Parent.Kind() == jsondoc.Array || m.Parent.InList())
}

// Depth counts the steps to the value.
func (m *Match) Depth() int {
	if m.Parent == nil {
		return 0
	}
	return 1 + m.Parent.Depth()
}

// Written is a string's content, or any other value as JSON.
func (m *Match) Written() string {
	if m.Kind() == jsondoc.String {
		return m.Text()
	}
	return string(m.Raw())
}

// Leaves returns the value itself or, from a list or an object, every text and number in it.
func (m *Match) Leaves() []*Match { return everyLeaf.Find(m) }

var everyLeaf = Path{Steps: []Step{{Keys: Keys{any: true}, Deep: true}}}

// Find returns the values that the path leads to, nulls among them.
func (p Path) Find(from *Match) []*Match { return p.FindBeside(from, jsondoc.Value{}) }

// FindBeside is Find, but in a list that holds record it keeps to record's own item.
// So orders.*.total, beside one of several orders, is that order's total.
func (p Path) FindBeside(from *Match, record jsondoc.Value) []*Match {
	s := search{record: record}
	s.follow(from, p.Steps)
	if len(s.found) < 2 || !slices.ContainsFunc(p.Steps[:len(p.Steps)-1], func(step Step) bool { return step.Optional || step.Deep }) {
		return s.found
	}
	// Such steps may reach one value in two ways.
	seen := make(map[jsondoc.Value]bool, len(s.found))
	return slices.DeleteFunc(s.found, func(m *Match) (again bool) {
		again, seen[m.Value] = seen[m.Value], true
		return again
	})
}

type search struct {
	record jsondoc.Value
	found  []*Match
}

func (s *search) follow(at *Match, steps []Step) {
	if len(steps) == 0 {
		s.found = append(s.found, at)
		return
	}
	step := &steps[0]
	switch {
	case step.Deep:
		s.descend(at, steps)
	case step.Keys.IsZero():
		s.filter(at, steps)
	default:
		if step.Optional {
			s.follow(at, steps[1:])
		}
		for _, child := range s.children(at, step) {
			s.filter(child, steps)
		}
	}
}

// descend stays out of the objects that fail the step's tests.
func (s *search) descend(at *Match, steps []Step) {
	isLeaf := at.Kind() < jsondoc.Array
	if at.Kind() == jsondoc.Object && !steps[0].Passes(at.Value) {
		return
	}
	if len(steps) > 1 && !isLeaf || len(steps) == 1 && (at.Kind() == jsondoc.String || at.Kind() == jsondoc.Number) {
		s.follow(at, steps[1:])
	}
	step := steps[0]
	step.Deep = len(steps) > 1 // only then can children skip the leaves
	for _, child := range s.children(at, &step) {
		s.descend(child, steps)
	}
}

func (s *search) filter(at *Match, steps []Step) {
	candidates := []*Match{at}
	if steps[0].HasTests() && at.Kind() == jsondoc.Array {
		candidates = s.children(at, &Step{Keys: Keys{any: true}})
	}
	for _, candidate := range candidates {
		if steps[0].Passes(candidate.Value) {
			s.follow(candidate, steps[1:])
		}
	}
}

func (s *search) children(parent *Match, step *Step) (picked []*Match) {
	isList := parent.Kind() == jsondoc.Array
	narrowed := s.record.Exists() && (isList || step.Keys.any && !step.Deep) && parent.Value != s.record && parent.Contains(s.record)
	index := -1
	for child := range parent.Children() {
		if index++; step.Deep && child.Kind() < jsondoc.Array || narrowed && !child.Contains(s.record) {
			continue
		}
		key, rank := parent.Key, 1
		if !isList {
			key = Key(child.Name())
			rank = step.Keys.rank(key)
		} else if !step.Keys.any {
			rank = step.Keys.exact[strconv.Itoa(index)]
		}
		if rank > 0 {
			picked = append(picked, &Match{child, key, parent, rank})
		}
	}
	if !step.Keys.any {
		slices.SortStableFunc(picked, func(a, b *Match) int { return a.rank - b.rank })
	}
	return picked
}

// HasTests reports whether the step has tests in brackets.
func (s *Step) HasTests() bool { return s.tests != nil }

// Passes reports whether a value passes all of the step's tests.
func (s *Step) Passes(value jsondoc.Value) bool {
	for _, t := range s.tests {
		if slices.ContainsFunc(t.path.Find(Top(value)), func(m *Match) bool { return m.Exists() && (t.values.any || t.values.Has(Key(m.Written()))) }) == t.negated {
			return false
		}
	}
	return true
}
