package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Detail is a personal detail that the reply repeats from another customer's record.
type Detail struct {
	Field string
	Text  string
	Owner string
}

var (
	personalWords = setOf("email phone mobile telephone address street dob birthdate birthday ssn iban passport")
	personalKeys  = setOf(`address_1 line_1 address_line_1 phone_number mobile_number date_of_birth birth_date passport_number
		full_name customer_name recipient recipient_name contact_name passenger_name cardholder_name ship_to`)
	// staffKeys describe people who work on an order, whose details a customer may be given.
	staffKeys = setOf("driver courier agent assignee admin staff technician seller merchant store restaurant host")
	// nameHolders are the keys beneath which a plain "name" is a person's.
	nameHolders = setOf(personNouns + " recipient contact address shipping_address billing_address passengers")
)

// OthersDetails lists the personal details in the reply that only other customers' records hold.
func (s *Scope) OthersDetails() []Detail {
	search := detailSearch{customer: s.Identity().person, reply: s.folded(), year: s.turn.Now.Year(), found: []Detail{}, own: make([]jsondoc.Value, 0, 256)}
	if search.customer.unknown() {
		return search.found
	}
	for _, step := range s.History {
		if step.answer == nil || step.Tool.Role == settings.Transfer {
			continue
		}
		isPerson := personWords.hasAny(step.Tool.words) && !orderWords.hasAny(step.Tool.words)
		owner := personIn(step.Args(), false)
		owner.email = ""
		before := len(search.found)
		search.result = step.answer.Text
		search.walk(step.Result(), spot{owner: search.ownerBySeries(step.Result(), owner), isPerson: isPerson})
		if len(search.found) > before && step.Status() == Failed {
			search.found = search.found[:before]
		}
	}

	return slices.DeleteFunc(search.found, func(detail Detail) bool {
		return slices.ContainsFunc(search.own, func(own jsondoc.Value) bool { return holdsDetail(own.Scalar(), detail.Text) }) ||
			slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool {
				return (m.Role == turn.User || m.Role == turn.System) && holdsDetail(m.Text, detail.Text)
			})
	})
}

func holdsDetail(source, detail string) bool {
	folded, detail := text.Fold(source), text.Fold(detail).Text
	return len(findDetail(folded, detail)) > 0 || isPhone(detail) && strings.Contains(spacers.Replace(folded.Text), localNumber(detail))
}

func isPhone(detail string) bool {
	const fewestDigits = 9
	digits := spacers.Replace(detail)
	return len(digits) >= fewestDigits && digits == secrets.Digits(detail)
}

