package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// pathSearch follows a dotted path through Rego's values. As under "tools", a step is a key in any style, an index, or *.
type pathSearch struct {
	// values has a null for each place where the path leads nowhere.
	values []*ast.Term
	// keys leads to the first of the values, as the document spells it.
	keys []*ast.Term
	// ambiguous is set where two spellings of a key hold different values.
	ambiguous bool
	// opaque is set where the path goes on beneath a text or a number, which a tool might still unpack.
	opaque bool
}

func followPath(_ rego.BuiltinContext, document, written *ast.Term) (*ast.Term, error) {
	path, err := builtins.StringOperand(written.Value, 2)
	if err != nil {
		return nil, err
	}
	var search pathSearch
	steps := strings.FieldsFunc(string(path), func(r rune) bool { return r == '.' })
	search.follow(document, steps, nil)
	// A flat document may have the whole path as one key.
	if flat := document.Get(written); flat != nil && len(steps) > 1 {
		search.values = append(slices.DeleteFunc(search.values, isNull), flat)
		search.ambiguous = search.ambiguous || !flat.Equal(search.values[0])
	}
	return ast.ObjectTerm(
		item("values", ast.ArrayTerm(search.values...)), item("keys", ast.ArrayTerm(search.keys...)),
		flag("ambiguous", search.ambiguous), flag("opaque", search.opaque),
	), nil
}

func isNull(value *ast.Term) bool { return value.Value == ast.Null{} }

func (s *pathSearch) follow(value *ast.Term, steps []string, keys []*ast.Term) {
	if len(steps) == 0 {
		if s.values = append(s.values, value); len(s.values) == 1 {
			s.keys = slices.Clone(keys)
		}
		return
	}
	var next []*ast.Term
	switch parent := value.Value.(type) {
	case ast.Object:
		next = s.spellings(parent, steps[0])
	case *ast.Array:
		for i := range parent.Len() {
			if steps[0] == "*" || steps[0] == strconv.Itoa(i) {
				next = append(next, ast.InternedTerm(i))
			}
		}
		_, err := strconv.Atoi(steps[0])
		s.opaque = s.opaque || steps[0] != "*" && err != nil
	default:
		s.values, s.opaque = append(s.values, ast.NullTerm()), s.opaque || !isNull(value)
		return
	}
	if len(next) == 0 && steps[0] != "*" {
		s.values = append(s.values, ast.NullTerm())
	}
	for _, key := range next {
		s.follow(value.Get(key), steps[1:], append(keys, key))
	}
}

// spellings returns the keys that a step names. The exact one stands alone.
func (s *pathSearch) spellings(parent ast.Object, step string) (found []*ast.Term) {
	if step == "*" {
		return parent.Keys()
	}
	snake := names.Snake(step)
	for _, key := range parent.Keys() {
		if name, isText := key.Value.(ast.String); isText && (strings.EqualFold(string(name), step) || snake != "" && names.Snake(string(name)) == snake) {
			found = append(found, key)
			s.ambiguous = s.ambiguous || !parent.Get(key).Equal(parent.Get(found[0]))
		}
	}
	if exact := slices.IndexFunc(found, func(key *ast.Term) bool { return key.Value == ast.String(step) }); exact >= 0 {
		return found[exact : exact+1]
	}
	return found
}
