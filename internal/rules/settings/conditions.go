package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Conditions are keyed by path. The path . is the whole, and one may start at $context or $result.
type Conditions map[string]Condition

// Condition is what the values at a path must meet.
type Condition struct {
	AtMost   *Operand `yaml:"at_most" json:"at_most,omitempty"`
	AtLeast  *Operand `yaml:"at_least" json:"at_least,omitempty"`
	Equals   *Operand `yaml:"equals" json:"equals,omitempty"`
	OneOf    *Operand `yaml:"one_of" json:"one_of,omitempty"`
	NoneOf   *Operand `yaml:"none_of" json:"none_of,omitempty"`
	Matches  *Operand `yaml:"matches" json:"matches,omitempty"`
	Within   *Operand `yaml:"within" json:"within,omitempty"`
	MaxItems *Operand `yaml:"max_items" json:"max_items,omitempty"`
	Optional bool     `yaml:"optional" json:"optional,omitempty"`
}

// What a condition can read beside the call: the earlier result, and X-Backstop-Context.
const (
	fromResult  = "result"
	fromContext = "context"
)

// sourceOf returns which of those a path starts at, or "".
func sourceOf(path string) string {
	if first, _, _ := strings.Cut(path, "."); first == "$"+fromResult || first == "$"+fromContext {
		return first[1:]
	}
	return ""
}

func (c Conditions) readContext() bool {
	for path, is := range c {
		operands := []*Operand{is.AtMost, is.AtLeast, is.Equals, is.OneOf, is.NoneOf, is.Matches, is.Within, is.MaxItems}
		if sourceOf(path) == fromContext || slices.ContainsFunc(operands, (*Operand).isFromContext) {
			return true
		}
	}
	return false
}

func (o *Operand) isFromContext() bool { return o != nil && o.source == fromContext }

// Operand is a value, a list of values, {result: PATH} or {context: PATH}.
type Operand struct {
	source, path string
	literals     [][]byte
	// text is a single value as it was written, and is empty for a list.
	text string
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (o *Operand) UnmarshalYAML(node *yaml.Node) error {
	*o = Operand{text: node.Value}
	if node.Kind == yaml.MappingNode {
		for _, source := range []string{fromResult, fromContext} {
			if path := child(node, source); path != nil && path.Value != "" && len(node.Content) == 2 {
				o.source, o.path = source, path.Value
				return nil
			}
		}
		return errors.New("a field of the earlier result is written {result: PATH}, and one of the context {context: PATH}")
	}
	for _, item := range names.Items(node) {
		if item = resolve(item); item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return errors.New("must be a value, a list of values, {result: PATH} or {context: PATH}")
		}
		if source := sourceOf(item.Value); source != "" {
			return errors.New("to compare with a field, write {" + source + ": PATH}")
		}
		literal := toJSON(item)
		// YAML takes the code 12E3 for a number, which no tool's "12E3" would equal.
		if item.Tag == "!!float" && strings.ContainsAny(item.Value, "eE") {
			literal = jsondoc.Quote(item.Value)
		}
		o.literals = append(o.literals, literal)
	}
	if len(o.literals) == 0 {
		return errors.New("the list is empty")
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (o *Operand) MarshalJSON() ([]byte, error) {
	if o.source != "" {
		return json.Marshal(map[string]string{o.source: o.path})
	}
	return jsondoc.NewArray(o.literals...), nil
}

// A demand says what is wrong with a written value, for the test that it is given to.
type demand func(*Operand) error

func needsNothing(*Operand) error { return nil }

func needsNumber(o *Operand) error {
	if digits := strings.TrimPrefix(string(o.literals[0]), "-"); len(o.literals) > 1 || !plainAmount.MatchString(digits) || likelyThousands.MatchString(digits) {
		return errors.New("must be {result: PATH}, {context: PATH} or a number like 1500 or 99.50, with no symbol or thousands separator")
	}
	return nil
}

func needsCount(o *Operand) error {
	if _, err := strconv.Atoi(string(o.literals[0])); err != nil || o.text == "" {
		return errors.New("must be a whole number")
	}
	return nil
}

func needsDuration(o *Operand) error {
	_, err := ParseDuration(o.text)
	return err
}

func needsPattern(o *Operand) error {
	if o.text == "" || o.literals[0][0] != '"' {
		return errors.New("must be one regular expression, in quotes")
	}
	_, err := regexp.Compile(o.text)
	return err
}

const needsAfter = `needs "after" in this rule, to say whose result is meant`

func (m *mistakes) checkConditions(conditions Conditions, hasEarlier bool, group []string) {
	for path, c := range conditions {
		at := func(keys ...string) []string { return slices.Concat(group, []string{path}, keys) }
		m.unless(isPath(path), badPath, at()...)
		m.unless(sourceOf(path) != fromResult || hasEarlier, needsAfter, at()...)
		m.unless(c != Condition{Optional: c.Optional}, `needs "at_most", "at_least", "equals", "one_of", "none_of", "matches", "within" or "max_items"`, at()...)
		m.checkOperand(c.AtMost, needsNumber, hasEarlier, at("at_most"))
		m.checkOperand(c.AtLeast, needsNumber, hasEarlier, at("at_least"))
		m.checkOperand(c.Equals, needsNothing, hasEarlier, at("equals"))
		m.checkOperand(c.OneOf, needsNothing, hasEarlier, at("one_of"))
		m.checkOperand(c.NoneOf, needsNothing, hasEarlier, at("none_of"))
		m.checkOperand(c.Matches, needsPattern, hasEarlier, at("matches"))
		m.checkOperand(c.Within, needsDuration, hasEarlier, at("within"))
		m.checkOperand(c.MaxItems, needsCount, hasEarlier, at("max_items"))
	}
}

// checkSource refuses a path that was meant for the application's word, and would take the model's.
func (m *mistakes) checkSource(path string, at []string) {
	first, _, nested := strings.Cut(path, ".")
	for _, source := range []string{fromContext, fromResult} {
		m.unless(first != source || !nested,
			fmt.Sprintf("would read an argument, which the model writes; begin it with $%s, or with %s if the argument is meant", source, strings.ToUpper(source)), at...)
		m.unless(!strings.HasPrefix(first, "$") || sourceOf(path) != "" || !names.Near(first, source), fmt.Sprintf("did you mean $%s?", source), at...)
	}
}

func (m *mistakes) checkOperand(operand *Operand, needs demand, hasEarlier bool, at []string) {
	switch {
	case operand == nil:
	case operand.source != "":
		m.unless(operand.source != fromResult || hasEarlier, needsAfter, at...)
		m.unless(isPath(operand.path), badPath, at...)
	default:
		if err := needs(operand); err != nil {
			m.unless(false, err.Error(), at...)
		}
	}
}
