package proxy

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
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
	body, err := in.outward.inflated(in.lease)
	if err == nil {
		i.request, err = in.route.api.ReadRequest(body)
	}
	if err != nil {
		return nil, invalidRequest(err)
	}
	if err := in.allowGaps(http.StatusBadRequest, "this request", i.request.Summary().Gaps...); err != nil {
		return nil, err
	}
	return i, i.begin(ctx, i.request, in.route.api.Name, in.route.api.Name)
}

// begin opens the guard's run. api is the name for logs and records, and
// judgeAPI is the API in which to ask the upstream to judge.
func (i *inspection) begin(ctx context.Context, request history.Request, api, judgeAPI string) (err error) {
	// Refusing now costs no generation. A request that is let in waits for its turn to be judged.
	if i.guard.JudgeIsFull() && !i.inShadow() {
		return errJudgeFull
	}
	from := origin{i.outward, request.Summary(), judgeAPI}
	i.session = i.history.Session(i.id, i.memoryOwner(), i.caller.Conversation, i.credentials, request)
	i.run, err = i.guard.Begin(ctx, guard.Case{
		ID: i.id, API: api, Policy: i.policy, Shadow: i.inShadow(), Undelivered: api == checkAPI,
		Turn:    &turn.Turn{Caller: i.caller, Prompt: from.Prompt, Now: i.started},
		Judge:   i.judges.judgeOf(from),
		Learn:   i.learning(from),
		History: i.session,
		Shop:    sync.OnceValue(i.shop),
		Request: sync.OnceValue(i.requestDigest),
	})
	return err
}

// learning returns the function that has the judge's model write the request's profiles, or nil if none are learnt.
func (in *inbound) learning(from origin) func(*rules.Agent, *turn.Turn) *learn.Session {
	if !in.judges.hasModel() || in.policy.Settings.Profiles == settings.NoProfiles {
		return nil
	}
	return func(policy *rules.Agent, t *turn.Turn) *learn.Session {
		return in.learner.Begin(learn.Request{
			Policy: policy, Turn: t, Key: in.credentials(), Unproven: in.judges.own != nil && in.keys == nil,
			Model: in.judges.learnerOf(from),
		})
	}
}

func (in *inbound) inShadow() bool {
	return in.config.Shadow || in.policy.Settings.Mode == settings.Shadow
}

// memoryOwner returns whose memory the request uses: the agent's, or its team's.
// The two can't collide, since an agent's name has no spaces.
func (in *inbound) memoryOwner() string {
	if team := in.policy.Settings.Team; team != "" {
		return "team " + team
	}
	return in.caller.Agent
}

// credentials identifies the caller's key, so that a caller can recall only the memory that was made with the same key.
func (in *inbound) credentials() string {
	if in.keys != nil {
		return "agent " + in.memoryOwner()
	}
	return credentialHash(in.outward)
}

// shop says whose orders and customers the request is about: the team's, or else the agent's under the caller's key.
// A key that is a JWT is left out, since it is replaced every hour or so.
func (in *inbound) shop() string {
	if in.keys != nil || in.policy.Settings.Team != "" {
		return in.memoryOwner()
	}
	return in.caller.Agent + " " + hashOfKeys(in.outward, func(key string) bool { return strings.Contains(key, "eyJ") && jwt.MatchString(key) })
}

var jwt = regexp.MustCompile(`(^| )eyJ[\w-]*\.[\w-]+\.[\w-]*$`)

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
	traceOutcome(ctx, &i.run.Outcome)
	if i.run.HasReview() {
		i.afterResponse(ctx, "review", func(ctx context.Context) {
			review := i.run.Review(ctx)
			i.reportReview(review)
			traceOutcome(ctx, review)
		})
	}
	return nil
}

// describe puts the decision in the response's headers.
func (i *inspection) describe(header http.Header) {
	header[headerDecision], header[headerPolicy] = []string{i.run.Name()}, []string{i.policy.Version}
	if fired := i.run.Rules(); len(fired) > 0 {
		header[headerRules] = []string{strings.Join(fired, ",")}
	}
	if ids := i.run.Final().Approvals(); ids != nil {
		header[headerApproval] = []string{strings.Join(ids, ",")}
	}
	i.metrics.Unchecked(i.caller.Agent, i.unchecked...)
	if why := i.run.Final().Unchecked; why != "" {
		i.unchecked = append(i.unchecked, string(why))
	}
	if len(i.unchecked) > 0 {
		header[headerUnchecked] = []string{strings.Join(i.unchecked, ",")}
	}
}
