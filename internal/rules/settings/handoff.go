package settings

import (
	"errors"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// HandoffCall says how to reach a person through the agent's own tool, and when.
type HandoffCall struct {
	Tool      string           `yaml:"tool"`
	Arguments HandoffArguments `yaml:"arguments"`
	// After is how many stops in a row a customer has had when the next becomes a handoff. Zero is never.
	After int `yaml:"after"`
}

// HandoffArguments is a JSON object, in whose strings $reason stands for why the customer is handed over.
type HandoffArguments string

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *HandoffArguments) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("must be a group of values, like {urgency: high, reason: $reason}")
	}
	encoded, err := ToJSON(node)
	*a = HandoffArguments(encoded)
	return err
}

// Fill returns the arguments with the reason in them. They are absent if none are set.
func (a HandoffArguments) Fill(reason string) jsondoc.Value {
	filled, _ := jsondoc.ParseString(fill(string(a), "$reason", reason))
	return filled
}
