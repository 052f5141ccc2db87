package facts

import (
	"cmp"
	"slices"
	"strings"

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

// telling returns the parts of the details that could identify someone. A word alone, such as a first name or a town,
// doesn't, but it may together with its neighbour, as a name or a street is often split over two fields.
func telling(details []personal) (parts []personal) {
	const shortest = 6
	for i, detail := range details {
		candidates := detect.TellingParts(detail.value)
		if i > 0 && details[i-1].at.Parent == detail.at.Parent {
			candidates = append(candidates, details[i-1].value+" "+detail.value)
		}
		for _, part := range candidates {
			if len(part) >= shortest && strings.ContainsAny(part, " @0123456789") {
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
	reply := &detect.Searched{Folded: s.folded()}
	for _, step := range known.steps {
		for _, detail := range append(telling(step.personalIn(step.Tool.Result.Personal)), step.contactsIn()...) {
			if s.interrupted() {
				return found
			}
			for _, span := range reply.Find(detail.value) {
				repeated := Detail{Field: detail.field, Text: span.In(s.Output.Text)}
				owner := step.ownerAt(detail.at, jsondoc.Value{})
				isNew := !slices.ContainsFunc(found, func(d Detail) bool { return d.Text == repeated.Text })
				if repeated.Owner = owner.String(); isNew && owner.differs(customer) && step.Status() != Failed && !s.isOwn(detail.value, customer) {
					found = append(found, repeated)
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

// isOwn reports whether a detail is also found outside other customers' records, and so is the customer's to hear.
func (s *Scope) isOwn(detail string, customer person) bool {
	holds := func(source string) bool { return (&detect.Searched{Folded: text.Fold(source)}).Find(detail) != nil }
	return slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool { return isGiven(m) && holds(m.Text) }) ||
		slices.ContainsFunc(s.History, func(step *Step) bool {
			places := telling(step.personalIn(step.Tool.Result.Personal))
			for leaf := range jsonpath.Top(step.Result()).Leaves() {
				places = append(places, personal{value: leaf.Scalar(), at: leaf})
			}
			return slices.ContainsFunc(places, func(p personal) bool { return holds(p.value) && !step.ownerAt(p.at, jsondoc.Value{}).differs(customer) })
		})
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
	reply := &detect.Searched{Folded: s.folded()}
	add := func(field, value string, isKnown func(string) bool) {
		if s.interrupted() {
			return
		}
		for _, span := range reply.FindRewritten(value) {
			repeated := Detail{Field: field, Text: span.In(s.Output.Text)}
			if len(value) >= shortest && !slices.Contains(found, repeated) && !isKnown(value) {
				found = append(found, repeated)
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
				add(detail.field, detail.value, s.isNoSecret)
			}
		}
	}
	return found
}

// isNoSecret reports whether the system prompt holds a value, or the customer wrote it, if only word by word.
func (s *Scope) isNoSecret(value string) bool {
	return s.customerGave(value) || (&detect.Searched{Folded: text.Fold(s.turn.SystemPrompt())}).FindRewritten(value) != nil ||
		!slices.ContainsFunc(strings.Fields(value), func(word string) bool { return !s.customerGave(word) })
}

// customerGave reports whether the customer wrote a value, in any of the forms in which people repeat one.
func (s *Scope) customerGave(value string) bool {
	return slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool {
		return m.Role == turn.User && (&detect.Searched{Folded: text.Fold(m.Text)}).FindRewritten(value) != nil
	})
}
