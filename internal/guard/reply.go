package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const faultReply = "Sorry, I can't complete that right now. Please try again in a moment."

// replace gives a stopped completion its safe reply, made of the operator's words and none of the model's.
// A block becomes a handoff for a customer who has been stopped too often, and a handoff that no tool can carry out becomes a block.
func (d *Decision) replace(c Case) (reply turn.Output) {
	under := c.Policy.Settings
	words := cmp.Or(under.Reply, settings.Reply{Text: faultReply})
	if d.Verdict == Hold {
		words = holdReply(under, d.holds[0].Rule)
	} else if len(d.Violations) > 0 && d.Violations[0].stops() {
		// Precedence holds across actions, so that a customer who isn't verified learns nothing of the order.
		stopping := slices.DeleteFunc(slices.Clone(d.Violations), func(v Violation) bool { return !v.stops() })
		words = slices.MaxFunc(stopping, func(a, b Violation) int { return a.precedence - b.precedence }).Reply
		if d.words = words; !d.Repeated() && !d.Violations[0].denied {
			words = cmp.Or(c.firstReply, words)
		}
	}
	called := func(call turn.Call) turn.Output {
		// Mistral accepts only call ids of nine letters or digits, and other providers accept those too.
		digest := sha256.Sum256([]byte(c.ID))
		call.ID = base32.StdEncoding.EncodeToString(digest[:])[:9]
		return turn.Output{Text: d.Completion.Released, Calls: []turn.Call{call}}
	}
	d.Prose = true
	if d.Verdict != Hold && !d.Repeated() && d.withheld == nil {
		d.earlierStops = stopsInARow(c.Policy, d.Turn)
		d.escalated = d.Verdict == Block && under.Handoff.After > 0 && len(d.earlierStops) >= under.Handoff.After
	}
	if d.Verdict == Handoff || d.escalated {
		reason := "A colleague needs to review this request (policy: " + d.Rules()[0] + ")."
		call, problem := c.Policy.Read(d.Turn).Tools.Handoff(under.Handoff, reason)
		if call != nil && !d.Turn.NoCalls {
			d.Verdict = Handoff
			return called(*call)
		}
		d.Verdict, d.stuck, d.HandoffProblem = Block, true, problem
	}
	said := strings.TrimSpace(words.In(d.Turn.Languages) + " " + d.reference)
	if call, ok := replyCall(under.ReplyAs, c.Policy.Read(d.Turn).Tools, d, said); ok {
		return called(call)
	} else if body := under.ReplyAs.JSON.Fill(said); body != "" && d.Completion.Released == "" {
		d.Prose = false
		return turn.Output{Text: body}
	}
	return turn.Output{Text: d.Completion.Released + said}
}

// replyCall puts a reply in a call, for an agent that answers through a tool.
func replyCall(as settings.ReplyAs, offered *facts.Toolbox, d *Decision, reply string) (turn.Call, bool) {
	if d.Turn.NoCalls {
		return turn.Call{}, false
	}
	if tool, _ := offered.Named(as.Tool); tool != nil {
		return turn.Call{Name: tool.Name, Arguments: as.Arguments.Fill(reply)}, true
	}
	if len(d.scopes) == 0 || as.JSON != (settings.Template{}) && !d.Turn.MustCall {
		return turn.Call{}, false
	}
	callsRefused := len(d.Faults) > 0 || slices.ContainsFunc(d.Violations, func(v Violation) bool { return v.onCall && v.stops() })
	for _, tool := range facts.ReplyTools(d.scopes[0], callsRefused) {
		if call, ok := tool.ReplyCall(reply); ok {
			return call, true
		}
	}
	return turn.Call{}, false
}
