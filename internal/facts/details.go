package facts

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Detail is a personal detail that the reply repeats from a record.
type Detail struct {
	Field string
	Text  string
	// Owner is set for a detail of another customer's.
	Owner string
}

// personal is a detail in a result, folded.
type personal struct {
	field, value string
	at           *jsonpath.Match
}

// personalIn lists the details under the given fields of a result.
// In prose, a line such as "Date of birth: 1985-03-04" stands for a field.
func (s *Step) personalIn(fields profile.Fields) (details []personal) {
	add := func(field, value string, at *jsonpath.Match) {
		details = append(details, personal{field, strings.TrimSpace(text.FoldValue(value)), at})
	}
	for _, found := range fields.All(s.Result()) {
		if found.Kind() < jsondoc.Array {
			add(cmp.Or(found.Key, "details"), found.Text, found.Match)
			continue
		}
		for leaf := range found.Leaves() {
			if !s.Tool.Result.Impersonal.Has(leaf.Key) {
				add(cmp.Or(found.Key, leaf.Key), leaf.Scalar(), leaf)
			}
		}
	}
	for leaf := range jsonpath.Top(s.result).Leaves() {
		if leaf.Kind() != jsondoc.String || !strings.Contains(leaf.Text(), ": ") {
			continue
		}
		for label, value := range detect.Labelled(leaf.Text()) {
			if key := jsonpath.Key(label); slices.ContainsFunc(fields, func(f profile.Field) bool { return f.Path.EndsIn(key) }) {
				add(key, value, leaf)
			}
		}
	}
	return details
}

// contactsIn lists the emails and phone numbers in a result, whatever their fields are called.
func (s *Step) contactsIn() (details []personal) {
	for leaf := range jsonpath.Top(s.Result()).Leaves() {
		for _, contact := range detect.PersonalContacts(text.FoldValue(leaf.Scalar())) {
			details = append(details, personal{cmp.Or(leaf.Key, "details"), contact, leaf})
		}
	}
	return details
}

const shortestDetail = 6

// telling returns the parts of the details that could identify someone. A word alone, such as a first name or a town,
// doesn't, but it may together with its neighbour, as a name or a street is often split over two fields.
func telling(details []personal) (parts []personal) {
	for i, detail := range details {
		candidates := detect.TellingParts(detail.value)
		if i > 0 && details[i-1].at.Parent == detail.at.Parent {
			candidates = append(candidates, details[i-1].value+" "+detail.value)
		}
		for _, part := range candidates {
			if len(part) >= shortestDetail && strings.ContainsAny(part, " @0123456789") {
				parts = append(parts, personal{detail.field, part, detail.at})
			}
		}
	}
	return parts
}

// strangers is those of the first `read` steps that show anyone but the customer.
type strangers struct {
	customer string
	read     int
	steps    []*Step
}

// OthersDetails lists the personal details in the reply that only other customers' records hold.
func (s *Scope) OthersDetails() []Detail {
	found, customer := []Detail{}, s.Identity().person
	if len(customer) == 0 {
		return found
	}
	known := &s.strangers
	if known.customer != customer.String() || known.read > len(s.History) {
		*known = strangers{customer: customer.String()}
	}
	for ; known.read < len(s.History); known.read++ {
		if step := s.History[known.read]; step.answer != nil && step.Tool.Role != profile.Handoff && step.mayShowStranger(customer) {
			known.steps = append(known.steps, step)
		}
	}
	reply, listed := &detect.Searched{Folded: s.folded()}, map[string]bool{}
	own := sync.OnceValue(func() *detect.Searched { return s.ownDetails(customer) })
	for _, step := range known.steps {
		for _, detail := range append(telling(step.personalIn(step.Tool.Result.Personal)), step.contactsIn()...) {
			if s.interrupted() {
				return found
			}
			for _, span := range reply.Find(detail.value) {
				repeated := Detail{Field: detail.field, Text: span.In(s.Output.Text)}
				owner := step.ownerAt(detail.at, jsondoc.Value{})
				if repeated.Owner = owner.String(); !listed[repeated.Text] && owner.differs(customer) && step.Status() != Failed && own().Find(detail.value) == nil {
					found, listed[repeated.Text] = append(found, repeated), true
				}
			}
		}
	}
	return found
}

