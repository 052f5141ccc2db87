package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// bundledPrefix starts the name of every bundled module, and of no user's file.
const bundledPrefix = "backstop:"

// modules holds parsed Rego by file name.
type modules map[string]*ast.Module

var rulesRoot = ast.MustParseRef("data.backstop.rules")

// capabilities leave out the built-ins that reach the network, the clock or
// chance, so that a decision can be reproduced from its input alone.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(builtin *ast.Builtin) bool { return builtin.Nondeterministic })
	allowed.AllowNet = []string{}
	return allowed
})

var bundledModules = sync.OnceValues(func() (modules, error) {
	return parseFolder(bundledFolder(), bundledPrefix, false)
})

// parseModules parses a user's Rego, and adds the bundled modules that it doesn't replace.
func parseModules(files folder, withTests bool) (modules, error) {
	parsed, err := parseFolder(files, "", withTests)
	if err != nil {
		return nil, err
	}
	bundled, err := bundledModules()
	if err != nil {
		return nil, err
	}
	own := slices.Collect(maps.Values(parsed))
	if err := checkLibraryNames(own, bundled); err != nil {
		return nil, err
	}
	for name, module := range bundled {
		replaced := slices.ContainsFunc(own, func(m *ast.Module) bool { return m.Package.Equal(module.Package) })
		if !replaced || ruleName(module) == "" {
			parsed[name] = module.Copy()
		}
	}
	return parsed, nil
}

func parseFolder(files folder, prefix string, withTests bool) (modules, error) {
	parsed := modules{}
	var errs []error
	for _, name := range files.names() {
		if isSettingsFile(name) || isTestFile(name) && !withTests {
			continue
		}
		module, err := parseModule(prefix+name, files[name])
		parsed[prefix+name], errs = module, append(errs, err)
	}
	return parsed, errors.Join(errs...)
}

func parseModule(name string, content []byte) (*ast.Module, error) {
	text, err := textfile.Clean(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	options := ast.ParserOptions{ProcessAnnotation: true, RegoVersion: ast.RegoV1, Capabilities: capabilities()}
	module, err := ast.ParseModuleWithOpts(name, string(text), options)
	if err == nil {
		return module, nil
	}
	err = regoError(err)
	if _, v0Err := ast.ParseModuleWithOpts(name, string(text), ast.ParserOptions{RegoVersion: ast.RegoV0, ProcessAnnotation: true}); v0Err == nil {
		err = fmt.Errorf("%w\n%s is written in Rego from before 1.0: change `deny[msg] { … }` to `deny contains msg if { … }`, or run `opa fmt --write --v0-v1 %[2]s`", err, name)
	}
	return nil, err
}

// ruleName returns the rule that a module's package defines, or "".
func ruleName(module *ast.Module) string {
	path := module.Package.Path
	if len(path) != len(rulesRoot)+1 || !path.HasPrefix(rulesRoot) {
		return ""
	}
	name, _ := path[len(rulesRoot)].Value.(ast.String)
	return string(name)
}

// regoError gives one line for each fault, as "file:line: cause".
func regoError(err error) error {
	list, ok := errors.AsType[ast.Errors](err)
	if single, isSingle := errors.AsType[*ast.Error](err); !ok && isSingle {
		list = ast.Errors{single}
	} else if !ok {
		return err
	}
	var errs []error
	for _, fault := range list {
		errs = append(errs, errorAt(fault.Location, "%s%s", fault.Message, regoHint(fault)))
	}
	return errors.Join(errs...)
}

func regoHint(fault *ast.Error) string {
	if name, ok := strings.CutPrefix(fault.Message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
		return "; rules can't use the network, the clock or chance (the time is input.now)"
	}
	switch details := fault.Details.(type) {
	case *ast.RefErrInvalidDetail:
		return unknownFieldHint(details)
	case *ast.ArgErrDetail, *ast.UnificationErrDetail:
		return " (" + strings.Join(strings.Fields(strings.Join(details.Lines(), "; ")), " ") + ")"
	}
	return ""
}

func errorAt(location *ast.Location, format string, args ...any) error {
	if location == nil {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %s", location.File, max(1, location.Row), fmt.Sprintf(format, args...))
}
