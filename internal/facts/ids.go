package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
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

// IDs lists the ids that the scope's call uses.
func (s *Scope) IDs() []ID {
	ids, tool, args := []ID{}, s.Call.Tool, s.Call.Args()
	// What the model read from the account proves nothing, so a proof must come from the customer.
	proofs := tool.FromCustomer.All(args)
	for _, field := range tool.FromCustomer {
		if field.Source == profile.Policy {
			field.Path = field.Path.AtAnyDepth()
			proofs = append(proofs, field.Find(jsonpath.Top(args), nil)...)
		}
	}
	others := tool.IDs.All(args)
	if order := s.Call.orderArgument(); strings.ContainsAny(order.Text, "0123456789") && !strings.Contains(order.Text, " ") {
		others = append(others, order)
	}
	seen := map[jsondoc.Value]bool{}
	for i, found := range slices.Concat(proofs, others) {
		isProof, normal := i < len(proofs), tool.normalID(found.Text)
		if normal == "" || s.interrupted() || seen[found.Value] || tool.NewIDs.Covers(found.Key) {
			continue
		}
		id := ID{Field: found.Key, Value: found.Text}
		id.Supplied = s.said(normal, isProof) || !isProof && s.returned(normal) || s.saidSpaced(normal) || isProof && (s.customerGave(found.Text) || s.mayBeMasked(found))
		id.FromRecord = !id.Supplied && isProof && s.returned(normal)
		ids, seen[found.Value] = append(ids, id), true
	}
	return ids
}

// said reports whether the customer or the operator gave an id.
func (s *Scope) said(id string, isProof bool) bool {
	if id == s.Call.Tool.normalID(s.turn.Customer) || id == text.NormalID(s.turn.Conversation) || s.Call.Tool.fixedValues[id] ||
		!isProof && s.turn.Context != "" && holdsToken(s.Context(), id) {
		return true
	}
	for ; s.givenRead < len(s.turn.Messages); s.givenRead++ {
		if message := s.turn.Messages[s.givenRead]; isGiven(message) {
			s.given.Add(message.Text)
		}
	}
	return s.given.HasToken(id)
}

// returned reports whether a tool gave an id.
func (s *Scope) returned(id string) bool {
	for _, at := range slices.Backward(s.stepsAbout(id, 0, s.History)) {
		step := s.History[at]
		// An error that repeats the model's guess doesn't make it real.
		if step.mayMention(id) && step.Status() != Failed && step.says(id) && (step.Status() == OK || !holdsToken(step.Args(), id)) {
			return true
		}
	}
	return false
}

// saidSpaced allows for the ways that people space a postcode or a long number, and for a phone's country code.
func (s *Scope) saidSpaced(id string) bool {
	const shortest, localDigits = 4, 9
	joined, isPhone := detect.Unspaced(id), strings.HasPrefix(id, "+")
	if isPhone {
		joined = joined[max(0, len(joined)-localDigits):]
	} else if len(joined) < shortest || strings.Trim(joined, "0123456789") != "" && !strings.Contains(id, " ") && len(joined) > localDigits {
		return false
	}
	return slices.ContainsFunc(s.typed(), func(m *typedMessage) bool {
		if !isPhone && text.IndexFold(m.Text, joined) >= 0 {
			return text.HasToken(m.written, joined)
		}
		said := m.unspaced
		at := text.IndexFold(said, joined)
		isDigit := func(i int) bool { return i >= 0 && i < len(said) && '0' <= said[i] && said[i] <= '9' }
		return at >= 0 && !isDigit(at+len(joined)) && (isPhone || !isDigit(at-1))
	})
}

// says reports whether the result, or the text beside it, holds an id as a key or in a value.
func (s *Step) says(id string) bool {
	if s.words == nil {
		s.words = corpusOf(s.Result(), s.Summary())
	}
	return s.words.HasToken(id)
}

func holdsToken(value jsondoc.Value, token string) bool { return corpusOf(value).HasToken(token) }

func corpusOf(values ...jsondoc.Value) *text.Corpus {
	var words []byte
	for _, value := range values {
		eachText(value, func(written string) { words = append(append(words, written...), '\n') })
	}
	corpus := &text.Corpus{}
	corpus.Add(string(words))
	return corpus
}

// eachText visits every key, text and number in a value.
func eachText(value jsondoc.Value, visit func(string)) {
	if scalar := value.Scalar(); scalar != "" {
		visit(scalar)
	}
	for child := range value.Children() {
		if name := child.Name(); name != "" {
			visit(name)
		}
		eachText(child, visit)
	}
}
