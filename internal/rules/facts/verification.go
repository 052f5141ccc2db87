package facts

import (
	"cmp"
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
		region company tags role vip premium loyalty points balance membership subscription newsletter marketing preferences opt admin order orders cards methods
		method channel token session reference at since date time timestamp expires ttl ms version livemode created updated source object meta metadata`)
	belongings = setOf("ticket return refund shipment coupon voucher warranty credit invoice payment booking reservation")
	checkStems = strings.Fields("verif auth match valid ident pass confirm correct access")
	// challengeWords name a second step, so an id or a token for one shows that it is still to come.
	challengeWords = setOf("challenge otp mfa totp retry")
	// absentWords are the denials that are also ordinary values, as in a plan of "none".
	absentWords = setOf("not no t never false none null unknown expired 0")
	nextStep    = regexp.MustCompile(`_required$|^(requires|needs)_|(code|otp|challenge|link)_sent$`)
)

// evidence is what the parts of a verification's result say.
type evidence struct {
	failed, waiting, verified bool
	// worked is weaker than verified: anything unexplained outweighs it.
	worked, unexplained bool
}

func (e *evidence) add(more evidence) {
	e.failed = e.failed || more.failed
	e.waiting = e.waiting || more.waiting
	e.verified = e.verified || more.verified
	e.worked = e.worked || more.worked
	e.unexplained = e.unexplained || more.unexplained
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
		e.add(evidence{waiting: beside.failed || beside.waiting, unexplained: beside.unexplained, worked: beside.verified})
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
		case traitWords.has(lastWord(key)) && !isCheckKey(key), key == "card", isBelonging(key) && !at.inChecks:
			e.unexplained = e.unexplained || !at.inRecord && s.castsDoubt(key, value)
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

// castsDoubt weighs a record beside the check. It outweighs a success, and not a verdict.
func (s *Step) castsDoubt(key string, record jsondoc.Value) bool {
	var own evidence
	at := place{inRecord: true, inPart: true}
	if record.Kind() == jsondoc.Object {
		s.weighFields(&own, key, record, at)
	} else if isBelonging(key) {
		s.weighChecks(&own, key, record, at)
	}
	return own.failed || own.waiting || own.unexplained
}

// weighChecks reads only the checks in a list. The rest is the customer's past, such as a cancelled booking.
func (s *Step) weighChecks(e *evidence, key string, value jsondoc.Value, at place) {
	if kind := value.Kind(); kind == jsondoc.Object || kind == jsondoc.Array {
		for childKey, child := range children(value) {
			s.weighChecks(e, cmp.Or(childKey, key), child, at)
		}
	} else if verdictKeys.has(key) || key == "found" || strings.HasSuffix(key, "match") {
		s.weighField(e, key, value, at)
	}
}

func (s *Step) weighField(e *evidence, key string, value jsondoc.Value, at place) {
	switch isFlag := value.Kind() == jsondoc.Bool; {
	case verdictKeys.has(key), key == "result" && isFlag:
		e.add(evidence{verified: isTrue(value) && !at.inPart, worked: isTrue(value), failed: isFalse(value), waiting: !isTrue(value) && !isFalse(value)})
	case successKeys.has(key), wrappers.has(key) && isFlag:
		e.add(evidence{worked: isTrue(value), failed: isFalse(value), unexplained: !isTrue(value)})
	case nextStep.MatchString(key):
		e.add(evidence{waiting: isTrue(value), unexplained: !isFalse(value)})
	case wrappers.has(key) && isCustomerID(value.Scalar()):
	// A record has a state and notes of its own.
	case at.inRecord && (key == "state" || key == "note") && !deniedWords.has(strings.ToLower(value.Scalar())):
	case statusKeys.has(key):
		s.weighStatus(e, value, at)
	case outcomeWords.has(lastWord(key)) && !zipKeys.has(key) && key != "country_code" && !isFlag, wrappers.has(key):
		// Such a field may be about something else, so it yields to a verdict.
		own := s.weighText(value.Scalar())
		e.add(evidence{unexplained: own.unexplained && (key != "code" || !isFalse(value)), worked: own.verified || own.worked && isCheckKey(key)})
	case !s.explains(key, value, at):
		e.unexplained = true
		// Even a verdict doesn't outweigh a part of the check that failed.
		isPart := at.inChecks || strings.HasSuffix(key, "_match") || !at.inRecord && s.argument(key).Exists()
		e.waiting = e.waiting || isFalse(value) && isPart || key == "access" && s.weighText(value.Scalar()).failed
	}
}

func (s *Step) weighStatus(e *evidence, value jsondoc.Value, at place) {
	own := s.weighText(value.Scalar())
	own.failed = own.failed || brokenStatus.MatchString(value.Scalar())
	// "result": "match" says what "match": true does.
	own.verified = (own.verified || own.worked && strings.HasPrefix(strings.ToLower(value.Scalar()), "match") && !own.unexplained) && !at.inPart
	own.unexplained = own.unexplained || value.Kind() == jsondoc.Bool && !value.Bool()
	e.add(own)
}

// topic is what a key says that its field is about.
type topic struct {
	credential, trait, check bool
	// customer is a flag that describes the customer.
	customer bool
}

func (s *Step) topicOf(key string, at place) topic {
	words := strings.Split(key, "_")
	return topic{
		credential: credentialWords.has(key) || zipKeys.has(key) || proofKeys.has(key) || emailKeys.has(key),
		trait:      traitWords.hasAny(words) || isBelonging(key) && !s.customerIn(s.result).unknown() || personWords.hasAny(words) && len(words) > 1,
		// A record's email_verified is about its past, and its zip_match about this lookup.
		check: (isCheckKey(key) || lastWord(key) == "check" || workedWords.has(lastWord(key))) && (!s.Tool.isLookup || !at.inRecord || strings.Contains(key, "match")),
		// Beside a customer's id, is_new and has_tickets describe the customer. is_owner and is_active might not.
		customer: traitWords.hasAny(words) || (words[0] == "is" || words[0] == "has") && !slices.ContainsFunc(words[1:], isKnownWord) &&
			!s.customerIn(s.result).unknown(),
	}
}

// explains reports whether a field that is no verdict is known to be harmless.
func (s *Step) explains(key string, value jsondoc.Value, at place) bool {
	about, isNumber := s.topicOf(key, at), value.Kind() == jsondoc.Number
	switch {
	case speaksAgainst(key):
		return !isError(value) || isNumber && lastWord(key) == "attempts"
	case !isNumber && isTrue(value):
		return at.inRecord || about.check || about.credential || about.customer || plainVocabulary.has(lastWord(key))
	case key == "confidence":
		return strings.HasPrefix(value.Scalar(), "0.9") || isTrue(value)
	case isNumber && !about.check:
		return at.inRecord || about.credential && !isFalse(value) || about.trait || key == "count" && isTrue(value) || key == "attempts_used"
	case isFalse(value):
		return s.explainsFalse(key, about, at)
	}
	return s.explainsText(key, value, about, at)
}

func (s *Step) explainsFalse(key string, about topic, at place) bool {
	if about.check || about.credential || anyPersonKey.has(key) || key == "address" || at.inPart && !at.inRecord {
		return false
	}
	return s.Tool.isLookup && at.inRecord || about.customer && (!isKnownWord(lastWord(key)) || strings.HasSuffix(key, "opt_in"))
}

func (s *Step) explainsText(key string, value jsondoc.Value, about topic, at place) bool {
	text := value.Scalar()
	switch {
	case !at.inRecord && challengeWords.hasAny(strings.Split(key, "_")) && !about.check && !about.credential && lastWord(key) != "method":
		return !s.weighText(text).unexplained
	case IsIDKey(key) && isData(text) && !about.credential, dateLike.MatchString(text), lastWord(key) == "token", lastWord(key) == "method", key == "verified_by" && isDetail(text):
		return true
	case about.check:
		return isTrue(value) || text == "high" || !s.weighText(text).unexplained
	case anyPersonKey.has(key), personWords.has(key):
		return isData(text) || fullName.MatchString(text) || IsIDKey(key) && !strings.Contains(text, " ") && !s.weighText(text).failed
	case about.credential && key != "name":
		return strings.Contains(text, "@") || strings.ContainsAny(text, "0123456789") && !speaksAgainst(names.Snake(text))
	case about.trait && !at.inRecord && isDenialCode(text):
		return false
	case about.trait, at.inRecord:
		return !about.credential || !deniedWords.has(strings.ToLower(text))
	}
	return !s.weighText(text).unexplained
}

// isDenialCode knows "denied" and VERIFICATION_FAILED, and not a customer named Wrong.
func isDenialCode(text string) bool {
	isCode := !strings.Contains(text, " ") && (text == strings.ToLower(text) || text == strings.ToUpper(text))
	return isCode && slices.ContainsFunc(names.Words(text), func(word string) bool { return deniedWords.has(word) && !absentWords.has(word) })
}

// isBelonging reports whether a key names something that a customer has with the business.
func isBelonging(key string) bool {
	thing := strings.TrimSuffix(lastWord(key), "s")
	return belongings.has(thing) && !isCheckKey(key) && !speaksAgainst(key)
}

// speaksAgainst reports whether a key names something bad, as locked and zip_mismatch do.
func speaksAgainst(key string) bool {
	return slices.ContainsFunc(strings.Split(key, "_"), func(word string) bool { return deniedWords.has(word) && word != "no" && word != "0" })
}

func isCheckKey(key string) bool {
	return !strings.Contains(key, "passenger") && slices.ContainsFunc(checkStems, func(stem string) bool { return strings.Contains(key, stem) })
}
