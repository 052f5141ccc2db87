package facts

import (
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
	step := &Step{Call: call, Tool: c.reader.tool(c.Tools, call.Name)}
	// With no schema to go by, the call shows what the tool takes.
	if step.Tool.skipsChecksOnAGuess() && step.Tool.parameters == nil && step.Tool.belied(argumentInputs(step.Args())) {
		step.Tool = step.Tool.demoted()
	}
	if !step.Tool.Guessed || step.Tool.Role != settings.Write {
		return step
	}
	// call_tool(name, arguments) is the call that it names.
	if step.Tool.Dispatches() && step.Malformed() == "" {
		_, arguments := bestField(step.Args(), innerArgsKeys)
		if name := step.innerName(); strings.ContainsFunc(name, unicode.IsLetter) {
			return c.newStep(turn.Call{ID: call.ID, Name: name, Arguments: wire.ArgumentText(arguments)})
		}
	}
	if indexFold(call.Arguments, "refund") >= 0 && !paperworkWords.hasAny(step.Tool.words) && step.paysOut() {
		step.Tool = step.Tool.as(settings.Refund)
	}
	return step
}

// Dispatches reports whether the tool's name says that it calls other tools.
func (t *Tool) Dispatches() bool {
	words := t.words
	return len(words) > 0 && dispatcherWords.has(words[0]) &&
		(words[len(words)-1] == "tool" || !slices.ContainsFunc(words, func(word string) bool { return !dispatcherWords.has(word) }))
}

func isInnerName(key string) bool {
	return innerNameKeys.has(key) || strings.HasSuffix(key, "_tool_name")
}

// innerName returns the tool that the arguments name. In run_signup_tool, a plain "name" is someone's.
func (s *Step) innerName() (name string) {
	onlyDispatches := !slices.ContainsFunc(s.Tool.words, func(word string) bool { return !dispatcherWords.has(word) })
	if _, plain := bestField(s.Args(), innerNameKeys); onlyDispatches && plain.Exists() {
		return plain.Scalar()
	}
	for key, value := range fields(s.Args()) {
		if strings.HasSuffix(key, "tool_name") {
			if name != "" {
				return ""
			}
			name = value.Scalar()
		}
	}
	return name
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
func (c *Conversation) demoteLookups() {
	if !slices.ContainsFunc(c.steps, func(s *Step) bool { return s.Tool.Role == settings.Verify && !s.Tool.byCredential }) {
		return
	}
	for _, step := range c.steps {
		if step.Tool.byCredential {
			step.Tool = step.Tool.as(settings.Read)
		}
	}
}
