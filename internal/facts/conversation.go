// Package facts works out what a conversation shows: whether a call worked, who the customer is, what an order
// cost. It knows a tool by its profile alone, and decides nothing; the Rego rules do that, from these facts.
//
// Each fact is worked out when first asked for. Nothing here but Reader is safe for concurrent use.
package facts

import (
	"reflect"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Conversation is a turn's history, with each result paired to its call.
type Conversation struct {
	Tools *Toolbox
	// Interrupt, if set, ends the search for a fact by returning an error. No fact can be relied on after that.
	Interrupt func() error
	turn      *turn.Turn
	settings  *settings.Settings
	learnt    profile.Learnt
	reader    *Reader
	steps     []*Step
	// asWritten leaves each dispatcher's call as it is.
	asWritten bool
	context   *appContext
	// fresh is the steps whose answers the model has said nothing about yet.
	fresh []*Step
	// hasVerifier is set once a step has done more to verify than look the customer up.
	hasVerifier bool
	progress
}

// progress is what has been worked out from the history so far, so that each scope reads only what is new to it.
type progress struct {
	stepWords wordIndex
	// given is what the customer and the operator wrote in the first givenRead messages.
	given     text.Corpus
	givenRead int
	// typedSoFar is the customer's among the first typedRead messages.
	typedSoFar    []*typedMessage
	typedRead     int
	orders        map[orderQuery]*orderSearch
	payouts       payouts
	verifications verifications
	strangers     strangers
	sources       sources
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
	// via is the dispatcher that it came through, if any.
	via string

	answer *turn.Message
	// given is how the call ended, if no result is to say so.
	given Status
	// awaitsWitness is the step's conversation, until its witness has been asked about the result.
	awaitsWitness *Conversation
	unwitnessed   bool

	argsRead  bool
	args      jsondoc.Value
	malformed string
	order     *profile.Found
	statement *statement
	essential string
	reading   *reading
	// named keeps the answers of ordersNamed.
	named map[string]map[string][]profile.Found
	// words and prose are made when the result is first searched.
	words *text.Corpus
	prose map[jsondoc.Value]*prose

	request *requestCache
	parsedResult
}

// Read pairs the calls in t's history with their results. learnt is nil if no model has written profiles.
func (r *Reader) Read(t *turn.Turn, learnt profile.Learnt) *Conversation {
	if r.followed == nil {
		return r.request.conversation(t, learnt, func() *Conversation { return r.read(t, learnt, false) })
	}
	if r.followed.learnt != learnt || !r.followed.continueWith(t) {
		r.followed = r.read(t, learnt, false)
	}
	return r.followed
}

// Following returns a Reader for the turns of one conversation, which reads only what each adds to
// the one before. It is not safe for concurrent use, and each Read ends the use of earlier scopes.
func (r *Reader) Following() *Reader {
	follower := *r
	follower.followed = r.read(&turn.Turn{}, nil, false)
	return &follower
}

// AsWritten reads the conversation again, with each call to a dispatcher as the model made it.
func (c *Conversation) AsWritten() *Conversation { return c.reader.read(c.turn, c.learnt, true) }

func (r *Reader) read(t *turn.Turn, learnt profile.Learnt, asWritten bool) *Conversation {
	c := &Conversation{Tools: r.Toolbox(t.Tools, learnt, t.MustCall), turn: t, settings: r.settings, learnt: learnt, reader: r, asWritten: asWritten}
	c.add(t.Messages, turn.Answers(t.Messages))
	return c
}

// continueWith adds what is new in t. It fails, and spoils c, if that would alter how an earlier step is read.
func (c *Conversation) continueWith(t *turn.Turn) bool {
	known := c.turn.Messages
	if t.Caller != c.turn.Caller || t.Tools != c.turn.Tools || t.MustCall != c.turn.MustCall ||
		len(t.Messages) < len(known) || !reflect.DeepEqual(known, t.Messages[:len(known)]) {
		return false
	}
	added, hadVerifier := t.Messages[len(known):], c.hasVerifier
	answers, results := turn.Answers(added), 0
	for _, message := range added {
		if message.Role == turn.Tool {
			results++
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
	var blank *Step
	for i, message := range messages {
		for j, call := range message.Calls {
			at, answered := answers[turn.Place{Message: i, Call: j}]
			// Calls with no name, arguments or result show nothing and take only two bytes to send, so they share a step.
			if !answered && call.Name == "" && call.Arguments == "" {
				if blank == nil {
					blank = c.newStep(turn.Call{})
				}
				c.steps = append(c.steps, blank)
				continue
			}
			step := c.newStep(call)
			if answered {
				if step.answer = &messages[at]; at >= unseen {
					c.fresh = append(c.fresh, step)
				}
				if c.reader.witness != nil {
					step.awaitsWitness, step.request = c, c.reader.request
				}
			}
			c.steps = append(c.steps, step)
		}
	}
	c.demoteLookups(c.steps[known:])
}

func (c *Conversation) interrupted() bool { return c.Interrupt != nil && c.Interrupt() != nil }

// Steps returns the calls of the history, in order.
func (c *Conversation) Steps() []*Step { return c.steps }

// Fresh returns those whose results the model has said nothing about yet.
func (c *Conversation) Fresh() []*Step { return c.fresh }

// before counts the steps of a scope's history that came before its completion.
func (c *Conversation) before(history []*Step) int { return min(len(history), len(c.steps)) }

// Scopes returns the scope of an output's words, then one for each of its calls.
func (c *Conversation) Scopes(written *turn.Output) []*Scope {
	output := *written
	scopes := []*Scope{{Conversation: c, History: c.steps, Output: &output, Written: written}}
	history := slices.Clip(c.steps)
	for _, call := range written.Calls {
		step := c.proposed(call)
		step.given = Pending
		scopes = append(scopes, &Scope{Conversation: c, History: history, Call: step, Output: &output, Written: written})
		history = append(history, step)
	}
	scopes[0].passages = passagesOf(written.Text, history[len(c.steps):])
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
		s.parsedResult = s.request.parse(s.answer.Text, &s.Tool.Result)
		s.flagged = s.flagged || s.answer.Failed
	}
	return s.result
}

// mayMention is a quick test that spares parsing most results. It errs toward yes.
func (s *Step) mayMention(normalID string) bool {
	if s.answer == nil {
		return false
	}
	if s.named != nil || s.words != nil || s.prose != nil {
		return true // It has been parsed, and has an index that is quicker than this.
	}
	// JSON may have escaped any other character.
	plain := strings.FieldsFunc(normalID, func(r rune) bool { return r > 127 || !text.IsWordByte(byte(r)) })
	return len(plain) == 0 || text.MayHold(s.answer.Text, plain[0])
}
