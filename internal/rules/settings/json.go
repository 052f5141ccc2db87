package settings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// ToJSON encodes a YAML value. Numbers keep their digits, and what JSON wouldn't
// take for a number stays text, such as the zip code 02134 or a date.
func ToJSON(node *yaml.Node) ([]byte, error) {
	// The library rejects an anchor that holds itself or that expands without bound.
	var expanded any
	if err := node.Decode(&expanded); err != nil {
		return nil, fmt.Errorf("line %d: %s", node.Line, messageOf(err))
	}
	return toJSON(node), nil
}

func toJSON(node *yaml.Node) []byte {
	switch node = resolve(node); {
	case node.Kind == yaml.SequenceNode:
		var items [][]byte
		for _, item := range node.Content {
			items = append(items, toJSON(item))
		}
		return jsondoc.NewArray(items...)
	case node.Kind == yaml.MappingNode:
		var members []jsondoc.Member
		for pair := range slices.Chunk(flatten(node).Content, 2) {
			members = append(members, jsondoc.Set(pair[0].Value, toJSON(pair[1])))
		}
		return jsondoc.NewObject(members...)
	case node.Tag == "!!null":
		return []byte("null")
	case node.Tag == "!!bool":
		return []byte(strings.ToLower(node.Value))
	case (node.Tag == "!!int" || node.Tag == "!!float") && json.Valid([]byte(node.Value)):
		return []byte(node.Value)
	}
	return jsondoc.Quote(node.Value)
}

// flatten spells out a mapping's "<<" keys. Its own keys outrank them, and earlier ones outrank later.
func flatten(mapping *yaml.Node) *yaml.Node {
	flat := &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line}
	var inherited []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch value := resolve(pair[1]); {
		case pair[0].Tag != "!!merge":
			flat.Content = append(flat.Content, pair...)
		case value.Kind == yaml.SequenceNode:
			inherited = append(inherited, value.Content...)
		default:
			inherited = append(inherited, value)
		}
	}
	for _, parent := range inherited {
		for pair := range slices.Chunk(flatten(resolve(parent)).Content, 2) {
			if keyIndex(flat, pair[0].Value) < 0 {
				flat.Content = append(flat.Content, pair...)
			}
		}
	}
	return flat
}

// ParseTime reads a time as people and logs write it. One with no zone is UTC.
func ParseTime(text string) (time.Time, error) {
	written := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.Parse(layout, written); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2025-03-01T15:00:00Z or 2025-03-01", text)
}
