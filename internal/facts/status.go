package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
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

// Status returns how the call ended. A pass, or a failure that would free money, has to be witnessed.
func (s *Step) Status() Status {
	claimed := s.Claimed()
	if (claimed == OK && s.Tool.Role == profile.Verify || claimed == Failed && s.Tool.Changes()) && !s.Witnessed() {
		return Unknown
	}
	return claimed
}

// Claimed returns how the history says that the call ended.
func (s *Step) Claimed() Status { return s.ending().status }

func (s *Step) ending() ending {
	if s.given != "" {
		return ending{s.given, true}
	}
	return s.known().ending.get(func() (e ending) {
		e.status, e.settled = s.readStatus()
		return e
	})
}

// Settled reports whether there is nothing for a profile to add about how the call ended.
// Otherwise its status is only presumed, or is Unknown for want of a pattern.
func (s *Step) Settled() bool { return s.ending().settled }

// unread reports whether the result is Unknown only because no profile says what it means.
func (s *Step) unread() bool { return s.ending() == ending{status: Unknown} }

func (s *Step) readStatus() (_ Status, settled bool) {
	if s.answer == nil {
		return Unknown, true
	}
	form, role := &s.Tool.Result, s.Tool.Role
	s.Result()
	switch {
	case s.shows(form.NeverRan), s.showsDeclared(form.Failure, role.Changes(), form.NotFailure):
		return Failed, true
	case !s.flagged && s.showsDeclared(form.Success, role == profile.Verify, form.NotSuccess):
		return OK, true
	case strings.TrimSpace(s.answer.Text) == "":
		return Unknown, true
	case role == profile.Verify, role == profile.Read:
		return s.checkStatus()
	}
	return s.changeStatus()
}

// showsDeclared reports whether an outcome that the policy declares holds. If the outcome lets money move, the customer's own
// words don't count toward it. One with "only" is as careful as a model's, which it may have been, and yields to the vetoes.
func (s *Step) showsDeclared(outcomes profile.Outcomes, movesMoney bool, vetoes profile.Outcomes) bool {
	return slices.ContainsFunc(outcomes, func(o profile.Outcome) bool {
		if o.Source != profile.Policy || !movesMoney {
			return o.Source == profile.Policy && s.shows(profile.Outcomes{o})
		}
		holds := o.Holds(s.result, s.withoutEchoes) || s.summary.Exists() && o.Holds(s.summary, s.withoutEchoes)
		return holds && (o.Only.IsZero() || !s.shows(vetoes))
	})
}

// checkStatus reads a verification or a lookup, whose safe side is that it failed.
// A declared outcome is the only way to reach it, and readStatus has tried that.
func (s *Step) checkStatus() (_ Status, settled bool) {
	form := &s.Tool.Result
	switch failed := s.flagged || s.shows(form.Failure); {
	case failed && !form.Failure.Exclusive():
		return Failed, true
	case failed, form.Success.Exclusive(), s.shows(form.NotSuccess):
		return Unknown, failed || !form.Success.Exclusive()
	case s.Tool.Role == profile.Read:
		return OK, false
	case s.proves(form.Success):
		return OK, true
	}
	return Unknown, false
}

// changeStatus reads a call that changes something, whose safe side is that it took effect.
func (s *Step) changeStatus() (_ Status, settled bool) {
	form := &s.Tool.Result
	troubled, mayHaveRun := s.flagged || s.shows(form.NotSuccess), s.shows(form.NotFailure)
	switch succeeded := !form.Success.Exclusive() && s.shows(form.Success); {
	case succeeded && !troubled:
		return OK, true
	case !succeeded && !mayHaveRun && !form.Failure.Exclusive() && s.proves(form.Failure):
		return Failed, true
	case troubled, form.Success.Exclusive():
		return Unknown, succeeded || mayHaveRun
	}
	return OK, mayHaveRun
}

// shows reports whether the result, or the text beside it, is of one of the outcomes.
func (s *Step) shows(outcomes profile.Outcomes) bool {
	return outcomes.Hold(s.result) || s.summary.Exists() && outcomes.Hold(s.summary)
}

// proves is shows for an outcome that lets money move. It must hold on the result itself, and without the help of the customer's words.
func (s *Step) proves(outcomes profile.Outcomes) bool {
	return slices.ContainsFunc(outcomes, func(o profile.Outcome) bool {
		// A convention that allows nothing unexplained can't explain a caption.
		if o.Source == profile.Convention && !o.Only.IsZero() && s.summary.Exists() {
			return false
		}
		return o.Holds(s.result, s.withoutEchoes) || s.summary.Kind() == jsondoc.String && o.Field.IsZero() && o.Source != profile.Convention && o.Holds(s.summary, s.withoutEchoes)
	})
}

// withoutEchoes crosses out the letters of the call's arguments where a text repeats them. The customer
// chose them, so an echo of "verified@example.com" or "declined" proves nothing. An id is left as it is.
func (s *Step) withoutEchoes(said string) string {
	for _, argument := range jsonpath.Leaves(s.Args()) {
		echo := strings.ToLower(argument.Scalar())
		if len(echo) < 3 || strings.ContainsAny(echo, "0123456789") && !strings.ContainsAny(echo, " @") {
			continue
		}
		said = text.Replace(said, slices.Collect(text.EachToken(said, echo)), strings.Map(crossOut, echo))
	}
	return said
}

func crossOut(r rune) rune {
	if unicode.IsLetter(r) {
		return 'x'
	}
	return r
}
