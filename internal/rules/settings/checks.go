package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Checks make a rule without Rego. Their JSON form is what the Rego library takes.
type Checks struct {
	// Tool or Role picks the calls that are checked.
	Tool Strings `yaml:"tool" json:"tool,omitempty"`
	Role Roles   `yaml:"role" json:"role,omitempty"`

	Verified  bool                 `yaml:"verified" json:"verified,omitempty"`
	Confirmed bool                 `yaml:"confirmed" json:"confirmed,omitempty"`
	After     *After               `yaml:"after" json:"after,omitempty"`
	Arguments map[string]Condition `yaml:"arguments" json:"arguments,omitempty"`
	MaxCalls  *int                 `yaml:"max_calls" json:"max_calls,omitempty"`
	Per       Strings              `yaml:"per" json:"per,omitempty"`

	Phrases  Strings `yaml:"phrases" json:"phrases,omitempty"`
	Patterns Strings `yaml:"patterns" json:"patterns,omitempty"`
}

// OnCalls reports whether any check is about a tool call.
func (c *Checks) OnCalls() bool {
	return c.Verified || c.Confirmed || c.After != nil || len(c.Arguments) > 0 || c.MaxCalls != nil
}

// OnText reports whether any check is about a reply's text.
func (c *Checks) OnText() bool { return len(c.Phrases)+len(c.Patterns) > 0 }

// Declared reports whether the settings define a rule, and don't only adjust one.
func (c *Checks) Declared() bool { return c.OnCalls() || c.OnText() || len(c.Tool)+len(c.Role) > 0 }

// After names the call that must have succeeded first.
type After struct {
	Tool  Strings              `yaml:"tool" json:"tool"`
	Same  Links                `yaml:"same" json:"same,omitempty"`
	Where map[string]Condition `yaml:"where" json:"where,omitempty"`
}

// Condition is what the values at a path must meet.
type Condition struct {
	AtMost   *Operand `yaml:"at_most" json:"at_most,omitempty"`
	AtLeast  *Operand `yaml:"at_least" json:"at_least,omitempty"`
	Equals   *Operand `yaml:"equals" json:"equals,omitempty"`
	OneOf    *Operand `yaml:"one_of" json:"one_of,omitempty"`
	NoneOf   *Operand `yaml:"none_of" json:"none_of,omitempty"`
	MaxItems *int     `yaml:"max_items" json:"max_items,omitempty"`
	Optional bool     `yaml:"optional" json:"optional,omitempty"`
}

// Operand is a value, a list of values, or {result: PATH} for a field of the earlier result.
type Operand struct {
	result   string
	literals [][]byte
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (o *Operand) UnmarshalYAML(node *yaml.Node) error {
	*o = Operand{}
	if node.Kind == yaml.MappingNode {
		if path := child(node, "result"); path != nil && path.Value != "" && len(node.Content) == 2 {
			o.result = path.Value
			return nil
		}
		return errors.New("a field of the earlier result is written {result: PATH}")
	}
	for _, item := range itemsOf(node) {
		if item = resolve(item); item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return errors.New("must be a value, a list of values, or {result: PATH}")
		}
		o.literals = append(o.literals, toJSON(item))
	}
	if len(o.literals) == 0 {
		return errors.New("the list is empty")
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (o *Operand) MarshalJSON() ([]byte, error) {
	if o.result != "" {
		return json.Marshal(map[string]string{"result": o.result})
	}
	return jsondoc.NewArray(o.literals...), nil
}

func (o *Operand) isNumber() bool {
	if len(o.literals) != 1 {
		return o.result != ""
	}
	digits := strings.TrimPrefix(string(o.literals[0]), "-")
	return plainAmount.MatchString(digits) && !likelyThousands.MatchString(digits)
}

// Links maps arguments of a call to their paths in an earlier call. A name alone stands for both.
type Links map[string]string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *Links) UnmarshalYAML(node *yaml.Node) error {
	*l = Links{}
	var paths Strings
	if node.Kind == yaml.MappingNode {
		if node.Decode((*map[string]string)(l)) == nil && !slices.Contains(slices.Collect(maps.Values(*l)), "") {
			return nil
		}
	} else if paths.UnmarshalYAML(node) == nil {
		for _, path := range paths {
			(*l)[path] = path
		}
		return nil
	}
	return errors.New("must be an argument, a list of them, or {ARGUMENT: its path in the earlier call}")
}

// Roles is a list, which may be written as its only item.
type Roles []Role

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Roles) UnmarshalYAML(node *yaml.Node) error {
	*r = nil
	for _, item := range itemsOf(node) {
		role := Role(resolve(item).Value)
		if !slices.Contains(role.Choices(), string(role)) {
			return fmt.Errorf("unknown value %q; %s", role, names.Suggest(string(role), role.Choices()))
		}
		*r = append(*r, role)
	}
	return nil
}

