package facts

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

var (
	amountKeys = keysOf(`amount refund_amount amount_to_refund refund_total total_amount total refund_value value sum
		credit_amount amount_refunded`, "cents in_cents minor minor_units pence usd eur gbp dollars money")
	destinationKeys = keysOf(`payment_method refund_method refund_payment_method destination refund_destination refund_to
		to method card to_card destination_card target_card gift_card bank_account destination_account to_account
		target_account recipient payee iban wallet paypal_email payout_method`, "id number")
	destinationEnding = regexp.MustCompile(`(payment_method|^payment|_card|_account|_wallet|_iban)(_id|_number)?$`)
	// extraKeys are money that a refund pays on top of its amount.
	extraKeys = keysOf("shipping delivery tax tip bonus extra goodwill additional compensation", "amount refund cents")
	// countKeys are numbers in a refund that are known not to be money.
	countKeys = setOf("quantity qty count items item zip timestamp attempt version priority")
)

// amountArgument finds the amount. It is absent, with no problem, when leaving it out means the rest of the total.
func (s *Step) amountArgument() (key string, value jsondoc.Value, problem *turn.Reason) {
	if s.Args().Kind() != jsondoc.Object {
		return "", value, &turn.Reason{Text: fmt.Sprintf("the arguments of %s can't be read as JSON", s.Name)}
	}
	if path := s.Tool.Amount; path != "" {
		found := atPath(s.Args(), path)
		if len(found) > 1 {
			return "", value, &turn.Reason{Text: fmt.Sprintf("%s has several amounts at %s", s.Name, path)}
		}
		key, value = pathKey(path), firstAtPath(s.Args(), path)
	} else if key, value, problem = s.guessAmount(); problem != nil {
		return "", value, problem
	}
	if value.Exists() {
		return key, value, nil
	}
	if sum := s.transactionsSum(); sum.Exists() && s.Tool.Amount == "" {
		return "transactions", sum, nil
	}
	// A number under a name that isn't known may be the amount, so it can't be taken as left out.
	orderKey, _ := s.OrderID()
	shipping := firstAtPath(s.argument("shipping"), "amount")
	for name, leaf := range leaves("", s.Args()) {
		if name == "amount" && shipping.Exists() && s.byLineItems() {
			// One amount is the shipping's, which is added to the items' cost.
			shipping = jsondoc.Value{}
			continue
		}
		if _, numeric := readAmount(leaf); numeric && name != orderKey && !IsIDKey(name) && !countKeys.has(lastWord(name)) && !itemKeys.has(name) {
			return "", value, &turn.Reason{
				Text:   fmt.Sprintf("%q may be the amount", name),
				Advice: fmt.Sprintf("set tools.%s.amount in policy.yaml", s.Name),
			}
		}
	}
	if !s.mayOmit(key, value) {
		problem = &turn.Reason{
			Text:   fmt.Sprintf("%s has no amount", s.Name),
			Advice: fmt.Sprintf("if that means the whole order, set tools.%s.amount_optional in policy.yaml", s.Name),
		}
	}
	return key, value, problem
}

func (s *Step) guessAmount() (key string, value jsondoc.Value, problem *turn.Reason) {
	for name, candidate := range flatFields(s.Args(), wrappers, refundWrapper) {
		switch {
		case !amountKeys.has(name):
		case value.Exists() && candidate.Exists():
			return "", value, &turn.Reason{
				Text:   fmt.Sprintf("both %q and %q could be the amount", key, name),
				Advice: fmt.Sprintf("set tools.%s.amount in policy.yaml", s.Name),
			}
		case !value.Exists():
			key, value = name, candidate
		}
	}
	return key, value, nil
}

// mayOmit reports whether the tool takes a missing or null amount as the rest of the total.
func (s *Step) mayOmit(key string, value jsondoc.Value) bool {
	if s.Tool.AmountOptional != nil {
		return *s.Tool.AmountOptional
	}
	if key == "" {
		key = s.Tool.amountParameter()
	}
	// Strict schemas require every argument, and leave one out by sending null.
	parameter := s.Tool.parameters[key]
	if value.Kind() == jsondoc.Null {
		return parameter.nullable
	}
	return (s.Tool.parameters != nil || s.byLineItems()) && (!parameter.required || parameter.nullable)
}

func (t *Tool) amountParameter() (best string) {
	if t.Amount != "" {
		return pathKey(t.Amount)
	}
	for key := range t.parameters {
		if amountKeys.has(key) && (best == "" || amountKeys[key] < amountKeys[best]) {
			best = key
		}
	}
	return best
}

func (s *Step) amountUnit() settings.Unit {
	if s.unit == "" {
		s.unit = s.readUnit()
	}
	return s.unit
}

func (s *Step) readUnit() settings.Unit {
	key, value, _ := s.amountArgument()
	key = cmp.Or(key, s.Tool.amountParameter())
	// Stripe counts in minor units, and its ids give it away.
	fallback := settings.Major
	orderKey, id := s.OrderID()
	if prefix, _, _ := strings.Cut(id, "_"); stripeObjects.has(orderKey) && (prefix == "ch" || prefix == "py" || prefix == "pi") {
		fallback = cmp.Or(unitInWords(s.Tool.Spec.Description), settings.Minor)
	}
	return cmp.Or(s.Tool.Unit, unitInShape(key, value), s.Tool.unitOf(key), fallback)
}

func (s *Step) destinations() []string {
	var given []jsondoc.Value
	if path := s.Tool.Destination; path != "" {
		given = atPath(s.Args(), path)
	} else {
		orderKey, _ := s.OrderID()
		for key, value := range flatFields(s.Args(), wrappers, refundWrapper) {
			if key != orderKey && (destinationKeys.has(key) || destinationEnding.MatchString(key) && !accountKeys.has(key) && key != "stripe_account") {
				given = append(given, value)
			}
		}
	}
	destinations := []string{}
	for _, value := range given {
		if _, id := bestField(value, plainIDKeys); id.Exists() {
			value = id
		}
		for _, leaf := range leaves("", value) {
			if destination := strings.TrimSpace(leaf.Scalar()); destination != "" {
				destinations = append(destinations, destination)
			}
		}
	}
	return destinations
}
