package rules

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// engine is compiled Rego, shared by every agent of a policy.
type engine struct {
	compiler *ast.Compiler
	rules    []*Rule
	// The store is empty and never written, so one read transaction serves every query.
	store       storage.Store
	transaction storage.Transaction
}

// An engine never changes, so every policy with no Rego of its own shares this one.
var bundledEngine = sync.OnceValues(func() (*engine, error) { return compile(nil) })

func engineFor(files folder) (*engine, error) {
	if slices.ContainsFunc(files.names(), func(name string) bool { return !isSettingsFile(name) }) {
		return compile(files)
	}
	return bundledEngine()
}

func compile(files folder) (*engine, error) {
	parsed, err := parseModules(files, false)
	if err != nil {
		return nil, err
	}
	compiler, rules, err := compileRules(parsed)
	if err != nil {
		return nil, err
	}
	e := &engine{compiler: compiler, rules: rules, store: inmem.New()}
	if e.transaction, err = e.store.NewTransaction(context.Background()); err != nil {
		return nil, err
	}
	for _, rule := range rules {
		document := rulesRoot.Append(ast.StringTerm(rule.Name)).Append(ast.StringTerm(denyRule))
		query := ast.NewBody(ast.Equality.Expr(ast.NewTerm(resultVar), ast.NewTerm(document)))
		if rule.query, err = compiler.QueryCompiler().Compile(query); err != nil {
			return nil, regoError(err)
		}
		// A deny with keys beneath it, such as deny.reason, has bodies that its own index leaves out.
		if node := compiler.RuleTree.Find(document); node != nil && len(node.Children) == 0 {
			rule.index = node.Index
		}
	}
	return e, nil
}

// compileRules may change the parsed modules: see keepToOwnPlace.
func compileRules(parsed modules) (*ast.Compiler, []*Rule, error) {
	compiler, err := compileModules(parsed)
	if err != nil {
		return nil, nil, err
	}
	rules, err := findRules(compiler, parsed)
	if err != nil {
		return nil, nil, err
	}
	if keepToOwnPlace(compiler, parsed, rules) {
		compiler, err = compileModules(parsed)
	}
	return compiler, rules, err
}

func newCompiler() (*ast.Compiler, error) {
	var schema any
	if err := json.Unmarshal([]byte(inputSchema), &schema); err != nil {
		return nil, err
	}
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, schema)
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas), nil
}

func compileModules(parsed modules) (*ast.Compiler, error) {
	compiler, err := newCompiler()
	if err != nil {
		return nil, err
	}
	if compiler.Compile(parsed); compiler.Failed() {
		return nil, regoError(compiler.Errors)
	}
	return compiler, nil
}

// findRules describes each rule's package. Rego that looks like a rule but would never run is an error.
func findRules(compiler *ast.Compiler, parsed modules) ([]*Rule, error) {
	packages := map[string][]*ast.Module{}
	var errs []error
	for _, file := range slices.Sorted(maps.Keys(parsed)) {
		module := parsed[file]
		switch name := ruleName(module); {
		case isTestFile(file):
		case name != "" && !isTestPackage(name, module):
			packages[name] = append(packages[name], module)
		case slices.ContainsFunc(module.Rules, isDeny):
			errs = append(errs, errorAt(module.Package.Location, "this deny would never run: a rule's package is backstop.rules.NAME"))
		}
	}

	var rules []*Rule
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		rule, err := describeRule(compiler, name, packages[name])
		rules, errs = append(rules, rule), append(errs, err)
	}
	return rules, errors.Join(errs...)
}

func isTestPackage(name string, module *ast.Module) bool {
	return strings.HasSuffix(name, "_test") && !slices.ContainsFunc(module.Rules, isDeny)
}

func isDeny(rule *ast.Rule) bool { return rule.Head.Ref()[0].Value.Compare(ast.Var(denyRule)) == 0 }

// keepToOwnPlace handles a rule that runs on both calls and text. Each of its
// bodies that reads only one of the two is made to run only there, so that
// `not input.call.args.reason` can't fire on a reply that has no call.
func keepToOwnPlace(compiler *ast.Compiler, parsed modules, rules []*Rule) (changed bool) {
	for file, module := range parsed {
		at := slices.IndexFunc(rules, func(r *Rule) bool { return r.Name == ruleName(module) })
		if at < 0 || !rules[at].runsWithFieldsAbsent() {
			continue
		}
		for i, body := range module.Rules {
			if !isDeny(body) || body.Default {
				continue
			}
			reads, _ := fieldsRead(compiler, compiler.Modules[file].Rules[i])
			if onCall, onText := reads.named.overlaps(callFields), reads.named.overlaps(textFields); onCall != onText {
				gate := ast.NewExpr(ast.RefTerm(ast.InputRootDocument, ast.StringTerm("call")))
				gate.Negated, gate.Location = onText, body.Location
				body.Body, changed = ast.NewBody(append([]*ast.Expr{gate}, body.Body...)...), true
			}
		}
	}
	return changed
}

func unknownFieldHint(details *ast.RefErrInvalidDetail) string {
	if details.Pos >= len(details.Ref) {
		return ""
	}
	var known []string
	for _, option := range details.OneOf {
		if name, ok := option.(ast.String); ok {
			known = append(known, string(name))
		}
	}
	written, ok := details.Ref[details.Pos].Value.(ast.String)
	if !ok || len(known) == 0 {
		return ""
	}
	return "; " + names.Suggest(string(written), known)
}
