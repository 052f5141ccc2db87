package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// mostFields bounds the members and lists in the input for one turn, since each takes OPA hundreds of bytes. No model's context holds as many.
const mostFields = 2_000_000

var errTooManyFields = fmt.Errorf("the arguments and results that rules read have more than %d fields", mostFields)

// converter turns JSON straight into OPA's values. Numbers keep their digits, and an absent value is null.
type converter struct {
	values, fields int
	// short holds the values of a few bytes, whose terms would be dozens of times their text.
	short, keys map[string]*ast.Term
}

// term is for JSON of a bounded size.
func term(value jsondoc.Value) *ast.Term { return new(converter).term(value) }

// err says whether any of the terms so far is incomplete.
func (c *converter) err() error {
	if c.fields > mostFields {
		return errTooManyFields
	}
	return nil
}

func (c *converter) term(value jsondoc.Value) *ast.Term {
	const valuesUnshared, longestShared, mostShared = 1000, 24, 1 << 16
	raw := value.Raw()
	if c.values++; c.values < valuesUnshared || len(raw) > longestShared {
		return c.newTerm(value)
	}
	known := c.short[string(raw)]
	if known == nil {
		if known = c.newTerm(value); c.short == nil {
			c.short = map[string]*ast.Term{}
		}
		if len(c.short) < mostShared {
			c.short[string(raw)] = known
		}
	}
	return known
}

// key shares the terms of keys, which every record of a list repeats.
func (c *converter) key(name string) *ast.Term {
	const mostShared = 4096
	term := cmp.Or(inputKeys[name], c.keys[name])
	if term == nil {
		if term = ast.StringTerm(name); c.keys == nil {
			c.keys = map[string]*ast.Term{}
		}
		if len(c.keys) < mostShared {
			c.keys[name] = term
		}
	}
	return term
}

func (c *converter) newTerm(value jsondoc.Value) *ast.Term {
	if value.Kind() >= jsondoc.Array {
		if c.fields++; c.fields > mostFields {
			return ast.NullTerm()
		}
	}
	switch value.Kind() {
	case jsondoc.Bool:
		return ast.InternedTerm(value.Bool())
	case jsondoc.Number:
		return ast.NumberTerm(json.Number(value.Scalar()))
	case jsondoc.String:
		return ast.StringTerm(value.Text())
	case jsondoc.Array:
		items := make([]*ast.Term, 0, value.Len())
		for element := range value.Items() {
			items = append(items, c.term(element))
		}
		return ast.ArrayTerm(items...)
	case jsondoc.Object:
		members := make([]member, 0, 8)
		for name, child := range value.Members() {
			if c.fields++; c.fields <= mostFields {
				members = append(members, member{c.key(name), c.term(child)})
			}
		}
		return ast.ObjectTerm(members...)
	}
	return ast.NullTerm()
}

// member is a key of an object, and its value.
type member = [2]*ast.Term

// inputKeys holds a term for each key in the input's schema, since every input repeats them.
var inputKeys = func() map[string]*ast.Term {
	keys := map[string]*ast.Term{}
	for _, key := range regexp.MustCompile(`"(\w+)":`).FindAllStringSubmatch(inputSchema, -1) {
		keys[key[1]] = ast.StringTerm(key[1])
	}
	return keys
}()

func item(key string, value *ast.Term) member {
	if known := inputKeys[key]; known != nil {
		return member{known, value}
	}
	return member{ast.StringTerm(key), value}
}

func text(key, value string) member { return item(key, ast.StringTerm(value)) }

func flag(key string, value bool) member { return item(key, ast.InternedTerm(value)) }

func optionalText(key, value string) member {
	if value == "" {
		return member{}
	}
	return text(key, value)
}

func optionalMoney(key string, amount *facts.Money) member {
	if amount == nil {
		return member{}
	}
	return item(key, ast.NumberTerm(json.Number(amount.String())))
}

// object leaves out the optional members that have no value.
func object(members ...member) *ast.Term {
	return ast.ObjectTerm(slices.DeleteFunc(members, func(m member) bool { return m == member{} })...)
}

func list[T any](items []T, convert func(T) *ast.Term) *ast.Term {
	terms := make([]*ast.Term, len(items))
	for i, element := range items {
		terms[i] = convert(element)
	}
	return ast.ArrayTerm(terms...)
}
