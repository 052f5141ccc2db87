package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

var (
	readVerbs = setOf(`get list search find lookup look fetch read check retrieve query view show describe
		calculate calc compute estimate preview simulate is has can track think explain count load browse
		compare summarize summarise classify translate ask locate inspect evaluate assess quote determine`)
	verifyVerbs = setOf("verify validate confirm identify authenticate auth authn login signin")
	// payVerbs leave a refund a refund, as in issue_refund.
	payVerbs = setOf(`issue create process make execute submit request initiate start trigger perform do give
		grant apply approve send post pay run complete finalize finalise retry add schedule`)
	// otherWriteVerbs act on a refund without paying it, as in deny_refund.
	otherWriteVerbs = setOf(`update set modify change edit cancel deny reject decline delete remove log record
		note flag mark notify close reset resend book generate reschedule exchange save`)
	handoffVerbs = setOf("handoff handover escalate escalation")
	routingVerbs = setOf("transfer route delegate connect forward hand switch talk speak contact call")

	staffWords = setOf(`human humans agent agents operator team specialist supervisor manager representative
		rep staff person support assistant department off over triage call chat conversation`)
	assetWords  = setOf("funds money balance credit credits points miles ownership account card bank wallet")
	refundWords = setOf("refund refunds reimburse reimbursement payout payouts repay moneyback")
	// paperworkWords make a name about a refund's paperwork, as in send_refund_email.
	paperworkWords = setOf("email sms notification confirmation receipt ticket note form link case message label")
	// infoNouns end the name of a read that has no verb, as in refund_status.
	infoNouns = setOf(`status policy policies eligibility eligible history details detail info information quote
		options faq faqs reasons calculator balance summary rules window timeline eta checker retriever todos todo scratchpad`)
	identityWords = setOf(`identity id identification otp pin passcode password credentials code dob email phone zip
		security mfa fa kyc birth holder ownership verification authentication ` + personNouns + " account")
	// businessWords are what else gets verified, as in verify_address.
	businessWords = setOf(`order refund return eligibility address coupon promo discount voucher payment card
		stock inventory balance status warranty booking reservation purchase format gift`)
	proofWords      = setOf("identity otp pin passcode password credentials ownership")
	credentialWords = setOf("email phone zip zipcode postcode dob birth birthdate pin name")
	prepositions    = setOf("by with for to from of on via if after using in")
	conjunctions    = setOf("and then or")
)

// guess is a role read from a tool's name.
type guess struct {
	role settings.Role
	// byCredential marks a lookup such as find_user_by_email. It is how an agent
	// with no verification tool verifies, and only a read in one that has such a tool.
	byCredential bool
}

func guessRole(name string) guess {
	words := meaningfulWords(name)
	best := guessClause(words[:clauseEnd(words)])
	if best.role == settings.Read && isCredentialLookup(words) || best.role == settings.Verify && firstVerb(words) == "identify" {
		return guess{role: settings.Verify, byCredential: true}
	}
	// In verify_and_refund the clause that moves money decides.
	for words = words[clauseEnd(words):]; len(words) > 1; words = words[clauseEnd(words):] {
		words = words[1:]
		clause := words[:clauseEnd(words)]
		if len(clause) == 0 || !isVerb(clause[0]) {
			continue
		}
		if len(clause) == 1 || firstVerb(clause) != "" || clause[0] == "refund" {
			if next := guessClause(clause); risk[next.role] > risk[best.role] {
				best = next
			}
		}
	}
	return best
}

var fillerWords = setOf("tool api fn func function action v")

// meaningfulWords drops the likes of "tool" and "v2" from the end, and splits "issuerefund".
func meaningfulWords(name string) []string {
	var words []string
	for _, word := range names.Words(name) {
		if verb, glued := strings.CutSuffix(word, "refund"); glued && isVerb(verb) {
			words = append(words, verb, "refund")
		} else {
			words = append(words, word)
		}
	}
	for len(words) > 1 && (fillerWords.has(words[len(words)-1]) || words[len(words)-1][0] <= '9') {
		words = words[:len(words)-1]
	}
	return words
}

var risk = map[settings.Role]int{settings.Read: 1, settings.HandoffRole: 2, settings.Verify: 3, settings.Write: 4, settings.Refund: 5}

func clauseEnd(words []string) int {
	if at := slices.IndexFunc(words, conjunctions.has); at > 0 {
		return at
	}
	return len(words)
}

