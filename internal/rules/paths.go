package rules

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
)

// pathSearch follows a path through Rego's values. A check must also know where a path fails, which a profile needn't.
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

var parsedPaths, _ = lru.New[string, jsonpath.Path](1024) // fails only for a size below 1

func followPath(_ rego.BuiltinContext, document, written *ast.Term) (*ast.Term, error) {
	source, err := builtins.StringOperand(written.Value, 2)
	if err != nil {
		return nil, err
	}
	path, known := parsedPaths.Get(string(source))
	if !known {
		if path, err = jsonpath.Parse(cmp.Or(strings.Trim(string(source), "."), ".")); err != nil {
			path = jsonpath.To(string(source))
		}
		parsedPaths.Add(string(source), path)
	}
	var search pathSearch
	search.follow(document, path.Steps, nil)
	// A flat document may have the whole path as one key.
	if flat := document.Get(written); flat != nil && len(path.Steps) > 1 {
		search.values = append(slices.DeleteFunc(search.values, isNull), flat)
		search.ambiguous = search.ambiguous || !flat.Equal(search.values[0])
	}
	return ast.ObjectTerm(
		item("values", ast.ArrayTerm(search.values...)), item("keys", ast.ArrayTerm(search.keys...)),
		flag("ambiguous", search.ambiguous), flag("opaque", search.opaque),
	), nil
}

func isNull(value *ast.Term) bool { return value.Value == ast.Null{} }

// follow takes plain steps itself. From the first that tests, descends or may be left out, jsonpath follows the rest.
func (s *pathSearch) follow(value *ast.Term, steps []jsonpath.Step, keys []*ast.Term) {
	if len(steps) == 0 {
		if s.values = append(s.values, value); len(s.values) == 1 {
			s.keys = slices.Clone(keys)
		}
		return
	}
	step := &steps[0]
	if step.Deep || step.Optional || step.HasTests() {
		s.followAsJSON(value, jsonpath.Path{Steps: steps})
		return
	}
	var next []*ast.Term
	switch parent := value.Value.(type) {
	case ast.Object:
		next = s.spellings(parent, step.Keys)
	case *ast.Array:
		for i := range parent.Len() {
			if step.Keys.Has(strconv.Itoa(i)) {
				next = append(next, ast.InternedTerm(i))
			}
		}
		_, err := strconv.Atoi(step.Keys.String())
		s.opaque = s.opaque || !step.Keys.Any() && err != nil
	default:
		s.values, s.opaque = append(s.values, ast.NullTerm()), s.opaque || !isNull(value)
		return
	}
	if len(next) == 0 && !step.Keys.Any() {
		s.values = append(s.values, ast.NullTerm())
	}
	for _, key := range next {
		s.follow(value.Get(key), steps[1:], append(keys, key))
	}
}

// followAsJSON gives a null if it finds nothing, so that a check fails on it as on any missing value.
func (s *pathSearch) followAsJSON(value *ast.Term, path jsonpath.Path) {
	native, _ := ast.JSON(value.Value) // it came from JSON
	encoded, _ := json.Marshal(native)
	document, _ := jsondoc.Parse(encoded)
	found := path.Find(jsonpath.Top(document))
	for _, match := range found {
		s.values = append(s.values, term(match.Value))
	}
	if found == nil {
		s.values = append(s.values, ast.NullTerm())
	}
}

// spellings returns the keys that a step picks. One that is spelt exactly as the step stands alone.
func (s *pathSearch) spellings(parent ast.Object, picked jsonpath.Keys) (found []*ast.Term) {
	step := picked.String()
	for _, key := range parent.Keys() {
		if name, isText := key.Value.(ast.String); isText && (strings.EqualFold(string(name), step) || picked.Has(jsonpath.Key(string(name)))) {
			found = append(found, key)
			s.ambiguous = s.ambiguous || !strings.ContainsAny(step, "*|") && !parent.Get(key).Equal(parent.Get(found[0]))
		}
	}
	if exact := slices.IndexFunc(found, func(key *ast.Term) bool { return key.Value == ast.String(step) }); exact >= 0 && !picked.Any() {
		return found[exact : exact+1]
	}
	return found
}
