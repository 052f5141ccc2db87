package rules

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// fieldsRead finds the parts of the input that the given bodies read, through
// every rule and function that they use. That decides where a rule runs, and
// spares building input that nothing reads.
func fieldsRead(compiler *ast.Compiler, bodies ...*ast.Rule) (inputUse, error) {
	search := readSearch{compiler: compiler, seen: map[*ast.Rule]bool{}}
	for _, body := range bodies {
		search.visitRule(body)
	}
	return search.inputUse, search.err
}

// inputUse is what some Rego reads of the input.
type inputUse struct {
	named fieldSet
	// whole is set when it takes `input` or `input.facts` itself, and so may reach any field.
	whole bool
	// literals is its strings, among which are any tools that it names.
	literals names.List
}

type readSearch struct {
	inputUse
	compiler *ast.Compiler
	seen     map[*ast.Rule]bool
	err      error
}

func (s *readSearch) visitRule(rule *ast.Rule) {
	if s.seen[rule] {
		return
	}
	s.seen[rule] = true
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		ref, ok := term.Value.(ast.Ref)
		switch {
		case !ok:
			if literal, isText := term.Value.(ast.String); isText && !strings.HasPrefix(rule.Location.File, bundledPrefix) {
				s.literals = append(s.literals, string(literal))
			}
		case ref.HasPrefix(ast.InputRootRef):
			s.visitInput(ref[1:])
		case ref.HasPrefix(ast.DefaultRootRef):
			s.visitData(term, ref)
		}
		return false
	})
}

func (s *readSearch) visitData(term *ast.Term, ref ast.Ref) {
	used := s.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})
	// A policy has no data files, so such a reference would make its rule silently never fire.
	if len(used) == 0 && s.err == nil {
		s.err = errorAt(term.Location, "%s is not defined in any .rego file of this policy", ref.ConstantPrefix())
	}
	for _, rule := range used {
		s.visitRule(rule)
	}
}

func (s *readSearch) visitInput(path ast.Ref) {
	var steps []string
	for _, step := range path[:min(len(path), 2)] {
		name, ok := step.Value.(ast.String)
		if !ok {
			break
		}
		steps = append(steps, string(name))
	}
	written := strings.Join(steps, ".") + "."
	for i, field := range inputFields {
		if strings.HasPrefix(written, field.path+".") {
			s.named[i] = true
			return
		}
	}
	s.whole = true
}
