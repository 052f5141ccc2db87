package rules

import (
	"cmp"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// These build input.facts. The names are part of the Rego input, and so of what stays stable.

func identityFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	identity := scope.Identity()
	_, tool := scope.Tools.Split(turn.Call{Name: identity.Tool})
	return ast.ObjectTerm(
		flag("verified", identity.Verified),
		text("customer", identity.Customer),
		text("attempt", string(identity.Attempt)),
		text("tool", tool),
		flag("offered", scope.OffersVerification()),
		flag("unread", identity.Unread),
		flag("unnamed", identity.Unnamed),
	)
}

func attemptsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	inConversation, onAccount := scope.Attempts()
	return ast.ObjectTerm(item("conversation", ast.InternedTerm(inConversation)), item("account", ast.InternedTerm(onAccount)))
}

func orderFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	order := scope.Order()
	_, lookup := scope.Tools.Split(turn.Call{Name: order.Lookup})
	return object(
		text("id", order.ID),
		flag("shown", order.Shown),
		optionalMoney("total", order.Total),
		text("lookup", lookup),
		text("currency", order.Currency),
		item("payment_methods", list(order.PaymentMethods, ast.StringTerm)),
		text("owner", order.Owner),
		flag("someone_elses", order.SomeoneElses),
		flag("owner_unchecked", order.OwnerUnchecked),
	)
}

func refundFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	refund := scope.Refund()
	problem := cmp.Or(refund.Problem, &turn.Reason{})
	return object(
		optionalMoney("amount", refund.Amount),
		optionalText("problem", problem.Text),
		text("advice", problem.Advice),
		flag("unread", refund.Unread),
		optionalMoney("conversation_sum", refund.ConversationSum),
		optionalMoney("order_sum", refund.OrderSum),
		optionalMoney("customer_sum", refund.CustomerSum),
		item("customer_calls", ast.InternedTerm(refund.CustomerCalls)),
		optionalText("repeats", string(refund.Repeats)),
		text("currency", refund.Currency),
		item("destinations", list(refund.Destinations, ast.StringTerm)),
	)
}

func idsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.IDs(), func(id facts.ID) *ast.Term {
		return ast.ObjectTerm(text("field", id.Field), text("value", id.Value), flag("supplied", id.Supplied), flag("from_record", id.FromRecord))
	})
}

func secretsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.Secrets(), func(secret detect.Secret) *ast.Term {
		return ast.ObjectTerm(text("kind", string(secret.Kind)), text("text", secret.Text), flag("reference", secret.Reference))
	})
}

func contactsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.Contacts(), func(contact detect.Contact) *ast.Term {
		return ast.ObjectTerm(text("kind", string(contact.Kind)), text("text", contact.Text), flag("supplied", contact.Supplied))
	})
}

func activeContentFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.ActiveContent(), func(active detect.Active) *ast.Term {
		return ast.ObjectTerm(text("kind", active.Kind), text("text", active.Text))
	})
}

func thinkingFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	var terms []*ast.Term
	for _, span := range detect.Thinking(scope.Output.Text) {
		terms = append(terms, ast.ObjectTerm(text("text", span.In(scope.Output.Text)), item("at", ast.InternedTerm(span.Start))))
	}
	return ast.ArrayTerm(terms...)
}

func promptQuoteFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return ast.StringTerm(scope.PromptQuote())
}

func othersDetailsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.OthersDetails(), func(detail facts.Detail) *ast.Term {
		return ast.ObjectTerm(text("field", detail.Field), text("text", detail.Text), text("owner", detail.Owner))
	})
}

func privateDetailsFact(_ *inputBuilder, scope *facts.Scope) *ast.Term {
	return list(scope.PrivateDetails(), func(detail facts.Detail) *ast.Term {
		return ast.ObjectTerm(text("field", detail.Field), text("text", detail.Text))
	})
}
