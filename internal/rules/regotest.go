package rules

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestResult is the outcome of one Rego test.
type TestResult struct {
	Name string
	// Where is the test's file and line.
	Where   string
	Skipped bool
	// Err is nil if the test passed.
	Err error
}

// RunTests runs the Rego tests in dir, against the rules as Load compiles them.
func RunTests(ctx context.Context, dir string) ([]TestResult, error) {
	files, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	parsed, err := parseModules(files, true)
	if err != nil {
		return nil, err
	}
	if _, _, err := compileRules(parsed); err != nil {
		return nil, err
	}
	compiler, err := newCompiler()
	if err != nil {
		return nil, err
	}
	runner := tester.NewRunner().SetCompiler(compiler).SetStore(inmem.New()).SetModules(parsed).RaiseBuiltinErrors(true)
	outcomes, err := runner.RunTests(ctx, nil)
	if err != nil {
		return nil, regoError(err)
	}

	var results []TestResult
	for outcome := range outcomes {
		result := TestResult{
			Name:    strings.TrimPrefix(outcome.Package, rulesRoot.String()+".") + "." + outcome.Name,
			Where:   fmt.Sprintf("%s:%d", outcome.Location.File, outcome.Location.Row),
			Skipped: outcome.Skip,
			Err:     outcome.Error,
		}
		if outcome.Fail && result.Err == nil {
			result.Err = errors.New("the test's body is false or undefined")
		}
		results = append(results, result)
	}
	return results, nil
}
