package facts

import (
	"slices"
	"strings"
)

// Earlier returns the scope that the call at History[i] had.
func (s *Scope) Earlier(i int) *Scope {
	return &Scope{Conversation: s.Conversation, History: s.History[:i], Call: s.History[i], Output: s.Output}
}

// OrderNames returns the ids, in normal form, under which a limit counts the call's orders: those that the
// call gives, and the order's own. Its other ids are left out, since a payment or a trip may be shared.
func (s *Scope) OrderNames() []string {
	ids := s.Call.orderIDs()
	key, own := bestField(s.Order().record.value, orderKeys)
	if !strings.HasPrefix(key, "order") || lastWord(key) == "name" {
		_, own = bestField(s.Order().record.value, plainIDKeys)
	}
	if isBareID(own.Scalar()) {
		ids = append(ids, NormalID(own.Scalar()))
	}
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return id == "" }))
}
