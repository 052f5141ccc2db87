// Package policytest runs a policy folder's Rego tests and example conversations.
package policytest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Run compiles the policy as serve does. An error means that it doesn't compile.
func Run(ctx context.Context, dir string) (results []rules.TestResult, warnings []settings.Warning, _ error) {
	loaded, err := rules.Load(dir)
	if err != nil {
		return nil, nil, err
	}
	results, err = rules.RunTests(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	files, err := rules.OtherYAML(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		content, err := fs.ReadFile(os.DirFS(dir), file)
		if err != nil {
			return nil, nil, err
		}
		if !example.Resembles(content) && path.Base(path.Dir(file)) != "tests" {
			results = append(results, rules.TestResult{Name: `neither settings nor an example, since it has no "conversation"`, Where: file, Skipped: true})
			continue
		}
		examples, err := example.Parse(file, content)
		if err != nil {
			results = append(results, rules.TestResult{Name: "can't be read", Where: file, Err: err})
		}
		for _, e := range examples {
			results = append(results, rules.TestResult{Name: e.Name, Where: e.Where, Err: check(ctx, loaded.For(e.Turn.Agent), e)})
		}
	}
	return results, loaded.Warnings, nil
}

// check counts a rule that leaves its finding to the judge as having fired.
func check(ctx context.Context, agent *rules.Agent, e example.Example) error {
	if e.Turn.Now.IsZero() {
		e.Turn.Now = time.Now()
	}
	verdict, err := decide(ctx, agent, e)
	if err != nil {
		return err
	}

	var errs []error
	var fired []string
	for _, finding := range slices.Concat(verdict.Findings, verdict.Unsettled) {
		fired = append(fired, finding.Rule)
		if finding.Fault {
			errs = append(errs, fmt.Errorf("%s failed: %s", finding.Rule, finding.Reason))
		} else if !slices.Contains(e.Expect, finding.Rule) && (len(e.Only) == 0 || slices.Contains(e.Only, finding.Rule)) {
			errs = append(errs, fmt.Errorf("%s fired, and wasn't expected: %s", finding.Rule, finding.Reason))
		}
	}
	for _, rule := range e.Expect {
		if !slices.Contains(fired, rule) {
			errs = append(errs, whyNot(agent, e, rule))
		}
	}
	// With a misspelt name the example could never fail.
	for _, rule := range e.Only {
		if !slices.Contains(e.Expect, rule) && !slices.ContainsFunc(agent.Rules, func(r *rules.Rule) bool { return r.Name == rule }) {
			errs = append(errs, whyNot(agent, e, rule))
		}
	}
	decision := verdict.Action
	if !verdict.Intercepts() {
		decision = settings.Action(guard.Allow)
	}
	if e.Decision != "" && e.Decision != string(decision) {
		errs = append(errs, fmt.Errorf("the decision is %s, not %s", decision, e.Decision))
	}
	if e.Decision != string(guard.Block) && verdict.HandoffProblem != "" {
		errs = append(errs, errors.New("the handoff became a block, because "+verdict.HandoffProblem))
	}
	return errors.Join(errs...)
}

func whyNot(agent *rules.Agent, e example.Example, name string) error {
	var known []string
	for _, check := range guard.Checks(agent) {
		switch known = append(known, check.Name); {
		case check.Name != name:
		case check.Type == "judge", check.Type == "limit" && len(e.Earlier) == 0:
			return fmt.Errorf("%s can't be expected: tests never run the judge, and run limits only with new_chat", name)
		case check.Action == settings.Off:
			return fmt.Errorf("%s was expected, but is off", name)
		default:
			return fmt.Errorf("%s was expected, and didn't fire", name)
		}
	}
	return fmt.Errorf("no rule is named %q; %s", name, names.Suggest(name, known))
}

// Report words the results, and counts the failures. Passes are listed only if verbose.
func Report(results []rules.TestResult, verbose bool) (text string, failed int) {
	var out strings.Builder
	passed := 0
	for _, result := range results {
		title := strings.TrimSuffix(result.Where+"  "+result.Name, "  "+result.Where)
		switch {
		case result.Err != nil:
			failed++
			fmt.Fprintf(&out, "FAIL  %s\n      %s\n", title, strings.ReplaceAll(result.Err.Error(), "\n", "\n      "))
		case result.Skipped:
			fmt.Fprintf(&out, "skip  %s\n", title)
		default:
			if passed++; verbose {
				fmt.Fprintf(&out, "ok    %s\n", title)
			}
		}
	}
	if passed+failed == 0 {
		return out.String() + "The policy compiles, and has no tests.\n", 0
	}
	return out.String() + fmt.Sprintf("The policy compiles. %d passed, %d failed.\n", passed, failed), failed
}