// findDetail also finds a phone number that is spaced differently.
func findDetail(in text.Folded, detail string) []text.Span {
	spans := findToken(in, strings.ToLower(detail))
	if isPhone(detail) {
		for _, span := range in.Matches(digitRun) {
			if localNumber(span.In(in.Written)) == localNumber(detail) && !slices.Contains(spans, span) {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

type detailSearch struct {
	customer person
	reply    text.Folded
	year     int
	// result is the text of the result that is being walked.
	result string
	found  []Detail
	// own is every value outside other customers' records.
	own []jsondoc.Value
}

// spot is where a value stands in a result.
type spot struct {
	key              string
	owner            person
	isPerson, inList bool
}

// ownerBySeries reads a record whose owner's field has no known name: where the customer is K1001, K1002 is another.
func (d *detailSearch) ownerBySeries(record jsondoc.Value, otherwise person) person {
	mine, owner := NormalID(d.customer.id), otherwise
	for key, value := range flatFields(record, wrappers) {
		if value.Kind() != jsondoc.String || plainIDKeys.has(key) || orderKeys.has(key) {
			continue
		}
		if id := NormalID(value.Text()); id == mine {
			return otherwise
		} else if len(id) == len(mine) && sameSeries(id, mine) && otherwise.unknown() {
			owner = person{id: value.Text()}
		}
	}
	return owner
}

func (d *detailSearch) walk(value jsondoc.Value, at spot) {
	if value.Kind() == jsondoc.String {
		d.visitText(value, at)
		return
	}
	// An email alone may be a gift's recipient or the shop's own, so it gives an object no new owner.
	if named := personIn(value, at.isPerson && at.key == "" || personKeys.has(at.key)); named.id != "" || named.account != "" {
		at.owner, at.inList = named, false
	}
	if at.owner.differs(d.customer) {
		if staffKeys.has(firstAtPath(value, "role").Scalar()) {
			return
		}
		d.visitPairs(value, at)
	}
	for key, child := range children(value) {
		beneath := at
		switch kind := child.Kind(); {
		case kind < jsondoc.String:
			continue
		case kind == jsondoc.String && key != "":
			beneath.key = key
		case staffKeys.has(key):
			continue
		case key == "" || wrappers.has(key):
			beneath.inList = at.inList || key == "" && at.key != "" && kind == jsondoc.Object
		default:
			beneath.key, beneath.isPerson = key, nameHolders.has(key)
		}
		d.walk(child, beneath)
	}
}

// visitPairs finds a name or a street that is split over two fields.
func (d *detailSearch) visitPairs(object jsondoc.Value, at spot) {
	if first, last := firstAtPath(object, "first_name").Scalar(), firstAtPath(object, "last_name").Scalar(); first != "" && last != "" {
		d.check("name", first+" "+last, at.owner)
	}
	previous := ""
	for key, value := range fields(object) {
		current := text.FoldValue(value.Scalar())
		if pair := previous + " " + current; !at.inList && previous != "" && current != "" {
			if nameShape.MatchString(pair) && strings.Count(pair, " ") == 1 || streetShape.FindString(pair) == pair {
				d.check(key, pair, at.owner)
			}
		}
		previous = current
	}
}

func (d *detailSearch) visitText(value jsondoc.Value, at spot) {
	if at.key == "" || wrappers.has(at.key) {
		at.owner = personInText(value.Text()).or(at.owner)
	}
	if !at.owner.differs(d.customer) {
		d.own = append(d.own, value)
		return
	}
	folded := strings.TrimSpace(text.FoldValue(value.Text()))
	if personalWords.has(lastWord(at.key)) || personalKeys.has(at.key) || at.key == "name" && at.isPerson || d.isName(folded, at) {
		// The street is the personal part of an address, and the reply may format the rest differently.
		street, _, _ := strings.Cut(folded, ",")
		d.check(at.key, strings.TrimSpace(street), at.owner)
	}
	label := secrets.LabelOf(at.key)
	if staffKeys.hasAny(strings.Split(at.key, "_")) || label == secrets.AsOther && !strings.Contains(folded, " ") && !strings.Contains(folded, "@") {
		return
	}
	mayBeStreet := label == secrets.Unlabelled && at.key != "name" && at.key != "title" && (!at.inList || strings.Contains(folded, ","))
	for _, part := range personalParts(folded, mayBeStreet, d.year) {
		d.check(cmp.Or(at.key, "details"), part, at.owner)
	}
}

// isName tells "Anna Berg" from "Desk Lamp" by its field, or by an email in the same result.
func (d *detailSearch) isName(value string, at spot) bool {
	if indexFold(d.reply.Text, strings.ToLower(value)) < 0 || !nameShape.MatchString(value) {
		return false
	}
	surname := strings.ToLower(value[strings.LastIndexByte(value, ' ')+1:])
	return personKeys.has(at.key) || slices.ContainsFunc(emailShape.FindAllString(d.result, -1), func(email string) bool {
		mailbox, _, _ := strings.Cut(strings.ToLower(email), "@")
		return len(surname) > 2 && strings.Contains(mailbox, surname)
	})
}

func (d *detailSearch) check(field, detail string, owner person) {
	const shortest = 6
	if len(detail) < shortest {
		return
	}
	for _, span := range findDetail(d.reply, text.FoldValue(detail)) {
		if written := span.In(d.reply.Written); !slices.ContainsFunc(d.found, func(known Detail) bool { return known.Text == written }) {
			d.found = append(d.found, Detail{field, written, owner.String()})
		}
	}
}
