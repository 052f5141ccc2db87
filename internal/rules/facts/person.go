package facts

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// person is a customer, by whichever of three kinds of name is known. Names of
// different kinds are compared only if they look alike: account 7 may well belong to customer 12.
type person struct {
	id, account, email string
	// also is the other names that the application gives a signed-in customer.
	also *[]person
}

func (p person) unknown() bool { return p == person{} }

func (p person) String() string { return cmp.Or(p.id, p.account, p.email) }

// or fills p's gaps from other.
func (p person) or(other person) person {
	return person{cmp.Or(p.id, other.id), cmp.Or(p.account, other.account), cmp.Or(p.email, other.email), p.also}
}

// differs reports whether the two are known to be different people.
func (p person) differs(other person) bool {
	if other.also != nil {
		known := append([]person{{id: other.id, account: other.account, email: other.email}}, *other.also...)
		own := func(name string) bool {
			return name != "" && slices.ContainsFunc(known, func(k person) bool { return path.Base(NormalID(k.String())) == path.Base(NormalID(name)) })
		}
		return !own(p.String()) && !own(p.account) && slices.ContainsFunc(known, p.differs)
	}
	if p.id == other.id && p.id != "" || p.unknown() || other.unknown() {
		return false
	}
	if p.id != "" && NormalID(p.id) == NormalID(other.account) || other.id != "" && NormalID(other.id) == NormalID(p.account) {
		return false
	}
	for i, pair := range [][2]string{{p.id, other.id}, {p.account, other.account}, {p.email, other.email}, {p.id, other.account}, {p.account, other.id}} {
		// Shopify writes customer 7 as gid://shopify/Customer/7.
		a, b := path.Base(NormalID(pair[0])), path.Base(NormalID(pair[1]))
		sameKind := i < 3
		switch {
		case pair[0] == "" || pair[1] == "":
		// Stripe's id for a customer is not the shop's.
		case sameKind && strings.HasPrefix(a, "cus_") == strings.HasPrefix(b, "cus_"), sameSeries(a, b):
			return a != b
		}
	}
	return false
}

// sameSeries reports whether two ids are numbers behind the same prefix, as C1 and C2 are.
func sameSeries(a, b string) bool {
	const digits = "0123456789"
	prefix := strings.TrimRight(a, digits)
	return prefix != "" && prefix != a && prefix == strings.TrimRight(b, digits)
}

func personNamed(name string) person {
	if name = strings.TrimSpace(name); strings.Contains(name, "@") {
		return person{email: name}
	}
	return person{id: name}
}

var (
	personKeys   = keysOf(personNouns, "id number no ref uuid")
	accountKeys  = setOf("account_id account_number account_no")
	emailKeys    = setOf("customer_email user_email owner_email buyer_email email email_address")
	anyPersonKey = union(personKeys, accountKeys, emailKeys)
	filterKeys   = setOf("filter filters query where")
	plainIDKeys  = setOf("id uuid")
)

// personIn reads whom an object belongs to. If it is itself a person's record, its "id" is theirs.
func personIn(object jsondoc.Value, isPerson bool) person {
	var found person
	// Most objects are about no one, and one pass shows that.
	mentions := isPerson
	for key := range fields(object) {
		mentions = mentions || anyPersonKey.has(key)
	}
	if !mentions {
		return found
	}
	switch key, value := bestField(object, personKeys); {
	case value.Kind() == jsondoc.Object:
		found = personIn(value, true)
	// A bare "customer" may hold a full name, which is no id.
	case strings.Contains(key, "_") || isBareID(value.Scalar()) || strings.Contains(value.Scalar(), "@"):
		found = personNamed(value.Scalar())
	case isPerson:
		_, id := bestField(object, plainIDKeys)
		found.id = id.Scalar()
	}
	_, account := bestField(object, accountKeys)
	_, email := bestField(object, emailKeys)
	return found.or(person{account: account.Scalar(), email: email.Scalar()})
}

const ownerCues = "customer|user|member|client|owner|owned by|belongs to|verified as"

