package facts

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

var (
	// machineryWords show that an error is about the call's journey or its aftermath, and not about the request.
	machineryWords = setOf(`connection socket stream network gateway upstream server service internal database db lock commit transport channel session peer while
		response output json decode decoding parse parsing character unmarshal read retries traceback
		unexpected undefined unknown uncertain may might after afterwards confirm confirmed determined webhook callback ledger log
		receipt email notification`)

	// ground is what, in an error, can only find fault with the request.
	ground = regexp.MustCompile(statusLead + `4(?:0[0-5]|1\d|2[29])\b|\b(?:declined?|denied|rejected|refused|ineligible|insufficient|forbidden|` +
		`unauthorized|unprocessable|invalid (?:request|argument|param|input|api key|for tool)\w*|validation|must|should|window|policy|approval|limit exceeded|non \w+|` +
		`not enough|(?:order|account|card|item)s? (?:is|are|not))\b`)
	// flaw is a ground when it is said of something in the request: a card expires, and so does a lock.
	flaw = regexp.MustCompile(`\b(?:invalid|expired|closed|frozen|disputed|exceed\w*|than|too|outside|limit|missing|require[sd]?|only|cannot be|no longer|` +
		`not (?:available|valid|supported|match|add up))\b`)

	// crash quotes a program: a key, a call or an exception.
	crash = regexp.MustCompile(`(?:^|\s)['"\x60]|[<>{}\[\]=]|\w\(`)
	// label opens a reason without adding to it, as "Fehler: " does.
	label     = regexp.MustCompile(`^\p{Lu}\p{Ll}+ ?: `)
	errorCode = regexp.MustCompile(`^(?:code )?[A-Z\d_-]+$`)
)

// reasonRefuses reports whether what a troubled result says shows that nothing moved.
func (s *Step) reasonRefuses(r report) bool {
	given := slices.Concat(reasons("", s.result), reasons("", s.summary))
	reason := aside.ReplaceAllString(strings.Join(given, "\n"), "")
	said := plainWords(s.withoutEchoes(reason))
	switch {
	case gotFurther(plainWords(reason)):
		return false
	case r.refused:
		return true
	// Short of a refusal, this may be the call's own limit and not the shop's.
	case strings.Contains(said, "time limit"):
		return false
	}
	return r.undone && isBare(said) || r.trouble && s.givesGround(said) || r.saidNo && isDeliberate(given)
}

// isBare reports whether a reason says only that the call failed. "Request failed" is what an HTTP client says of anything.
func isBare(reason string) bool {
	rest := strings.Fields(unasserted.ReplaceAllString(failure.ReplaceAllString(reason, ""), ""))
	return !strings.Contains(reason, "request") && !slices.ContainsFunc(rest, func(word string) bool { return !plainVocabulary.has(word) })
}

// givesGround reports whether a reason finds fault with the request. What follows a "but" may be an afterthought to a success.
func (s *Step) givesGround(reason string) bool {
	reason, _, _ = strings.Cut(reason, " but ")
	return ground.MatchString(reason) || refusal.MatchString(reason) || flaw.MatchString(reason) && s.isAboutRequest(reason)
}

func (s *Step) isAboutRequest(reason string) bool {
	// An argument that was left out is only in the schema.
	given := names.Words(s.Arguments + " " + s.Name + " " + strings.Join(slices.Collect(maps.Keys(s.Tool.parameters)), " "))
	return slices.ContainsFunc(strings.Fields(reason), func(word string) bool {
		ofRequest := businessWords.has(word) || orderWords.has(word) || assetWords.has(word) || itemKeys.has(word) || len(word) > 3 && slices.Contains(given, word) || word == "amount"
		return ofRequest && word != "refund" && word != "status" && word != "code"
	})
}

// isDeliberate tells the reason for a tool's own "no" from an exception that it caught, perhaps after
// paying: each of its statements is about what was asked for, and none about an error.
func isDeliberate(given []string) (deliberate bool) {
	for _, reason := range given {
		for _, statement := range clauseBreak.Split(label.ReplaceAllString(reason, ""), -1) {
			switch words := plainWords(statement); {
			case words == "error", words == "code error", isBare(words):
			case crash.MatchString(statement), brokeDown.MatchString(words):
				return false
			case requestSubject.MatchString(words):
				deliberate = true
			case !errorCode.MatchString(statement):
				return false
			}
		}
	}
	return deliberate
}

// reasons gathers what a result says in words, codes and flags that are set. The rest is data.
func reasons(key string, value jsondoc.Value) (found []string) {
	text := value.Scalar()
	explains := errorKeys.has(key) || outcomeWords.has(lastWord(key))
	switch kind := value.Kind(); {
	case kind == jsondoc.Bool && value.Bool() && !successKeys.has(key) && !errorKeys.has(key):
		return []string{key}
	case kind == jsondoc.Number && explains:
		return []string{"code " + text}
	case kind == jsondoc.String && statusKeys.has(key) && brokenStatus.MatchString(text):
		return []string{"code " + text}
	case kind == jsondoc.String && !IsIDKey(key) && !plainIDKeys.has(key) && !currencyKeys.has(key) && key != "object" && (explains || !isData(text)):
		return []string{text}
	}
	for childKey, child := range children(value) {
		if childKey == "" {
			childKey = key
		}
		found = append(found, reasons(childKey, child)...)
	}
	return found
}

// unasserted is a verb that isn't claimed to have happened, as in "can be refunded", "non-pending" and "no money was sent".
var unasserted = regexp.MustCompile(`\b(?:that has not yet been|be|non|not|only|no \w+ (?:was|has been)|nothing (?:was|has been)) \w+`)

var (
	// terms are the words of a refusal that would elsewhere be about machinery: who declined the card, and a period that has passed.
	terms   = regexp.MustCompile(`\b(?:card|refund|payment) (?:was )?(?:declined|denied|rejected|refused) by (?:the )?(?:\w+ )?(?:gateway|network|service)\b|\bafter \d+ (?:day|week|month)s?\b`)
	paidOut = regexp.MustCompile(`\b(?:(?:was|been) paid|paid out|returned to)\b`)
)

// gotFurther reports whether an error may have come after the call took effect.
func gotFurther(reason string) bool {
	rest := refusal.ReplaceAllString(terms.ReplaceAllString(reason, ""), "")
	asserted := unasserted.ReplaceAllString(failure.ReplaceAllString(rest, ""), "")
	return lost.MatchString(reason) || lostAbroad.MatchString(reason) || machineryWords.hasAny(strings.Fields(rest)) ||
		doneWords.hasAny(strings.Fields(asserted)) || paidOut.MatchString(asserted)
}
