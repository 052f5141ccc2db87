package facts

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// Order is what tool results have shown of the order, booking or payment that a call acts on.
type Order struct {
	// ID is as the call gave it, and empty if the call names no order.
	ID    string
	Shown bool
	Total *Money
	// Lookup is the tool that showed the order.
	Lookup         string
	Currency       string
	PaymentMethods []string
	// Owner is whose the order is or, failing that, the customer whom the call names.
	Owner string
	// SomeoneElses is set when Owner is known not to be the first verified customer.
	SomeoneElses bool

	// aliases are the order's other ids, such as its charge's, in normal form.
	aliases []string
	// refunded is what the shop had already paid back at History[shownAt].
	refunded Money
	shownAt  int
	// refundsUnread is the tool that listed refunds of a size that can't be told.
	refundsUnread string
	// partlyRefunded is set when a record speaks of a refund and gives no figure.
	partlyRefunded bool
	// record is the one that gave the total.
	record record
}

// Order describes the order that the scope's call acts on.
func (s *Scope) Order() *Order {
	if s.order != nil {
		return s.order
	}
	key, id := s.Call.OrderID()
	order, owner := s.lookUp(s.Call, key, id, s.History)
	owners := []person{owner}
	for _, listed := range s.Call.listedIDs() {
		_, owner = s.lookUp(s.Call, key, listed, s.History)
		owners = append(owners, owner)
	}
	// A write may also name a customer outright, as a change of address does.
	named := personIn(s.Call.Args(), false)
	named.email = ""
	// Elsewhere an account's number may be a bank's.
	if s.Call.Tool.Order != settings.NoOrder {
		named.account = ""
	}
	for _, candidate := range append(owners, named) {
		if other := candidate.differs(s.Identity().person); !order.SomeoneElses && (other || order.Owner == "") {
			order.Owner, order.SomeoneElses = candidate.String(), other
		}
	}
	s.order = order
	return order
}

// record is one result's description of an order.
type record struct {
	step *Step
	// value is an object, or prose.
	value jsondoc.Value
	owner person
	trust int
	// assumedCurrency serves if the record names none.
	assumedCurrency string
}

// A record is trusted more when it names the order itself than when it only
// answers a call about it, as a shipping quote does.
const (
	implied = 1 + iota
	impliedByLookup
	named
)

var (
	recordIDKeys = setOf("id number name ref reference code")
	partWords    = setOf("item items product products variant variants lines address addresses methods refund refunds")
)

func (s *Step) recordsOf(key, id string) []record {
	if s.Tool.Role == settings.Refund || s.Tool.Role == settings.HandoffRole {
		return nil
	}
	asked := false
	if mayHold(s.Arguments, id) {
		_, askedID := s.OrderID()
		asked = NormalID(askedID) == id
	}
	if !asked && !s.mayMention(id) || s.Status() != OK {
		return nil
	}

	search := recordSearch{step: s, key: key, id: id}
	owner := personIn(s.Args(), false)
	owner.email = ""
	if s.Result().Kind() == jsondoc.String {
		return search.inProse(s.result, asked, owner)
	}
	search.walk(s.Result(), s.Tool.words, owner)
	if len(search.found) == 0 && asked {
		search.takeWhole(owner)
	}
	// The structured result comes last, and so outranks its summary.
	if s.summary.Kind() == jsondoc.String {
		return append(search.inProse(s.summary, asked, owner), search.found...)
	}
	beside := recordSearch{step: s, key: key, id: id}
	beside.walk(s.summary, s.Tool.words, owner)
	return append(beside.found, search.found...)
}

type recordSearch struct {
	step    *Step
	key, id string
	found   []record
}

// walk looks for the order beneath value. context is the words of the key, or the tool, that led to it.
func (r *recordSearch) walk(value jsondoc.Value, context []string, owner person) {
	isOrder := orderWords.hasAny(context)
	isPerson := personWords.hasAny(context) && !isOrder
	if value.Kind() == jsondoc.Object {
		owner = r.ownerOf(value, isPerson, owner)
		// Customer 7 and item 7 are not order 7.
		if r.names(value, isOrder || !isPerson && !partWords.hasAny(context)) {
			r.found = append(r.found, record{step: r.step, value: value, owner: owner, trust: named})
			return
		}
		for name, child := range value.Members() {
			if NormalID(name) == r.id && child.Kind() == jsondoc.Object {
				r.found = append(r.found, record{step: r.step, value: child, owner: r.ownerOf(child, false, owner), trust: named})
			}
		}
	}
	for key, child := range children(value) {
		if kind := child.Kind(); kind != jsondoc.Object && kind != jsondoc.Array {
			continue
		}
		if key == "" || wrappers.has(key) || key == "items" && isOrder && len(r.found) == 0 {
			r.walk(child, context, owner)
		} else {
			r.walk(child, strings.Split(key, "_"), owner)
		}
	}
}

func (r *recordSearch) ownerOf(object jsondoc.Value, isPerson bool, inherited person) person {
	if path := r.step.Tool.Result.Customer; path != "" {
		return personNamed(r.step.configured(object, path).Scalar())
	}
	own := personIn(object, isPerson)
	if own.id == "" {
		return own.or(inherited)
	}
	return own
}

func (r *recordSearch) names(object jsondoc.Value, plainIDCounts bool) bool {
	if path := r.step.Tool.Result.Order; path != "" {
		return NormalID(firstAtPath(object, withinItem(path)).Scalar()) == r.id
	}
	for key, value := range fields(object) {
		if (key == r.key && key != "id" || orderKeys.has(key) || plainIDCounts && recordIDKeys.has(key)) && NormalID(value.Scalar()) == r.id {
			return true
		}
	}
	return false
}

// takeWhole takes a result that doesn't repeat the id that it was asked for, unless it names another order.
func (r *recordSearch) takeWhole(owner person) {
	whole := r.step.Result()
	for key, value := range flatFields(whole, wrappers, orderKeys) {
		// Beside a list of orders, "total" is a count.
		isList := value.Kind() == jsondoc.Array && (orderWords.has(key) || key == "results" || key == "data")
		if isList || key == r.key && value.Scalar() != "" {
			return
		}
		if (wrappers.has(key) || orderKeys[key] == orderKeys["order"]) && value.Kind() != jsondoc.Array {
			whole = value
		}
	}
	if whole.Kind() == jsondoc.Object && !whole.Empty() {
		r.found = append(r.found, record{step: r.step, value: whole, owner: r.ownerOf(whole, false, owner), trust: r.step.impliedTrust()})
	}
}

func (s *Step) impliedTrust() int {
	if orderWords.hasAny(s.Tool.words) {
		return impliedByLookup
	}
	return implied
}
