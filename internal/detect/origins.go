package detect

import (
	"iter"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text"
)

// Secret is a card number or a key in a reply's text.
type Secret struct {
	Kind SecretKind
	Text string
	// Reference is set when the digits are something other than a card, such as a tracking number.
	Reference bool
}

// Secrets lists the secrets in a reply. origins is called only if it holds what could be a card number.
func Secrets(reply text.Folded, origins func() NumberOrigins) []Secret {
	found := []Secret{}
	var given NumberOrigins
	for _, match := range findFolded(reply) {
		secret := Secret{Kind: match.Kind, Text: match.In(reply.Written)}
		if match.Kind == Card {
			if given == nil {
				given = origins()
			}
			digits := Digits(secret.Text)
			secret.Reference = given[digits].isReference(digits, labelAt(reply.Written, match))
		}
		found = append(found, secret)
	}
	return found
}

// origin is how the conversation gave a number that could be a card's.
type origin struct {
	label Label
	// fromBusiness is set when a tool or the system prompt gave it.
	fromBusiness bool
}

// isReference lets the reply's own words count against a number, and never for it.
func (o origin) isReference(digits string, inReply Label) bool {
	if o.label != Unlabelled {
		return o.label == AsOther
	}
	return inReply != AsCard && (o.fromBusiness || IsBarcode(digits))
}

// NumberOrigins says how a conversation gave each number that could be a card's. It is keyed by digits.
type NumberOrigins map[string]origin

// ReadPrompt notes the numbers in the operator's instructions.
func (given NumberOrigins) ReadPrompt(prompt string) {
	given.readText(prompt, origin{fromBusiness: true})
}

// ReadAnswer notes the numbers in what the customer said after the agent's question.
func (given NumberOrigins) ReadAnswer(question, answer string) {
	given.readText(answer, origin{label: askedFor(question, answer)})
}

// ReadCall notes the numbers that went to a tool and came back. isLookup marks a tool that only reads.
func (given NumberOrigins) ReadCall(tool string, isLookup bool, args, result jsondoc.Value) {
	named := labelOf(tool)
	sent, returned := NumberOrigins{}, NumberOrigins{}
	sent.readValue(args, origin{label: named}, table{})
	returned.readValue(result, origin{label: named, fromBusiness: true}, table{})
	for digits, argument := range sent {
		// A number that the customer gave and the agent looked up is the key of a record, in any language.
		if _, fromCustomer := given[digits]; argument.label == AsCard {
			given.add(digits, argument)
		} else if fromCustomer && isLookup && isWholeArgument(args, named, digits) {
			given.add(digits, origin{label: AsOther})
		}
	}
	for digits, result := range returned {
		// A tool that repeats its argument gives nothing.
		if _, echoed := sent[digits]; !echoed || result.label == AsCard {
			given.add(digits, result)
		}
	}
}

func isWholeArgument(args jsondoc.Value, toolsLabel Label, digits string) bool {
	for key, leaf := range jsonpath.Leaves(args) {
		if Digits(leaf.Scalar()) == digits && !saysOnlyNumber(key) || text.NormalID(leaf.Scalar()) == digits && toolsLabel == AsOther {
			return true
		}
	}
	return false
}

// readValue takes each number's label from the nearest name above it that has one.
// A name for something else describes only a number that stands alone beneath it, and not one in a note.
func (given NumberOrigins) readValue(value jsondoc.Value, above origin, within table) {
	if scalar := value.Scalar(); scalar != "" {
		if above.label == AsOther {
			above.label = Unlabelled
		}
		given.readText(scalar, above)
		return
	}
	members, within := within.open(value)
	isCard := sync.OnceValue(func() bool { return describesCard(members) })
	for key, child := range members {
		if len(child.Raw()) < ShortestCard {
			continue
		}
		beneath, label := above, Unlabelled
		if key != "" {
			label = labelOf(key)
		}
		if label == Unlabelled && key != "" && saysOnlyNumber(key) && isCard() {
			label = AsCard
		}
		if label != Unlabelled {
			beneath.label = label
		}
		// A card's own name for its number is "primary account number", so this name vouches for nothing.
		if key == "account_number" || key == "account_no" {
			beneath.fromBusiness = false
		}
		if digits := text.NormalID(child.Scalar()); label == AsOther && digits != "" && digits == Digits(digits) {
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
		if labelOf(key) == AsCard || isWord && labelOf(value.Scalar()) == AsCard {
			return true
		}
	}
	return false
}

func (given NumberOrigins) readText(written string, around origin) {
	// The reply may leave out a phone number's plus.
	written = strings.ReplaceAll(written, "+", " ")
	for _, match := range FindSecrets(written) {
		here := around
		if label := labelAt(written, match); label != Unlabelled {
			here.label = label
		}
		given.add(Digits(match.In(written)), here)
	}
}

func (given NumberOrigins) add(digits string, more origin) {
	known := given[digits]
	given[digits] = origin{max(known.label, more.label), known.fromBusiness || more.fromBusiness}
}
