package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// File is a parsed policy.yaml.
type File struct {
	// Default applies to every agent that isn't in Agents.
	Default *Settings
	// Agents holds each agent's overrides, already merged with the top level.
	Agents map[string]*Settings
	// Warnings are what loads, and probably isn't what was meant.
	Warnings []Warning

	name string
	text []byte
	root *yaml.Node
}

// Layout is the shape of the file.
type Layout struct {
	Settings `yaml:",inline"`
	Agents   map[string]Settings `yaml:"agents"`
}

// Parse reads the clean text of a settings file, which may be empty.
func Parse(name string, text []byte) (*File, error) {
	root, err := ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	layout := Layout{Settings: *defaults()}
	warnings, err := decode(name, root, &layout)
	if err != nil {
		return nil, err
	}

	file := &File{Default: &layout.Settings, Agents: map[string]*Settings{}, Warnings: warnings, name: name, text: text, root: root}
	for agent := range layout.Agents {
		file.Agents[agent] = defaults()
		if err := merge(root, child(child(root, "agents"), agent)).Decode(file.Agents[agent]); err != nil {
			return nil, syntaxError(name, nil, err)
		}
	}
	return file, file.validate()
}

// Check runs check on every settings, and gives each mistake its line. The top level
// comes first, so that a mistake in it isn't reported again for every agent.
func (f *File) Check(check func(*Settings) []Mistake) error {
	var errs []error
	for _, agent := range append([]string{""}, slices.Sorted(maps.Keys(f.Agents))...) {
		settings, prefix := f.Default, []string(nil)
		if agent != "" {
			settings, prefix = f.Agents[agent], []string{"agents", agent}
		}
		for _, mistake := range check(settings) {
			path := slices.Concat(prefix, mistake.Path)
			errs = append(errs, fmt.Errorf("%s:%d: %s: %s", f.name, f.line(path), strings.Join(path, "."), mistake.Message))
		}
		if agent == "" && len(errs) > 0 {
			break
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}

// Mistake is a setting that is well formed but makes no sense.
type Mistake struct {
	Path    []string
	Message string
}

// line finds the key at path, or its nearest ancestor.
func (f *File) line(path []string) int {
	node, line := f.root, f.root.Line
	for _, key := range path {
		node = resolve(node)
		if index, err := strconv.Atoi(key); err == nil && node.Kind == yaml.SequenceNode && index < len(node.Content) {
			node = node.Content[index]
			line = node.Line
		} else if at := keyIndex(node, key); at >= 0 {
			line, node = node.Content[at].Line, node.Content[at+1]
		}
	}
	return line
}

// ParseYAML returns the one document in text. An empty text is an empty mapping.
func ParseYAML(name string, text []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for found := false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(name, text, err)
		case document.Content[0].Tag == "!!null":
		case found:
			return nil, fmt.Errorf(`%s:%d: a second document would be ignored; remove the "---" above it`, name, document.Content[0].Line)
		default:
			root, found = document.Content[0], true
		}
	}
}

// replacedWhole are groups that mean something only as a whole.
var replacedWhole = []string{"reply", "reply_as"}

// merge lays override over base, key by key. Lists are replaced whole.
func merge(base, override *yaml.Node) *yaml.Node {
	if override == nil || override.Tag == "!!null" {
		return base
	}
	base, override = resolve(base), resolve(override)
	if base.Kind != yaml.MappingNode || override.Kind != yaml.MappingNode {
		return override
	}
	merged := flatten(base)
	for pair := range slices.Chunk(flatten(override).Content, 2) {
		if at := keyIndex(merged, pair[0].Value); at >= 0 && slices.Contains(replacedWhole, pair[0].Value) && pair[1].Tag != "!!null" {
			merged.Content[at+1] = pair[1]
		} else if at >= 0 {
			merged.Content[at+1] = merge(merged.Content[at+1], pair[1])
		} else {
			merged.Content = append(merged.Content, pair...)
		}
	}
	return merged
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if at := keyIndex(mapping, key); at >= 0 {
		return resolve(mapping.Content[at+1])
	}
	return nil
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}
