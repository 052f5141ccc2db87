package rules

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// fieldSet has a flag for each of inputFields, and grows with them.
type fieldSet [len(inputFields)]bool

var (
	allFields      = fieldsWhere(func(inputField) bool { return true })
	callFields     = fieldsWhere(func(f inputField) bool { return f.reach == callOnly })
	textFields     = fieldsWhere(func(f inputField) bool { return f.reach == textOnly })
	reasoningField = fieldsWhere(func(f inputField) bool { return strings.Contains(f.path, "reasoning") })
	historyFields  = fieldsWhere(func(f inputField) bool {
		ofReply := strings.HasSuffix(f.path, "secrets") || f.path == "facts.thinking" || f.path == "facts.written_calls"
		return f.path == "messages" || f.path == "history" || strings.HasPrefix(f.path, "facts.") && !ofReply
	})
)

func fieldsWhere(match func(inputField) bool) (set fieldSet) {
	for i, field := range inputFields {
		set[i] = match(field)
	}
	return set
}

func fieldsNamed(paths ...string) fieldSet {
	return fieldsWhere(func(f inputField) bool { return slices.Contains(paths, f.path) })
}

// fieldsFromContext is the input that may hold a part of the turn's X-Backstop-Context.
func fieldsFromContext(t *turn.Turn, context jsondoc.Value) (set fieldSet) {
	if t.Context != "" {
		set = fieldsNamed("context")
	}
	if context.Get("orders").Exists() {
		set = set.union(fieldsNamed("facts.order", "facts.refund", "facts.others_details"))
	}
	if context.Get("customer_ids").Exists() && t.Customer == "" {
		set = set.union(fieldsNamed("facts.identity"))
	}
	return set
}

func (s fieldSet) union(other fieldSet) fieldSet {
	for i := range s {
		s[i] = s[i] || other[i]
	}
	return s
}

func (s fieldSet) overlaps(other fieldSet) bool {
	for i := range s {
		if s[i] && other[i] {
			return true
		}
	}
	return false
}

// ReadsHistory reports whether the rule might find otherwise with more of the earlier turns.
func (r *Rule) ReadsHistory() bool { return r.needs.overlaps(historyFields) }
