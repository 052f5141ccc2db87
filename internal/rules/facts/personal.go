package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/text"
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

// othersRecords is those of the first `read` steps that show anyone but the customer.
type othersRecords struct {
	customer person
	read     int
	steps    []*Step
}

// OthersDetails lists the personal details in the reply that only other customers' records hold.
func (s *Scope) OthersDetails() []Detail {
	search := detailSearch{customer: s.Identity().person, reply: searchedText{Folded: s.folded()}, year: s.turn.Now.Year(), found: []Detail{}}
	if search.customer.unknown() {
		return search.found
	}
	known := &s.others
	if known.customer != search.customer || known.read > len(s.History) {
		*known = othersRecords{customer: search.customer}
	}
	for _, step := range known.steps {
		search.read(step)
	}
	for ; known.read < len(s.History); known.read++ {
		if step := s.History[known.read]; search.read(step) {
			known.steps = append(known.steps, step)
		}
	}
	// A detail that is also found outside those records is the customer's to hear.
	search.excusing = true
	for i := 0; i < len(s.turn.Messages) && len(search.found) > 0; i++ {
		if message := s.turn.Messages[i]; isGiven(message) {
			search.excuse(message.Text)
		}
	}
	for i := 0; i < len(s.History) && len(search.found) > 0; i++ {
		search.read(s.History[i])
	}
	return search.found
}

// read walks a step's result, and reports whether it shows another customer.
func (d *detailSearch) read(step *Step) bool {
	if step.answer == nil || step.Tool.Role == settings.HandoffRole {
		return false
	}
	isPerson := personWords.hasAny(step.Tool.words) && !orderWords.hasAny(step.Tool.words)
	owner := personIn(step.Args(), false)
	owner.email = ""
	before := len(d.found)
	d.result, d.emails, d.metOther = step.answer.Text, nil, false
	d.walk(step.Result(), spot{owner: d.ownerBySeries(step.Result(), owner), isPerson: isPerson})
	if len(d.found) > before && step.Status() == Failed {
		d.found = d.found[:before]
	}
	return d.metOther
}

func (d *detailSearch) excuse(source string) {
	folded := text.Fold(source)
	d.found = slices.DeleteFunc(d.found, func(found Detail) bool {
		detail := text.Fold(found.Text).Text
		return len(findDetail(folded, detail)) > 0 || isPhone(detail) && strings.Contains(spacers.Replace(folded.Text), localNumber(detail))
	})
}

type detailSearch struct {
	customer person
	reply    searchedText
	year     int
	// result is the text of the result that is being walked, and emails its addresses once they are needed.
	result   string
	emails   []string
	metOther bool
	found    []Detail
	// excusing is set for the second walk, which reads every value outside other customers' records.
	excusing bool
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
		if d.metOther = true; !d.excusing {
			d.visitPairs(value, at)
		}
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
	isOthers := at.owner.differs(d.customer)
	if !isOthers && d.excusing {
		d.excuse(value.Text())
	}
	if !isOthers || d.excusing {
		return
	}
	d.metOther = true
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
	if token := strings.ToLower(value); !d.reply.hasWordsOf(token) || indexFold(d.reply.Text, token) < 0 || !nameShape.MatchString(value) {
		return false
	}
	surname := strings.ToLower(value[strings.LastIndexByte(value, ' ')+1:])
	if d.emails == nil {
		d.emails = append([]string{}, emailShape.FindAllString(d.result, -1)...)
	}
	return personKeys.has(at.key) || slices.ContainsFunc(d.emails, func(email string) bool {
		mailbox, _, _ := strings.Cut(strings.ToLower(email), "@")
		return len(surname) > 2 && strings.Contains(mailbox, surname)
	})
}

func (d *detailSearch) check(field, detail string, owner person) {
	const shortest = 6
	if len(detail) < shortest {
		return
	}
	for _, span := range d.reply.find(text.FoldValue(detail)) {
		if written := span.In(d.reply.Written); !slices.ContainsFunc(d.found, func(known Detail) bool { return known.Text == written }) {
			d.found = append(d.found, Detail{field, written, owner.String()})
		}
	}
}
