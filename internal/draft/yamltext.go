package draft

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// plain copies the model's YAML without its anchors and comments, which could reach into the user's file.
func plain(node *yaml.Node) (*yaml.Node, error) {
	text, err := settings.ToJSON(node)
	if err != nil {
		return nil, err
	}
	copied, err := settings.ParseYAML("the answer", text)
	if err == nil {
		restyle(copied, 0)
	}
	return copied, err
}

// restyle drops JSON's quotes, and keeps only what is deep on one line.
func restyle(node *yaml.Node, depth int) {
	if depth < 2 || node.Kind == yaml.ScalarNode {
		node.Style = 0
	}
	for _, child := range node.Content {
		restyle(child, depth+1)
	}
}

func dump[T any](value T) (string, error) {
	text, err := yaml.Dump(value, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return string(text), err
}

// insertUnderRules edits the text, since writing a parsed file back would lose its layout.
func insertUnderRules(name string, text []byte, entries string) ([]byte, error) {
	root, err := settings.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(string(text)))
	if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last], "\n") {
		lines[last] += "\n"
	}
	at, indent := 0, 2
	for pair := range slices.Chunk(root.Content, 2) {
		if key, value := pair[0], pair[1]; key.Value == "rules" {
			if at = key.Line; len(value.Content) > 0 {
				indent = value.Content[0].Column - 1
			}
		}
	}
	if at == 0 {
		lines = append(lines, "rules:\n")
		at = len(lines)
	}
	var block strings.Builder
	for line := range strings.Lines(entries) {
		block.WriteString(strings.Repeat(" ", indent) + line)
	}
	edited := []byte(strings.Join(slices.Insert(lines, at, block.String()), ""))
	if _, err := settings.ParseYAML(name, edited); err != nil {
		return nil, fmt.Errorf(`%s: rules can't be added: write "rules:" on a line of its own, with no braces`, name)
	}
	return edited, nil
}
