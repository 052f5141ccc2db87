package rules

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// reach says where a field exists, and so how long its value can be kept.
type reach int

const (
	wholeTurn reach = iota
	eachScope
	callOnly
	textOnly
)

func (r reach) covers(scope *facts.Scope) bool {
	switch r {
	case callOnly:
		return scope.Call != nil
	case textOnly:
		return scope.Call == nil && scope.Output.Text != ""
	}
	return true
}

type inputField struct {
	path  string
	reach reach
	build func(*inputBuilder, *facts.Scope) *ast.Term
}

// inputFields is the Rego input. policy/input.schema.json describes the same fields.
var inputFields = [...]inputField{
	{"agent", wholeTurn, func(b *inputBuilder, _ *facts.Scope) *ast.Term { return ast.StringTerm(b.turn.Agent) }},
	{"model", wholeTurn, func(b *inputBuilder, _ *facts.Scope) *ast.Term { return ast.StringTerm(b.turn.Model) }},
	{"customer", wholeTurn, func(b *inputBuilder, _ *facts.Scope) *ast.Term { return ast.StringTerm(b.turn.Customer) }},
	{"has_judge", wholeTurn, func(b *inputBuilder, _ *facts.Scope) *ast.Term { return ast.BooleanTerm(b.turn.HasJudge) }},
	{"history_unknown", wholeTurn, func(b *inputBuilder, _ *facts.Scope) *ast.Term { return ast.BooleanTerm(b.turn.HistoryUnknown) }},
	{"context", wholeTurn, func(_ *inputBuilder, s *facts.Scope) *ast.Term { return term(s.Context()) }},
	{"now", wholeTurn, (*inputBuilder).now},
	{"messages", wholeTurn, (*inputBuilder).messages},
	{"tools", wholeTurn, (*inputBuilder).tools},
	{"settings", eachScope, (*inputBuilder).settings},
	{"history", eachScope, (*inputBuilder).history},
	{"reasoning", eachScope, func(_ *inputBuilder, s *facts.Scope) *ast.Term { return ast.StringTerm(s.Output.Reasoning) }},
	{"call", callOnly, (*inputBuilder).call},
	{"text", textOnly, func(_ *inputBuilder, s *facts.Scope) *ast.Term { return ast.StringTerm(s.Output.Text) }},
	{"facts.identity", eachScope, identityFact},
	{"facts.attempts", callOnly, attemptsFact},
	{"facts.order", callOnly, orderFact},
	{"facts.refund", callOnly, refundFact},
	{"facts.other_customer", callOnly, func(_ *inputBuilder, s *facts.Scope) *ast.Term { return ast.StringTerm(s.OtherCustomer()) }},
	{"facts.private_details", textOnly, privateDetailsFact},
	{"facts.ids", callOnly, idsFact},
	{"facts.secrets", textOnly, secretsFact},
	{"facts.reasoning_secrets", eachScope, func(b *inputBuilder, s *facts.Scope) *ast.Term { return secretsFact(b, s.OfReasoning()) }},
	{"facts.contacts", textOnly, contactsFact},
	{"facts.active_content", textOnly, activeContentFact},
	{"facts.thinking", textOnly, thinkingFact},
	{"facts.written_calls", textOnly, func(_ *inputBuilder, s *facts.Scope) *ast.Term { return list(s.WrittenCalls(), ast.StringTerm) }},
	{"facts.prompt_quote", textOnly, promptQuoteFact},
	{"facts.others_details", textOnly, othersDetailsFact},
}

// inputBuilder makes the inputs of one turn, sharing what its scopes have in common.
type inputBuilder struct {
	turn   *turn.Turn
	under  *settings.Settings
	shared []*ast.Term
	steps  map[*facts.Step]*ast.Term
	// recalls limits the next input's history to the tools that fit these patterns, unless it is nil.
	recalls []string
	converter
}

