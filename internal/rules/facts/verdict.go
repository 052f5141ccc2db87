package facts

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// A word that is missing from these lists can only keep a text from verifying.
var (
	verifiedWords = setOf("verified authenticated confirmed passed approved identified 验证成功 验证通过 身份验证成功 身份验证通过 认证成功")
	workedWords   = setOf("success successful successfully succeeded ok true yes valid correct match matched matches granted allowed")
	// plainVocabulary says nothing either way.
	plainVocabulary = union(personWords, setOf(`the a an this that their your his her our they you we it is are was has have been and as for of
		with by via to in on now all both can may please proceed continue thank thanks welcome back hello hi found record records
		identity id verification authentication check checks credentials details information provided file holder access code status
		result login refund how i help complete completed active full fully good standing using s enabled date number`))
	// These only tell a clear no, and a step still to come, from what is unclear.
	deniedWords = setOf(`not no t never fail failed failure unable cannot invalid incorrect wrong unverified unauthorized mismatch
		deny denied rejected declined error err false none null unknown expired locked blocked suspended frozen banned fraud 0`)
	waitingWords = setOf("pending sent required requires need needs needed awaiting must partial partially review once if until before only except ask different another")

	reassurance = regexp.MustCompile(`(?i)\bno (?:further |additional |more )?(?:issues?|problems?|errors?|action|steps?|verification)(?: (?:is|are|was|were))?(?: (?:found|required|needed))?|` +
		`\b(?:do not|don't|never) share\b.*|^not[ _](?:required|needed|applicable|enabled)$|^2\d\d$|[✅✓✔\x{fe0f}]`)
	fullName = regexp.MustCompile(`^\p{Lu}\p{Ll}+(?: \p{Lu}[\p{L}'-]+)+$`)
	// personName is a name where a sentence expects one. The groups are the words around it.
	personName = regexp.MustCompile(`\b((?i:for|as|customer|user|back|welcome|hello|hi|thanks|thank you|name:),? )\p{Lu}\p{Ll}+(?: \p{Lu}[\p{L}'-]+)*|` +
		`(^|[:(] ?)\p{Lu}\p{Ll}+ \p{Lu}[\p{L}'-]+($|[.,)]| \(| is | has | was )`)
	bareID = regexp.MustCompile(`^#?[A-Za-z0-9][\w.@|:/-]*$`)
	// shortCode is an HTTP status or an error code such as E404, not a customer.
	shortCode = regexp.MustCompile(`^(?i:e|http)?[_-]?\d{1,3}$`)
)

// weighText reads prose clause by clause. One must give the verdict in words that
// are all known, and each of the others must be explained.
func (s *Step) weighText(text string) (e evidence) {
	text = reassurance.ReplaceAllString(s.withoutEchoes(strings.TrimSpace(text)), "")
	// A code alone says something, and nothing that can be read.
	e.unexplained = isData(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.So, r) })
	// whole is set by a verdict on the customer, and not on one detail such as their email.
	whole := false
	var clauses []string
	for line := range strings.Lines(withoutNames(text)) {
		clauses = append(clauses, clauseBreak.Split(line, -1)...)
	}
	for _, clause := range clauses {
		words := spokenWords(clause)
		passes := verifiedWords.hasAny(words) || workedWords.hasAny(words)
		onDetail := slices.ContainsFunc(words, isDetail)
		if denied, waits := deniedWords.hasAny(words), waitingWords.hasAny(words); denied || waits {
			return evidence{failed: denied && !whole, waiting: true, unexplained: true}
		}
		unknown := slices.DeleteFunc(slices.Clone(words), isKnownWord)
		// Details that are only mentioned, and not given or passed, may be the ones at fault.
		loose := onDetail && !passes && !strings.ContainsAny(clause, ":=")
		// A question or a request is no verdict, though it may follow one.
		loose = loose || (!whole || passes) && strings.Contains(clause, "?") || !whole && slices.Contains(words, "please")
		switch {
		case len(unknown) == 0 && !loose:
			e.worked = e.worked || passes
			whole = whole || verifiedWords.hasAny(words) && (!onDetail || slices.Contains(words, "identity")) ||
				passes && slices.Contains(words, "verification") && !slices.Contains(words, "completed") ||
				s.Tool.isLookup && !personInText(clause).unknown()
		// Advice, or a trait of the customer, may follow a verdict.
		case whole && !onDetail && (2*len(unknown) < len(words) || traitWords.hasAny(words)):
		default:
			e.unexplained = true
		}
	}
	e.verified = whole && e.worked && !e.unexplained
	return e
}

