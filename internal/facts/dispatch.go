package facts

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// newStep sees through tools whose arguments say what they do.
func (c *Conversation) newStep(call turn.Call) *Step {
	const mostDispatchers = 4
	step := &Step{Call: call, Outer: call}
	step.Tool = c.toolOf(step, "")
	for depth := 0; step.Tool.Dispatch != nil && !c.asWritten; depth++ {
		inner, problem := step.dispatched()
		if depth == mostDispatchers {
			problem = "they pass through too many dispatchers"
		}
		if problem != "" {
			// Whatever it would have called may change something.
			step.Tool, step.malformed = c.toolOf(step, profile.Write), problem
			return step
		}
		step = &Step{Call: inner, Outer: call, via: step.Name}
		step.Tool = c.toolOf(step, "")
	}
	// A role that the policy declares is overruled only by the policy.
	if t := step.Tool; t.Role == profile.Write && (t.Guessed() || t.PaysWhen.Declared()) && t.PaysWhen != nil && t.PaysWhen.Hold(step.Args()) {
		step.Tool = c.toolOf(step, profile.Refund)
	}
	return step
}

// proposed reads a new call. One that could mean a tool in any of several namespaces is a malformed write.
func (c *Conversation) proposed(call turn.Call) *Step {
	meant := c.Tools.byShort[call.Name]
	if len(meant) < 2 {
		return c.newStep(call)
	}
	step := &Step{Call: call, Outer: call}
	step.Args()
	step.Tool = c.toolOf(step, profile.Write)
	step.malformed = fmt.Sprintf("the call gives no namespace, so they may be for %s or %s", meant[0].Name, meant[1].Name)
	return step
}

// dispatched returns the call that a dispatcher makes, or why that can't be told.
func (s *Step) dispatched() (inner turn.Call, problem string) {
	if s.Malformed() != "" {
		return inner, s.Malformed()
	}
	route, args := s.Tool.Dispatch, jsonpath.Top(s.Args())
	var parts []string
	for _, part := range route.Name {
		found := part.Find(args, nil)
		if len(found) != 1 || !strings.ContainsFunc(found[0].Text, unicode.IsLetter) {
			return inner, fmt.Sprintf("%s doesn't name one tool", part.Path)
		}
		parts = append(parts, found[0].Text)
	}
	inner = turn.Call{ID: s.ID, Name: strings.Join(parts, "_")}
	if found := route.Arguments.Find(args); len(found) > 1 {
		return inner, fmt.Sprintf("they give %s twice", route.Arguments)
	} else if len(found) == 1 {
		inner.Arguments = wire.ArgumentText(found[0].Value)
	}
	return inner, ""
}

// demoteLookups makes reads of the lookups that would verify, once the history shows a real verification.
// The Toolbox does the same, but after a handoff the verification tool may no longer be offered.
func (c *Conversation) demoteLookups(added []*Step) {
	c.hasVerifier = c.hasVerifier || slices.ContainsFunc(added, func(s *Step) bool { return s.Tool.Role == profile.Verify && !s.Tool.onlyFinds() })
	for _, step := range added {
		if c.hasVerifier && step.Tool.onlyFinds() {
			step.Tool = c.toolOf(step, profile.Read)
		}
	}
}