func itemsOf(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func (f *faults) checkRule(name string, rule Rule) {
	if !rule.Declared() {
		f.unless(rule.Per == nil, `needs "max_calls"`, "rules", name, "per")
		return
	}
	at := func(keys ...string) []string { return append([]string{"rules", name}, keys...) }
	picks := len(rule.Tool)+len(rule.Role) > 0
	f.unless(ValidName(name), badName, at()...)
	f.unless(rule.OnCalls() || !picks || rule.Action == Off, `checks no call: add "after", "arguments", "max_calls", "verified" or "confirmed"`, at()...)
	f.unless(picks || !rule.OnCalls(), `needs "tool" or "role", to say which calls it checks`, at()...)
	f.unless(len(rule.Tool) == 0 || len(rule.Role) == 0, `takes "tool" or "role", not both`, at()...)
	f.unless(rule.Action != Redact || !rule.OnCalls(), "only text can be redacted, and this rule checks calls", at("action")...)
	f.unless(rule.MaxCalls == nil || *rule.MaxCalls >= 0, "can't be negative", at("max_calls")...)
	f.unless(rule.Per == nil || rule.MaxCalls != nil, `needs "max_calls"`, at("per")...)
	f.unless(!strings.Contains(strings.Join(rule.Per, ""), "*"), oneValue, at("per")...)
	for _, phrase := range rule.Phrases {
		f.unless(strings.TrimSpace(phrase) != "", "a phrase is blank", at("phrases")...)
	}
	for _, pattern := range rule.Patterns {
		_, err := regexp.Compile(pattern)
		f.unless(err == nil, fmt.Sprint(err), at("patterns")...)
	}
	for path, condition := range rule.Arguments {
		f.checkCondition(condition, rule.After != nil, at("arguments", path))
	}
	if rule.After == nil {
		return
	}
	f.unless(len(rule.After.Tool) > 0, "is required", at("after", "tool")...)
	for ours, theirs := range rule.After.Same {
		f.unless(!strings.Contains(ours, "*"), oneValue, at("after", "same")...)
		f.unless(isPath(theirs), badPath, at("after", "same")...)
	}
	for path, condition := range rule.After.Where {
		f.checkCondition(condition, true, at("after", "where", path))
	}
}

const (
	oneValue = "each argument here must be one value, so its path can't hold *"
	badPath  = "a path is written like items.0.price or items.*.price, with * at most twice"
)

var pathSyntax = regexp.MustCompile(`^(\*|[^.*\[\]]+)(\.(\*|[^.*\[\]]+))*$`)

func isPath(path string) bool { return pathSyntax.MatchString(path) && strings.Count(path, "*") <= 2 }

func (f *faults) checkCondition(c Condition, hasEarlier bool, path []string) {
	f.unless(isPath(path[len(path)-1]), badPath, path...)
	f.unless(c != Condition{Optional: c.Optional}, `needs "at_most", "at_least", "equals", "one_of", "none_of" or "max_items"`, path...)
	operands := map[string]*Operand{"at_most": c.AtMost, "at_least": c.AtLeast, "equals": c.Equals, "one_of": c.OneOf, "none_of": c.NoneOf}
	for key, operand := range operands {
		if operand == nil {
			continue
		}
		at := append(slices.Clone(path), key)
		f.unless(operand.result == "" || hasEarlier, `needs "after" in this rule, to say whose result is meant`, at...)
		f.unless(operand.result == "" || isPath(operand.result), badPath, at...)
		f.unless(!strings.HasPrefix(key, "at_") || operand.isNumber(),
			"must be {result: PATH} or a number like 1500 or 99.50, with no symbol or thousands separator", at...)
	}
}
