package rules

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// Explanation is what the rules saw and did on one call, or on a reply's words.
type Explanation struct {
	// Call is the tool's name, and empty for words.
	Call string
	// Input is the whole Rego input as JSON, with the fields that no rule reads.
	Input []byte
	Runs  []Run
}

// Run is one rule's evaluation.
type Run struct {
	Rule    string
	Reasons []string
	Err     error
	// Trace leaves out the steps inside the library, unless the rule is from policy.yaml.
	Trace string
}

// Explain runs the rules as Check does, and keeps each input and trace.
func (a *Agent) Explain(ctx context.Context, t *turn.Turn) ([]Explanation, error) {
	conversation := a.Read(t)
	builder := inputBuilder{turn: t, under: a.Settings}
	var explanations []Explanation
	for i := range t.Outputs {
		for _, scope := range conversation.Scopes(&t.Outputs[i]) {
			rules := a.rulesIn(scope)
			if len(rules) == 0 && scope.Call == nil && scope.Output.Text == "" {
				continue
			}
			input := builder.input(scope, allFields)
			encoded, err := indented(input)
			if err = cmp.Or(builder.err(), err); err != nil {
				return nil, err
			}
			explanation := Explanation{Input: encoded}
			if scope.Call != nil {
				explanation.Call = scope.Call.Name
			}
			for _, rule := range rules {
				explanation.Runs = append(explanation.Runs, a.trace(ctx, rule, input))
			}
			explanations = append(explanations, explanation)
		}
	}
	return explanations, nil
}

func (a *Agent) trace(ctx context.Context, rule *Rule, input *ast.Term) Run {
	run, tracer := Run{Rule: rule.Name}, topdown.NewBufferTracer()
	run.Err = recovering(func() error {
		return a.engine.evaluate(ctx, rule, evaluation{input: input, tracer: tracer}, func(f Finding) { run.Reasons = append(run.Reasons, f.Reason.String()) })
	})
	shown := func(file string) bool { return file != "" && !strings.HasPrefix(file, libraryFiles) }
	if declared := a.Settings.Rules[rule.Name]; declared.Declared() {
		shown = func(file string) bool { return file == libraryFiles+"checks.rego" }
	}
	events := slices.DeleteFunc(*tracer, func(event *topdown.Event) bool {
		return event.Op == topdown.RedoOp || event.Op == topdown.IndexOp || event.Op == topdown.UnifyOp || event.Location == nil || !shown(event.Location.File)
	})
	run.Trace = writeTrace(events)
	return run
}

const libraryFiles = bundledPrefix + "bundled/lib/"

// writeTrace shows each step as its author wrote it, and not as the compiler rewrote it.
func writeTrace(events []*topdown.Event) string {
	var lines []string
	for _, event := range events {
		source, _, _ := strings.Cut(string(event.Location.Text), "\n")
		where := strings.TrimPrefix(event.Location.String(), bundledPrefix)
		lines = append(lines, where+"\t"+string(event.Op)+"\t"+source+"\n")
	}
	return strings.Join(slices.Compact(lines), "")
}

func indented(input *ast.Term) ([]byte, error) {
	value, err := ast.JSON(input.Value)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(value)
	return out.Bytes(), err
}
