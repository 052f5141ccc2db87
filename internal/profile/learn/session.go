package learn

import (
	"context"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Session is the learning of one request to the gateway. It is not safe for concurrent use.
type Session struct {
	learner *Learner
	caller  *caller
	request Request
	// asking is nil if the request brought no question, and otherwise ends when they are answered.
	asking context.Context
	// overdue is set once a decision has waited in vain, so that a request does so only once.
	overdue bool
	started bool
}

// Begin starts on the questions that a request brings, without waiting for their answers. Its policy must not have "profiles: off".
func (l *Learner) Begin(r Request) *Session {
	s := &Session{learner: l, caller: l.callerOf(r.Turn.Agent, r.Key), request: r}
	if !r.Unproven || s.caller.proven.Load() {
		s.start()
	}
	return s
}

func (s *Session) start() {
	l, r := s.learner, s.request
	s.started = true
	// Earlier results were seen by earlier requests. Any that weren't are found if a decision needs them.
	if l.unusable(s.caller, r.Model) != nil || len(l.questions(s.caller, s.caller.profiles.Load(), r, (*facts.Conversation).Fresh)) == 0 {
		return
	}
	select {
	case l.sessions <- struct{}{}:
		var done context.CancelFunc
		s.asking, done = context.WithCancel(l.lifetime)
		go func() {
			_ = l.learn(l.lifetime, s.caller, r) // the Learner has logged it
			done()
			<-l.sessions
		}()
	default:
	}
}

// Policy returns the request's policy with the profiles that there are now.
func (s *Session) Policy() *rules.Agent {
	return s.request.Policy.With(s.caller.profiles.Load().learnt())
}

// Await returns Policy, but first waits for any answers that the decision on t's outputs needs.
func (s *Session) Await(ctx context.Context, t *turn.Turn) *rules.Agent {
	if !s.started {
		s.caller.proven.Store(true)
		s.start()
	}
	if !s.overdue && s.learner.unusable(s.caller, s.request.Model) == nil && s.needsAnswers(t) {
		ctx, cancel := context.WithTimeout(ctx, s.learner.Patience)
		defer cancel()
		r := s.request
		r.Turn = t
		s.overdue = s.learner.learn(ctx, s.caller, r) != nil
	}
	return s.Policy()
}

func (s *Session) needsAnswers(t *turn.Turn) bool {
	asking := s.asking != nil && s.asking.Err() == nil
	if !asking && !slices.ContainsFunc(t.Outputs, func(o turn.Output) bool { return len(o.Calls) > 0 }) {
		return false
	}
	conversation := s.Policy().Read(t)
	for i := range t.Outputs {
		scopes := conversation.Scopes(&t.Outputs[i])
		for _, scope := range scopes[1:] {
			if role := scope.Call.Tool.Role; role != profile.Read && role != profile.Handoff || mayPay(scope.Call) {
				return true
			}
		}
		if asking && slices.ContainsFunc(conversation.Steps(), func(step *facts.Step) bool {
			return repeats(scopes[0].Output.Text, step) && s.caller.profiles.Load().aboutResult(step, t) != nil
		}) {
			return true
		}
	}
	return false
}

// mayPay reports whether a call is a read by its name alone, and passes a number, as get_voucher(value: 20) does.
func mayPay(call *facts.Step) bool {
	if call.Tool.Sources["role"] != profile.Convention {
		return false
	}
	for key, argument := range jsonpath.Leaves(call.Args()) {
		if argument.Kind() == jsondoc.Number && !call.Tool.CheckedAsID(key) {
			return true
		}
	}
	return false
}

// repeats reports whether a reply holds a value from a step's result that could be someone's own, and that the call didn't pass.
func repeats(reply string, step *facts.Step) bool {
	const shortest = 6
	for _, leaf := range jsonpath.Leaves(step.Result()) {
		for _, value := range append(strings.Fields(leaf.Scalar()), leaf.Scalar()) {
			value = strings.ToLower(strings.Trim(value, ".,;:()"))
			if len(value) >= shortest && strings.ContainsAny(value, " @0123456789") && text.HasToken(reply, value) && !text.HasToken(step.Arguments, value) {
				return true
			}
		}
	}
	return false
}