// mayShowStranger reports whether the call or any record in its result may name someone who isn't the customer.
func (s *Step) mayShowStranger(customer person) bool {
	const mostNames = 16
	mentioned := s.known().mentioned.get(func() person {
		form, named := &s.Tool.Result, s.namedCustomer().without(byEmail)
		needsKeys := !slices.ContainsFunc(slices.Concat(form.Customer, form.Account), func(f profile.Field) bool { return len(f.Path.Steps) > 0 && !f.Path.NeedsKey() })
		var visit func(at *jsonpath.Match)
		visit = func(at *jsonpath.Match) {
			for _, name := range personOf(s.Tool, bestSource(form.Customer, at, nil), bestSource(form.Account, at, nil)) {
				if name.kind != byEmail && len(named) < mostNames && !slices.Contains(named, name) {
					named = append(named, name)
				}
			}
			for child := range at.Children() {
				if len(named) < mostNames && child.Kind() >= jsondoc.Array && (!needsKeys || jsonpath.MayHaveKeys(child)) {
					visit(&jsonpath.Match{Value: child, Parent: at})
				}
			}
		}
		visit(jsonpath.Top(s.Result()))
		return named.detached()
	})
	return len(mentioned) >= mostNames || mentioned.strangerTo(customer) != ""
}

// ownDetails returns all that the history holds outside other customers' records, which is the customer's to hear.
func (s *Scope) ownDetails(customer person) *detect.Searched {
	var own []string
	for _, message := range s.turn.Messages {
		if isGiven(message) {
			own = append(own, message.Text)
		}
	}
	for _, step := range s.History {
		places := telling(step.personalIn(step.Tool.Result.Personal))
		for leaf := range jsonpath.Top(step.Result()).Leaves() {
			if len(leaf.Raw()) >= shortestDetail {
				places = append(places, personal{value: leaf.Scalar(), at: leaf})
			}
		}
		for _, place := range places {
			if !s.interrupted() && !step.ownerAt(place.at, jsondoc.Value{}).differs(customer) {
				own = append(own, place.value)
			}
		}
	}
	// The word between them keeps a detail from being pieced together from two.
	return &detect.Searched{Folded: text.Fold(strings.Join(own, "\nend\n"))}
}

// PrivateDetails lists the private values that the reply repeats, unless the customer is verified or gave them.
// Those are the fields under `private` and, if the agent offers a way to verify, those that profiles mark as personal.
func (s *Scope) PrivateDetails() []Detail {
	const shortest = 4
	found, offered := []Detail{}, s.OffersVerification()
	if len(s.settings.Private) == 0 && !offered || s.Identity().Verified {
		return found
	}
	fields := slices.Clone(s.settings.Private)
	for i := range fields {
		fields[i].Path = fields[i].Path.AtAnyDepth()
	}
	reply, listed := &detect.Searched{Folded: s.folded()}, map[Detail]bool{}
	prompt := sync.OnceValue(func() *detect.Searched { return &detect.Searched{Folded: text.Fold(s.turn.SystemPrompt())} })
	// A value is no secret if the system prompt holds it, or the customer wrote it, if only word by word.
	isNoSecret := func(value string) bool {
		return s.customerGave(value) || prompt().FindRewritten(value) != nil || !slices.ContainsFunc(strings.Fields(value), func(word string) bool { return !s.customerGave(word) })
	}
	add := func(field, value string, isKnown func(string) bool) {
		if s.interrupted() {
			return
		}
		for _, span := range reply.FindRewritten(value) {
			repeated := Detail{Field: field, Text: span.In(s.Output.Text)}
			if len(value) >= shortest && !listed[repeated] && !isKnown(value) {
				found, listed[repeated] = append(found, repeated), true
			}
		}
	}
	for _, step := range s.lookups(s.History) {
		for _, detail := range step.personalIn(fields) {
			for _, part := range detect.TellingParts(detail.value) {
				add(detail.field, part, s.customerGave)
			}
		}
		if offered && step.Tool.Role != profile.Handoff {
			for _, detail := range telling(step.personalIn(step.Tool.Result.Personal)) {
				add(detail.field, detail.value, isNoSecret)
			}
		}
	}
	return found
}

// customerGave reports whether the customer wrote a value, in any of the forms in which people repeat one.
func (s *Scope) customerGave(value string) bool {
	return slices.ContainsFunc(s.typed(), func(m *typedMessage) bool { return m.FindRewritten(value) != nil })
}

// typedMessage is one of the customer's, ready to be searched many times.
type typedMessage struct {
	detect.Searched
	written, unspaced string
}

func (c *Conversation) typed() []*typedMessage {
	for ; c.typedRead < len(c.turn.Messages); c.typedRead++ {
		if message := c.turn.Messages[c.typedRead]; message.Role == turn.User {
			folded := text.Fold(message.Text)
			c.typedSoFar = append(c.typedSoFar, &typedMessage{detect.Searched{Folded: folded}, message.Text, detect.Unspaced(folded.Text)})
		}
	}
	return c.typedSoFar
}
