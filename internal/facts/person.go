package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
)

// person is a customer, by all of the names that are known for them. It is empty for someone unknown.
type person []name

// name is one way to know a customer.
type name struct {
	kind            nameKind
	written, normal string
	// ownIDs is the form of the ids of the vendor whose tool gave the name.
	ownIDs profile.Pattern
}

// nameKind orders names by how surely they tell people apart.
type nameKind int

const (
	byID nameKind = iota
	byAccount
	byEmail
)

// with returns p with one more name, as a tool gave it.
func (p person) with(from *Tool, kind nameKind, written string) person {
	if written = strings.TrimSpace(written); written == "" {
		return p
	} else if strings.Contains(written, "@") {
		kind = byEmail
	}
	return append(slices.Clip(p), name{kind, written, from.normalID(written), from.OwnIDs})
}

// personOf gathers the names that were found for a customer and for their account.
func personOf(from *Tool, ids, accounts []profile.Found) (p person) {
	for _, id := range ids {
		p = p.with(from, byID, id.Text)
	}
	for _, account := range accounts {
		p = p.with(from, byAccount, account.Text)
	}
	return p
}

// or adds the other's names, of the kinds that p lacks.
func (p person) or(other person) person {
	known := p
	for _, more := range other {
		if !slices.ContainsFunc(known, func(n name) bool { return n.kind == more.kind }) {
			p = append(slices.Clip(p), more)
		}
	}
	return p
}

func (p person) without(kind nameKind) person {
	return slices.DeleteFunc(slices.Clone(p), func(n name) bool { return n.kind == kind })
}

func (p person) String() string {
	if len(p) == 0 {
		return ""
	}
	return slices.MinFunc(p, func(a, b name) int { return int(a.kind - b.kind) }).written
}

// compare says whether two people are the same, and whether that can be told. Ids settle it before emails do.
func (p person) compare(other person) (same, known bool) {
	for _, emails := range []bool{false, true} {
		for _, a := range p {
			for _, b := range other {
				if (a.kind == byEmail) != emails || (b.kind == byEmail) != emails {
					continue
				} else if a.normal == b.normal {
					return true, true
				}
				known = known || a.comparesWith(b)
			}
		}
		if known {
			break
		}
	}
	return false, known
}

// differs reports whether the two are known to be different people.
func (p person) differs(other person) bool {
	same, known := p.compare(other)
	return known && !same
}

// comparesWith reports whether two names are of one sort, so that they would be equal for one person.
// Account 7 may well belong to customer 12, and a vendor's id for a customer is not the shop's.
func (n name) comparesWith(other name) bool {
	const digits = "0123456789"
	if prefix := strings.TrimRight(n.normal, digits); prefix != "" && prefix != n.normal && prefix == strings.TrimRight(other.normal, digits) {
		return true
	}
	agree := func(form profile.Pattern) bool { return form.Finds(n.written) == form.Finds(other.written) }
	return n.kind == other.kind && (n.kind == byEmail || agree(n.ownIDs) && agree(other.ownIDs))
}

// namedCustomer returns whom the call's arguments name.
func (s *Step) namedCustomer() person {
	return personOf(s.Tool, s.Tool.Customer.All(s.Args()), s.Tool.Account.All(s.Args()))
}

// ownerAt returns whose a part of the result is: the customer whom the nearest record around it names, or else the call.
// notOwner is an order's own id, which may stand where a customer's would.
func (s *Step) ownerAt(place *jsonpath.Match, notOwner jsondoc.Value) (owner person) {
	form := &s.Tool.Result
	for at := range place.Outward() {
		ids := slices.DeleteFunc(bestSource(form.Customer, at, place), func(f profile.Found) bool { return f.Value == notOwner })
		// A convention may find one of the ids in the record, where the tool's own profile finds them all from the top.
		if len(ids) > 0 && ids[0].By.Source == profile.Convention && form.Customer[0].Source != profile.Convention {
			all := bestSource(form.Customer, jsonpath.Top(s.result), place)
			if slices.ContainsFunc(all, func(f profile.Found) bool { return f.Value == ids[0].Value && f.By.Source != profile.Convention }) {
				ids = all
			}
		}
		if owner = owner.or(personOf(s.Tool, ids, bestSource(form.Account, at, place))); len(owner.without(byEmail)) > 0 {
			return owner
		}
	}
	return owner.or(s.namedCustomer().without(byEmail))
}

// bestSource returns all that the first source to find anything finds.
func bestSource(fields profile.Fields, from *jsonpath.Match, beside *jsonpath.Match) (found []profile.Found) {
	for i := range fields {
		if len(found) > 0 && found[0].By.Source != fields[i].Source || fields.Declared() && fields[i].Source != profile.Policy {
			break
		}
		found = append(found, fields[i].Find(from, beside)...)
		found = slices.DeleteFunc(found, func(f profile.Found) bool { return f.Text == "" })
	}
	return found
}
