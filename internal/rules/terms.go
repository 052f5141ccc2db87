package rules

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/facts"
)

// term converts JSON straight to OPA's values. Numbers keep their digits, and an absent value is null.
func term(value jsondoc.Value) *ast.Term {
	switch value.Kind() {
	case jsondoc.Bool:
		return ast.InternedTerm(value.Bool())
	case jsondoc.Number:
		return ast.NumberTerm(json.Number(value.Raw()))
	case jsondoc.String:
		return ast.StringTerm(value.Text())
	case jsondoc.Array:
		var items []*ast.Term
		for element := range value.Items() {
			items = append(items, term(element))
		}
		return ast.ArrayTerm(items...)
	case jsondoc.Object:
		members := make([]member, 0, 8)
		for name, child := range value.Members() {
			members = append(members, item(name, term(child)))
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
