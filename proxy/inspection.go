package proxy

import (
	"context"
	"net/http"
	"strconv"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/history"
)

// inspection takes one request through the guard. It never touches the client, so enforcing and shadowing share it.
type inspection struct {
	*inbound
	request wire.Request
	session *history.Session
	run     *guard.Run
}

// inspect reads the request, and recalls the history that it doesn't carry.
func (in *inbound) inspect(ctx context.Context) (*inspection, error) {
	i := &inspection{inbound: in}
	body, err := in.outward.inflated(in.held)
	if err == nil {
		i.request, err = in.route.api.ReadRequest(body)
	}
	if err != nil {
		return nil, invalidRequest(err)
	}
	summary := i.request.Summary()
	if err := in.allow(http.StatusBadRequest, "this request", summary.Gaps...); err != nil {
		return nil, err
	}
	i.session = in.history.Session(in.id, in.memoryOwner(), in.caller.Conversation, in.credentials, i.request)
	retries, uncounted := strconv.Atoi(in.outward.header.Get("X-Stainless-Retry-Count")) // anything else is no retry
	i.run, err = in.guard.Begin(ctx, guard.Case{
		ID: in.id, API: in.route.api.Name, Policy: in.policy, Shadow: in.inShadow(),
		Turn:    &turn.Turn{Caller: in.caller, Prompt: summary.Prompt, Now: in.started},
		Judge:   in.judges.judgeOf(in.outward, body, in.route.api.Name, summary.Prompt.Model),
		History: i.session,
		Sending: guard.Sending{Body: body, IdempotencyKey: in.outward.header.Get("Idempotency-Key"), Counted: uncounted == nil, Retried: retries > 0},
	})
	return i, err
}

func (in *inbound) inShadow() bool {
	return in.config.Shadow || in.policy.Settings.Mode == settings.Shadow
}

// memoryOwner is the agent, or its team. No agent's name has a space in it.
func (in *inbound) memoryOwner() string {
	if team := in.policy.Settings.Team; team != "" {
		return "team " + team
	}
	return in.caller.Agent
}

// credentials tell callers apart, since memory is found only with the key that it was made with.
func (in *inbound) credentials() string {
	if in.keys != nil {
		return "agent " + in.memoryOwner()
	}
	return credentialHash(in.outward)
}

func (i *inspection) decide(ctx context.Context, a *answer, released string) {
	content := a.completion.Content()
	i.metrics.Generated(wire.Tokens(content.Usage))
	i.run.Decide(ctx, guard.Completion{ID: content.ID, TextID: content.TextID, Outputs: content.Outputs, Executed: content.Executed, Released: released})
}

// conclude commits the outcome, delivers it, and then reports it.
func (i *inspection) conclude(ctx context.Context, deliver func() error) error {
	err := i.run.Commit(ctx, deliver)
	i.reportLostPenalties(&i.run.Outcome)
	if err != nil && ctx.Err() != nil {
		return upstreamFailure(ctx, err, unreachable)
	} else if err != nil {
		return err
	}
	i.report(&i.run.Outcome)
	if i.run.HasReview() {
		i.later(func(ctx context.Context) { i.reportReview(i.run.Review(ctx)) })
	}
	return nil
}