func guessClause(words []string) guess {
	// In refund_to_card, what follows the preposition is a detail.
	head := words
	if at := slices.IndexFunc(words, prepositions.has); at > 0 {
		head = words[:at]
	}
	verb := firstVerb(head)
	switch {
	case len(words) == 0:
		return guess{role: settings.Write}
	case isHandoff(words, head, verb):
		return guess{role: settings.HandoffRole}
	case isVerification(head, verb):
		return guess{role: settings.Verify}
	case readVerbs.has(verb) && !isCheckIn(words), verb == "" && infoNouns.has(head[len(head)-1]) && !paysBalance(head),
		verb == "verify", verb == "validate":
		return guess{role: settings.Read}
	case head[0] == "refund" && verb == "", strings.HasSuffix(strings.Join(words, " "), " with refund"),
		movesMoney(head) && !otherWriteVerbs.has(verb) && !paperworkWords.has(head[len(head)-1]):
		return guess{role: settings.Refund}
	}
	// An unknown tool is taken to change something, so that it is guarded.
	return guess{role: settings.Write}
}

func isVerb(word string) bool {
	return word == "refund" || word == "reimburse" || firstVerb([]string{word}) != ""
}

func firstVerb(words []string) string {
	for _, word := range words {
		if readVerbs.has(word) || verifyVerbs.has(word) || payVerbs.has(word) || otherWriteVerbs.has(word) || handoffVerbs.has(word) {
			return word
		}
	}
	return ""
}

func isHandoff(words, head []string, verb string) bool {
	if handoffVerbs.has(verb) || verb == "request" && slices.Contains(words, "human") || verb == "" && words[len(words)-1] == "agent" {
		return true
	}
	routed := slices.IndexFunc(head, routingVerbs.has)
	if routed < 0 || verb != "" || refundWords.hasAny(head) || assetWords.hasAny(head) {
		return false
	}
	// Agent frameworks name every handoff transfer_to_NAME, whatever the name.
	straightTo := routed == len(head)-1 && len(head) < len(words) && words[len(head)] == "to"
	return staffWords.hasAny(words[routed+1:]) || straightTo && !assetWords.has(words[len(words)-1])
}

func isVerification(head []string, verb string) bool {
	strong, last := proofWords.hasAny(head), head[len(head)-1]
	if businessWords.hasAny(head) && (!strong || slices.Contains(head, "status")) {
		return false
	}
	switch verb {
	case "authenticate", "auth", "authn", "login", "signin":
		return identityWords.has(last) || last == verb
	case "verify", "identify":
		return identityWords.hasAny(head) || len(head) == 1 || last == "date"
	case "validate", "confirm":
		// validate_email and validate_zip only check a format.
		return identityWords.hasAny(head) && !credentialWords.has(last) || strong
	case "check", "submit", "complete", "perform", "run":
		return strong || slices.Contains(head, "verification") || slices.Contains(head, "authentication")
	case "":
		// identity_verification is one, and begin_verification is not.
		return (last == "verification" || last == "authentication") && !slices.ContainsFunc(head, func(word string) bool { return !identityWords.has(word) })
	}
	return false
}

func isCredentialLookup(words []string) bool {
	by := slices.Index(words, "by")
	if by <= 0 {
		return false
	}
	subject, keys := words[by-1], words[by+1:]
	if subject == "id" && by > 1 {
		subject = words[by-2]
	}
	// Anyone knows a name, so a name alone proves nothing.
	proves := slices.ContainsFunc(keys, func(word string) bool { return word != "name" && credentialWords.has(word) })
	return proves && (identityWords.has(subject) && personWords.has(subject))
}

func isCheckIn(words []string) bool {
	at := slices.Index(words, "check")
	return at == 0 && len(words) > 1 && (words[1] == "in" || words[1] == "out")
}

func paysBalance(head []string) bool {
	return head[len(head)-1] == "balance" && refundWords.hasAny(head)
}

var (
	undoVerbs    = setOf("reverse return void")
	paymentWords = setOf("charge payment money funds transaction")
)

func movesMoney(head []string) bool {
	return refundWords.hasAny(head) ||
		undoVerbs.hasAny(head) && paymentWords.has(head[len(head)-1]) ||
		slices.Contains(head, "back") && (slices.Contains(head, "money") || slices.Contains(head, "pay"))
}
