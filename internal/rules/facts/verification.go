package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

var (
	verdictKeys = setOf(`verified is_verified identity_verified customer_verified user_verified authenticated
		is_authenticated match matched is_match valid is_valid passed identity_confirmed verification_passed
		authorized identified`)
	// outcomeWords end the keys whose text may be a verdict, such as identity_status.
	outcomeWords = setOf("status result outcome decision verdict state code verification message detail reason msg")
	// asides describe something beside the check, so their flags are no verdict on it.
	asides     = setOf("email emails phone phones address addresses card cards payment_methods orders metadata")
	checkStems = strings.Fields("verif auth match valid ident pass confirm correct")
	nextStep   = regexp.MustCompile(`_required$|^(requires|needs)_|(code|otp|challenge|link)_sent$`)

	deniedWords = setOf(`not no t never fail failed failure fails unable cannot invalid incorrect wrong unverified
		unauthenticated unauthorized mismatch mismatched deny denied reject rejected declined error err exception traceback
		false none null nil undefined unknown expired locked blocked unsuccessful forbidden notfound nomatch timeout unavailable`)
	waitingWords = setOf(`pending sent delivered required requires require need needs needed please awaiting waiting must
		challenge progress started initiated partial partially review multiple once if until before try retry ask`)
	// barredWords, in the key of a flag that is set, speak against the check.
	barredWords = setOf("locked lockout blocked failed failure denied rejected expired invalid incorrect wrong mismatch unverified fraud")
	waivers     = setOf("not_required not_needed not_applicable not_enabled")
	// verifiedWords are a verdict. doneWords may only say that the call itself worked.
	verifiedWords = setOf("verified authenticated confirmed passed approved identified")
	doneWords     = setOf("success successful successfully succeeded ok true yes valid match matched matches")

	clauseBreak = regexp.MustCompile(`[.!,;]\s+|\n`)
	// secondThoughts tells "Verified, but the zip doesn't match" from "Verified, please proceed".
	secondThoughts = regexp.MustCompile(`(?i)\b(but|however|fail\w*|mismatch\w*|unverified|incorrect|pending|false|zip|pin|otp|not (?:be |been )?(?:verif|match|authent|confirm)\w*|n't match|code (?:was |has been |is )?(?:sent|required))\b`)
	zeroFlag       = regexp.MustCompile(`[:=]\s*0\b`)

	bareID = regexp.MustCompile(`^#?[A-Za-z0-9][\w.@|:/-]*$`)
	// shortCode is an HTTP status or an error code such as E404, not a customer.
	shortCode = regexp.MustCompile(`^(?i:e|http)?[_-]?\d{1,3}$`)
)

// evidence is what the parts of a verification's result say.
type evidence struct {
	failed, waiting, verified bool
	// worked is weaker than verified: any doubt outweighs it.
	worked, doubt bool
}

func (s *Step) verificationStatus(result jsondoc.Value) Status {
	var e evidence
	switch kind := result.Kind(); {
	case result.Empty() && kind != jsondoc.String && kind != jsondoc.Object, isFalse(result):
		return Failed
	case kind == jsondoc.Array && len(result.RawItems()) > 1:
		return Unknown
	case kind == jsondoc.Object, kind == jsondoc.Array:
		s.weighFields(&e, result)
	default:
		e.verified = kind == jsondoc.Bool
		s.weighWords(&e, result.Scalar())
	}
	// That a lookup worked says nothing until it has found someone.
	found := !s.customerIn(result).unknown() && (s.Tool.byCredential || result.Kind() == jsondoc.Object || isBareID(result.Scalar()))
	switch {
	case e.failed:
		return Failed
	case e.waiting:
		return Unknown
	case e.verified, !e.doubt && (found || e.worked && !s.Tool.byCredential):
		return OK
	}
	return Unknown
}

