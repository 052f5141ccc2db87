package rules

import "github.com/open-policy-agent/opa/v1/ast"

var libraryRoot = ast.MustParseRef("data.backstop.lib")

// libraryName returns the name that a rule defines in the package backstop.lib, or "".
func libraryName(rule *ast.Rule) string {
	path := rule.Module.Package.Path.Extend(rule.Head.Ref())
	if len(path) <= len(libraryRoot) || !path.HasPrefix(libraryRoot) {
		return ""
	}
	name, _ := path[len(libraryRoot)].Value.(ast.String)
	return string(name)
}

// checkLibraryNames refuses a definition of a name that the bundled library has, since Rego would silently merge the two.
func checkLibraryNames(own []*ast.Module, bundled modules) error {
	reserved := map[string]bool{}
	for _, module := range bundled {
		for _, rule := range module.Rules {
			reserved[libraryName(rule)] = true
		}
	}
	for _, module := range own {
		for _, rule := range module.Rules {
			if name := libraryName(rule); name != "" && reserved[name] {
				return errorAt(rule.Location, "the bundled library backstop.lib already defines %s; choose another name or package", name)
			}
		}
	}
	return nil
}
