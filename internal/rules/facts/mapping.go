package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Mapping is the arguments that a refund is read from, as policy.yaml would name them. Each may be empty.
type Mapping struct {
	Order, Amount, Destination string
}

// Mapping names the top-level arguments that the call is read from. A nested one is left to be guessed again.
func (s *Step) Mapping() Mapping {
	orderKey, _ := s.OrderID()
	amountKey, _, _ := s.amountArgument()
	var m Mapping
	if s.Args().Kind() != jsondoc.Object {
		return m
	}
	destinations := s.destinations()
	for name, value := range s.Args().Members() {
		switch key := names.Snake(name); {
		case value.Scalar() == "":
		case key == orderKey:
			m.Order = name
		case key == amountKey:
			m.Amount = name
		case len(destinations) == 1 && value.Scalar() == destinations[0]:
			m.Destination = name
		}
	}
	return m
}

// Route says where a dispatcher's arguments hold its call, and is nil for any other tool. The step must be read AsWritten.
func (s *Step) Route() *settings.Dispatch {
	if found, dispatches := s.route(); dispatches {
		return &found.Dispatch
	}
	return nil
}

// ResultMapping names the fields that a verification's or a lookup's result is read from.
// It leaves out any whose setting would say less than the guess does.
func (c *Conversation) ResultMapping(s *Step) (m settings.Result) {
	if s.Tool.Role == settings.Verify {
		m.Customer = pathToID(s.Result(), s.customerIn(s.Result()))
		return m
	}
	key, id := s.OrderID()
	if s.Tool.Role != settings.Read || id == "" {
		return m
	}
	records := s.recordsOf(key, NormalID(id))
	if len(records) != 1 {
		return m
	}
	r := records[0]
	pathOf := func(field jsondoc.Value) string {
		return pathTo(r.value, func(v jsondoc.Value) bool { return v == field })
	}
	m.Customer = pathToID(r.value, r.owner)
	if methods := r.paymentMethods(); len(methods) == 1 {
		m.PaymentMethod = pathTo(r.value, func(v jsondoc.Value) bool { return v.Scalar() == methods[0] })
	}
	if total, _ := r.total(c, settings.Major); total == nil {
		return m
	}
	_, total := bestField(r.value, totalKeys, moneyWrappers)
	if !total.Exists() {
		_, total = bestField(r.priced(), weakTotalKeys, moneyWrappers)
	}
	m.Total = pathOf(total)
	if _, refunded := bestField(r.value, alreadyRefunded, moneyWrappers); refunded.Kind() == jsondoc.Number {
		m.Refunded = pathOf(refunded)
	}
	return m
}

// pathToID is empty for someone who is also known by an email or an account, since a path finds one name.
func pathToID(root jsondoc.Value, p person) string {
	if p.id == "" || p.email != "" || p.account != "" {
		return ""
	}
	return pathTo(root, func(v jsondoc.Value) bool { return v.Scalar() == p.id })
}

// pathTo leads through objects to the nearest field that is wanted. A list's items, and keys that are data, vary.
func pathTo(root jsondoc.Value, wanted func(jsondoc.Value) bool) string {
	members := slices.DeleteFunc(slices.Collect(root.Children()), func(v jsondoc.Value) bool {
		return v.Name() == "" || strings.ContainsAny(v.Name(), "0123456789.@* ")
	})
	if at := slices.IndexFunc(members, wanted); at >= 0 {
		return members[at].Name()
	}
	for _, member := range members {
		if rest := pathTo(member, wanted); rest != "" {
			return member.Name() + "." + rest
		}
	}
	return ""
}
