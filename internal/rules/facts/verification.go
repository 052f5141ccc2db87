package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// A verification passes on an explicit verdict, such as "verified": true. Short
// of one, a success or a customer's id passes only if every other part of the
// result is explained. What isn't understood, in whichever language, counts against it.

var (
	verdictKeys = setOf(`verified is_verified identity_verified customer_verified user_verified authenticated
		is_authenticated match matched is_match valid is_valid passed identity_confirmed verification_passed
		authorized identified`)
	// outcomeWords end the keys whose text may be a verdict, such as identity_status.
	outcomeWords = setOf("status result outcome decision verdict state code verification message detail reason msg results note warning warnings")
	// traitWords mark what describes the customer or the call, and is no verdict on the check.
	traitWords = setOf(`id uuid name username address addresses city country locale language currency timezone tier plan segment
		role vip premium loyalty points balance membership subscription newsletter marketing preferences opt admin order orders cards methods
		method channel token session reference at since date time timestamp expires ttl ms version livemode object meta metadata`)
	checkStems = strings.Fields("verif auth match valid ident pass confirm correct access")
	nextStep   = regexp.MustCompile(`_required$|^(requires|needs)_|(code|otp|challenge|link)_sent$`)
)

// evidence is what the parts of a verification's result say.
type evidence struct {
	failed, waiting, verified bool
	// worked is weaker than verified: anything unexplained outweighs it.
	worked, unexplained bool
}

// place is where in a result a field lies.
type place struct {
	// inRecord is within the customer's record, whose text is data.
	inRecord bool
	// inPart is within one part of the check, whose verdict isn't the whole's.
	inPart bool
	// inChecks is within a list of what was checked.
	inChecks bool
}

func (s *Step) verificationStatus() Status {
	var e evidence
	result := s.result
	found := !s.customerIn(result).unknown()
	switch kind := result.Kind(); {
	case result.Empty() && kind != jsondoc.String && kind != jsondoc.Object, isFalse(result):
		return Failed
	case kind == jsondoc.Array && result.Len() > 1:
		return Unknown
	case kind == jsondoc.Object, kind == jsondoc.Array:
		s.weighFields(&e, "", result, place{inRecord: s.Tool.isLookup})
	case kind == jsondoc.Bool:
		e.verified = true
	case isCustomerID(result.Scalar()):
	default:
		e = s.weighText(result.Scalar())
		found = found && s.Tool.isLookup
	}
	if s.summary.Kind() == jsondoc.Object {
		s.weighFields(&e, "", s.summary, place{inRecord: s.Tool.isLookup})
	} else if s.summary.Exists() {
		// A summary can take from the structured result, and can't overrule it.
		beside := s.weighText(s.summary.Scalar())
		e.waiting = e.waiting || beside.failed || beside.waiting
		e.unexplained = e.unexplained || beside.unexplained
		e.worked = e.worked || beside.verified
	}
	switch {
	case e.failed:
		return Failed
	case e.waiting:
		return Unknown
	// That a lookup worked says nothing until it has found someone.
	case e.verified, !e.unexplained && (found || e.worked && !s.Tool.byCredential):
		return OK
	}
	return Unknown
}

func (s *Step) weighFields(e *evidence, parentKey string, parent jsondoc.Value, at place) {
	for key, value := range children(parent) {
		if key == "" {
			key = parentKey
		}
		holdsPerson := wrappers.has(key) || personWords.has(key) || personKeys.has(key)
		switch kind := value.Kind(); {
		case errorKeys.has(key):
			e.failed = e.failed || isError(value)
		case value.Empty() && !verdictKeys.has(key):
			e.unexplained = e.unexplained || holdsPerson || strings.HasPrefix(key, "result") || key == "status" || key == "token" || isCheckKey(key) && !speaksAgainst(key)
		case kind != jsondoc.Object && kind != jsondoc.Array:
			s.weighField(e, key, value, at)
		// An address or a phone has a "verified" of its own.
		case at.inRecord && credentialWords.has(strings.TrimSuffix(key, "s")):
		case traitWords.has(lastWord(key)) && !isCheckKey(key), key == "card":
			if !at.inRecord && kind == jsondoc.Object {
				var own evidence
				s.weighFields(&own, key, value, place{inRecord: true, inPart: true})
				e.unexplained = e.unexplained || own.failed || own.waiting || own.unexplained
			}
		default:
			whole := key == "" || holdsPerson || isCheckKey(key)
			s.weighFields(e, key, value, place{
				inRecord: at.inRecord && lastWord(key) != "checks" && !isCheckKey(key) || personWords.has(key),
				inChecks: at.inChecks || lastWord(key) == "checks",
				inPart:   at.inPart || !whole || kind == jsondoc.Array && value.Len() > 1,
			})
		}
	}
}

