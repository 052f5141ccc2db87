package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ID is an id, email or zip among a call's arguments.
type ID struct {
	Field string
	Value string
	// Supplied is set when the customer, the operator or a tool gave the value, and not the model alone.
	Supplied bool
	// FromRecord is set when a tool gave a value that only the customer may.
	FromRecord bool
}

var (
	idWords  = setOf("id ids uuid email emails zip zipcode postcode sku skus")
	zipKeys  = setOf("zip zipcode zip_code postcode post_code postal_code")
	numbered = keysOf("account flight tracking ticket confirmation case policy serial member customer", "number")
	// ownIDWords mark ids that a caller is meant to make up.
	ownIDWords = setOf("idempotency idempotent request correlation trace nonce dedupe dedup external timezone locale language")
	proofKeys  = setOf("pin otp otp_code code verification_code passcode phone phone_number last_4 last_four ssn_last_4 card_last_4")
	blanks     = setOf("n/a na none null unknown")
	notIDWords = setOf("send notify include is has use")
	dateLike   = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

// IsIDKey reports whether a snake_case argument holds an id, an email or a zip.
func IsIDKey(key string) bool {
	if words := strings.Split(key, "_"); ownIDWords.hasAny(words) || notIDWords.has(words[0]) {
		return false
	}
	return idWords.has(lastWord(key)) || zipKeys.has(key) || emailKeys.has(key) || key == "payment_method" || key == "payment_intent" ||
		strings.Contains(key, "_") && (orderKeys.has(key) && lastWord(key) != "name" || numbered.has(key))
}

// IDs lists the ids that the scope's call uses.
func (s *Scope) IDs() []ID {
	ids := []ID{}
	orderKey, _ := s.Call.OrderID()
	listed := s.returnedWhole()
	for key, leaf := range leaves("", s.Call.Args()) {
		value := strings.TrimSpace(leaf.Scalar())
		isProof := s.Call.Tool.takesAsProof(key)
		isID := isProof || IsIDKey(key) || key == orderKey && key != "" && isBareID(value)
		if !isID {
			continue
		}
		switch normal := NormalID(value); {
		case normal == "", blanks.has(normal), dateLike.MatchString(value) && !isProof, s.Call.Tool.NewIDs.HasName(key):
		// These hold a word such as "paypal" as often as an id, and a letter as often as an address.
		case key == "payment_method" && !isBareID(value), strings.Contains(key, "email") && strings.ContainsAny(value, " \n"):
		default:
			id := ID{Field: key, Value: value, Supplied: s.said(normal, isProof) || !isProof && (listed[normal] || s.returned(normal)) || s.saidSpaced(key, value)}
			if id.Supplied = id.Supplied || isProof && s.Call.Tool.FromCustomer != nil && s.customerGave(value); !id.Supplied && isProof {
				id.FromRecord = s.returned(normal)
			}
			ids = append(ids, id)
		}
	}
	return ids
}

// takesAsProof reports whether an argument must come from the customer, since what the model read from the account proves nothing.
func (t *Tool) takesAsProof(key string) bool {
	if t.FromCustomer != nil {
		return slices.ContainsFunc(t.FromCustomer, func(path string) bool { return pathKey(path) == key })
	}
	return t.Role == settings.Verify && (proofKeys.has(key) || zipKeys.has(key) || emailKeys.has(key))
}

// said reports whether the customer or the operator gave an id.
func (s *Scope) said(id string, isProof bool) bool {
	if id == NormalID(s.turn.Customer) || id == NormalID(s.turn.Conversation) || s.Call.Tool.fixedValues.has(id) ||
		!isProof && s.turn.Context != "" && holdsToken(s.Context(), id) {
		return true
	}
	for _, at := range slices.Backward(s.messagesAbout(id)) {
		if message := s.turn.Messages[at]; isGiven(message) && hasToken(message.Text, id) {
			return true
		}
	}
	return false
}

// returned reports whether a tool gave an id.
func (s *Scope) returned(id string) bool {
	for _, at := range slices.Backward(s.stepsAbout(id, 0, s.History)) {
		step := s.History[at]
		// An error that repeats the model's guess doesn't make it real.
		if step.mayMention(id) && step.Status() != Failed && (holdsToken(step.Result(), id) || holdsToken(step.summary, id)) && (step.Status() == OK || !holdsToken(step.Args(), id)) {
			return true
		}
	}
	return false
}

// returnedWhole finds in one pass which of a call's many ids a tool gave as they are. A few are quicker sought one by one.
func (s *Scope) returnedWhole() map[string]bool {
	const fewIDs = 64
	if strings.Count(s.Call.Arguments, ",") < fewIDs {
		return nil
	}
	given := map[string]bool{}
	for key, leaf := range leaves("", s.Call.Args()) {
		if IsIDKey(key) {
			given[NormalID(leaf.Scalar())] = false
		}
	}
	if len(given) < fewIDs {
		return nil
	}
	for _, step := range s.History {
		for _, leaf := range leaves("", step.Result()) {
			id := NormalID(leaf.Scalar())
			if _, wanted := given[id]; wanted && step.Status() == OK {
				given[id] = true
			}
		}
	}
	return given
}

var spacers = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "", "+", "", "/", "", "–", "", "ー", "")

// saidSpaced allows for the ways that people space a postcode or a long number, and for a phone's country code.
func (s *Scope) saidSpaced(key, value string) bool {
	const localDigits = 9
	joined := spacers.Replace(NormalID(value))
	if strings.HasPrefix(key, "phone") && len(joined) > localDigits {
		joined = joined[len(joined)-localDigits:]
	} else if !zipKeys.has(key) && strings.Trim(joined, "0123456789") != "" || len(joined) < 4 {
		return false
	}
	return slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool {
		if m.Role != turn.User {
			return false
		}
		said := text.Fold(m.Text).Text
		if indexFold(said, joined) >= 0 && !strings.HasPrefix(key, "phone") {
			return hasToken(m.Text, joined)
		}
		said = spacers.Replace(said)
		at := indexFold(said, joined)
		isDigit := func(i int) bool { return i >= 0 && i < len(said) && '0' <= said[i] && said[i] <= '9' }
		return at >= 0 && !isDigit(at+len(joined)) && (strings.HasPrefix(key, "phone") || !isDigit(at-1))
	})
}

func holdsToken(value jsondoc.Value, token string) bool {
	switch value.Kind() {
	case jsondoc.Object:
		for name, member := range value.Members() {
			if hasToken(name, token) || holdsToken(member, token) {
				return true
			}
		}
	case jsondoc.Array:
		for item := range value.Items() {
			if holdsToken(item, token) {
				return true
			}
		}
	default:
		return hasToken(value.Scalar(), token)
	}
	return false
}
