package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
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
	search := detailSearch{customer: s.Identity().person, reply: s.Output.Text, found: []Detail{}, own: make([]jsondoc.Value, 0, 256)}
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
		search.walk("", step.Result(), owner, isPerson)
		if len(search.found) > before && step.Status() == Failed {
			search.found = search.found[:before]
		}
	}

	return slices.DeleteFunc(search.found, func(detail Detail) bool {
		token := strings.ToLower(detail.Text)
		return slices.ContainsFunc(search.own, func(own jsondoc.Value) bool { return hasToken(own.Scalar(), token) }) ||
			slices.ContainsFunc(s.turn.Messages, func(m turn.Message) bool {
				return (m.Role == turn.User || m.Role == turn.System) && hasToken(m.Text, token)
			})
	})
}

type detailSearch struct {
	customer person
	reply    string
	found    []Detail
	// own is every value outside other customers' records.
	own []jsondoc.Value
}

func (d *detailSearch) walk(key string, value jsondoc.Value, owner person, isPerson bool) {
	if value.Kind() == jsondoc.String {
		d.visitText(key, value, owner, isPerson)
		return
	}
	// An email alone may be a gift's recipient or the shop's own, so it gives an object no new owner.
	if named := personIn(value, isPerson && key == "" || personKeys.has(key)); named.id != "" || named.account != "" {
		owner = named
	}
	if owner.differs(d.customer) {
		if staffKeys.has(firstAtPath(value, "role").Scalar()) {
			return
		}
		if first, last := firstAtPath(value, "first_name").Scalar(), firstAtPath(value, "last_name").Scalar(); first != "" && last != "" {
			d.check("name", first+" "+last, owner)
		}
	}
	for childKey, child := range children(value) {
		switch kind := child.Kind(); {
		case kind < jsondoc.String:
		case kind == jsondoc.String && childKey != "":
			d.visitText(childKey, child, owner, isPerson)
		case staffKeys.has(childKey):
		case childKey == "" || wrappers.has(childKey):
			d.walk(key, child, owner, isPerson)
		default:
			d.walk(childKey, child, owner, nameHolders.has(childKey))
		}
	}
}

func (d *detailSearch) visitText(key string, value jsondoc.Value, owner person, isPerson bool) {
	isProse := key == "" || wrappers.has(key)
	if isProse {
		owner = personInText(value.Text()).or(owner)
	}
	switch {
	case !owner.differs(d.customer):
		d.own = append(d.own, value)
	case isProse:
		for word := range strings.FieldsSeq(value.Text()) {
			if strings.Contains(word, "@") {
				d.check("email", strings.Trim(word, `.,;:()<>"'`), owner)
			}
		}
	case personalWords.has(lastWord(key)) || personalKeys.has(key) || key == "name" && isPerson:
		// The street is the personal part of an address, and the reply may format the rest differently.
		street, _, _ := strings.Cut(value.Text(), ",")
		d.check(key, strings.TrimSpace(street), owner)
	}
}

func (d *detailSearch) check(field, detail string, owner person) {
	const shortest = 6
	if at := indexToken(d.reply, strings.ToLower(detail)); len(detail) >= shortest && at >= 0 {
		d.found = append(d.found, Detail{field, d.reply[at : at+len(strings.ToLower(detail))], owner.String()})
	}
}
