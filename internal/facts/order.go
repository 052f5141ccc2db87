package facts

import (
	"cmp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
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
	// OwnerUnchecked is set when a customer is verified, and nothing says whether they are Owner.
	OwnerUnchecked bool

	owner person
	// aliases are the order's other ids, such as its charge's, in normal form.
	aliases []string
	// refunded is what the shop had already paid back at History[shownAt].
	refunded Money
	shownAt  int
	// refundsUnread is the tool that showed refunds of a size that can't be told.
	refundsUnread string
	// partlyRefunded is set when a record speaks of a refund of some part, and gives no figure.
	partlyRefunded bool
	// record is the one that gave the total.
	record record
	// ownID is the order's id in that record, in normal form.
	ownID string
}

// Order describes the order that the scope's call acts on.
func (s *Scope) Order() *Order {
	if s.order != nil {
		return s.order
	}
	order, identity := s.lookUp(s.Call, s.Call.orderArgument(), s.History), s.Identity()
	_, known := order.owner.compare(identity.person)
	order.Owner, order.OwnerUnchecked = order.owner.String(), identity.Verified && len(order.owner) > 0 && !known
	noteStranger := func(stranger string) {
		if stranger != "" && !order.SomeoneElses {
			order.Owner, order.SomeoneElses = stranger, true
		}
	}
	for _, listed := range s.Call.orderArguments() {
		if s.interrupted() {
			break
		} else if owner := s.lookUp(s.Call, listed, s.History).owner; owner.differs(identity.person) {
			noteStranger(owner.String())
		}
	}
	// A write may also name a customer outright, as a change of address does. Beside an order, an account's number may be a bank's.
	named := s.Call.namedCustomer().without(byEmail)
	if !s.Call.Tool.Order.None() {
		named = named.without(byAccount)
	}
	noteStranger(named.strangerTo(identity.person))
	order.Owner, s.order = cmp.Or(order.Owner, named.String()), order
	return order
}

// orderArgument returns the order that a call acts on. Its Text is empty if there is none.
func (s *Step) orderArgument() profile.Found {
	if s.order == nil {
		s.order = &profile.Found{Match: &jsonpath.Match{}}
		// A convention takes no list for the order, since receipts: […] may as well hold file names.
		for _, found := range s.Tool.Order.All(s.Args()) {
			if found.Text != "" && (found.By.Source != profile.Convention || !found.InList()) {
				s.order = &found
				break
			}
		}
	}
	return *s.order
}

// orderArguments returns each order whose owner is to be checked: the call's own, and all that it lists.
// A credit to the account acts on no order, and may still mention one.
func (s *Step) orderArguments() []profile.Found {
	if s.Tool.Order.None() {
		return s.Tool.IDs.All(s.Args())
	}
	own := s.orderArgument()
	return slices.DeleteFunc(s.Tool.Order.All(s.Args()), func(f profile.Found) bool {
		return f.Text == "" || f.By.Source == profile.Convention && !f.InList() && f.Value != own.Value
	})
}

// orderIDs returns the call's order in normal form or, where its path leads into a list, each of its orders once.
func (s *Step) orderIDs() []string {
	own := s.orderArgument()
	ids := []string{s.Tool.normalID(own.Text)}
	if own.InList() {
		for _, other := range own.By.Path.Find(jsonpath.Top(s.Args())) {
			ids = append(ids, s.Tool.normalID(other.Scalar()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// OrderNames returns the ids, in normal form, under which a limit counts the call's orders: those that the
// call gives, and the order's own. Its other ids are left out, since a payment or a trip may be shared.
func (s *Scope) OrderNames() []string {
	// Counts that were stored under an id with its prefix are found under that too.
	ids := append(s.Call.orderIDs(), text.NormalID(s.Call.orderArgument().Text), s.Order().ownID)
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return id == "" }))
}

// Earlier returns the scope that the call at History[i] had.
func (s *Scope) Earlier(i int) *Scope {
	return &Scope{Conversation: s.Conversation, History: s.History[:i], Call: s.History[i], Output: s.Output}
}
