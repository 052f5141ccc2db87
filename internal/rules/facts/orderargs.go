package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// OrderID returns the order that a call names, and the argument that names it.
func (s *Step) OrderID() (key, id string) {
	if path := s.Tool.Order; path == settings.NoOrder {
		return "", ""
	} else if path != "" {
		return pathKey(path), firstAtPath(s.Args(), path).Scalar()
	}
	key, value := bestField(s.Args(), orderKeys, wrappers, refundWrapper)
	if value.Kind() == jsondoc.Object {
		_, value = bestField(value, recordIDKeys)
	}
	if key != "" {
		return key, value.Scalar()
	}
	// Otherwise it is the first id that is nothing else.
	for key, value := range fields(s.Args()) {
		if lastWord(key) == "id" && IsIDKey(key) && !personKeys.has(key) && !destinationKeys.has(key) && value.Scalar() != "" {
			return key, value.Scalar()
		}
	}
	return "", ""
}

// orderIDs returns the call's order or, where its setting has a *, each of its orders once.
func (s *Step) orderIDs() []string {
	_, first := s.OrderID()
	ids := []string{NormalID(first)}
	if strings.Contains(s.Tool.Order, "*") {
		for _, value := range atPath(s.Args(), s.Tool.Order) {
			ids = append(ids, NormalID(value.Scalar()))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// listedIDs returns what may be further orders, as in order_ids. A list of
// receipts may as well hold file names, so these serve only to check owners.
func (s *Step) listedIDs() (ids []string) {
	if named := s.orderIDs(); len(named) > 1 {
		ids = named
	}
	for key, list := range flatFields(s.Args(), wrappers, refundWrapper) {
		isOrders := orderKeys.has(strings.TrimSuffix(key, "s")) || key == pathKey(s.Tool.Order)
		if list.Kind() != jsondoc.Array || !isOrders {
			continue
		}
		for item := range list.Children() {
			ids = append(ids, item.Scalar())
			for key, value := range fields(item) {
				if orderKeys.has(key) || recordIDKeys.has(key) {
					ids = append(ids, value.Scalar())
				}
			}
		}
	}
	return ids
}
