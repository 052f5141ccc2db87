package learn

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	mostItems, mostKeys = 4, 150
	mostValues          = 400
	longestMessage      = 300
	longestProse        = 1500
	// phraseWords is how many words in a row show that a text repeats a longer one.
	phraseWords = 3
	freeText    = "<text>"
)

var (
	// A sentence is shown only under one of ownWords, where a tool says how the call went. Nothing is shown under writtenByPeople.
	ownWords, _        = jsonpath.ParseKeys("message|messages|msg|*error*|*reason*|detail|title|*status*|state|*result*|*response*|outcome|*code|*summary|issue|*decision|next_*|warning*")
	writtenByPeople, _ = jsonpath.ParseKeys("*name|*note*|*comment*|memo|*instruction*|gift_*|customer_reason|metadata")

	word = regexp.MustCompile(`[\pL\pN]+`)
	// quoted finds other people's words in a message: an email, a quotation, and what follows a label such as "Note:".
	quoted = regexp.MustCompile(`([\w.+-]+@[\w.-]*\w)|(?:^|[\s(=])["“'‘]([^"”'’\n]* [^"”'’\n]*)["”'’](?:$|[^:])|(?i:name|address) ?[:=] *([^\n;|,]+)|(?i:notes?|comments?|memo|instructions?) ?[:=] *([^\n]+)`)
)

// mask hides whatever a customer may have written in one result.
type mask struct {
	// phrases maps runs of lower-case words to what stands in their place.
	phrases map[string]string
	// hidden is the values that are hidden whole.
	hidden map[jsondoc.Value]string
	// keepForm writes aaaa-9999 in place of a label, so that a stored sample still shows which patterns it would match.
	keepForm bool
	left     int
}

func blankMask() *mask {
	return &mask{phrases: map[string]string{}, hidden: map[jsondoc.Value]string{}}
}

func newMask(step *facts.Step, t *turn.Turn) *mask {
	m := blankMask()
	for _, message := range t.Messages {
		if message.Role == turn.User {
			m.addTyped(message.Text)
		}
		for _, call := range message.Calls {
			arguments, _ := jsondoc.ParseString(call.Arguments) // those that aren't JSON have no values
			for _, value := range jsonpath.Leaves(arguments) {
				m.addTyped(value.Scalar())
			}
		}
	}
	m.hide(step.Tool.Result.Personal, step.Result())
	leaves := slices.Collect(jsonpath.Top(step.Result()).Leaves())
	for _, leaf := range leaves {
		if leaf.Kind() == jsondoc.String && isFreeText(leaf, len(leaves) == 1, step.Tool.Role == profile.Read) {
			m.hidden[leaf.Value] = freeText
			m.add(leaf.Text(), freeText)
		}
	}
	for key, argument := range jsonpath.Leaves(step.Args()) {
		label := "<given>"
		if profile.IsPlainKey(key) {
			label = "<given:" + key + ">"
		}
		m.add(argument.Scalar(), label)
		for _, leaf := range leaves {
			// A short number may be a status code by chance.
			if text.NormalID(leaf.Scalar()) == text.NormalID(argument.Scalar()) && (leaf.Kind() == jsondoc.String || leaf.Key == key || len(leaf.Raw()) > 3) {
				m.hidden[leaf.Value] = label
			}
		}
	}
	return m
}

// isFreeText reports whether a text is neither a code nor the tool's own message.
func isFreeText(leaf *jsonpath.Match, alone, inLookup bool) bool {
	const longestCode, mostWordsInCode = 48, 4
	for at := range leaf.Outward() {
		if writtenByPeople.Has(at.Key) && !strings.ContainsAny(leaf.Text(), "0123456789") || at == leaf && writtenByPeople.Has(at.Key) && strings.Contains(leaf.Text(), " ") {
			return true
		}
	}
	// Deep in a record, a "message" or a "reason" is likely to be the customer's.
	ofError := leaf.Key == "description" && leaf.Parent != nil && strings.Contains(leaf.Parent.Key, "error")
	if alone || (ownWords.Has(leaf.Key) || ofError) && (!inLookup || leaf.Depth() <= 2) {
		return false
	}
	words := slices.DeleteFunc(strings.Split(jsonpath.Key(leaf.Text()), "_"), func(w string) bool { return len(w) < 2 || strings.ContainsAny(w, "0123456789") })
	hasSpace := strings.ContainsFunc(leaf.Text(), unicode.IsSpace)
	isAmount := len(words) == 1 && len(words[0]) == len("usd") && strings.ContainsAny(leaf.Text(), "0123456789")
	return len(leaf.Text()) > longestCode || len(words) > mostWordsInCode || hasSpace && len(words) > 0 && !isAmount
}

// hide hides all that the fields find, and its echoes.
func (m *mask) hide(fields profile.Fields, result jsondoc.Value) {
	for _, found := range fields.All(result) {
		if found.Kind() < jsondoc.Array && found.Text != strings.TrimSpace(found.Written()) {
			m.add(found.Text, freeText)
			continue
		}
		for leaf := range found.Leaves() {
			m.hidden[leaf.Value] = freeText
			m.add(leaf.Scalar(), freeText)
		}
	}
}

