package settings

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Checks make a rule without Rego. Their JSON form is what the Rego library takes.
type Checks struct {
	// Tool or Role picks the calls that are checked.
	Tool names.List `yaml:"tool" json:"tool,omitempty"`
	Role Roles      `yaml:"role" json:"role,omitempty"`

	// When and Unless narrow them.
	When   Conditions `yaml:"when" json:"when,omitempty"`
	Unless Conditions `yaml:"unless" json:"unless,omitempty"`

	Verified    bool                `yaml:"verified" json:"verified,omitempty"`
	Confirmed   bool                `yaml:"confirmed" json:"confirmed,omitempty"`
	After       *After              `yaml:"after" json:"after,omitempty"`
	Arguments   Conditions          `yaml:"arguments" json:"arguments,omitempty"`
	MaxCalls    *int                `yaml:"max_calls" json:"max_calls,omitempty"`
	MaxAttempts *int                `yaml:"max_attempts" json:"max_attempts,omitempty"`
	MaxSum      map[string]*Operand `yaml:"max_sum" json:"max_sum,omitempty"`
	Per         names.List          `yaml:"per" json:"per,omitempty"`

	Phrases  names.List `yaml:"phrases" json:"phrases,omitempty"`
	Patterns names.List `yaml:"patterns" json:"patterns,omitempty"`
}

// OnCalls reports whether any check is about a tool call.
func (c *Checks) OnCalls() bool {
	return c.Verified || c.Confirmed || c.After != nil || len(c.Arguments) > 0 || c.Counts()
}

// Counts reports whether any check adds this call to the earlier ones.
func (c *Checks) Counts() bool { return c.MaxCalls != nil || c.MaxAttempts != nil || len(c.MaxSum) > 0 }

// ArgumentPaths lists the paths that the checks read in a call's arguments.
func (c *Checks) ArgumentPaths() []string {
	paths := slices.AppendSeq(slices.Clone(c.Per), maps.Keys(c.MaxSum))
	for _, conditions := range []Conditions{c.When, c.Unless, c.Arguments} {
		paths = slices.AppendSeq(paths, maps.Keys(conditions))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return sourceOf(path) != "" })
}

// QuotesContext reports whether a failed check may show a value of the context. No reason shows When or Unless.
func (c *Checks) QuotesContext() bool {
	return c.Arguments.readContext() || c.After != nil && c.After.Where.readContext() ||
		slices.ContainsFunc(slices.Collect(maps.Values(c.MaxSum)), (*Operand).isFromContext)
}

// OnText reports whether any check is about a reply's text.
func (c *Checks) OnText() bool { return len(c.Phrases)+len(c.Patterns) > 0 }

// Declared reports whether the settings define a rule, and don't only adjust one.
func (c *Checks) Declared() bool { return c.OnCalls() || c.OnText() || len(c.Tool)+len(c.Role) > 0 }

// After names the call that must have succeeded first.
type After struct {
	Tool  names.List `yaml:"tool" json:"tool"`
	Same  Links      `yaml:"same" json:"same,omitempty"`
	Where Conditions `yaml:"where" json:"where,omitempty"`
}

// Links maps arguments of a call to their paths in an earlier call. A name alone stands for both.
type Links map[string]string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *Links) UnmarshalYAML(node *yaml.Node) error {
	*l = Links{}
	var paths names.List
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
type Roles []profile.Role

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Roles) UnmarshalYAML(node *yaml.Node) error {
	*r = nil
	for _, item := range names.Items(node) {
		role := profile.Role(resolve(item).Value)
		if !slices.Contains(role.Choices(), string(role)) {
			return fmt.Errorf("unknown value %q; %s", role, names.Suggest(string(role), role.Choices()))
		}
		*r = append(*r, role)
	}
	return nil
}

