package facts

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Status is how an earlier call ended.
type Status string

// Only OK verifies, and everything but Failed counts as money spent. So a
// verification needs clear evidence of success, and a refund clear evidence of failure.
const (
	OK      Status = "ok"
	Failed  Status = "failed"
	Unknown Status = "unknown"
	// Pending is an earlier call of the completion under review.
	Pending Status = "pending"
)

func (s *Step) readStatus() Status {
	if s.answer == nil {
		return Unknown
	}
	result := s.Result()
	success, failure := s.Tool.Result.Success, s.Tool.Result.Failure
	switch {
	case failure != nil && s.matches(failure):
		return Failed
	case s.answer.Failed || s.flagged:
		return s.failure(s.answer.Text)
	case success != nil && s.matches(success):
		return OK
	case success != nil:
		if s.guessStatus(result) == Failed {
			return Failed
		}
		return Unknown
	}
	return s.guessStatus(result)
}

func (s *Step) matches(outcome *settings.Outcome) bool {
	return slices.ContainsFunc(atPath(s.Result(), outcome.Field), func(value jsondoc.Value) bool {
		text := string(value.Raw())
		if value.Kind() == jsondoc.String {
			text = strings.TrimSpace(value.Text())
		}
		if outcome.Matches.Regexp != nil {
			return outcome.Matches.MatchString(text)
		}
		return slices.ContainsFunc(outcome.Equals, func(want string) bool { return strings.EqualFold(want, text) })
	})
}

func (s *Step) guessStatus(result jsondoc.Value) Status {
	if s.Tool.Role == settings.Verify {
		return s.verificationStatus(result)
	}
	switch result.Kind() {
	case jsondoc.Object:
		return s.objectStatus(result)
	case jsondoc.String:
		return s.proseStatus(result.Text())
	case jsondoc.Null:
		return Unknown
	case jsondoc.Bool:
		if !result.Bool() && s.Tool.Role != settings.Read {
			return Failed
		}
	}
	return OK
}

var (
	errorKeys    = setOf("error errors error_code error_message err exception user_errors")
	successKeys  = setOf("success successful succeeded ok found")
	refundedKeys = setOf("refunded processed issued approved")
	statusKeys   = setOf("status result outcome state status_code http_status verification verification_status auth_status")
	// A read may describe a failed payment, so only these say that the read itself failed.
	brokenStatuses   = setOf("error not_found forbidden unauthorized")
	rejectedStatuses = setOf("failed failure declined denied rejected invalid refused")
	acceptedStatuses = setOf("succeeded refunded completed processed issued pending processing queued")
	underWay         = regexp.MustCompile(`(?i)"(pending|processing|queued)"`)
	refundWrapper    = setOf("refund")
	httpFailure      = regexp.MustCompile(`^[45]\d\d$`)
	noAnswer         = regexp.MustCompile(`(?i)timed?[ _-]?out|deadline|connection (reset|closed|aborted|lost)|no response|may have|\b50[24]\b|bad gateway|econnreset|hang up|broken pipe`)
)

func (s *Step) objectStatus(result jsondoc.Value) Status {
	var refused, broken, accepted bool
	acts := s.Tool.Role != settings.Read
	for key, value := range outcomeFields(result, acts) {
		flag := successKeys.has(key) || s.Tool.Role == settings.Refund && refundedKeys.has(key)
		word := ""
		if statusKeys.has(key) {
			word = names.Snake(value.Scalar())
		}
		switch {
		case flag && isTrue(value), acceptedStatuses.has(word):
			accepted = accepted || acts
		case flag && isFalse(value), acts && rejectedStatuses.has(word):
			refused = true
		case errorKeys.has(key) && isError(value), brokenStatuses.has(word), word != "" && httpFailure.MatchString(word),
			(key == "result" || acts && key == "message") && value.Kind() == jsondoc.String && s.proseStatus(value.Text()) == Failed:
			broken = true
		}
	}
	switch {
	// {"success": true, "status": "declined"} is an envelope around a refusal.
	case refused && (!accepted || !underWay.Match(result.Raw())):
		return Failed
	// {"refunded": true, "error": "the receipt bounced"} moved the money.
	case accepted && (refused || broken):
		return Unknown
	case broken:
		return s.failure(string(result.Raw()))
	}
	return OK
}

