package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Reads and handoffs skip the checks, so a name isn't enough to make one: what
// the tool takes must fit too. Otherwise it is a write.

// input is one thing that a tool takes, as its schema or a call shows it.
type input struct {
	key            string
	number, nested bool
}

func schemaInputs(schema jsondoc.Value) (inputs []input) {
	for key, property := range fields(firstAtPath(schema, "properties")) {
		types := string(firstAtPath(property, "type").Raw())
		allows := func(kind string) bool {
			return strings.Contains(types, kind) || slices.ContainsFunc(atPath(property, "anyOf.*.type"), func(option jsondoc.Value) bool { return option.Scalar() == kind })
		}
		number := allows("number") || allows("integer")
		inputs = append(inputs, input{key, number && !firstAtPath(property, "enum").Exists(), allows("object")})
		inputs = append(inputs, schemaInputs(property)...)
	}
	return inputs
}

func argumentInputs(arguments jsondoc.Value) (inputs []input) {
	for key, value := range fields(arguments) {
		inputs = append(inputs, input{key, value.Kind() == jsondoc.Number, value.Kind() == jsondoc.Object})
		inputs = append(inputs, argumentInputs(value)...)
	}
	return inputs
}

var (
	humanWords = setOf("human humans person live operator staff representative supervisor manager escalate")
	// reckoningWords name a read that works with an amount and doesn't move it.
	reckoningWords = setOf("calculate calc calculator compute estimate preview simulate quote eligibility eligible search list find compare")
)

// ReachesPerson reports whether the tool's name says that it hands over to a person, and not to another agent.
func (t *Tool) ReachesPerson() bool { return humanWords.hasAny(t.words) }

// belied reports whether a guessed read or handoff takes what only a write would.
func (t *Tool) belied(inputs []input) bool {
	has := func(test func(input) bool) bool { return slices.ContainsFunc(inputs, test) }
	money := has(func(in input) bool {
		return slices.Contains(strings.Split(in.key, "_"), "amount") || unitInKey(in.key) != "" || in.number && (amountKeys.has(in.key) || amountKeys.has("amount_"+in.key))
	})
	destination := has(func(in input) bool { return destinationKeys.has(in.key) && in.key != "method" && in.key != "to" })
	carriesCall := has(func(in input) bool { return innerArgsKeys.has(in.key) || in.key == "body" }) &&
		has(func(in input) bool { return isInnerName(in.key) || actionKeys.has(in.key) || in.key == "method" })
	switch {
	case carriesCall:
		return true
	case t.Role == settings.Read:
		return money && !reckoningWords.hasAny(t.words) && (destination || !slices.Contains(t.words, "check")) ||
			has(func(in input) bool { return strings.HasPrefix(in.key, "idempoten") }) ||
			firstVerb(t.words) == "" && has(func(in input) bool { return strings.HasPrefix(in.key, "new_") })
	case slices.Contains(t.words, "human"):
		return false
	}
	// A handoff takes notes. With nobody named to take over, even an id suggests that something else is transferred.
	toStaff := staffWords.hasAny(t.words) || handoffVerbs.hasAny(t.words)
	return money || has(func(in input) bool {
		return in.number && !countKeys.has(lastWord(in.key)) && !IsIDKey(in.key) || !toStaff && (in.nested || IsIDKey(in.key) || destination)
	})
}

func (t *Tool) skipsChecksOnAGuess() bool {
	return t.Guessed && (t.Role == settings.Read || t.Role == settings.HandoffRole)
}

func (t *Tool) demoted() *Tool {
	write := t.as(settings.Write)
	write.wasDemoted = true
	return write
}

// findsCustomer reports whether a verification tool only looks the customer up, whoever gave it its role.
func findsCustomer(name string) bool {
	guessed, words := guessRole(name), names.Words(name)
	return guessed.byCredential || guessed.role == settings.Read && personWords.hasAny(words) && !proofWords.hasAny(words) &&
		!slices.Contains(words, "check") && !slices.ContainsFunc(words, isCheckKey)
}
