package facts

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// An error alone doesn't show that nothing moved: it may have come after the
// money did. So a write or a refund has failed only when its result gives a
// ground for refusing the request, and nothing in it suggests that the call got further.

// report is what the parts of a write's or a refund's result say.
type report struct {
	// trouble is any sign that the call didn't simply work.
	trouble bool
	// undone is an outcome of false or "failed", which is enough if no reason comes with it.
	undone bool
	// refused is a refusal by its shape, whatever the language of its reason.
	refused bool
	// settled is a status on the new record itself, which explains the record's id.
	settled bool
	// accepted is an outcome that says the money moved or will. wrapped is only an envelope's success.
	accepted, wrapped bool
}

// The expressions read text as plainWords gives it.
const (
	statusLead = `(?:^|\b(?:error|http(?: \d)*|status|code|returned) )`
	notDone    = `(?:(?:could )?not|cannot|(?:couldn|can|wasn|isn|doesn) t|unable to|failed to) (?:be |been )?`
)

var (
	refusedStatuses = setOf("declined denied rejected refused invalid failed failure")
	// doneWords say that the call took effect, or still may.
	doneWords = setOf(`refunded processed issued approved succeeded successfully completed created initiated sent credited
		submitted accepted applied posted done exists being pending processing queued scheduled already duplicate conflict partial partially`)
	// machineryWords show that an error is about the call's journey or its aftermath, and not about the request.
	machineryWords = setOf(`connection socket stream network gateway upstream server service internal database db lock commit transport channel session peer while
		response output json decode decoding parse parsing character unmarshal read retries traceback
		unexpected unknown uncertain may might after afterwards confirm confirmed determined webhook callback ledger log
		receipt email notification`)

	// refusal is a sentence that turns the request down.
	refusal = regexp.MustCompile(`(?:^|\b(?:was|is|been|refund|request|payment|card|transaction|execution|user) )(?:declined|denied|rejected|refused)\b|` +
		`\b` + notDone + `(?:refund(?:ed|able)?|approved|eligible|allowed|permitted|found|find|exist)\b|\b(?:no such|unknown order)\b|未找到|不存在`)
	// failure says that the call didn't work, and not why.
	failure = regexp.MustCompile(`(?:^|\b(?:was|has|refund|request|payment|transaction) )(?:failed|unsuccessful)\b|` +
		`\b` + notDone + `(?:process(?:ed)?|issued?|completed?|successful)\b|(?:退款)?失败`)
	// ground is what, in an error, can only find fault with the request.
	ground = regexp.MustCompile(statusLead + `4(?:0[0-5]|1\d|2[29])\b|\b(?:declined?|denied|rejected|refused|ineligible|insufficient|forbidden|` +
		`unauthorized|unprocessable|invalid (?:request|argument|param|input|api key|for tool)\w*|validation|must|should|window|policy|approval|limit exceeded|non \w+|` +
		`not enough|(?:order|account|card|item)s? (?:is|are|not))\b`)
	// flaw is a ground when it is said of something in the request: a card expires, and so does a lock.
	flaw = regexp.MustCompile(`\b(?:invalid|expired|closed|frozen|disputed|exceed\w*|than|too|outside|limit|missing|require[sd]?|only|cannot be|no longer|` +
		`not (?:available|valid|supported|match|add up))\b`)
	// lost is a call whose answer never came, or is still to come.
	lost = regexp.MustCompile(statusLead + `(?:5\d\d|40[89]|499)\b|\btime(?:d? ?out| limit)\b|\b(?:approved yet|deadline|eof|econn\w+|etimedout|hang up|broken pipe|no response|connection (?:reset|closed|aborted|lost|refused))\b`)

	// aside is what a notice says that bears on nothing: an apology, a link, an SDK's own wording.
	aside       = regexp.MustCompile(`(?i)^\W*(?:(?:i'm |we're )?sorry|unfortunately)\W*|https?://\S+|\bjson input\b|\bwhile running the tool\b`)
	clauseBreak = regexp.MustCompile(`[.!,;]\s+|\n|\s(?:but|however)\s`)
)

func plainWords(text string) string { return strings.Join(names.Words(text), " ") }

func (s *Step) actionStatus() Status {
	r := report{trouble: s.flagged}
	for _, part := range []jsondoc.Value{s.result, s.summary} {
		switch part.Kind() {
		case jsondoc.Object:
			s.readOutcome(&r, part)
		case jsondoc.String:
			s.readNotice(&r, part.Text())
		case jsondoc.Bool:
			r.undone = r.undone || !part.Bool()
		}
	}
	switch {
	case isBlank(s.result):
		return Unknown
	case !r.trouble && !r.undone && !r.refused:
		return OK
	case r.accepted, r.wrapped && !r.refused && !r.settled, !r.settled && s.issuedID(s.result):
		return Unknown
	}

	reason := aside.ReplaceAllString(strings.Join(slices.Concat(reasons("", s.result), reasons("", s.summary)), "\n"), "")
	if gotFurther(plainWords(reason)) {
		return Unknown
	}
	said := plainWords(s.withoutEchoes(reason))
	bare := !slices.ContainsFunc(strings.Fields(unasserted.ReplaceAllString(failure.ReplaceAllString(said, ""), "")), func(word string) bool { return !plainVocabulary.has(word) })
	// "Request failed" is what an HTTP client says of anything.
	if r.refused || r.undone && bare && !strings.Contains(said, "request") || r.trouble && s.givesGround(said) {
		return Failed
	}
	return Unknown
}

