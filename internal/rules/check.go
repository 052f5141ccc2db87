package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	resultVar = ast.Var("denied")
	// ruleTimeout is thousands of times what a rule needs, so that load alone can't trip it.
	ruleTimeout = time.Second
	// turnTimeout bounds all the facts and rules of one completion.
	turnTimeout = 10 * time.Second
)

// Finding is one reason that a rule gave against one output.
type Finding struct {
	Rule *Rule
	// Output is the index of the choice.
	Output int
	Reason turn.Reason
	// Span is the text to mask, if the rule named any.
	Span string
	// Removes is set when Span is to be taken out, and the rest delivered.
	Removes bool
	// At is the byte of input.text at which Span starts, or -1 for wherever it occurs.
	At int
	// InReasoning is set when dropping the reasoning would mend it.
	InReasoning bool
	// MissingFact is set when the rule stopped for want of a fact that a profile would supply. That is not the model's mistake.
	MissingFact bool
	// Agreement is set when the judge is to say whether the customer agreed to the call.
	Agreement Agreement
	// OnCall tells a finding on a tool call from one on words.
	OnCall bool
	// Scope is the index of its scope among those of its output.
	Scope int
	// Approvable is set when a person may waive it.
	Approvable bool
}

// Agreement is what the list of plain agreements makes of the customer's answer.
type Agreement string

// NotAsked is for a finding about anything else, and Plain for an answer that is on the list.
const (
	NotAsked Agreement = ""
	Plain    Agreement = "plain"
)

// ForJudge reports whether the finding is only a question for the judge.
func (f Finding) ForJudge() bool {
	return f.Rule.Action == settings.AskJudge || f.Agreement != NotAsked
}

// RuleError is why a rule failed to give an answer.
type RuleError struct {
	Rule *Rule
	Err  error
}

// Report is what the rules made of a turn.
type Report struct {
	Findings []Finding
	Errors   []RuleError
	// Scopes holds the facts of each output, for checks that follow the rules.
	Scopes [][]*facts.Scope
}

// unfinished stands for all of the rules, when checking was given up.
var unfinished = &Rule{Name: "check_unfinished"}

// Check runs every rule that applies, on each output's words and on each of its calls.
func (a *Agent) Check(ctx context.Context, t *turn.Turn) Report {
	leave, err := enterLane(ctx, t)
	if err != nil {
		return Report{Errors: []RuleError{{unfinished, err}}}
	}
	defer leave()
	conversation := a.Read(t)
	conversation.Interrupt = Deadline(ctx)
	defer func() { conversation.Interrupt = nil }()
	for _, step := range conversation.Unreadable() {
		a.tools.noteUnreadable(a.name, t, step)
	}
	a.tools.noteIdentity(a.name, t, conversation)
	builder := inputBuilder{turn: t, under: a.Settings}
	var report Report
	for i := range t.Outputs {
		scopes := conversation.Scopes(&t.Outputs[i])
		report.Scopes = append(report.Scopes, scopes)
		for _, scope := range scopes {
			a.checkScope(ctx, &builder, scope, a.rulesIn(scope), i, &report)
			a.tools.noteOwner(a.name, t, scope)
			if err := conversation.Interrupt(); err != nil {
				// The facts may be incomplete, so nothing that was found is the model's fault.
				return Report{Errors: []RuleError{{unfinished, err}}}
			}
		}
	}
	a.checkDispatchers(ctx, conversation, t, &report)
	return report
}

// Deadline returns an Interrupt, which fails once the client has left or the reading of a turn has taken too long.
func Deadline(ctx context.Context) func() error {
	began := time.Now()
	return func() error {
		if time.Since(began) > turnTimeout {
			return errors.New("checking the completion took more than " + turnTimeout.String())
		}
		return context.Cause(ctx)
	}
}

// Read returns what a turn's history shows, under the agent's settings and profiles.
func (a *Agent) Read(t *turn.Turn) *facts.Conversation { return a.reader.Read(t, a.learnt) }

