package facts

import (
	"iter"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// shortestCard is the fewest digits that a card number has.
const shortestCard = 13

// Secret is a card number or a key in a reply's text.
type Secret struct {
	Kind secrets.Kind
	Text string
	// Reference is set when the digits are something other than a card, such as a tracking number.
	Reference bool
}

// Secrets lists the secrets in the reply's text.
func (s *Scope) Secrets() []Secret {
	found, reply := []Secret{}, s.folded()
	var given numberOrigins
	for _, match := range secrets.FindFolded(reply) {
		secret := Secret{Kind: match.Kind, Text: reply.Written[match.Start:match.End]}
		if match.Kind == secrets.Card {
			if given == nil {
				given = s.numberOrigins()
			}
			digits := secrets.Digits(secret.Text)
			secret.Reference = given[digits].isReference(digits, secrets.LabelAt(reply.Written, match))
		}
		found = append(found, secret)
	}
	return found
}

// origin is how the conversation gave a number that could be a card's.
type origin struct {
	label secrets.Label
	// fromBusiness is set when a tool or the system prompt gave it.
	fromBusiness bool
}

// isReference lets the reply's own words count against a number, and never for it.
func (o origin) isReference(digits string, inReply secrets.Label) bool {
	if o.label != secrets.Unlabelled {
		return o.label == secrets.AsOther
	}
	return inReply != secrets.AsCard && (o.fromBusiness || secrets.IsBarcode(digits))
}

// numberOrigins is keyed by digits.
type numberOrigins map[string]origin

func (s *Scope) numberOrigins() numberOrigins {
	given, question := numberOrigins{}, ""
	for _, message := range s.turn.Messages {
		switch message.Role {
		case turn.Assistant:
			question = message.Text
		case turn.System:
			given.readText(message.Text, origin{fromBusiness: true})
		case turn.User:
			given.readText(message.Text, origin{label: secrets.AskedFor(question, message.Text)})
		default:
		}
	}
	for _, step := range s.History {
		given.readStep(step)
	}
	return given
}

func (given numberOrigins) readStep(step *Step) {
	named := secrets.LabelOf(step.Name)
	sent, returned := numberOrigins{}, numberOrigins{}
	sent.readValue(step.Args(), origin{label: named}, table{})
	returned.readValue(step.Result(), origin{label: named, fromBusiness: true}, table{})
	for digits, argument := range sent {
		// A number that the customer gave and the agent looked up is the key of a record, in any language.
		if _, fromCustomer := given[digits]; argument.label == secrets.AsCard {
			given.add(digits, argument)
		} else if fromCustomer && step.Tool.Role == settings.Read && isWholeArgument(step, digits) {
			given.add(digits, origin{label: secrets.AsOther})
		}
	}
	for digits, result := range returned {
		// A tool that repeats its argument gives nothing.
		if _, echoed := sent[digits]; !echoed || result.label == secrets.AsCard {
			given.add(digits, result)
		}
	}
}

func isWholeArgument(step *Step, digits string) bool {
	for key, leaf := range leaves("", step.Args()) {
		if secrets.Digits(leaf.Scalar()) == digits && !secrets.SaysOnlyNumber(key) || NormalID(leaf.Scalar()) == digits && secrets.LabelOf(step.Name) == secrets.AsOther {
			return true
		}
	}
	return false
}

// readValue takes each number's label from the nearest name above it that has one.
// A name for something else describes only a number that stands alone beneath it, and not one in a note.
func (given numberOrigins) readValue(value jsondoc.Value, above origin, within table) {
	if scalar := value.Scalar(); scalar != "" {
		if above.label == secrets.AsOther {
			above.label = secrets.Unlabelled
		}
		given.readText(scalar, above)
		return
	}
	members, within := within.open(value)
	isCard := sync.OnceValue(func() bool { return describesCard(members) })
	for key, child := range members {
		if len(child.Raw()) < shortestCard {
			continue
		}
		beneath, label := above, secrets.Unlabelled
		if key != "" {
			label = secrets.LabelOf(key)
		}
		if label == secrets.Unlabelled && key != "" && secrets.SaysOnlyNumber(key) && isCard() {
			label = secrets.AsCard
		}
		if label != secrets.Unlabelled {
			beneath.label = label
		}
		// A card's own name for its number is "primary account number", so this name vouches for nothing.
		if key == "account_number" || key == "account_no" {
			beneath.fromBusiness = false
		}
		if digits := NormalID(child.Scalar()); label == secrets.AsOther && digits != "" && digits == secrets.Digits(digits) {
			given.add(digits, beneath)
		}
		given.readValue(child, beneath, within)
	}
}

// describesCard knows {"brand": "visa", "number": …} and {"number": …, "cvv": …}.
func describesCard(members iter.Seq2[string, jsondoc.Value]) bool {
	for key, value := range members {
		if key == "" {
			continue
		}
		isWord := !strings.Contains(strings.TrimSuffix(strings.ToLower(value.Scalar()), " number"), " ")
		if secrets.LabelOf(key) == secrets.AsCard || isWord && secrets.LabelOf(value.Scalar()) == secrets.AsCard {
			return true
		}
	}
	return false
}

func (given numberOrigins) readText(written string, around origin) {
	// The reply may leave out a phone number's plus.
	written = strings.ReplaceAll(written, "+", " ")
	for _, match := range secrets.Find(written) {
		here := around
		if label := secrets.LabelAt(written, match); label != secrets.Unlabelled {
			here.label = label
		}
		given.add(secrets.Digits(written[match.Start:match.End]), here)
	}
}

func (given numberOrigins) add(digits string, more origin) {
	known := given[digits]
	given[digits] = origin{max(known.label, more.label), known.fromBusiness || more.fromBusiness}
}
