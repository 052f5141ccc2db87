package profile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Outcome recognises a result by one of its fields or, without Field, by the whole of it.
type Outcome struct {
	Field   jsonpath.Path `yaml:"field,omitempty"`
	Equals  names.List    `yaml:"equals,omitempty,flow"`
	Matches Pattern       `yaml:"matches,omitempty"`
	// Except leaves out the values that match it.
	Except Pattern `yaml:"except,omitempty"`
	// And must all hold too.
	And Outcomes `yaml:"and,omitempty"`
	// Only lists the keys that the result's values may have. Any other might change its meaning.
	Only   jsonpath.Keys `yaml:"only,omitempty"`
	Source Source        `yaml:"-"`
}

// Outcomes recognise a result that any of them does. They may be written as the only one.
type Outcomes []Outcome

// Declared reports whether the user's policy gave the outcomes.
func (os Outcomes) Declared() bool { return len(os) > 0 && os[0].Source == Policy }

// Exclusive reports whether the user's policy says that no other result is of this outcome. One that has "only" speaks for its own shape alone.
func (os Outcomes) Exclusive() bool {
	return slices.ContainsFunc(os, func(o Outcome) bool { return o.Source == Policy && o.Only.IsZero() })
}

// Hold reports whether any of the outcomes holds.
func (os Outcomes) Hold(result jsondoc.Value) bool {
	return slices.ContainsFunc(os, func(o Outcome) bool { return o.Holds(result, nil) })
}

// Holds reports whether a result is of this outcome. If disguise is given, a text must also match in the form that it returns.
func (o *Outcome) Holds(result jsondoc.Value, disguise func(string) string) bool {
	return o.Field.LeadsTo(jsonpath.Top(result), func(m *jsonpath.Match) bool {
		text := o.Source.reads(strings.TrimSpace(m.Written()))
		return m.Kind() != jsondoc.Absent && o.accepts(text) && (disguise == nil || m.Kind() < jsondoc.String || o.accepts(disguise(text)))
	}) && !slices.ContainsFunc(o.And, func(also Outcome) bool { return !also.Holds(result, disguise) }) &&
		(o.Only.IsZero() || !slices.ContainsFunc(Keys(result), func(key string) bool { return !o.Only.Has(key) }))
}

func (o *Outcome) accepts(text string) bool {
	isEqual := func(want string) bool { return strings.EqualFold(want, text) }
	return (o.Matches.Finds(text) || slices.ContainsFunc(o.Equals, isEqual)) && !o.Except.Finds(text)
}

// Keys lists, sorted, the keys under which a result holds anything but other keys. One that is data, such as an id, is "data_key".
func Keys(result jsondoc.Value) []string {
	keys := map[string]bool{}
	addKeys(keys, "", result)
	return slices.Sorted(maps.Keys(keys))
}

// IsPlainKey tells a key that a programmer chose from one that is data, such as an id, an email or a sentence.
func IsPlainKey(key string) bool {
	const longest, mostDigits = 48, 2
	digits := 0
	for _, r := range key {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	return key != "" && len(key) <= longest && digits <= mostDigits && strings.Count(key, " ") < 3 && strings.LastIndexByte(key, '@') <= 0 && !strings.ContainsAny(key, "\n<>")
}

func addKeys(keys map[string]bool, key string, value jsondoc.Value) {
	if key != "" && (value.Kind() < jsondoc.Array || value.Empty()) {
		keys[key] = true
	}
	for child := range value.Children() {
		if value.Kind() == jsondoc.Object {
			if key = names.Snake(child.Name()); key == "" || !IsPlainKey(child.Name()) {
				key = "data_key"
			}
		}
		addKeys(keys, key, child)
	}
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (os *Outcomes) UnmarshalYAML(node *yaml.Node) error {
	*os = Outcomes{}
	for _, item := range names.Items(node) {
		var outcome Outcome
		if item.Kind != yaml.MappingNode {
			return errors.New("must be written like {field: status, equals: approved}")
		} else if err := item.Decode(&outcome); err != nil {
			return err
		} else if (outcome.Equals == nil) == outcome.Matches.IsZero() {
			return errors.New(`needs either "equals" or "matches"`)
		}
		*os = append(*os, outcome)
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (os Outcomes) MarshalYAML() (any, error) {
	if len(os) == 1 {
		return os[0], nil
	}
	return []Outcome(os), nil
}