// Before returns the agent with a witness of its conversation's history.
func (a *Agent) Before(witness facts.Witness) *Agent {
	doubting := *a
	doubting.reader = a.reader.Before(witness)
	return &doubting
}

// Dispatched returns the call that rules see, which differs where a dispatcher hides it.
func (a *Agent) Dispatched(tools *turn.Toolset, call turn.Call) turn.Call {
	var t turn.Turn
	t.Tools = tools
	return a.Read(&t).Scopes(&turn.Output{Calls: []turn.Call{call}})[1].Call.Call
}

// checkDispatchers shows a rule that names a dispatcher the calls to it as they were made.
func (a *Agent) checkDispatchers(ctx context.Context, conversation *facts.Conversation, t *turn.Turn, report *Report) {
	for i, scopes := range report.Scopes {
		var writtenScopes []*facts.Scope
		for j, scope := range scopes[1:] {
			if scope.Call.Name == scope.Call.Outer.Name {
				continue
			}
			naming := slices.DeleteFunc(slices.Clone(a.Rules), func(rule *Rule) bool { return !rule.namesDispatcher(scope.Call) })
			if len(naming) == 0 {
				continue
			}
			if writtenScopes == nil {
				writtenScopes = conversation.AsWritten().Scopes(&t.Outputs[i])
			}
			written := writtenScopes[1+j]
			naming = slices.DeleteFunc(naming, func(rule *Rule) bool { return !rule.runsIn(written, a.Settings.Audience) })
			for _, rule := range naming {
				seen := written
				// Checks find an earlier call under either name, and a verification behind a dispatcher.
				if checks := a.Settings.Rules[rule.Name].Checks; checks.Declared() {
					seen = &facts.Scope{Conversation: conversation, History: scope.History, Call: written.Call, Output: scope.Output, Written: scope.Written}
				}
				a.checkScope(ctx, &inputBuilder{turn: t, under: a.Settings}, seen, []*Rule{rule}, i, report)
			}
		}
	}
}

func (a *Agent) checkScope(ctx context.Context, builder *inputBuilder, scope *facts.Scope, rules []*Rule, output int, report *Report) {
	var needed fieldSet
	builder.recalls = recalledBy(rules)
	for _, rule := range rules {
		needed = needed.union(rule.needs)
	}
	var shared evaluation
	for _, rule := range rules {
		// A runaway rule costs one time-out, and not one for each call.
		if slices.ContainsFunc(report.Errors, func(failed RuleError) bool { return failed.Rule == rule }) {
			continue
		}
		err := recovering(func() error {
			if shared.input == nil {
				shared = evaluation{input: builder.input(scope, needed), cache: topdown.NewVirtualCache()}
			}
			if err := builder.err(); err != nil || rule.ruledOut(shared.input) {
				return err
			}
			return a.engine.evaluate(ctx, rule, shared, func(finding Finding) {
				finding.Output, finding.OnCall = output, scope.Call != nil
				if finding.OnCall {
					finding.Scope = 1 + len(scope.History) - len(scope.Steps())
				}
				finding.MissingFact = finding.MissingFact || a.Settings.Rules[rule.Name].Verified && scope.Identity().Unread
				finding.Reason.Confidential = rule.quotes.overlaps(fieldsFromContext(builder.turn, scope.Context()))
				report.Findings = append(report.Findings, finding)
			})
		})
		if err != nil {
			report.Errors = append(report.Errors, RuleError{rule, err})
			// What an interrupted rule left in the cache can't be trusted.
			shared.cache = topdown.NewVirtualCache()
		}
	}
}