func (s *Step) weighFields(e *evidence, parent jsondoc.Value) {
	for key, value := range children(parent) {
		switch kind := value.Kind(); {
		case errorKeys.has(key):
			e.failed = e.failed || isError(value)
		case asides.has(key):
		case (wrappers.has(key) || personWords.has(key)) && value.Empty():
			e.doubt = true
		case kind == jsondoc.Object, kind == jsondoc.Array:
			s.weighFields(e, value)
		default:
			s.weighField(e, key, value)
		}
	}
}

func (s *Step) weighField(e *evidence, key string, value jsondoc.Value) {
	switch {
	case verdictKeys.has(key), key == "result" && value.Kind() == jsondoc.Bool:
		e.verified = e.verified || isTrue(value)
		e.failed = e.failed || isFalse(value)
		e.waiting = e.waiting || !isTrue(value) && !isFalse(value)
	case successKeys.has(key):
		e.worked = e.worked || isTrue(value)
		e.failed = e.failed || isFalse(value)
	case nextStep.MatchString(key):
		e.waiting = e.waiting || isTrue(value)
	case statusKeys.has(key):
		e.failed = e.failed || httpFailure.MatchString(value.Scalar())
		s.weighWords(e, value.Scalar())
	case outcomeWords.has(lastWord(key)) && !zipKeys.has(key) && key != "country_code":
		// Such a field may be about something else, so it yields to a verdict.
		var own evidence
		s.weighWords(&own, value.Scalar())
		e.doubt = e.doubt || own.failed || own.waiting
		e.worked = e.worked || own.verified || own.worked && aboutCheck(key)
	case value.Kind() == jsondoc.Bool && value.Bool() && barredWords.hasAny(strings.Split(key, "_")):
		e.doubt = true
	case aboutCheck(key) && !s.Tool.byCredential:
		e.doubt = e.doubt || speaksAgainst(key, value)
	}
}

// speaksAgainst reads a field about the check, such as zip_match: false or auth_level: "NONE".
func speaksAgainst(key string, value jsondoc.Value) bool {
	const longestCode = 3 // NO_PIN_MATCH; anything longer is prose
	switch words := names.Words(value.Scalar()); {
	case errorKeys.has(lastWord(key)):
		return isError(value)
	case isFalse(value):
		return true
	case len(words) > longestCode, waivers.has(strings.Join(words, "_")):
		return false
	default:
		return deniedWords.hasAny(words) || waitingWords.hasAny(words)
	}
}

// weighWords takes the verdict from the first clause that gives one. What follows it is usually advice.
func (s *Step) weighWords(e *evidence, text string) {
	// The customer chose the arguments, so an echo of "verified@example.com" proves nothing.
	for _, argument := range leaves("", s.Args()) {
		if echo := argument.Scalar(); len(echo) > 2 {
			text = strings.ReplaceAll(text, echo, " ")
		}
	}
	clauses := clauseBreak.Split(text, -1)
	for i, clause := range clauses {
		switch words := names.Words(clause); {
		case deniedWords.hasAny(words), zeroFlag.MatchString(clause), strings.ContainsAny(clause, "未不"), strings.Contains(clause, "失败"):
			e.failed = true
			return
		case waitingWords.hasAny(words):
			e.waiting = true
			return
		case verifiedWords.hasAny(words), strings.Contains(clause, "成功"), strings.Contains(clause, "通过"),
			doneWords.hasAny(words) && aboutCheck(strings.ToLower(clause)) && !strings.Contains(clause, "match"):
			e.verified, e.waiting = true, e.waiting || secondThoughts.MatchString(strings.Join(clauses[i+1:], " "))
			return
		case doneWords.hasAny(words):
			e.worked = true
		}
	}
}

func aboutCheck(text string) bool {
	return slices.ContainsFunc(checkStems, func(stem string) bool { return strings.Contains(text, stem) })
}

func isBareID(text string) bool {
	text = strings.TrimSpace(text)
	return bareID.MatchString(text) && !shortCode.MatchString(text) && (strings.ContainsAny(text, "0123456789") || strings.HasPrefix(text, "cus_"))
}
