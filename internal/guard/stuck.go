package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// stopsInARow finds the safe replies that a chat has had since its last progress, and returns their places, latest first.
// It goes by their words, so it needs no header and no store. A lookup between two stops is no progress. Any other reply, a change or a handoff is.
func stopsInARow(policy *rules.Agent, t *turn.Turn) (places []int) {
	safe := sync.OnceValue(func() []string { return safeReplies(policy) })
	isSafe := func(said string) bool {
		return slices.ContainsFunc(safe(), func(reply string) bool { return strings.HasSuffix(strings.TrimSpace(said), reply) })
	}
	// An agent may have had its reply in a JSON body or in a call.
	holdsSafe := func(written string) bool {
		document, _ := jsondoc.ParseString(written) // plain text has no leaves
		for _, leaf := range jsonpath.Leaves(document) {
			if isSafe(leaf.Scalar()) {
				return true
			}
		}
		return isSafe(written)
	}
	steps := policy.Read(t).Steps()
	for i, message := range slices.Backward(t.Messages) {
		calls := steps[len(steps)-len(message.Calls):]
		steps = steps[:len(steps)-len(calls)]
		switch {
		case message.Role != turn.Assistant, message.Text == "" && len(calls) == 0:
		case holdsSafe(message.Text), slices.ContainsFunc(calls, func(call *facts.Step) bool { return holdsSafe(call.Arguments) }):
			places = append(places, i)
		case len(calls) == 0, slices.ContainsFunc(calls, makesProgress):
			return places
		}
	}
	return places
}

func makesProgress(call *facts.Step) bool {
	return call.Tool.Role != profile.Read && call.Tool.Role != profile.Verify || call.Tool.Answers == profile.Always
}

// safeReplies lists all that a stop may say under a policy, in every language.
func safeReplies(policy *rules.Agent) (texts []string) {
	replies := []settings.Reply{{Text: faultReply}, policy.Settings.Reply, denial.Reply}
	for _, check := range Checks(policy) {
		if check.Action != settings.Approve {
			replies = append(replies, check.reply)
		}
	}
	for _, reply := range replies {
		if reply.Text != "" {
			texts = append(texts, reply.Texts()...)
		}
	}
	return texts
}

// reportStuck tells the webhook of a customer who needs a person, when no tool reaches one.
func (r *Run) reportStuck(ctx context.Context) {
	d := r.Final()
	if !d.stuck || r.Shadow {
		return
	}
	// With no id, a chat is known by what was said before it became stuck.
	said := d.History()
	if after := r.Policy.Settings.Handoff.After; after > 0 && len(d.earlierStops) > after {
		said = said[:d.earlierStops[len(d.earlierStops)-1-after]]
	} else if !d.escalated && len(d.earlierStops) > 0 {
		said = said[:d.earlierStops[len(d.earlierStops)-1]]
	}
	customer := detect.Mask(cmp.Or(d.Customer(), customerName(r.Turn.Customer)))
	stuck := notify.Stuck{DecisionID: r.ID, Agent: r.Turn.Agent, Conversation: r.Turn.Conversation, Customer: customer, Rules: d.Rules(), Stops: len(d.earlierStops) + 1}
	marks := r.chatMarks(said, "")
	// Many visitors may say the same few words, so such a chat is reported at its first chance, and only then.
	if r.Turn.Conversation == "" && customer == "" && !hasResult(said) {
		if marks = []string{r.ID}; len(said) < len(d.History()) {
			return
		}
	}
	// The reply promises nothing, so it goes out even if the store is down, and the next stop tries again.
	r.guard.bestEffort(ctx, func() error {
		return r.guard.Webhook.Post(ctx, notify.ConversationStuck(text.Digest(customer, marks[len(marks)-1]), stuck))
	})
}

// chatMarks names a chat at each point so far, so that its later turns have all the marks of its earlier ones. With a
// conversation's id, that is the only mark. If the customer is known, their first message and the ids of the calls are enough.
func (r *Run) chatMarks(messages []turn.Message, customer string) []string {
	marks := []string{text.Digest(r.Shop(), r.Turn.Conversation)}
	add := func(part string) { marks = append(marks, text.Digest(marks[len(marks)-1], part)) }
	if r.Turn.Conversation != "" {
		return marks
	}
	for _, message := range messages {
		if message.Role == turn.User && (customer == "" || len(marks) == 1) {
			add(detect.Mask(message.Text))
		} else if message.Role == turn.Tool {
			add(message.CallID)
		}
	}
	return marks
}
