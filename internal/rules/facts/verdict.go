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
	workedWords   = setOf("success successful successfully succeeded ok true yes valid correct correctly match matched matches granted allowed")
	// plainVocabulary says nothing either way.
	plainVocabulary = union(personWords, setOf(`the a an this that their your his her our they you we it is are was has have been and as for of
		with by via to in on now all both can may please proceed continue thank thanks welcome back hello hi found record records
		identity id verification authentication check checks credentials details information provided file holder access code status
		result login refund how i help complete completed active full fully good standing using s enabled date number
		security kyc two factor against last logged loaded located unlocked assist`))
	// These only tell a clear no, and a step still to come, from what is unclear.
	deniedWords = setOf(`not no t never fail failed failure unable cannot invalid incorrect wrong unverified unauthorized mismatch
		deny denied rejected declined error err false none null unknown expired locked blocked suspended frozen banned fraud 0`)
	waitingWords = setOf("pending sent required requires need needs needed awaiting must partial partially review once if until before only except ask different another")

	reassurance = regexp.MustCompile(`(?i)\bno (?:further |additional |more )?(?:issues?|problems?|errors?|action|steps?|verification)(?: (?:is|are|was|were))?(?: (?:found|required|needed))?|` +
		`\bno (?:open|outstanding|pending) \w+|\bwith high confidence|\b(?:do not|don't|never) share\b.*|^not[ _](?:required|needed|applicable|enabled)$|^2\d\d$|[✅✓✔\x{fe0f}]`)
	fullName = regexp.MustCompile(`^\p{Lu}\p{Ll}+(?: \p{Lu}[\p{L}'-]+)+$`)
	// personName is a name where a sentence expects one. The groups are the words around it.
	personName = regexp.MustCompile(`\b((?i:for|as|customer|user|back|welcome|hello|hi|thanks|thank you|name:),? )\p{Lu}\p{Ll}+(?: \p{Lu}[\p{L}'-]+)*|` +
		`(^|[:(] ?|[Cc]ustomer is )\p{Lu}\p{Ll}+ \p{Lu}[\p{L}'-]+($|[.,)]| [(<]| is | has | was )`)
	// score is how many parts of a check passed, as in "2 of 2". An attempt's number is none.
	score = regexp.MustCompile(`(?i)(attempt |[/\d])?\b(\d{1,2})(?: (?:out )?of |/)(\d{1,2})\b(/)?`)
	// sequel starts a second statement within the verdict's own sentence.
	sequel = regexp.MustCompile(`(?i)\b(verified|authenticated|confirmed|successful(?:ly)?)(?: and | \(| [-–—] )`)
	// leave is what a verdict allows, whatever follows.
	leave = regexp.MustCompile(`^(?:(?:the|you|they|is|are|now|customer|user|caller) )*(?:(?:eligible|able|cleared|authori[sz]ed|entitled) (?:for|to)|(?:can|may) (?:now|proceed))\b`)
	// standing is a statement on the check or the account itself, every word of which matters.
	standing = regexp.MustCompile(`\b(?:verification|identity|authentication|account|customer|caller|user) (?:is|was|has been|may be)\b|\b(?:verification|identity|authentication) has\b`)
	bareID   = regexp.MustCompile(`^#?[A-Za-z0-9][\w.@|:/-]*$`)
	// shortCode is an HTTP status or an error code such as E404, not a customer.
	shortCode = regexp.MustCompile(`^(?i:e|http)?[_-]?\d{1,3}$`)
)

// clause is one statement in a verification's prose.
type clause struct {
	text  string
	words []string
	// unknown counts the words that aren't understood.
	unknown int
	// onDetail is set when it speaks of one detail, such as the email.
	passes, onDetail bool
}

func clausesOf(text string) (clauses []clause) {
	for line := range strings.Lines(sequel.ReplaceAllString(withoutNames(text), "$1\n")) {
		for _, part := range clauseBreak.Split(line, -1) {
			words := spokenWords(part)
			// A PIN that is accepted was right. A request that is accepted has only been received.
			if at := slices.Index(words, "accepted"); at > 0 && isDetail(words[at-1]) && proofWords.has(words[at-1]) {
				words[at] = "correct"
			}
			clauses = append(clauses, clause{
				text: part, words: words, unknown: len(slices.DeleteFunc(slices.Clone(words), isKnownWord)),
				passes: verifiedWords.hasAny(words) || workedWords.hasAny(words), onDetail: slices.ContainsFunc(words, isDetail),
			})
		}
	}
	return clauses
}

// isPlain reports whether the clause is a statement in known words. A question or a request is none, though it may follow a verdict.
func (c clause) isPlain(afterVerdict bool) bool {
	// Details that are only mentioned, and not given or passed, may be the ones at fault.
	loose := c.onDetail && !c.passes && !strings.ContainsAny(c.text, ":=")
	asks := (!afterVerdict || c.passes) && strings.Contains(c.text, "?") || !afterVerdict && slices.Contains(c.words, "please")
	return c.unknown == 0 && !loose && !asks
}

// isVerdict reports whether a plain clause passes the customer, and not just one detail.
func (c clause) isVerdict() bool {
	return verifiedWords.hasAny(c.words) && (!c.onDetail || slices.Contains(c.words, "identity")) ||
		c.passes && slices.Contains(c.words, "verification") && !slices.Contains(c.words, "completed")
}

// mayFollowVerdict knows advice, leave to go on, and a trait of the customer.
func (c clause) mayFollowVerdict() bool {
	said := strings.Join(c.words, " ")
	isTrait := traitWords.hasAny(c.words) || strings.HasSuffix(said, " member")
	// Leave to be verified shows that the verdict was on something less.
	allows := leave.MatchString(said) && !strings.Contains(said, "verif")
	return !c.onDetail && (allows || isTrait || 2*c.unknown < len(c.words) && !standing.MatchString(said))
}

// weighText reads prose clause by clause. One must give the verdict in words that
// are all known, and each of the others must be explained.
func (s *Step) weighText(text string) (e evidence) {
	text = reassurance.ReplaceAllString(s.withoutEchoes(strings.TrimSpace(text)), "")
	// A code alone says something, and nothing that can be read.
	e.unexplained = isData(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.So, r) })
	verdict := false
	for _, c := range clausesOf(score.ReplaceAllStringFunc(text, scoreInWords)) {
		denied := deniedWords.hasAny(c.words)
		switch {
		case denied, waitingWords.hasAny(c.words):
			return evidence{failed: denied && !verdict, waiting: true, unexplained: true}
		case c.isPlain(verdict):
			e.worked = e.worked || c.passes
			verdict = verdict || c.isVerdict() || s.Tool.isLookup && !personInText(c.text).unknown()
		case verdict && c.mayFollowVerdict():
		// That all of something passed takes nothing from a verdict, and gives none.
		case c.passes && !c.onDetail && c.words[0] == "all" && workedWords.has(c.words[len(c.words)-1]):
		default:
			e.unexplained = true
		}
	}
	e.verified = verdict && e.worked && !e.unexplained
	return e
}

func scoreInWords(text string) string {
	switch match := score.FindStringSubmatch(text); {
	case strings.EqualFold(match[1], "attempt "):
		return ""
	case match[1] != "" || match[4] != "": // a date
		return text
	case match[2] == match[3] && match[2] != "0":
		return "all"
	}
	return "partial"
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
