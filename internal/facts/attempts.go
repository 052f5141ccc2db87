package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/profile"
)

// Attempts counts the verifications before the scope's call that have not passed. One
// that has no result yet counts too, or a model could make many guesses at once.
func (s *Scope) Attempts() (inConversation, onAccount int) {
	logins, pending := s.Logins(), map[string]int{}
	for i, step := range s.History {
		if step.Tool.Role != profile.Verify || step.Claimed() == OK {
			continue
		}
		if inConversation++; step.Claimed() == Pending {
			for _, login := range s.Earlier(i).Logins() {
				pending[login]++
			}
		}
	}
	for _, login := range logins {
		if witness := s.reader.witness; witness != nil {
			pending[login] += witness.Failures(login)
		}
		onAccount = max(onAccount, pending[login])
	}
	return inConversation, onAccount
}

// Logins returns the names of the account that a verification is for, each in the one form that all its spellings share.
// A second step that names nobody, such as a one-time code, is for the customer of the step before it.
func (s *Scope) Logins() (logins []string) {
	if s.Call.Tool.Role != profile.Verify {
		return nil
	}
	named := s.Call.namedLogin()
	if len(named) == 0 {
		named = s.Identity().person
	}
	// The earlier step may only have sent the code, to a phone for instance.
	for i := len(s.History) - 1; i >= 0 && len(named) == 0; i-- {
		named = s.History[i].namedLogin()
	}
	for _, name := range named {
		logins = append(logins, name.asLogin())
	}
	return slices.Compact(slices.Sorted(slices.Values(logins)))
}

func (s *Step) namedLogin() person {
	return append(s.namedCustomer(), personOf(s.Tool, s.Tool.Login.All(s.Args()), nil)...)
}

// asLogin drops punctuation, and a long number's first digits, so that "+44 7700 900123" is "07700-900123".
func (n name) asLogin() string {
	const lastDigits = 9
	if n.kind == byEmail {
		return n.normal
	}
	plain := strings.Join(strings.FieldsFunc(n.normal, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
	if strings.Trim(plain, "0123456789") == "" {
		return strings.TrimLeft(plain[max(0, len(plain)-lastDigits):], "0")
	}
	return plain
}
