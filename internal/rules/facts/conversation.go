// Package facts reads a conversation the way a careful colleague would: which
// tool does what, whether a call worked, who the customer is, what an order
// cost. It decides nothing; the Rego rules do that, from these facts.
//
// Each fact is worked out when first asked for. Nothing here but Reader is safe
// for concurrent use.
package facts

import (
	"reflect"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Conversation is a turn's history, with each result paired to its call.
type Conversation struct {
	Tools   *Toolbox
	turn    *turn.Turn
	profile *settings.Profile
	reader  *Reader
	steps   []*Step
	// asWritten leaves each dispatcher's call as it is.
	asWritten bool
	context   *appContext
	// fresh is the steps whose answers the model has said nothing about yet.
	fresh []*Step
	// hasVerifier is set once a step has done more to verify than look the customer up.
	hasVerifier bool
	memory
}

// memory is what has been worked out from the history so far, so that each scope reads only what is new to it.
type memory struct {
	stepWords, messageWords wordIndex
	orders                  map[orderQuery]*orderSearch
	payments                ledger
	verifications           verifications
	others                  othersRecords
	held                    heldContacts
	// prompt is the system prompt's windows, or nil.
	prompt []uint64
}

// Scope is one place where rules run: a tool call, or a reply's words.
type Scope struct {
	*Conversation
	// History is the earlier calls: the conversation's first ones, or all of them and then those of the same completion.
	History []*Step
	// Call is nil in the scope of a reply's words.
	Call *Step
	// Output has all that the customer reads as its Text, however that travels. Written is as the model wrote it.
	Output, Written *turn.Output

	passages []passage

	identity *Identity
	order    *Order
	reply    text.Folded
}

// Step is one tool call and its result.
type Step struct {
	turn.Call
	// Outer is the call as the model made it, which differs where a dispatcher hides the real one.
	Outer turn.Call
	Tool  *Tool

	answer *turn.Message
	status Status

	argsRead  bool
	args      jsondoc.Value
	malformed string
	unit      settings.Unit

	parsedResult
}

// Read pairs the calls in t's history with their results.
func (r *Reader) Read(t *turn.Turn) *Conversation {
	if r.followed == nil {
		return r.read(t, false)
	}
	if !r.followed.continueWith(t) {
		r.followed = r.read(t, false)
	}
	return r.followed
}

// Following returns a Reader for the turns of one conversation, which reads only what each adds to
// the one before. It is not safe for concurrent use, and each Read ends the use of earlier scopes.
func (r *Reader) Following() *Reader {
	follower := *r
	follower.followed = r.read(&turn.Turn{}, false)
	return &follower
}

// AsWritten reads the conversation again, with each call to a dispatcher as the model made it.
func (c *Conversation) AsWritten() *Conversation { return c.reader.read(c.turn, true) }

func (r *Reader) read(t *turn.Turn, asWritten bool) *Conversation {
	c := &Conversation{Tools: r.Toolbox(t.Tools), turn: t, profile: r.profile, reader: r, asWritten: asWritten}
	c.add(t.Messages, turn.Answers(t.Messages))
	return c
}

// continueWith adds what is new in t. It fails, and spoils c, if that would alter how an earlier step is read.
func (c *Conversation) continueWith(t *turn.Turn) bool {
	known := c.turn.Messages
	if t.Caller != c.turn.Caller || t.Tools != c.turn.Tools || len(t.Messages) < len(known) || !reflect.DeepEqual(known, t.Messages[:len(known)]) {
		return false
	}
	added, hadVerifier := t.Messages[len(known):], c.hasVerifier
	answers, results := turn.Answers(added), 0
	for _, message := range added {
		switch message.Role {
		case turn.Tool:
			results++
		case turn.System:
			c.prompt = nil
		}
	}
	c.turn = t
	c.add(added, answers)
	return results == len(answers) && c.hasVerifier == hadVerifier
}

func (c *Conversation) add(messages []turn.Message, answers map[turn.Place]int) {
	unseen, known := len(messages), len(c.steps)
	for unseen > 0 && messages[unseen-1].Role != turn.Assistant {
		unseen--
	}
	if unseen > 0 {
		c.fresh = nil
	}
	for i, message := range messages {
		for j, call := range message.Calls {
			step := c.newStep(call)
			if at, answered := answers[turn.Place{Message: i, Call: j}]; answered {
				if step.answer = &messages[at]; at >= unseen {
					c.fresh = append(c.fresh, step)
				}
			}
			c.steps = append(c.steps, step)
		}
	}
	c.demoteLookups(c.steps[known:])
}

// settled counts the steps of a scope's history that came before its completion.
func (c *Conversation) settled(history []*Step) int { return min(len(history), len(c.steps)) }

// Scopes returns the scope of an output's words, then one for each of its calls.
func (c *Conversation) Scopes(written *turn.Output) []*Scope {
	output := *written
	scopes := []*Scope{{Conversation: c, History: c.steps, Output: &output, Written: written}}
	history := slices.Clip(c.steps)
	for _, call := range written.Calls {
		step := c.newStep(call)
		step.status = Pending
		scopes = append(scopes, &Scope{Conversation: c, History: history, Call: step, Output: &output, Written: written})
		history = append(history, step)
	}
	scopes[0].passages = c.passages(written.Text, history[len(c.steps):])
	output.Text = readOf(scopes[0].passages)
	return scopes
}

// Args returns the call's arguments. They are absent if they can't be read, and a string for a custom tool.
func (s *Step) Args() jsondoc.Value {
	if !s.argsRead {
		s.args, s.malformed = parseArguments(s.Call)
		s.argsRead = true
	}
	return s.args
}

// Malformed says why the arguments can't be read in exactly one way, or is empty.
func (s *Step) Malformed() string {
	s.Args()
	return s.malformed
}

// Result returns the parsed result, which is absent if the call has none.
func (s *Step) Result() jsondoc.Value {
	if s.answer != nil && s.result.Kind() == jsondoc.Absent {
		s.parsedResult = parseResult(s.answer.Text)
		s.flagged = s.flagged || s.answer.Failed
	}
	return s.result
}

// Status returns how the call ended.
func (s *Step) Status() Status {
	if s.status == "" {
		s.status = s.readStatus()
	}
	return s.status
}

// mayMention is a quick test that spares parsing most results. It errs toward yes.
func (s *Step) mayMention(normalID string) bool {
	if s.answer == nil {
		return false
	}
	// JSON may have escaped any other character.
	plain := strings.FieldsFunc(normalID, func(r rune) bool { return r > 127 || !isWordByte(byte(r)) })
	return len(plain) == 0 || mayHold(s.answer.Text, plain[0])
}

// Unreadable lists the calls that the request newly answers, and whose outcome matters and can't be told.
func (c *Conversation) Unreadable() (steps []*Step) {
	for _, step := range c.fresh {
		if (step.Tool.Changes() || step.Tool.Role == settings.Verify) && step.Status() == Unknown {
			steps = append(steps, step)
		}
	}
	return steps
}
