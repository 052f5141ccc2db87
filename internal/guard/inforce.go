package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/judge"
)

// CheckInForce is a check, and what it really does in one gateway.
type CheckInForce struct {
	Check
	// InForce is an action, "count", "shadow", "late" or "fault".
	InForce string `json:"in_force"`
	// Partial is set when it has let calls through for want of a fact.
	Partial bool `json:"partial,omitempty"`
	// Because explains why InForce differs from the check's action, or what limits it.
	Because string `json:"because,omitempty"`
}

// These are the values of InForce that are not actions.
const (
	counts   = "count"
	shadowed = "shadow"
	// faulting blocks every call that it covers, for want of an answer.
	faulting = "fault"
	// late acts once a stream's text has gone out.
	late = "late"
	off  = string(settings.Off)
)

// Acts reports whether the check can change what is delivered, once it is out of shadow.
func (r CheckInForce) Acts() bool {
	return r.InForce != off && r.InForce != counts && r.InForce != string(settings.Monitor)
}

// Setup is what a gateway's flags add to an agent's policy.
type Setup struct {
	// Judge is as --judge gives it.
	Judge  string
	Shadow bool
	// EarlyText is set under --stream sentence.
	EarlyText bool
}

// InForce lists an agent's checks, with what each really does under the gateway's setup.
func InForce(agent *rules.Agent, setup Setup) []CheckInForce {
	var checks []CheckInForce
	for _, check := range Checks(agent) {
		r := CheckInForce{Check: check, InForce: cmp.Or(string(check.Action), counts)}
		switch {
		case check.Action == settings.Off:
		case check.Type == "judge":
			r.adjustKind(agent, setup.Judge)
		case check.Type == "rule":
			r.adjustRule(agent.Settings, setup.Judge)
			if unchecked := agent.OwnersUnchecked(); unchecked > 0 && check.Bundled && check.Name == "other_customer" {
				r.Partial, r.Because = true, fmt.Sprintf("It is not fully in force. Calls that went unchecked: %d. %s", unchecked, rules.OwnerAdvice)
			}
		}
		if r.InForce == string(settings.Handoff) {
			r.adjustHandoff(agent)
		}
		switch {
		case !r.Acts():
		case setup.Shadow:
			r.InForce, r.Because = shadowed, "In shadow mode it records what it would do, and every reply is delivered."
		case setup.EarlyText && check.Type == "judge" && slices.Contains(check.AppliesTo, "text"):
			r.InForce, r.Because = late, "Under --stream sentence, the customer has read most of a streamed reply before it can "+r.InForce+"."
		}
		checks = append(checks, r)
	}
	return checks
}

func (r *CheckInForce) adjustHandoff(agent *rules.Agent) {
	seen := agent.Offered()
	if call, problem := seen.Handoff(agent.Settings.Handoff, ""); call != nil || len(seen.Offered) == 0 {
		r.Because = cmp.Or(r.Because, "It blocks when the request offers no tool that reaches a person.")
	} else {
		r.InForce, r.Because = string(settings.Block), "It can't hand off, because "+cmp.Or(problem, "no request has offered a tool that reaches a person")+"."
	}
}

func hasModel(judgeMode string) bool { return judgeMode != judging.Off && judgeMode != judging.Keyword }

func (r *CheckInForce) adjustRule(under *settings.Settings, judgeMode string) {
	internal, onCall := under.Audience == settings.Internal, slices.Contains(r.AppliesTo, "call")
	switch waitsFor := idleUntil(r.Check, under); {
	case waitsFor != "":
		r.InForce, r.Because = off, "It checks nothing until policy.yaml sets "+waitsFor+"."
	case internal && slices.Equal(r.AppliesTo, []string{"text"}):
		r.InForce, r.Because = off, "This agent's audience is internal, so its text isn't checked."
	case r.Action == settings.AskJudge && !hasModel(judgeMode) && onCall:
		r.InForce, r.Because = faulting, fmt.Sprintf("It needs a model judge, and --judge is %s, so every call that it suspects is blocked.", judgeMode)
	case r.Action == settings.AskJudge && !hasModel(judgeMode):
		r.InForce, r.Because = off, fmt.Sprintf("It needs a model judge, and --judge is %s.", judgeMode)
	case internal && slices.Contains(r.AppliesTo, "text"):
		r.Because = "This agent's audience is internal, so only its calls are checked."
	case r.Bundled && r.Name == "private_data" && len(under.Private) == 0:
		r.Because = "It applies when the request offers a way to verify the customer."
	case r.Action == settings.Approve && !onCall:
		r.InForce, r.Because = string(settings.Block), "Only a call can be approved, and it checks none."
	}
}

// idleUntil names the setting without which a bundled rule never fires.
func idleUntil(check Check, under *settings.Settings) string {
	switch {
	case !check.Bundled:
	case check.Name == "unlisted_tool" && under.UnlistedTools == settings.GuessUnlisted:
		return "unlisted_tools: block"
	case check.Name == "refund_unchecked" && !under.Refunds.RequireOrder:
		return "refunds.require_order: true"
	}
	return ""
}

func (r *CheckInForce) adjustKind(agent *rules.Agent, judgeMode string) {
	asked := questionsOf(agent)
	at := slices.IndexFunc(asked, func(q question) bool { return q.Name == r.Name })
	answered := func(q question) bool { return hasModel(judgeMode) || (judge.Keyword{}).Knows(q.Name) && !q.aboutCall }
	switch sample := float64(agent.Settings.Judge.Sample); {
	case judgeMode == judging.Off:
		r.InForce, r.Because = off, "--judge is off."
	case at < 0:
		r.InForce, r.Because = off, "This agent's audience is internal, so the judge isn't asked."
	case !answered(asked[at]) && asked[at].aboutCall && asked[at].failsClosed():
		r.InForce, r.Because = faulting, "It needs a model judge, and --judge is keyword, so every call that it covers is blocked."
	case !answered(asked[at]):
		r.InForce, r.Because = off, "It needs a model judge, and --judge is keyword."
	case !slices.ContainsFunc(asked, func(q question) bool { return !q.onlyWithOthers && !q.aboutCall }) && asked[at].onlyWithOthers:
		r.InForce, r.Because = off, "It is asked only along with another kind, until policy.yaml names it under judge.kinds."
	case !asked[at].aboutCall && sample < 1:
		r.Because = fmt.Sprintf("judge.sample lets it see %.3g%% of replies.", 100*sample)
	case !hasModel(judgeMode):
		r.Because = "Only keywords judge it."
	}
}