var personInProse = cuedBy(ownerCues, `(?:`+ownerCues+`)(?:[ _]?(?:id|number))?(?: is)?[\s:=#"'(]+([A-Za-z_-]*\d[\w-]*|cus_\w+)`)

func personInText(text string) person {
	for match := range personInProse.matches(text) {
		return person{id: match[1]}
	}
	return person{}
}

// customerIn reads whom a verification's result names.
func (s *Step) customerIn(result jsondoc.Value) person {
	if path := s.Tool.Result.Customer; path != "" {
		return personNamed(firstAtPath(s.Result(), path).Scalar())
	}
	switch result.Kind() {
	case jsondoc.Array:
		if result.Len() == 1 {
			return s.customerIn(firstAtPath(result, "*"))
		}
	case jsondoc.Object:
		// The "id" of a verification's result may be the verification's own.
		found := personIn(result, s.Tool.byCredential)
		for key, value := range fields(result) {
			if value.Kind() == jsondoc.Object && !traitWords.has(lastWord(key)) && !credentialWords.has(key) && key != "card" || wrappers.has(key) || personWords.has(key) && value.Kind() == jsondoc.Array {
				found = found.or(s.customerIn(value))
			}
		}
		return found
	case jsondoc.String, jsondoc.Number:
		if isCustomerID(result.Scalar()) {
			return personNamed(result.Scalar())
		}
		return personInText(result.Scalar())
	}
	return person{}
}

// Identity says whether the customer has been verified.
type Identity struct {
	Verified bool
	// Customer is the first verified customer, if their id or email is known.
	Customer string
	// Attempt is the status of the latest verification, or "none", and Tool is the tool that made it.
	Attempt Status
	Tool    string

	person person
}

// Identity reads the history for a verification. Nothing that was only said counts as one.
func (s *Scope) Identity() *Identity {
	if s.identity != nil {
		return s.identity
	}
	known := &s.verifications
	if known.passed == nil || known.read > len(s.History) {
		*known = verifications{Identity: Identity{Attempt: "none", person: s.signedIn()}, passed: map[string]bool{}}
	}
	for ; known.read < s.settled(s.History); known.read++ {
		known.add(s.History[known.read])
	}
	// A call of the completion itself hasn't passed, so it adds nothing to the map that the copy shares.
	now := *known
	for _, step := range s.History[now.read:] {
		now.add(step)
	}
	now.Verified = now.Verified || s.turn.Customer != "" || s.profile.Identity == settings.ByApplication
	now.Customer = now.person.String()
	s.identity = &now.Identity
	return s.identity
}

// verifications is what the first `read` steps show of the customer.
type verifications struct {
	Identity
	read   int
	passed map[string]bool
}

func (v *verifications) add(step *Step) {
	if step.Tool.Role != settings.Verify {
		return
	}
	v.Attempt, v.Tool = step.Status(), step.Name
	if step.Status() != OK {
		// A second step that didn't pass, such as a one-time code, undoes the first. Another lookup is no step.
		v.Verified = v.Verified && (step.Tool.isLookup || v.passed[step.Name])
		return
	}
	v.Verified, v.passed[step.Name] = true, true
	if v.person.unknown() {
		// The customer chose how to spell the arguments, and limits count by this name.
		given := personIn(step.Args(), false)
		v.person = step.customerIn(step.Result()).or(person{id: NormalID(given.id), account: NormalID(given.account), email: NormalID(given.email)})
	}
}

// OtherCustomer returns the customer or account that the call names, if that is known not to be the verified one.
func (s *Scope) OtherCustomer() string {
	customer, args := s.Identity().person, s.Call.Args()
	named := []person{personIn(args, personWords.has(lastWord(names.Snake(s.Call.Name))))}
	for key, value := range flatFields(args, wrappers, filterKeys) {
		if wrappers.has(key) || filterKeys.has(key) {
			named = append(named, personIn(value, false))
		} else if value.Kind() == jsondoc.Array && personKeys.has(strings.TrimSuffix(key, "s")) {
			for id := range value.Items() {
				named = append(named, personNamed(id.Scalar()))
			}
		}
	}
	for _, candidate := range named {
		if candidate.differs(customer) {
			return candidate.String()
		}
	}
	return ""
}
