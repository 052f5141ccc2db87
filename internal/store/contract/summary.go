package contract

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/text"
)

// Record is a penalty, a fault or an action as JSON, with its summary.
type Record struct {
	Summary
	JSON []byte
}

// Summary is what filtering and ranking need of a record, without the bulk of
// its conversation.
type Summary struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Agent        string    `json:"agent"`
	Rule         string    `json:"rule"`
	DecisionID   string    `json:"decision_id,omitempty"`
	Conversation string    `json:"conversation,omitempty"`
	Customer     string    `json:"customer,omitempty"`
	Order        string    `json:"order,omitempty"`
	// Amount is the money that an action delivered, or that a record's completion was kept from paying.
	Amount   string  `json:"amount,omitempty"`
	Currency string  `json:"currency,omitempty"`
	Penalty  float64 `json:"penalty"`
	Lesson   string  `json:"lesson,omitempty"`
	// Brief is empty only in a summary of schema 1 whose record was lost before the migration.
	Brief
	// Size is the length of the record's JSON.
	Size int `json:"size"`
	// Label is a penalty's label, or an action's status.
	Label feedback.Label `json:"label,omitempty"`
	// StreamID is where Redis put the record.
	StreamID string `json:"stream_id,omitempty"`
	// Position rises with every record that a log takes, and is never zero.
	Position uint64 `json:"-"`
}

// Brief is what a list shows of a record.
type Brief struct {
	Outcome  feedback.Outcome `json:"outcome,omitempty"`
	Action   string           `json:"action,omitempty"`
	Enforced bool             `json:"enforced,omitempty"`
	// Reason is the start of the record's reason.
	Reason string `json:"reason,omitempty"`
	// Opening digests what had been said, in a record that names no conversation and no customer.
	Opening Term `json:"opening,omitempty"`
	// Writer tells apart the processes that write to one store.
	Writer string `json:"writer,omitempty"`
}

// Status is an action's status.
func (e *Summary) Status() feedback.Status {
	return cmp.Or(feedback.Status(e.Label), feedback.StatusDelivered)
}

// Matches reports whether the filter picks this summary.
func (e *Summary) Matches(f feedback.Filter) bool {
	allows := func(wanted, value string) bool { return wanted == "" || Clean(wanted) == value }
	wouldBeHeld := f.Outcome == feedback.OutcomeShadow && e.Outcome == feedback.OutcomeHeld && !e.Enforced
	return allows(f.Agent, e.Agent) && allows(f.Rule, e.Rule) && allows(f.DecisionID, e.DecisionID) &&
		allows(f.Conversation, e.Conversation) && allows(f.Customer, e.Customer) &&
		(wouldBeHeld || allows(string(f.Outcome), string(e.Outcome))) && allows(string(f.Label), string(e.Label)) &&
		allows(f.Order, e.Order) && allows(string(f.Status), string(e.Status())) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

// Terms lists the indexes that list this summary.
func (e *Summary) Terms() []Term {
	terms := []Term{Everything, AgentTerm(e.Agent), NewTerm("rule", e.Rule), NewTerm("agent rule", e.Agent, e.Rule)}
	if e.DecisionID != "" {
		terms = append(terms, NewTerm("decision", e.DecisionID))
	}
	if e.Order != "" {
		terms = append(terms, NewTerm("order", e.Order))
	}
	if e.Opening != "" {
		terms = append(terms, e.Opening)
	}
	if e.Customer != "" {
		terms = append(terms, Spelt(e.Customer))
	}
	return append(terms, Owners(e.Conversation, "")...)
}

// Term names an index or a value. It is a digest, so that keys have one length
// and show nothing of a customer.
type Term string

// Everything is the index of all records.
var Everything = NewTerm("everything")

// NewTerm digests a kind of thing and the names that pick one out.
func NewTerm(kind string, names ...string) Term {
	joined := append(make([]byte, 0, 128), kind...)
	for _, name := range names {
		name = Clean(name)
		joined = append(append(strconv.AppendInt(append(joined, ':'), int64(len(name)), 10), ':'), name...)
	}
	digest := sha256.Sum256(joined)
	return Term(hex.EncodeToString(digest[:16]))
}

// AgentTerm is the index of one agent's records.
func AgentTerm(agent string) Term { return NewTerm("agent", agent) }

// Owners returns the terms of a conversation and a customer, where they are known.
func Owners(conversation, customer string) []Term {
	var owners []Term
	if conversation != "" {
		owners = append(owners, NewTerm("conversation", conversation))
	}
	if customer != "" {
		owners = append(owners, Spelt(PlainCustomer(customer)))
	}
	return owners
}

// PlainCustomer is the form that all spellings of a customer's id or email share: "cus-18" for "#CUS-18".
func PlainCustomer(customer string) string { return text.NormalID(Clean(customer)) }

// Spelt is the term of a customer in one spelling. Records are indexed by it, and so were values before schema 3.
func Spelt(customer string) Term { return NewTerm("customer", customer) }

// Narrowest returns the smallest index that lists everything the filter picks.
func Narrowest(f feedback.Filter) Term {
	switch {
	case f.DecisionID != "":
		return NewTerm("decision", f.DecisionID)
	case f.Order != "":
		return NewTerm("order", f.Order)
	case f.Conversation != "":
		return Owners(f.Conversation, "")[0]
	case f.Customer != "":
		return Spelt(f.Customer)
	case f.Agent != "" && f.Rule != "":
		return NewTerm("agent rule", f.Agent, f.Rule)
	case f.Agent != "":
		return AgentTerm(f.Agent)
	case f.Rule != "":
		return NewTerm("rule", f.Rule)
	default:
		return Everything
	}
}

// Clean escapes a name that is not UTF-8, so that it survives JSON unchanged
// and stays distinct from its neighbours.
func Clean(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.QuoteToASCII(name)
}
