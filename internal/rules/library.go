package rules

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

var libraryRoot = ast.MustParseRef("data.backstop.lib")

// firstLibrary is what the library had in the first release. A policy may add any other name to it, so this never grows.
var firstLibrary = strings.Fields("call_violations calls cents confirmed customer_said latest made number one_of phrases_in same text_violations values")

// libraryNamesIn lists the names that a user's modules define in the library.
func libraryNamesIn(own []*ast.Module) (taken []ast.Var, _ error) {
	for _, module := range own {
		for _, rule := range module.Rules {
			path := module.Package.Path.Extend(rule.Head.Ref())
			if len(path) <= len(libraryRoot) || !path.HasPrefix(libraryRoot) {
				continue
			}
			name, _ := path[len(libraryRoot)].Value.(ast.String)
			if slices.Contains(firstLibrary, string(name)) {
				return nil, errorAt(rule.Location, "the bundled library backstop.lib already defines %s; choose another name or package", string(name))
			}
			taken = append(taken, ast.Var(name))
		}
	}
	return taken, nil
}

// giveWay renames the library's own uses of the names that a policy has taken, since Rego
// would merge the two definitions. The policy and the library then each keep their meaning.
func giveWay(library *ast.Module, taken []ast.Var) {
	rename := func(name ast.Var) ast.Var {
		if slices.Contains(taken, name) {
			return "_bundled_" + name
		}
		return name
	}
	renameTerm := func(term *ast.Term) bool {
		if name, ok := term.Value.(ast.Var); ok && rename(name) != name {
			term.Value = rename(name)
		}
		return false
	}
	ast.WalkTerms(library, renameTerm)
	ast.WalkRules(library, func(rule *ast.Rule) bool {
		rule.Head.Name = rename(rule.Head.Name)
		ast.WalkTerms(rule.Head.Reference, renameTerm)
		return false
	})
}
