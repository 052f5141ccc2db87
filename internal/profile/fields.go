package profile

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Field finds values. It may be written as its path alone.
type Field struct {
	Path jsonpath.Path `yaml:"field"`
	// Matches keeps only the texts that match. If it has a group, the value is that part of the text.
	Matches Pattern `yaml:"matches,omitempty"`
	// Except leaves out the values that match.
	Except Pattern `yaml:"except,omitempty"`
	Unit   Unit    `yaml:"unit,omitempty"`
	Source Source  `yaml:"-"`
}

// Fields are the ways to find one thing, the most preferred first. They may be written as the only one.
type Fields []Field

// none is written for Fields that are known to find nothing.
const none = "none"

// None reports whether the thing is declared not to exist, as in "destination: none".
func (fs Fields) None() bool { return len(fs) > 0 && fs[0].isNone() }

func (f *Field) isNone() bool { return f.Path.String() == none }

// Declared reports whether the user's policy gave the fields.
func (fs Fields) Declared() bool { return len(fs) > 0 && fs[0].Source == Policy }

// Found is a value that a Field found.
type Found struct {
	*jsonpath.Match
	// Text is the value as text, or the part of it that the pattern picked.
	Text string
	By   *Field
}

// Find returns what the field finds, apart from nulls. See jsonpath.Path.FindBeside for record, which may be nil.
func (f *Field) Find(from *jsonpath.Match, record *jsonpath.Match) (found []Found) {
	if f.isNone() {
		return nil
	}
	for _, match := range f.Path.FindBeside(from, record) {
		for _, text := range f.textsIn(match) {
			if !f.Except.Finds(text) {
				found = append(found, Found{match, text, f})
			}
		}
	}
	return found
}

func (f *Field) textsIn(match *jsonpath.Match) (texts []string) {
	switch {
	case !match.Exists():
		return nil
	case match.Kind() >= jsondoc.Array && f.Matches.Regexp == nil:
		return []string{""}
	case match.Kind() >= jsondoc.Array:
		return nil
	}
	text := strings.TrimSpace(match.Written())
	if f.Matches.Regexp == nil || f.Matches.NumSubexp() == 0 && f.Matches.MatchString(f.Source.reads(text)) {
		return []string{text}
	} else if f.Matches.NumSubexp() > 0 {
		for _, groups := range f.Matches.FindAllStringSubmatch(f.Source.reads(text), -1) {
			if groups[1] != "" {
				texts = append(texts, groups[1])
			}
		}
	}
	return texts
}

// All returns what any of the fields finds in a document.
func (fs Fields) All(document jsondoc.Value) (found []Found) {
	top := jsonpath.Top(document)
	for i := range fs {
		found = append(found, fs[i].Find(top, nil)...)
	}
	return found
}

// First returns the values of the first field that finds any in a document.
func (fs Fields) First(document jsondoc.Value) []Found {
	top := jsonpath.Top(document)
	for i := range fs {
		if found := fs[i].Find(top, nil); found != nil {
			return found
		}
	}
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (fs *Fields) UnmarshalYAML(node *yaml.Node) error {
	*fs = Fields{}
	items := names.Items(node)
	for _, item := range items {
		var field Field
		var err error
		switch {
		case item.Kind == yaml.MappingNode:
			err = item.Decode(&field)
		case item.Value == none && len(items) > 1:
			err = errors.New(`"none" stands alone`)
		case !strings.Contains(item.Value, "[") && strings.Contains(item.Value, ","):
			err = errors.New("holds a comma; write several paths as [a, b]")
		default:
			err = field.Path.UnmarshalYAML(item)
		}
		if err != nil {
			return err
		}
		*fs = append(*fs, field)
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (fs Fields) MarshalYAML() (any, error) {
	items := make([]any, len(fs))
	for i, field := range fs {
		if items[i] = field; field.Matches.Regexp == nil && field.Except.Regexp == nil && field.Unit == "" {
			items[i] = field.Path
		}
	}
	if len(items) == 1 {
		return items[0], nil
	}
	return items, nil
}

// Pattern is a regular expression in RE2 syntax. The zero Pattern is unset.
type Pattern struct{ *regexp.Regexp }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Value == "" {
		return errors.New("must be a regular expression")
	}
	p.Regexp, err = regexp.Compile(node.Value)
	return err
}

// MarshalYAML implements yaml.Marshaler.
func (p Pattern) MarshalYAML() (any, error) { return p.String(), nil }

// IsZero reports whether the pattern is unset.
func (p Pattern) IsZero() bool { return p.Regexp == nil }

// Finds reports whether the pattern is set, and matches.
func (p Pattern) Finds(text string) bool { return p.Regexp != nil && p.MatchString(text) }