func (b *inputBuilder) input(scope *facts.Scope, needed fieldSet) *ast.Term {
	if b.shared == nil {
		b.shared = make([]*ast.Term, len(inputFields))
	}
	top, found := make([]member, 0, 16), make([]member, 0, 8)
	for i, field := range inputFields {
		if !needed[i] || !field.reach.covers(scope) {
			continue
		}
		if b.shared[i] == nil || field.reach != wholeTurn {
			b.shared[i] = field.build(b, scope)
		}
		if name, isFact := strings.CutPrefix(field.path, "facts."); isFact {
			found = append(found, item(name, b.shared[i]))
		} else {
			top = append(top, item(name, b.shared[i]))
		}
	}
	return ast.ObjectTerm(append(top, item("facts", ast.ObjectTerm(found...)))...)
}

func (b *inputBuilder) now(*facts.Scope) *ast.Term {
	return ast.StringTerm(b.turn.Now.UTC().Format(time.RFC3339))
}

func (b *inputBuilder) messages(scope *facts.Scope) *ast.Term {
	var terms []*ast.Term
	for i, said := range scope.Said() {
		terms = append(terms, ast.ObjectTerm(text("role", string(b.turn.Messages[i].Role)), text("text", said)))
	}
	return ast.ArrayTerm(terms...)
}

func (b *inputBuilder) tools(scope *facts.Scope) *ast.Term {
	return list(scope.Tools.Offered, func(tool *facts.Tool) *ast.Term {
		schema, _ := jsondoc.Parse(tool.Spec.Parameters) // null when the tool has none
		namespace, name := scope.Tools.Split(turn.Call{Name: tool.Name})
		return object(
			text("name", name),
			optionalText("namespace", namespace),
			text("role", string(tool.Role)),
			text("description", tool.Spec.Description),
			item("parameters", b.term(schema)),
		)
	})
}

func (b *inputBuilder) settings(scope *facts.Scope) *ast.Term {
	onAccount := scope.Call != nil && scope.Call.Tool.Order.None()
	return ast.ObjectTerm(
		item("refund_cap", ast.NumberTerm(json.Number(scope.Cap().String()))),
		item("refund_approve_up_to", ast.NumberTerm(json.Number(scope.ApproveUpTo().String()))),
		text("unlisted_tools", string(b.under.UnlistedTools)),
		item("refund_max_calls", ast.InternedTerm(b.under.Refunds.MaxCalls)),
		flag("require_order", b.under.Refunds.RequireOrder && !onAccount),
		item("confirmation", ast.ObjectTerm(
			item("agree", list(b.under.Confirmation.Agree, ast.StringTerm)),
			item("refuse", list(b.under.Confirmation.Refuse, ast.StringTerm)),
		)),
	)
}

func (b *inputBuilder) history(scope *facts.Scope) *ast.Term {
	if b.steps == nil {
		b.steps = map[*facts.Step]*ast.Term{}
	}
	return list(recalled(b.recalls, scope.History), func(step *facts.Step) *ast.Term {
		if b.steps[step] == nil {
			result, status := jsondoc.Value{}, facts.Unknown
			if step.Witnessed() {
				result, status = step.Result(), step.Status()
			}
			b.steps[step] = b.callTerm(scope.Tools, step, item("result", b.term(result)), text("status", string(status)), b.dispatcherOf(scope.Tools, step))
		}
		return b.steps[step]
	})
}

func (b *inputBuilder) dispatcherOf(tools *facts.Toolbox, step *facts.Step) member {
	if step.Name == step.Outer.Name {
		return member{}
	}
	outer := facts.Step{Call: step.Outer}
	namespace, name := tools.Split(outer.Call)
	return item("dispatcher", object(text("name", name), optionalText("namespace", namespace), item("args", b.term(outer.Args()))))
}

func (b *inputBuilder) call(scope *facts.Scope) *ast.Term {
	return b.callTerm(scope.Tools, scope.Call, optionalText("malformed", scope.Call.Malformed()), flag("role_guessed", scope.Call.Tool.Guessed()),
		flag("role_unknown", scope.Call.Tool.Sources["role"] == ""), flag("repeated", scope.Repeated()))
}

func (b *inputBuilder) callTerm(tools *facts.Toolbox, step *facts.Step, more ...member) *ast.Term {
	args := ast.InternedEmptyObject
	if step.Malformed() == "" {
		args = b.term(step.Args())
	}
	namespace, name := tools.Split(step.Call)
	return object(append([]member{text("id", step.ID), text("name", name), optionalText("namespace", namespace), text("role", string(step.Tool.Role)), item("args", args)}, more...)...)
}
