package rules

import "github.com/open-policy-agent/opa/v1/ast"

// ruledOut asks OPA's own rule index whether any of a rule's bodies could hold.
// That costs a fraction of a query, and on good traffic most rules end here.
func (r *Rule) ruledOut(input *ast.Term) bool {
	if r.index == nil {
		return false
	}
	candidates, err := r.index.Lookup(inputResolver{input})
	if err != nil {
		return false
	}
	defer ast.IndexResultPool.Put(candidates)
	return len(candidates.Rules) == 0 && candidates.Default == nil
}

type inputResolver struct{ input *ast.Term }

// Resolve leaves all but the input unknown, which rules nothing out.
func (r inputResolver) Resolve(ref ast.Ref) (ast.Value, error) {
	if !ref[0].Equal(ast.InputRootDocument) {
		return nil, ast.UnknownValueErr{}
	}
	value, _ := r.input.Value.Find(ref[1:]) // nil stands for undefined
	return value, nil
}