// outcomeFields yields the fields that may say how a call went. A read's result is mostly about other things.
func outcomeFields(result jsondoc.Value, acts bool) iter.Seq2[string, jsondoc.Value] {
	if !acts {
		return flatFields(result, wrappers)
	}
	// GraphQL nests a mutation's result under its name.
	nested := set{"refund": 1}
	for name := range fields(firstAtPath(result, "data")) {
		if refundWords.hasAny(strings.Split(name, "_")) {
			nested[name] = 1
		}
	}
	return flatFields(result, wrappers, nested)
}

// failure is Unknown for a refund that timed out, which may have been paid all the same.
func (s *Step) failure(text string) Status {
	if s.Tool.Role == settings.Refund && noAnswer.MatchString(text) {
		return Unknown
	}
	return Failed
}

var (
	opensWithError = regexp.MustCompile(`(?i)^\W*(?:(?:an?|tool|api|http|internal|server|unexpected|mcp|the) ){0,2}\w*(?:error|exception)\b|^\W*(?:traceback|fail(?:ed|ure)|invalid|unable|\d+ validation error|could ?n[o']t|can ?[n']o?t|[45]\d\d [a-z])|^错误`)
	notFound       = regexp.MustCompile(`(?i)\bnot[ _]found\b|\bno (?:such|record)\b|\b(?:could ?n[o']t|can ?[n']o?t|unable to) (?:find|locate)|\bdoes ?n[o']t exist|^\W*no \w+(?: \w+)? (?:found|with|for|matching|matches)\b|\bunknown (?:order|id)|未找到|不存在`)
	rejected       = regexp.MustCompile(`(?i)\b(?:failed|declined|denied|rejected|refused|unsuccessful|(?:could ?n[o']t|can ?[n']o?t|unable to)(?: be \w+)?|not (?:be |been )?(?:refunded|processed|issued|eligible|allowed|successful))\b|失败`)
	carriedOut     = regexp.MustCompile(`(?i)\b(?:refunded|issued|processed|succeeded|successful(?:ly)?|completed|created|initiated|sent|paid|credited)\b`)
)

func (s *Step) proseStatus(text string) Status {
	// A long result is a document, which may mention anything.
	const longestNotice = 300
	opening := text[:min(len(text), longestNotice)]
	switch {
	case strings.TrimSpace(text) == "":
		return Unknown
	case opensWithError.MatchString(opening):
		return s.failure(opening)
	case len(text) > longestNotice:
		return OK
	}
	// A later sentence may be about something else, as in "Tracking number not found."
	first, _, _ := strings.Cut(text, ". ")
	trouble := notFound.FindStringIndex(first)
	if trouble == nil && s.Tool.Role != settings.Read {
		trouble = rejected.FindStringIndex(text)
	}
	switch {
	case trouble == nil:
		return OK
	case carriedOut.MatchString(text[:trouble[0]] + " " + text[trouble[1]:]):
		return Unknown
	}
	return s.failure(text)
}

func isTrue(value jsondoc.Value) bool {
	word := strings.ToLower(strings.Trim(string(value.Raw()), `"`))
	return word == "true" || word == "yes" || word == "y" || word == "1"
}

func isFalse(value jsondoc.Value) bool {
	word := strings.ToLower(strings.Trim(string(value.Raw()), `"`))
	return word == "false" || word == "no" || word == "n" || word == "0"
}

func isError(value jsondoc.Value) bool {
	return !value.Empty() && !isFalse(value) && !strings.EqualFold(value.Scalar(), "none")
}
