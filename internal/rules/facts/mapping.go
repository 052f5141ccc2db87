package facts

import (
	"github.com/backstop-gateway/backstop/internal/jsondoc"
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
