package rules

import (
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/open-policy-agent/opa/v1/types"

	normal "github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// What the library needs from Go. OPA keeps built-ins in one table for the process.
func init() {
	spans := types.NewArray(nil, types.NewObject(nil, types.NewDynamicProperty(types.S, types.A)))
	search := types.NewFunction(types.Args(types.S, types.NewArray(nil, types.S)), spans)
	rego.RegisterBuiltin2(&rego.Function{Name: "backstop.find_phrases", Decl: search}, searching(findPhrases))
	rego.RegisterBuiltin2(&rego.Function{Name: "backstop.find_patterns", Decl: search}, searching(findPatterns))
	rego.RegisterBuiltin1(&rego.Function{Name: "backstop.fold", Decl: types.NewFunction(types.Args(types.S), types.S)},
		func(_ rego.BuiltinContext, operand *ast.Term) (*ast.Term, error) {
			written, err := builtins.StringOperand(operand.Value, 1)
			return ast.StringTerm(normal.Fold(string(written)).Text), err
		})
	rego.RegisterBuiltin2(&rego.Function{Name: "backstop.follow", Decl: types.NewFunction(types.Args(types.A, types.S), types.A)}, followPath)
	rego.RegisterBuiltin1(&rego.Function{Name: "backstop.sum", Decl: types.NewFunction(types.Args(types.NewArray(nil, types.A)), types.N)}, exactSum)
	rego.RegisterBuiltin3(&rego.Function{Name: "backstop.within", Decl: types.NewFunction(types.Args(types.A, types.A, types.S), types.B)}, isWithin)
	rego.RegisterBuiltin2(&rego.Function{Name: "backstop.fits", Decl: types.NewFunction(types.Args(types.S, types.S), types.B)},
		func(_ rego.BuiltinContext, pattern, name *ast.Term) (*ast.Term, error) {
			return ast.InternedTerm(names.Match(scalarText(pattern), scalarText(name))), nil
		})
}

func searching(find func(normal.Folded, []string) ([]normal.Span, error)) rego.Builtin2 {
	return func(_ rego.BuiltinContext, subject, sought *ast.Term) (*ast.Term, error) {
		written, err := builtins.StringOperand(subject.Value, 1)
		if err != nil {
			return nil, err
		}
		wanted, err := builtins.StringSliceOperand(sought.Value, 2)
		if err != nil || len(wanted) == 0 {
			return ast.InternedEmptyArray, err
		}
		spans, err := find(normal.Fold(string(written)), wanted)
		return redactions(string(written), spans), err
	}
}

func findPhrases(folded normal.Folded, phrases []string) ([]normal.Span, error) {
	return folded.Phrases(phrases), nil
}

var compiledPatterns, _ = lru.New[string, *regexp.Regexp](1024) // fails only for a size below 1

func findPatterns(folded normal.Folded, patterns []string) (spans []normal.Span, err error) {
	for _, pattern := range patterns {
		compiled, known := compiledPatterns.Get(pattern)
		if !known {
			if compiled, err = regexp.Compile(pattern); err != nil {
				return nil, err
			}
			compiledPatterns.Add(pattern, compiled)
		}
		spans = append(spans, folded.Matches(compiled)...)
	}
	return spans, nil
}

// redactions gives each span as "redact", with "at" if the same characters also stand where they don't match.
func redactions(written string, spans []normal.Span) *ast.Term {
	places := map[string][]int{}
	var inOrder []string
	for _, span := range spans {
		found := span.In(written)
		if places[found] == nil {
			inOrder = append(inOrder, found)
		}
		places[found] = append(places[found], span.Start)
	}
	var terms []*ast.Term
	for _, found := range inOrder {
		if strings.Count(written, found) == len(places[found]) {
			terms = append(terms, ast.ObjectTerm(text("redact", found)))
			continue
		}
		for _, at := range places[found] {
			terms = append(terms, ast.ObjectTerm(text("redact", found), item("at", ast.InternedTerm(at))))
		}
	}
	return ast.ArrayTerm(terms...)
}
