package facts

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// An error alone doesn't show that nothing moved: it may have come after the
// money did. So a write or a refund has failed only when its result turns the
// request down, and nothing in it suggests that the call got further.

// report is what the parts of a write's or a refund's result say.
type report struct {
	// trouble is any sign that the call didn't simply work.
	trouble bool
	// undone is an outcome of false or "failed", which is enough if no reason comes with it.
	undone bool
	// saidNo is the tool's own word, as in "success": false or "status": "failed".
	saidNo bool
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
		submitted accepted applied posted done exists being pending processing progress queued scheduled already duplicate conflict partial partially`)

	// refusal is a sentence that turns the request down.
	refusal = regexp.MustCompile(`(?:^|\b(?:was|is|been|refund|request|payment|card|transaction|execution|user) )(?:declined|denied|rejected|refused)\b|` +
		`\b` + notDone + `(?:refund(?:ed|able)?|approved|eligible|allowed|permitted|found|find|exist)\b|\b(?:no such|unknown order)\b|未找到|不存在`)
	// failure says that the call didn't work, and not why.
	failure = regexp.MustCompile(`(?:^|\b(?:was|has|refund|request|payment|transaction) )(?:failed|unsuccessful)\b|` +
		`\b` + notDone + `(?:process(?:ed)?|issued?|completed?|successful)\b|(?:退款)?失败`)
	// lost is a call whose answer never came, or is still to come.
	lost = regexp.MustCompile(statusLead + `(?:5\d\d|40[89]|499)\b|\btimed? ?out\b|\b(?:approved yet|deadline|eof|econn\w+|etimedout|hang up|broken pipe|no response|connection (?:reset|closed|aborted|lost|refused))\b`)

	// clientError is the name of an HTTP error that comes before any work, as PayPal gives it.
	clientError = regexp.MustCompile(`^(?:UNPROCESSABLE_ENTITY|(?:INVALID|BAD)_REQUEST|NOT_AUTHORIZED|RESOURCE_NOT_FOUND)$`)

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
	case s.reasonRefuses(r):
		return Failed
	}
	return Unknown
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
			r.trouble, r.undone, r.saidNo = true, true, true
		case key == "name" && clientError.MatchString(value.Scalar()):
			r.refused = true
		// "rejected" is how reject_claim succeeds.
		case refusedStatuses.has(word) && !s.isOwnWord(word):
			r.trouble, r.undone, r.saidNo, r.settled = true, true, true, true
			r.refused = r.refused || !strings.HasPrefix(word, "fail")
		case brokenStatus.MatchString(word):
			r.trouble = true
		case (key == "message" || statusKeys.has(key) || wrappers.has(key)) && value.Kind() == jsondoc.String && !s.isOwnWord(word):
			s.readRemark(r, value.Text())
		}
	}
}

// readRemark reads a field that may hold a notice, or only the state of a record.
func (s *Step) readRemark(r *report, text string) {
	if !isMereState(text) {
		s.readNotice(r, text)
	}
}

// mereStates remembers isMereState's answers. A shop has a few such words, and every one of its records has one.
var mereStates, _ = lru.New[string, bool](256) // fails only for a size below 1

// isMereState reports whether a text is one word that says nothing of the call, as "delivered" doesn't.
func isMereState(text string) bool {
	const longestState = 24
	if len(text) > longestState || strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return false
	}
	mere, known := mereStates.Get(text)
	if !known {
		var r report
		(&Step{Tool: new(Tool)}).readNotice(&r, text)
		mere = r == report{}
		mereStates.Add(strings.Clone(text), mere)
	}
	return mere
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