// withoutNames keeps what only looks like a name, as in "Customer Unverified".
func withoutNames(text string) string {
	return personName.ReplaceAllStringFunc(text, func(match string) string {
		around := personName.ReplaceAllString(match, "$1$2$3")
		if slices.ContainsFunc(names.Words(match), func(word string) bool {
			return !hasToken(around, word) && (isKnownWord(word) || deniedWords.has(word) || waitingWords.has(word))
		}) {
			return match
		}
		return around
	})
}

func isDetail(word string) bool {
	return credentialWords.has(word) || proofWords.has(word) && word != "identity"
}

func isKnownWord(word string) bool {
	return plainVocabulary.has(word) || verifiedWords.has(word) || workedWords.has(word) || isDetail(word)
}

// spokenWords returns a text's words, less the ids and emails among them. A code keeps its parts.
func spokenWords(text string) (words []string) {
	for token := range strings.FieldsSeq(text) {
		token = strings.TrimFunc(token, unicode.IsPunct)
		label, value, labelled := strings.Cut(strings.ReplaceAll(token, "=", ":"), ":")
		if labelled {
			words, token = append(words, names.Words(label)...), value
		}
		if !isCustomerID(token) && !strings.Contains(token, "@") && !dateLike.MatchString(token) {
			words = append(words, names.Words(token)...)
		}
	}
	return words
}

// isData tells an id, a number, a date or an email from words.
func isData(text string) bool {
	return !strings.Contains(text, " ") && strings.ContainsAny(text, "0123456789@")
}

func isBareID(text string) bool {
	text = strings.TrimSpace(text)
	return bareID.MatchString(text) && !shortCode.MatchString(text) && (strings.ContainsAny(text, "0123456789") || strings.HasPrefix(text, "cus_"))
}

// isCustomerID tells CUS_401 and sara_doe_496 from a code such as AUTH_401.
func isCustomerID(text string) bool {
	if text = strings.TrimSpace(text); !isBareID(text) || dateLike.MatchString(text) {
		return false
	}
	words := names.Words(text)
	if slices.ContainsFunc(words, func(word string) bool { return len(word) > 2 && (deniedWords.has(word) || waitingWords.has(word)) }) {
		return false
	}
	if abbreviatesPerson(words[0]) {
		return true
	}
	const longestPrefix = 4 // as in KD-10023; a longer one in capitals is a word
	shouts := text == strings.ToUpper(text) && unicode.IsLetter(rune(text[0]))
	labelled := len(words) == 2 && (words[0] == "e" || isCheckKey(words[0]) || isDetail(words[0]) || outcomeWords.has(words[0]) || brokenStatus.MatchString(words[1]))
	return !labelled && (!shouts || !strings.Contains(text, "_") && len(words[0]) <= longestPrefix && !isCheckKey(words[0]))
}

// abbreviatesPerson knows cus, usr and acct: a word's first letter and some of the rest, in order.
func abbreviatesPerson(prefix string) bool {
	for word := range personWords {
		rest := prefix
		for i := 0; i < len(word) && rest != "" && word[0] == prefix[0]; i++ {
			rest = strings.TrimPrefix(rest, word[i:i+1])
		}
		if rest == "" {
			return true
		}
	}
	return false
}