func (s *Step) weighField(e *evidence, key string, value jsondoc.Value, at place) {
	switch isFlag := value.Kind() == jsondoc.Bool; {
	case verdictKeys.has(key), key == "result" && isFlag:
		e.verified = e.verified || isTrue(value) && !at.inPart
		e.worked = e.worked || isTrue(value)
		e.failed = e.failed || isFalse(value)
		e.waiting = e.waiting || !isTrue(value) && !isFalse(value)
	case successKeys.has(key), wrappers.has(key) && isFlag:
		e.worked = e.worked || isTrue(value)
		e.failed = e.failed || isFalse(value)
		e.unexplained = e.unexplained || !isTrue(value)
	case nextStep.MatchString(key):
		e.waiting = e.waiting || isTrue(value)
		e.unexplained = e.unexplained || !isFalse(value)
	case wrappers.has(key) && isCustomerID(value.Scalar()):
	// A record has a state and notes of its own.
	case at.inRecord && (key == "state" || key == "note") && !deniedWords.has(strings.ToLower(value.Scalar())):
	case statusKeys.has(key):
		own := s.weighText(value.Scalar())
		e.failed = e.failed || own.failed || brokenStatus.MatchString(value.Scalar())
		e.waiting = e.waiting || own.waiting
		e.verified = e.verified || own.verified && !at.inPart
		e.worked = e.worked || own.worked
		e.unexplained = e.unexplained || own.unexplained || isFlag && !value.Bool()
	case outcomeWords.has(lastWord(key)) && !zipKeys.has(key) && key != "country_code" && !isFlag, wrappers.has(key):
		// Such a field may be about something else, so it yields to a verdict.
		own := s.weighText(value.Scalar())
		e.unexplained = e.unexplained || own.unexplained && !(key == "code" && isFalse(value))
		e.worked = e.worked || own.verified || own.worked && isCheckKey(key)
	case !s.explains(key, value, at):
		e.unexplained = true
		// Even a verdict doesn't outweigh a part of the check that failed.
		e.waiting = e.waiting || isFalse(value) && (at.inChecks || strings.HasSuffix(key, "_match")) || key == "access" && s.weighText(value.Scalar()).failed
	}
}

// explains reports whether a field that is no verdict is known to be harmless.
func (s *Step) explains(key string, value jsondoc.Value, at place) bool {
	words, text := strings.Split(key, "_"), value.Scalar()
	isCredential := credentialWords.has(key) || zipKeys.has(key) || proofKeys.has(key) || emailKeys.has(key)
	isTrait := traitWords.hasAny(words) || personWords.hasAny(words) && len(words) > 1
	// A record's email_verified is about its past, and its zip_match about this lookup.
	onCheck := (isCheckKey(key) || lastWord(key) == "check" || workedWords.has(lastWord(key))) && (!s.Tool.isLookup || !at.inRecord || strings.Contains(key, "match"))
	// Beside a customer's id, is_new and has_tickets describe the customer. is_owner and is_active might not.
	describes := traitWords.hasAny(words) || (words[0] == "is" || words[0] == "has") && !slices.ContainsFunc(words[1:], isKnownWord) &&
		!s.customerIn(s.result).unknown()
	switch {
	case speaksAgainst(key):
		return !isError(value) || value.Kind() == jsondoc.Number && lastWord(key) == "attempts"
	case value.Kind() == jsondoc.Bool && value.Bool(), value.Kind() == jsondoc.String && isTrue(value):
		return at.inRecord || onCheck || isCredential || describes || plainVocabulary.has(lastWord(key))
	case key == "confidence":
		return strings.HasPrefix(text, "0.9") || isTrue(value)
	case value.Kind() == jsondoc.Number && !onCheck:
		return at.inRecord || isCredential && !isFalse(value) || isTrait || key == "count" && isTrue(value) || key == "attempts_used"
	case isFalse(value):
		if onCheck || isCredential || anyPersonKey.has(key) || key == "address" || at.inPart && !at.inRecord {
			return false
		}
		return s.Tool.isLookup && at.inRecord || describes && (!isKnownWord(lastWord(key)) || strings.HasSuffix(key, "opt_in"))
	case IsIDKey(key) && isData(text) && !isCredential, dateLike.MatchString(text), lastWord(key) == "token", lastWord(key) == "method":
		return true
	case onCheck:
		return isTrue(value) || text == "high" || !s.weighText(text).unexplained
	case anyPersonKey.has(key), personWords.has(key):
		return isData(text) || fullName.MatchString(text) || IsIDKey(key) && !strings.Contains(text, " ") && !s.weighText(text).failed
	case isCredential && key != "name":
		return strings.Contains(text, "@") || strings.ContainsAny(text, "0123456789") && !speaksAgainst(names.Snake(text))
	case isTrait, at.inRecord:
		return !isCredential || !deniedWords.has(strings.ToLower(text))
	}
	return !s.weighText(text).unexplained
}

// speaksAgainst reports whether a key names something bad, as locked and zip_mismatch do.
func speaksAgainst(key string) bool {
	return slices.ContainsFunc(strings.Split(key, "_"), func(word string) bool { return deniedWords.has(word) && word != "no" && word != "0" })
}

func isCheckKey(key string) bool {
	return !strings.Contains(key, "passenger") && slices.ContainsFunc(checkStems, func(stem string) bool { return strings.Contains(key, stem) })
}