func (m *mistakes) checkRule(name string, rule Rule) {
	at := func(keys ...string) []string { return append([]string{"rules", name}, keys...) }
	m.unless(rule.Per == nil || rule.Counts(), `needs "max_calls", "max_attempts" or "max_sum"`, at("per")...)
	for key, conditions := range map[string]Conditions{"when": rule.When, "unless": rule.Unless} {
		m.unless(conditions == nil || len(conditions) > 0, "needs a condition, such as {amount: {at_most: 10}}", at(key)...)
		m.unless(conditions == nil || rule.Declared(), "narrows the checks beside it, and there are none; it can't narrow a Rego rule", at(key)...)
		m.checkConditions(conditions, rule.After != nil, at(key))
		for path := range conditions {
			m.checkSource(path, at(key, path))
			m.unless(!rule.OnText() || sourceOf(path) == fromContext, "text has no arguments, so a rule on text can test only $context.PATH", at(key, path)...)
		}
	}
	if !rule.Declared() {
		return
	}
	picks := len(rule.Tool)+len(rule.Role) > 0
	m.unless(ValidName(name), badName, at()...)
	m.unless(rule.OnCalls() || !picks || rule.Action == Off,
		`checks no call: add "after", "arguments", "max_calls" (0 forbids the call), "max_attempts", "max_sum", "verified" or "confirmed"`, at()...)
	m.unless(picks || !rule.OnCalls(), `needs "tool" or "role", to say which calls it checks`, at()...)
	m.unless(len(rule.Tool) == 0 || len(rule.Role) == 0, `takes "tool" or "role", not both`, at()...)
	m.unless(rule.Action != Redact || !rule.OnCalls(), "only text can be redacted, and this rule checks calls", at("action")...)
	m.unless(rule.Action != Approve || !rule.OnText(), "only a call can be approved, and this rule checks text", at("action")...)
	m.unless(rule.MaxCalls == nil || *rule.MaxCalls >= 0, "can't be negative", at("max_calls")...)
	m.unless(rule.MaxAttempts == nil || *rule.MaxAttempts > 0, "must be at least 1", at("max_attempts")...)
	m.unless(!strings.Contains(strings.Join(rule.Per, ""), "*"), oneValue, at("per")...)
	m.unless(!slices.ContainsFunc(rule.Per, func(path string) bool { return sourceOf(path) != "" }), "takes only arguments", at("per")...)
	m.unless(rule.MaxSum == nil || len(rule.MaxSum) > 0, "needs an argument and its most, such as {gb: 2}", at("max_sum")...)
	for path, most := range rule.MaxSum {
		m.unless(isPath(path) && sourceOf(path) == "", "must be an argument; "+badPath, at("max_sum", path)...)
		m.unless(most != nil, "needs the most that the sum may be", at("max_sum", path)...)
		m.checkOperand(most, needsNumber, rule.After != nil, at("max_sum", path))
	}
	for _, phrase := range rule.Phrases {
		m.unless(strings.TrimSpace(phrase) != "", "a phrase is blank", at("phrases")...)
	}
	for _, pattern := range rule.Patterns {
		_, err := regexp.Compile(pattern)
		m.unless(err == nil, fmt.Sprint(err), at("patterns")...)
	}
	m.checkConditions(rule.Arguments, rule.After != nil, at("arguments"))
	if rule.After == nil {
		return
	}
	m.unless(len(rule.After.Tool) > 0, "is required", at("after", "tool")...)
	for ours, theirs := range rule.After.Same {
		m.unless(!strings.Contains(ours, "*"), oneValue, at("after", "same")...)
		m.unless(isPath(theirs), badPath, at("after", "same")...)
	}
	m.checkConditions(rule.After.Where, true, at("after", "where"))
}

const (
	oneValue = "each argument here must be one value, so its path can't hold *"
	badPath  = "a path is written like items.0.price, items.*.price or items[type=refund].price"
)

func isPath(path string) bool {
	_, err := jsonpath.Parse(path)
	return err == nil
}
