package jsonpath

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Match is a value, and the way to it from the top of its document.
type Match struct {
	jsondoc.Value
	// Key is the nearest key above the value, in snake case. A list's items have the list's.
	Key    string
	Parent *Match
	// unkeyed keeps the members of an object that are not records under their ids.
	unkeyed *[]jsondoc.Value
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

// Leaves yields the value itself or, from a list or an object, every text and number in it.
func (m *Match) Leaves() iter.Seq[*Match] {
	return func(yield func(*Match) bool) { run(search{yield: yield}, place{m.Value, m}, everyLeaf.Steps) }
}

var everyLeaf = Path{Steps: []Step{{Keys: Keys{any: true}, Deep: true}}}

// Find returns the values that the path leads to, nulls among them.
func (p Path) Find(from *Match) []*Match { return p.FindBeside(from, nil) }

// FindBeside is Find, but in a list that holds record it keeps to record's own item.
// So orders.*.total, beside one of several orders, is that order's total.
func (p Path) FindBeside(from *Match, record *Match) []*Match {
	found, _ := run(search{record: record}, place{from.Value, from}, p.Steps)
	if len(found) < 2 || !slices.ContainsFunc(p.Steps[:len(p.Steps)-1], func(step Step) bool { return step.Optional || step.Deep }) {
		return found
	}
	// Such steps may reach one value in two ways.
	seen := make(map[jsondoc.Value]bool, len(found))
	return slices.DeleteFunc(found, func(m *Match) (again bool) {
		again, seen[m.Value] = seen[m.Value], true
		return again
	})
}

// LeadsTo reports whether the path leads to a value that is wanted. It keeps none of them.
func (p Path) LeadsTo(from *Match, wanted func(*Match) bool) bool {
	_, ended := run(search{yield: func(m *Match) bool { return !wanted(m) }}, place{from.Value, from}, p.Steps)
	return !ended
}

// NeedsKey reports whether the path is sure to find nothing in a value that has no keys.
func (p Path) NeedsKey() bool { return anyNeedsMember(p.Steps) }

// run reports whether the search got to the end. So do the methods of a search.
func run(begun search, from place, steps []Step) (found []*Match, ended bool) {
	s := searches.Get().(*search)
	begun.trail = s.trail
	begun.trail = append(begun.trail, from)
	*s = begun
	ended = s.follow(from.Value, steps)
	found = s.found
	clear(s.trail)
	*s = search{trail: s.trail[:0]}
	searches.Put(s)
	return found, ended
}

type search struct {
	record *Match
	// found collects the matches, unless yield takes them.
	found []*Match
	yield func(*Match) bool
	// wanted stands in for yield in a test, which ends at the first of these values and needs no match.
	wanted *Keys
	// trail is the way to the value in hand.
	trail []place
}

var searches = sync.Pool{New: func() any { return new(search) }}

// place gets its match only once something is found in it, so that a search takes no memory for what it passes.
type place struct {
	jsondoc.Value
	match *Match
}

func (s *search) matchAt(depth int) *Match {
	at := &s.trail[depth]
	if at.match == nil {
		parent := s.matchAt(depth - 1)
		at.match = &Match{Value: at.Value, Key: parent.Key, Parent: parent}
		if parent.Kind() == jsondoc.Object {
			at.match.Key = Key(at.Name())
		}
	}
	return at.match
}

type visitor func(*search, jsondoc.Value, []Step) bool

func (s *search) enter(child jsondoc.Value, steps []Step, visit visitor) bool {
	depth := len(s.trail)
	s.trail = append(s.trail, place{Value: child})
	ended := visit(s, child, steps)
	s.trail[depth] = place{}
	s.trail = s.trail[:depth]
	return ended
}

func (s *search) follow(at jsondoc.Value, steps []Step) bool {
	switch {
	case len(steps) == 0 && s.wanted != nil:
		return !at.Exists() || !s.wanted.any && !s.wanted.Has(Key(at.Written()))
	case len(steps) == 0 && s.yield == nil:
		s.found = append(s.found, s.matchAt(len(s.trail)-1))
		return true
	case len(steps) == 0:
		return s.yield(s.matchAt(len(s.trail) - 1))
	case steps[0].Deep:
		return s.descend(at, steps)
	case steps[0].Keys.IsZero():
		return s.filter(at, steps)
	}
	return (!steps[0].Optional || s.follow(at, steps[1:])) && s.children(at, &steps[0], steps, (*search).filter)
}

// descend stays out of the objects that fail the step's tests.
func (s *search) descend(at jsondoc.Value, steps []Step) bool {
	kind := at.Kind()
	switch {
	case kind < jsondoc.Array:
		return len(steps) > 1 || kind < jsondoc.Number || s.follow(at, nil)
	case kind == jsondoc.Object && !steps[0].passesBeside(at, s.record):
		return true
	}
	return (len(steps) == 1 || s.follow(at, steps[1:])) && s.children(at, &steps[0], steps, (*search).descend)
}

var everyItem = Step{Keys: Keys{any: true}}

func (s *search) filter(at jsondoc.Value, steps []Step) bool {
	if steps[0].HasTests() && at.Kind() == jsondoc.Array {
		return s.children(at, &everyItem, steps, (*search).test)
	}
	return s.test(at, steps)
}

func (s *search) test(at jsondoc.Value, steps []Step) bool {
	return !steps[0].passesBeside(at, s.record) || s.follow(at, steps[1:])
}

// children visits those that a step picks, the most preferred first.
func (s *search) children(parent jsondoc.Value, step *Step, steps []Step, visit visitor) bool {
	isList, skipsLeaves := parent.Kind() == jsondoc.Array, step.Deep && len(steps) > 1
	if isList && (!step.Keys.picksItems() || needMember(steps) && !MayHaveKeys(parent)) {
		return true
	}
	item, picked := s.itemOfRecord(parent), make([]ranked, 0, 4)
	// A test looks at all that a value holds, but for other records under their ids.
	if item != nil && s.wanted != nil && !isKeyed(item.Value) {
		item = nil
	}
	// Going straight to the record's own item spares passing all the others, for each record of a long list.
	if item != nil && isList && step.Keys.any {
		return skipsLeaves && item.Kind() < jsondoc.Array || s.enter(item.Value, steps, visit)
	}
	ownOnly := item != nil && (isList || step.Keys.any && !skipsLeaves)
	consider := func(child jsondoc.Value, index int) bool {
		if skipsLeaves && child.Kind() < jsondoc.Array || ownOnly && child != item.Value {
			return true
		}
		rank := step.Keys.rankChild(child, isList, index)
		if rank > 0 && !step.Keys.any {
			picked = append(picked, ranked{child, rank})
		}
		return rank <= 0 || !step.Keys.any || s.enter(child, steps, visit)
	}
	if !eachChild(parent, item, consider) {
		return false
	}
	slices.SortStableFunc(picked, func(a, b ranked) int { return a.rank - b.rank })
	return !slices.ContainsFunc(picked, func(child ranked) bool { return !s.enter(child.Value, steps, visit) })
}

// eachChild leaves out the other records beside an item that stands under its id.
func eachChild(parent jsondoc.Value, item *Match, yield func(child jsondoc.Value, index int) bool) bool {
	if item != nil && isKeyed(item.Value) {
		return yield(item.Value, 0) && !slices.ContainsFunc(item.Parent.unkeyedMembers(), func(member jsondoc.Value) bool { return !yield(member, 0) })
	}
	index := -1
	for child := range parent.Children() {
		if index++; !yield(child, index) {
			return false
		}
	}
	return true
}

// itemOfRecord returns the child that holds the search's record, or nil.
func (s *search) itemOfRecord(parent jsondoc.Value) *Match {
	for at := s.record; at != nil && at.Parent != nil; at = at.Parent {
		if at.Parent.Value == parent {
			return at
		}
	}
	return nil
}

// isKeyed reports whether a member is a record under its id, as in {"A1": {…}, "A2": {…}}. Such records are kept apart as a list's are.
func isKeyed(member jsondoc.Value) bool {
	return member.Kind() == jsondoc.Object && strings.ContainsAny(member.Name(), "0123456789")
}

func (m *Match) unkeyedMembers() []jsondoc.Value {
	if m.unkeyed == nil {
		m.unkeyed = new(slices.DeleteFunc(slices.Collect(m.Children()), isKeyed))
	}
	return *m.unkeyed
}

// MayHaveKeys is false for a value with no key anywhere in it, such as a list of numbers. It errs toward yes.
func MayHaveKeys(value jsondoc.Value) bool { return bytes.IndexByte(value.Raw(), ':') >= 0 }

// needMember reports whether the first step's tests, or the steps after it, are sure to find nothing where there are no keys.
func needMember(steps []Step) bool {
	return !steps[0].Deep && steps[0].testsMember() || anyNeedsMember(steps[1:])
}

func anyNeedsMember(steps []Step) bool {
	for i := range steps {
		if step := &steps[i]; step.needsChild() && !step.Keys.picksItems() || !step.Deep && !step.Optional && step.testsMember() {
			return true
		}
	}
	return false
}

func (s *Step) testsMember() bool {
	for i := range s.tests {
		if t := &s.tests[i]; !t.negated && anyNeedsMember(t.path.Steps) {
			return true
		}
	}
	return false
}

type ranked struct {
	jsondoc.Value
	rank int
}

// HasTests reports whether the step has tests in brackets.
func (s *Step) HasTests() bool { return s.tests != nil }

// Passes reports whether a value passes all of the step's tests.
func (s *Step) Passes(value jsondoc.Value) bool { return s.passesBeside(value, nil) }

func (s *Step) passesBeside(value jsondoc.Value, record *Match) bool {
	for i := range s.tests {
		if t := &s.tests[i]; t.finds(value, record) == t.negated {
			return false
		}
	}
	return true
}

func (t *test) finds(value jsondoc.Value, record *Match) bool {
	steps := t.path.Steps
	if len(steps) > 0 && steps[0].needsChild() && (value.Kind() < jsondoc.Array || value.Empty()) {
		return false
	}
	_, ended := run(search{wanted: &t.values, record: record}, place{Value: value}, steps)
	return !ended
}

func (s *Step) needsChild() bool { return !s.Deep && !s.Optional && !s.Keys.IsZero() }
