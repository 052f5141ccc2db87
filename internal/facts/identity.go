package facts

import (
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
)

// Identity says whether the customer has been verified.
type Identity struct {
	Verified bool
	// Customer is the first verified customer, if their id or email is known.
	Customer string
	// Attempt is the status of the latest verification, or "none", and Tool is the tool that made it.
	Attempt Status
	Tool    string
	// Unread is set when the customer may have been verified, by a result or a tool that no profile explains.
	Unread bool
	// Unnamed is set when the policy says where a verification names the customer, and it doesn't.
	Unnamed bool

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
	for ; known.read < s.before(s.History); known.read++ {
		known.add(s.History[known.read])
	}
	// A call of the completion itself hasn't passed, so it adds nothing to the map that the copy shares.
	now := *known
	for _, step := range s.History[now.read:] {
		now.add(step)
	}
	now.Verified = now.Verified || s.turn.Customer != "" || s.settings.Identity == settings.ByApplication
	now.Customer, now.Unread = now.person.String(), now.Unread && !now.Verified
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
	if step.Tool.Role != profile.Verify {
		v.Unread = v.Unread || v.Attempt == "none" && step.answer != nil && step.Tool.Sources["role"] == ""
		return
	}
	if !step.Witnessed() {
		return
	}
	v.Attempt, v.Tool, v.Unread = step.Status(), step.Name, step.unread()
	if step.Status() != OK {
		// A second step that didn't pass, such as a one-time code, undoes the first. Another lookup is no step.
		v.Verified = v.Verified && (step.Tool.FindsCustomer || v.passed[step.Name])
		return
	}
	v.Verified, v.passed[step.Name] = true, true
	if len(v.person) > 0 {
		return
	}
	form := &step.Tool.Result
	v.person = step.known().verified.get(func() person {
		result := jsonpath.Top(step.Result())
		return personOf(step.Tool, bestSource(form.Customer, result, nil), bestSource(form.Account, result, nil)).detached()
	})
	v.Unnamed = len(v.person) == 0 && form.Customer.Declared() && !form.Customer.None()
	// The customer chose how to spell the arguments, and limits count by this name.
	given := step.namedCustomer()
	for i := range given {
		if !given[i].ownIDs.Finds(given[i].written) {
			given[i].written = text.NormalID(given[i].written)
		}
	}
	v.person = v.person.or(given)
}

// OtherCustomer returns the customer or account that the call names, if that is known not to be the verified one.
func (s *Scope) OtherCustomer() string { return s.Call.namedCustomer().strangerTo(s.Identity().person) }

// strangerTo returns the first of a call's names that is someone else's. Each stands alone, since a list may name several people.
func (p person) strangerTo(customer person) string {
	for i := range p {
		if p[i : i+1].differs(customer) {
			return p[i].written
		}
	}
	return ""
}

// OffersVerification reports whether the agent has a way to verify: the request offers one, the policy declares one, or the history used one.
func (c *Conversation) OffersVerification() bool {
	return c.Tools.canVerify || c.Tools.hasVerifier || slices.ContainsFunc(c.steps, func(s *Step) bool { return s.Tool.Role == profile.Verify })
}
