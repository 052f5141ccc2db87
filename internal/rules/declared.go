package rules

import (
	"encoding/json"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// declare makes a rule of the checks in policy.yaml. It is a query of the Rego
// library with the checks as its argument, so no text of the user's becomes code.
func (e *engine) declare(name string, declared settings.Rule) (*Rule, error) {
	rule := &Rule{
		Name: name, Description: declared.Description, Tools: declared.Tool,
		onCall: declared.OnCalls(), onText: declared.OnText(), roles: declared.Role,
		needs: fieldsNamed(fieldsOfChecks(declared.Checks)...), recalls: toolsRecalled(declared),
	}
	if declared.QuotesContext() {
		rule.quotes = fieldsNamed("context")
	}
	encoded, err := json.Marshal(declared.Checks)
	if err != nil {
		return nil, err
	}
	checks, err := jsondoc.Parse(encoded)
	if err != nil {
		return nil, err
	}
	// Each function gives no reasons where its part of the input is absent.
	violations := func(function string) *ast.Term {
		return ast.CallTerm(ast.NewTerm(libraryRoot.Append(ast.StringTerm(function))), term(checks))
	}
	reasons := violations("call_violations")
	if declared.Confirmed {
		reasons = violations("_call_violations_for_judge")
	}
	if rule.onText && rule.onCall {
		reasons = ast.Or.Call(reasons, violations("text_violations"))
	} else if rule.onText {
		reasons = violations("text_violations")
	}
	query := ast.NewBody(ast.Equality.Expr(ast.NewTerm(resultVar), reasons))
	if rule.query, err = e.compiler.QueryCompiler().Compile(query); err != nil {
		return nil, fmt.Errorf("rules.%s: %w", name, regoError(err))
	}
	return rule, nil
}

func fieldsOfChecks(checks settings.Checks) []string {
	fields := []string{"call", "text", "context", "now"}
	if checks.After != nil || checks.Counts() {
		fields = append(fields, "history")
	}
	if checks.Confirmed {
		fields = append(fields, "messages", "settings", "has_judge")
	}
	if checks.Verified {
		fields = append(fields, "facts.identity")
	}
	return fields
}
