package proxy

import (
	"encoding/json"
	"net/http"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// checkAPI labels the metrics and records of POST /backstop/check.
const checkAPI = "check"

// checkAnswer is the body that POST /backstop/check answers with.
type checkAnswer struct {
	ID       string   `json:"id"`
	Decision string   `json:"decision"`
	Rules    []string `json:"rules"`
	// Reply and ToolCalls take the place of the message, unless it is allowed.
	Reply     *string             `json:"reply,omitempty"`
	ToolCalls []feedback.ToolCall `json:"tool_calls,omitempty"`
	// Approvals has the ids of those that a held message waits for.
	Approvals []string `json:"approvals,omitempty"`
	// Unchecked is why the judge gave no verdict on a message that is let through.
	Unchecked guard.Skip `json:"unchecked,omitempty"`
	// Shadow is the decision that enforcing would have given.
	Shadow string `json:"shadow,omitempty"`
}

// check decides a message that the agent got from its model by another way. It is complete, with no model to ask.
func (x *exchange) check() error {
	body, err := x.outward.inflated(x.lease)
	var asked *turn.Turn
	if err == nil {
		asked, err = recording.ReadAnswer(body)
	}
	if err != nil {
		return invalidRequest(err)
	}
	if err := x.identify(asked.Caller); err != nil {
		return err
	}
	return x.once(func() error { return x.answerCheck(asked, body) })
}

func (x *exchange) answerCheck(asked *turn.Turn, body []byte) error {
	i := &inspection{inbound: &x.inbound}
	root, _ := jsondoc.Skip{Name: "tools"}.Parse(body) // it has been read already
	if err := i.begin(x.ctx, carried{Prompt: asked.Prompt, Routing: wire.RoutingOf(root)}, checkAPI, x.aimJudge()); err != nil {
		return err
	}
	i.run.Decide(x.ctx, guard.Completion{Outputs: asked.Outputs})
	i.awaitApproval(x.ctx)
	return i.conclude(x.ctx, func() error {
		answer, err := json.Marshal(answerTo(&i.run.Outcome))
		if err != nil {
			return err
		}
		header := http.Header{"Content-Type": {"application/json"}}
		if !i.run.Shadow {
			i.describe(header)
		}
		x.claim.keep(x.ctx, i.run.Final(), http.StatusOK, header, answer)
		x.client.send(http.StatusOK, header, answer, false)
		return nil
	})
}

// carried is a conversation that came with its answer.
type carried wire.Summary

func (c carried) Summary() *wire.Summary { return (*wire.Summary)(&c) }

// aimJudge points the request at the route on which the upstream can judge it, and returns that route's API.
// Only its headers tell whose client it is.
func (x *exchange) aimJudge() (api string) {
	judged := x.route
	if judged.path, api = "/chat/completions", "chat"; x.outward.header.Get("Anthropic-Version") != "" {
		judged.path, api = "/messages", "messages"
	}
	x.outward.url = x.upstream.url(judged, x.client.request.URI().QueryString())
	return api
}

func answerTo(outcome *guard.Outcome) checkAnswer {
	answer := checkAnswer{ID: outcome.ID, Decision: outcome.Name(), Rules: append([]string{}, outcome.Rules()...), Unchecked: outcome.Final().Unchecked}
	if outcome.Shadow {
		answer.Decision, answer.Shadow = string(guard.Allow), answer.Decision
	} else if outcome.Replaced() {
		reply := outcome.Sent()[0]
		answer.Reply, answer.Approvals = &reply.Text, outcome.Final().Approvals()
		for _, call := range reply.Calls {
			function := feedback.Function{Name: call.Name, Arguments: call.Arguments}
			answer.ToolCalls = append(answer.ToolCalls, feedback.ToolCall{ID: call.ID, Type: "function", Function: function})
		}
	}
	return answer
}
