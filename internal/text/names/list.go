package names

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"
)

// List is a list of names or texts. In YAML it may be written as its only item.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	*l = List{}
	for _, item := range Items(node) {
		if item.Kind != yaml.ScalarNode || item.Value == "" {
			return errors.New("must be text, or a list of texts")
		}
		*l = append(*l, item.Value)
	}
	return nil
}

// Items returns the items of a YAML list, or the value that stands for a list of one, with aliases followed.
func Items(node *yaml.Node) (items []*yaml.Node) {
	written := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		written = node.Content
	}
	for _, item := range written {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		items = append(items, item)
	}
	return items
}

// HasName reports whether the list holds name, in any style, with or without its namespace.
func (l List) HasName(name string) bool {
	spellings := []string{Snake(name), Snake(Bare(name))}
	return slices.ContainsFunc(l, func(listed string) bool { return slices.Contains(spellings, Snake(listed)) })
}

// Covers reports whether the list names this one, or holds a pattern that it fits.
func (l List) Covers(name string) bool {
	return slices.ContainsFunc(l, func(listed string) bool { return Match(listed, name) })
}