func (a *Agent) rulesIn(scope *facts.Scope) []*Rule {
	rules := make([]*Rule, 0, len(a.Rules))
	for _, rule := range a.Rules {
		if rule.runsIn(scope, a.Settings.Audience) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func recovering(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}

// evaluation is what a rule runs with. Only input is required.
type evaluation struct {
	input *ast.Term
	// cache lets the rules of one input share what their helpers worked out.
	cache  topdown.VirtualCache
	tracer topdown.QueryTracer
}

// evaluate runs one rule and passes each of its reasons to found.
func (e *engine) evaluate(ctx context.Context, rule *Rule, with evaluation, found func(Finding)) error {
	cancel := &stopper{request: ctx, started: time.Now()}
	query := topdown.NewQuery(rule.query).
		WithCompiler(e.compiler).
		WithStore(e.store).
		WithTransaction(e.transaction).
		WithInput(with.input).
		WithVirtualCache(with.cache).
		WithCancel(cancel).
		WithMetrics(metrics.NoOp()).
		// Otherwise a built-in's error is only undefined, and the rule is skipped.
		WithStrictBuiltinErrors(true)
	if with.tracer != nil {
		query = query.WithQueryTracer(with.tracer)
	}
	err := query.Iter(ctx, func(result topdown.QueryResult) error {
		readDenial(rule, result[resultVar].Value, found)
		return nil
	})
	if cancel.overdue {
		return errors.New("it ran for more than " + ruleTimeout.String())
	}
	return cmp.Or(context.Cause(ctx), err)
}

// stopper ends a query that is overdue, or whose request has ended. OPA asks it before every step.
type stopper struct {
	request context.Context
	started time.Time
	overdue bool
}

func (*stopper) Cancel() {}

func (s *stopper) Cancelled() bool {
	s.overdue = s.overdue || time.Since(s.started) > ruleTimeout
	return s.overdue || s.request.Err() != nil
}

// readDenial takes deny as a set of reasons, or in any other shape that means "no".
func readDenial(rule *Rule, denial ast.Value, found func(Finding)) {
	each := func(reason *ast.Term) { found(readReason(rule, reason.Value)) }
	switch denial := denial.(type) {
	case ast.Set:
		denial.Foreach(each)
	case *ast.Array:
		denial.Foreach(each)
	case ast.Object:
		if denial.Get(ast.InternedTerm("reason")) != nil {
			found(readReason(rule, denial))
		} else {
			denial.Foreach(func(reason, _ *ast.Term) { each(reason) })
		}
	default:
		if denial != ast.Boolean(false) {
			found(readReason(rule, denial))
		}
	}
}

func readReason(rule *Rule, value ast.Value) Finding {
	finding := Finding{Rule: rule, At: -1}
	switch value := value.(type) {
	case ast.String:
		finding.Reason.Text = string(value)
	case ast.Object:
		finding.Reason = turn.Reason{Text: cmp.Or(stringAt(value, "reason"), stringAt(value, "msg")), Advice: stringAt(value, "advice")}
		finding.Span, finding.At = cmp.Or(stringAt(value, "remove"), stringAt(value, "redact")), offsetIn(value)
		finding.Removes, finding.InReasoning = stringAt(value, "remove") != "", stringAt(value, "drop") == "reasoning"
		finding.Agreement = Agreement(stringAt(value, "agreement"))
		finding.Approvable = ast.InternedTerm(true).Equal(value.Get(ast.InternedTerm("approvable")))
		finding.MissingFact = ast.InternedTerm(true).Equal(value.Get(ast.InternedTerm("missing_fact")))
	}
	finding.Reason = cmp.Or(finding.Reason, turn.Reason{Text: cmp.Or(rule.Title, rule.Name)})
	return finding
}

func offsetIn(reason ast.Object) int {
	if member := reason.Get(ast.InternedTerm("at")); member != nil {
		number, _ := member.Value.(ast.Number)
		if at, whole := number.Int(); whole && at >= 0 {
			return at
		}
	}
	return -1
}

func stringAt(object ast.Object, key string) string {
	if member := object.Get(ast.InternedTerm(key)); member != nil {
		content, _ := member.Value.(ast.String)
		return string(content)
	}
	return ""
}