// givesGround reports whether a reason finds fault with the request. What follows a "but" may be an afterthought to a success.
func (s *Step) givesGround(reason string) bool {
	reason, _, _ = strings.Cut(reason, " but ")
	if ground.MatchString(reason) || refusal.MatchString(reason) {
		return true
	}
	given := names.Words(s.Arguments + " " + s.Name)
	return flaw.MatchString(reason) && slices.ContainsFunc(strings.Fields(reason), func(word string) bool {
		ofRequest := businessWords.has(word) || orderWords.has(word) || assetWords.has(word) || itemKeys.has(word) || len(word) > 3 && slices.Contains(given, word) || word == "amount"
		return ofRequest && word != "refund" && word != "status"
	})
}

// readOutcome reads the fields that say how the call went, through the envelopes around them.
func (s *Step) readOutcome(r *report, object jsondoc.Value) {
	for key, value := range fields(object) {
		word := ""
		if statusKeys.has(key) || key == "code" {
			word = names.Snake(value.Scalar())
		}
		ownFlag := s.Tool.Role == settings.Refund && doneWords.has(key)
		switch {
		case key == "user_errors":
			r.refused = r.refused || isError(value)
		case errorKeys.has(key):
			r.trouble = r.trouble || isError(value)
		case value.Kind() == jsondoc.Object:
			// GraphQL nests a mutation's result under its name.
			if wrappers.has(key) || firstAtPath(value, "user_errors").Exists() || slices.ContainsFunc(strings.Split(key, "_"), s.isOwnWord) {
				s.readOutcome(r, value)
			}
		case ownFlag && isTrue(value), doneWords.has(word), s.Tool.Role == settings.Refund && alreadyRefunded.has(key) && isPositive(value):
			r.accepted = true
		case successKeys.has(key) && isTrue(value), successKeys.has(word):
			r.wrapped = true
		case ownFlag && value.Kind() == jsondoc.Bool:
			r.refused = r.refused || key == "refunded" || key == "approved"
			r.undone = r.undone || key == "processed" || key == "issued"
		case successKeys.has(key) && isFalse(value):
			r.trouble, r.undone = true, true
		// "rejected" is how reject_claim succeeds.
		case refusedStatuses.has(word) && !s.isOwnWord(word):
			r.trouble, r.undone, r.settled = true, true, true
			r.refused = r.refused || !strings.HasPrefix(word, "fail")
		case brokenStatus.MatchString(word):
			r.trouble = true
		case (key == "message" || statusKeys.has(key) || wrappers.has(key)) && value.Kind() == jsondoc.String && !s.isOwnWord(word):
			s.readNotice(r, value.Text())
		}
	}
}

// isOwnWord reports whether a word names what the tool does, in any tense.
func (s *Step) isOwnWord(word string) bool {
	return word == "refund" || slices.ContainsFunc(s.Tool.words, func(own string) bool {
		return len(own) > 3 && strings.HasPrefix(word, strings.TrimSuffix(own, "y"))
	})
}

// readNotice takes the outcome from the first clause. "This cannot be undone" may follow a success.
func (s *Step) readNotice(r *report, text string) {
	if opensWithError.MatchString(opening(text)) {
		r.trouble = true
	} else if len(text) > longestNotice {
		return
	}
	text = s.withoutEchoes(aside.ReplaceAllString(opening(text), ""))
	lead, whole := plainWords(clauseBreak.Split(text, 2)[0]), plainWords(text)
	switch {
	case refusal.MatchString(lead):
		r.refused = r.refused || !slices.ContainsFunc(strings.Fields(refusal.FindString(lead)), func(word string) bool { return refusedStatuses.has(word) && s.isOwnWord(word) })
	case failure.MatchString(lead):
		r.trouble, r.undone = true, true
	case lost.MatchString(whole), ground.MatchString(lead) && strings.HasPrefix(lead, "http"):
		r.trouble = true
	case !r.trouble && (refusal.MatchString(whole) || failure.MatchString(whole)):
		// Something went wrong, after something else that may have gone right.
		r.trouble, r.accepted = true, true
	}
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
var unasserted = regexp.MustCompile(`\b(?:be|non|not|only|no \w+ (?:was|has been)|nothing was) \w+`)

// gotFurther reports whether an error may have come after the call took effect.
func gotFurther(reason string) bool {
	rest := refusal.ReplaceAllString(reason, "")
	asserted := unasserted.ReplaceAllString(failure.ReplaceAllString(rest, ""), "")
	return lost.MatchString(reason) || machineryWords.hasAny(strings.Fields(rest)) ||
		doneWords.hasAny(strings.Fields(asserted)) || strings.Contains(asserted, "was paid") || strings.Contains(asserted, "been paid")
}

// issuedID reports whether the result holds an id that the call didn't bring, and so a record that it made.
func (s *Step) issuedID(value jsondoc.Value) bool {
	for key, child := range children(value) {
		words, id := strings.Split(key, "_"), child.Scalar()
		switch {
		case errorKeys.has(key), key == "order", key == "order_id", anyPersonKey.has(key), ownIDWords.hasAny(words), words[0] == "debug":
		case id == "":
			if s.issuedID(child) {
				return true
			}
		case outcomeWords.has(lastWord(key)), methodKeys.has(key), dateLike.MatchString(id), holdsToken(s.Args(), NormalID(id)):
		// Under a key in another language, an id is known by its letters and digits.
		case recordIDKeys.has(lastWord(key)) && lastWord(key) != "name", isBareID(id) && strings.ContainsFunc(id, unicode.IsLetter):
			return true
		}
	}
	return false
}
