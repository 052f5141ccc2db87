package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Status is how an earlier call ended.
type Status string

// Only OK verifies, and only Failed frees a call's money and its limits. Each
// needs evidence, so a result that can't be read is Unknown and does neither.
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
	s.Result()
	success, failure := s.Tool.Result.Success, s.Tool.Result.Failure
	switch {
	case failure != nil && s.matches(failure):
		return Failed
	case success != nil && !s.flagged && s.matches(success):
		return OK
	}
	// A declared outcome is the only way to reach it.
	guessed := s.guessStatus()
	if guessed == OK && success != nil || guessed == Failed && failure != nil {
		return Unknown
	}
	return guessed
}

func (s *Step) matches(outcome *settings.Outcome) bool {
	values := atPath(s.result, outcome.Field)
	if s.summary.Exists() && (outcome.Field == "" || len(values) == 0) {
		values = append(values, atPath(s.summary, outcome.Field)...)
	}
	return slices.ContainsFunc(values, func(value jsondoc.Value) bool {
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

func (s *Step) guessStatus() Status {
	switch role := s.Tool.Role; {
	case role != settings.Verify && role != settings.Read:
		return s.actionStatus()
	case s.flagged:
		return Failed
	case role == settings.Verify:
		return s.verificationStatus()
	}
	return lookupStatus(s.result)
}

var (
	errorKeys   = setOf("error errors error_code error_message err exception user_errors")
	successKeys = setOf("success successful succeeded ok found")
	statusKeys  = setOf("status result outcome state status_code http_status verification verification_status auth_status")

	// brokenStatus is about the call itself, where "failed" may describe the payment that a read found.
	brokenStatus   = regexp.MustCompile(`^(?:error|not_found|forbidden|unauthorized|[45]\d\d)$`)
	opensWithError = regexp.MustCompile(`(?i)^(?:\W*(?:(?:an?|tool|api|http|internal|server|client|unexpected|mcp|the) ){0,2}\w*(?:error|exception)\b|\W*(?:traceback|fail(?:ed|ure)|invalid|unable|\d+ validation error|could ?n[o']t|can ?[n']o?t|[45]\d\d [a-z])|错误)`)
	notFound       = regexp.MustCompile(`(?i)\bnot[ _]found\b|\bno (?:such|record)\b|\b(?:could ?n[o']t|can ?[n']o?t|unable to) (?:find|locate)|\bdoes ?n[o']t exist|^\W*no \w+(?: \w+)? (?:found|with|for|matching|matches)\b|\bunknown (?:order|id)|未找到|不存在`)
)

// longestNotice tells a notice from a document, which may mention anything.
const longestNotice = 300

func opening(text string) string { return text[:min(len(text), longestNotice)] }

// lookupStatus reads the result of a read, which is mostly about other things than the call.
func lookupStatus(result jsondoc.Value) Status {
	text := result.Scalar()
	// A later sentence may be about something else, as in "Tracking number not found."
	first, _, _ := strings.Cut(text, ". ")
	switch {
	case isBlank(result):
		return Unknown
	case opensWithError.MatchString(opening(text)), len(text) <= longestNotice && notFound.MatchString(first):
		return Failed
	}
	for key, value := range flatFields(result, wrappers) {
		if successKeys.has(key) && isFalse(value) || errorKeys.has(key) && isError(value) ||
			statusKeys.has(key) && brokenStatus.MatchString(names.Snake(value.Scalar())) ||
			key == "result" && value.Kind() == jsondoc.String && lookupStatus(value) == Failed {
			return Failed
		}
	}
	return OK
}

// withoutEchoes removes the call's arguments from a result's text. The customer
// chose them, so an echo of "verified@example.com" or "declined" proves nothing.
func (s *Step) withoutEchoes(said string) string {
	for _, argument := range leaves("", s.Args()) {
		echo := strings.ToLower(argument.Scalar())
		for len(echo) > 2 {
			spans := slices.Collect(eachToken(said, echo))
			if len(spans) == 0 {
				break
			}
			said = text.Replace(said, spans, "")
		}
	}
	return said
}

func isBlank(value jsondoc.Value) bool {
	return !value.Exists() || value.Kind() == jsondoc.String && strings.TrimSpace(value.Text()) == ""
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