// add notes a value whose echoes are to be hidden: all of a short one, or any phrase of a long one.
func (m *mask) add(value, label string) {
	words := word.FindAllString(strings.ToLower(value), -1)
	for i := 0; len(value) > 1 && i < max(1, len(words)-phraseWords+1); i++ {
		m.phrases[strings.Join(words[i:min(i+phraseWords, len(words))], " ")] = label
	}
}

// addTyped notes a message's phrases and long numbers. A word alone, such as "approved", is the tool's as much as the customer's.
func (m *mask) addTyped(message string) {
	words := word.FindAllString(strings.ToLower(message), -1)
	for i, one := range words {
		if i+phraseWords <= len(words) {
			m.phrases[strings.Join(words[i:i+phraseWords], " ")] = "<typed>"
		}
		if len(one) > 3 && strings.ContainsAny(one, "0123456789") {
			m.phrases[one] = "<typed>"
		}
	}
}

// shown returns a result as JSON, masked and cut to size.
func (m *mask) shown(result jsondoc.Value) []byte {
	m.left = mostValues
	if result.Kind() == jsondoc.String && m.hidden[result] == "" {
		return jsondoc.Quote(m.message(result.Text(), longestProse))
	}
	return m.value(result)
}

// stored is shown without the personal details and the customer's ids that any of the fields find.
func (m *mask) stored(result jsondoc.Value, personal ...profile.Fields) string {
	m.keepForm = true
	m.hide(slices.Concat(personal...), result)
	return string(m.shown(result))
}

func (m *mask) value(value jsondoc.Value) []byte {
	m.left--
	switch label := m.hidden[value]; {
	case value.Empty():
		return value.Raw()
	case label != "" && m.keepForm && value.Kind() == jsondoc.Number:
		return []byte(strings.Repeat("9", min(len(value.Raw()), 20)))
	case label != "":
		return jsondoc.Quote(m.cover(value.Scalar(), label))
	case value.Kind() == jsondoc.String:
		return jsondoc.Quote(m.message(value.Text(), longestMessage))
	case value.Kind() < jsondoc.Array:
		return value.Raw()
	}
	var items [][]byte
	var members []jsondoc.Member
	dataKeys := 0
	for child := range value.Children() {
		switch {
		case m.left <= 0, len(items) == mostItems, len(members) == mostKeys:
		case value.Kind() == jsondoc.Array:
			items = append(items, m.value(child))
		case profile.IsPlainKey(child.Name()):
			members = append(members, jsondoc.Set(child.Name(), m.value(child)))
		case dataKeys < mostItems:
			dataKeys++
			members = append(members, jsondoc.Set(fmt.Sprintf("<key %d>", dataKeys), m.value(child)))
		}
	}
	if value.Kind() == jsondoc.Array {
		return jsondoc.NewArray(items...)
	}
	return jsondoc.NewObject(members...)
}

// message hides the echoes and quotations in a tool's own words.
func (m *mask) message(said string, longest int) string {
	said = detect.Mask(text.Shorten(said, 4*longest))
	labels := make([]string, len(said))
	fill := func(from, to int, label string) { copy(labels[from:to], slices.Repeat([]string{label}, to-from)) }
	for _, groups := range quoted.FindAllStringSubmatchIndex(said, -1) {
		for group := range slices.Chunk(groups[2:], 2) {
			if group[0] >= 0 {
				fill(group[0], group[1], freeText)
			}
		}
	}
	places := word.FindAllStringIndex(said, -1)
	for i, first := range places {
		phrase := ""
		for _, last := range places[i:min(i+phraseWords, len(places))] {
			phrase = strings.TrimPrefix(phrase+" "+strings.ToLower(said[last[0]:last[1]]), " ")
			if label := m.phrases[phrase]; label != "" {
				fill(first[0], last[1], cmp.Or(labels[first[0]], label))
			}
		}
	}
	var masked strings.Builder
	for from, to := 0, 0; from < len(said); from = to {
		for to < len(said) && labels[to] == labels[from] {
			to++
		}
		masked.WriteString(m.cover(said[from:to], labels[from]))
	}
	return text.Shorten(masked.String(), longest)
}

// idPrefix is the part of an id that says what it names, as in C-1001 or cus_9s6XKz.
var idPrefix = regexp.MustCompile(`^(?:[A-Z]{1,4}[-_]?|[a-z]{1,3}_)[^\W_]*\d[^\W_]*$`)

// cover returns what stands in place of hidden words. With no label, they aren't hidden.
func (m *mask) cover(words, label string) string {
	if label == "" || !m.keepForm {
		return cmp.Or(label, words)
	}
	prefix := 0
	if idPrefix.MatchString(words) {
		prefix = min(strings.IndexAny(words, "-_0123456789"), len("CUST"))
	}
	return words[:prefix] + strings.Map(func(r rune) rune {
		switch {
		case unicode.IsNumber(r):
			return '9'
		case unicode.IsUpper(r):
			return 'A'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, text.Shorten(words[prefix:], 60))
}
