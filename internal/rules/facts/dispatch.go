package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

var (
	dispatcherWords = setOf("call invoke execute run use tool mcp function")
	innerNameKeys   = setOf("name tool tool_name function function_name")
	innerArgsKeys   = setOf("arguments args parameters params input tool_input")
	actionKeys      = setOf("action operation command")
)

// newStep sees through tools whose arguments say what they do.
func (c *Conversation) newStep(call turn.Call) *Step {
	const mostDispatchers = 4
	step := c.plainStep(call)
	for depth := 0; !c.asWritten; depth++ {
		route, dispatches := step.route()
		if !dispatches {
			break
		}
		inner, problem := route.follow(step)
		if depth == mostDispatchers {
			problem = "they pass through too many dispatchers"
		}
		if problem != "" {
			// Whatever it would have called may change something.
			step.Tool, step.malformed = step.Tool.demoted(), problem
			break
		}
		step = c.plainStep(inner)
		if route.stripe {
			step.Tool = step.Tool.ofStripe()
		}
	}
	if step.Tool.Guessed && step.Tool.Role == settings.Write &&
		indexFold(step.Arguments, "refund") >= 0 && !paperworkWords.hasAny(step.Tool.words) && step.paysOut() {
		step.Tool = step.Tool.as(settings.Refund)
	}
	step.Outer = call
	return step
}

func (c *Conversation) plainStep(call turn.Call) *Step {
	step := &Step{Call: call, Tool: c.reader.tool(c.Tools, call.Name)}
	// With no schema to go by, the call shows what the tool takes.
	if step.Tool.skipsChecksOnAGuess() && step.Tool.parameters == nil && step.Tool.belied(argumentInputs(step.Args())) {
		step.Tool = step.Tool.demoted()
	}
	return step
}

// route is how to find the call that a dispatcher makes.
type route struct {
	settings.Dispatch
	stripe bool
}

// knownRoute knows Stripe's and Square's MCP servers, under any prefix that a framework gives their tools.
func (t *Tool) knownRoute() (route, bool) {
	switch name := t.words[max(0, len(t.words)-3):]; {
	case t.Dispatch != nil:
		return route{*t.Dispatch, slices.Contains(t.words, "stripe")}, true
	// The operator has said how to read this one as it is.
	case len(name) < 3 || name[1] != "api" || !t.Guessed && t.Role == settings.Refund:
	case name[0] == "stripe" && slices.Contains([]string{"read", "write", "execute"}, name[2]):
		return route{settings.Dispatch{Name: []string{"stripe_api_operation_id"}, Arguments: "parameters"}, true}, true
	case name[0] == "make" && name[2] == "request" && (t.parameters == nil || t.takes("service")):
		return route{Dispatch: settings.Dispatch{Name: []string{"service", "method"}, Arguments: "request"}}, true
	}
	return route{}, false
}

func (t *Tool) takes(key string) bool {
	_, known := t.parameters[key]
	return known
}

func (s *Step) route() (route, bool) {
	// With no schema, only its arguments tell Square's tool from another of that name.
	if known, ok := s.Tool.knownRoute(); ok {
		return known, s.Tool.Dispatch != nil || s.Tool.parameters != nil || known.stripe || firstAtPath(s.Args(), "service").Exists()
	}
	// call_tool(name, arguments) is the call that it names.
	if !s.Tool.Guessed || s.Tool.Role != settings.Write || !s.Tool.namedAsDispatcher() || s.Malformed() != "" {
		return route{}, false
	}
	key, name := s.innerName()
	arguments, _ := bestField(s.Args(), innerArgsKeys)
	return route{Dispatch: settings.Dispatch{Name: []string{key}, Arguments: cmp.Or(arguments, "arguments")}}, strings.ContainsFunc(name, unicode.IsLetter)
}

// follow returns the inner call, or why that can't be told.
func (r route) follow(outer *Step) (inner turn.Call, problem string) {
	if outer.Malformed() != "" {
		return inner, outer.Malformed()
	}
	var parts []string
	for _, path := range r.Name {
		found := atPath(outer.Args(), path)
		if len(found) != 1 || !strings.ContainsFunc(found[0].Scalar(), unicode.IsLetter) {
			return inner, fmt.Sprintf("%s doesn't name one tool", path)
		}
		parts = append(parts, strings.TrimSpace(found[0].Scalar()))
	}
	if len(atPath(outer.Args(), r.Arguments)) > 1 {
		return inner, fmt.Sprintf("they give %s twice", r.Arguments)
	}
	return turn.Call{ID: outer.ID, Name: strings.Join(parts, "_"), Arguments: wire.ArgumentText(firstAtPath(outer.Args(), r.Arguments))}, ""
}

// ofStripe adds what Stripe's own schema would have said: amounts are in minor units, and a refund with none is of the rest.
func (t *Tool) ofStripe() *Tool {
	changed := *t
	changed.saysMinor, changed.AmountOptional = true, cmp.Or(t.AmountOptional, new(true))
	return &changed
}

// Dispatches reports whether the tool calls other tools.
func (t *Tool) Dispatches() bool {
	_, known := t.knownRoute()
	return known || t.namedAsDispatcher()
}

func (t *Tool) namedAsDispatcher() bool {
	words := t.words
	return len(words) > 0 && dispatcherWords.has(words[0]) &&
		(words[len(words)-1] == "tool" || !slices.ContainsFunc(words, func(word string) bool { return !dispatcherWords.has(word) }))
}

func isInnerName(key string) bool {
	return innerNameKeys.has(key) || strings.HasSuffix(key, "_tool_name")
}

// innerName returns the tool that the arguments name, and where. In run_signup_tool, a plain "name" is someone's.
func (s *Step) innerName() (at, name string) {
	onlyDispatches := !slices.ContainsFunc(s.Tool.words, func(word string) bool { return !dispatcherWords.has(word) })
	if key, plain := bestField(s.Args(), innerNameKeys); onlyDispatches && plain.Exists() {
		return key, plain.Scalar()
	}
	for key, value := range fields(s.Args()) {
		if strings.HasSuffix(key, "tool_name") {
			if name != "" {
				return "", ""
			}
			at, name = key, value.Scalar()
		}
	}
	return at, name
}

// paysOut recognises manage_order(action: "refund") and cancel_order(refund_amount: 50).
func (s *Step) paysOut() bool {
	for key, value := range fields(s.Args()) {
		amount, _ := readAmount(value)
		if actionKeys.has(key) && guessRole(value.Scalar()).role == settings.Refund || strings.HasPrefix(key, "refund_amount") && !amount.IsZero() && !s.Tool.wasDemoted {
			return true
		}
	}
	return false
}

// as returns a copy with another role, since tools are shared between conversations.
func (t *Tool) as(role settings.Role) *Tool {
	changed := *t
	changed.Role = role
	return &changed
}

// demoteLookups applies what Toolbox.settled does when the verification tool is no longer offered, as after a handoff.
func (c *Conversation) demoteLookups(added []*Step) {
	c.hasVerifier = c.hasVerifier || slices.ContainsFunc(added, func(s *Step) bool { return s.Tool.Role == settings.Verify && !s.Tool.byCredential })
	for _, step := range added {
		if c.hasVerifier && step.Tool.byCredential {
			step.Tool = step.Tool.as(settings.Read)
		}
	}
}
