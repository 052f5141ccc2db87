package admin

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

type policyView struct {
	Version  string    `json:"version"`
	LoadedAt time.Time `json:"loaded_at"`
	// Error is why the folder as it stands is not in force, or null.
	Error    *string            `json:"error"`
	Warnings []settings.Warning `json:"warnings"`
	// Mode is "enforce" or "shadow", for the agent that was asked about.
	Mode    string `json:"mode"`
	Judge   string `json:"judge"`
	BaseURL string `json:"base_url"`
	// History is "witnessed" or "trusted", as it is now for the agent that was asked about.
	History settings.History `json:"history"`
	// JudgeFailure is set while the judge's last request is one that failed.
	JudgeFailure *metrics.JudgeFailure `json:"judge_failure,omitempty"`
	// Advice is what the operator should act on, the most pressing first.
	Advice []advice             `json:"advice"`
	Rules  []guard.CheckInForce `json:"rules"`
	// Agents have settings of their own, and ShadowAgents are those of them in shadow mode.
	Agents       []string   `json:"agents"`
	ShadowAgents []string   `json:"shadow_agents"`
	Tools        []toolView `json:"tools"`
	// Folder is empty if only the bundled rules are in force.
	Folder string `json:"folder"`
	// YAML is the whole of policy.yaml, with the corrections that ?choose= names. It is empty while Error is set.
	YAML string `json:"yaml"`
	// These are in force for the agent that was asked about.
	Cap         string            `json:"cap"`
	ApproveUpTo string            `json:"approve_up_to,omitempty"`
	Identity    settings.Identity `json:"identity"`
	learn.Overview
}

func (g Gateway) describePolicy(w http.ResponseWriter, r *http.Request) {
	current, status, agent := g.Policies.Current(), g.Policies.Status(), r.URL.Query().Get("agent")
	view := policyView{
		Version: current.Version, LoadedAt: status.LoadedAt.UTC(), Warnings: g.Policies.Warnings(), Folder: g.Policies.Dir(),
		Mode: g.Mode, Judge: g.Judge, BaseURL: g.BaseURL, JudgeFailure: g.Metrics.JudgeFailure(), Rules: g.inForce(current.For(agent)),
		Agents: append([]string{}, current.Agents()...), ShadowAgents: []string{}, Tools: []toolView{},
	}
	under := current.For(agent).Settings
	if view.Cap, view.Identity = under.Refunds.Cap.String(), under.Identity; !under.Refunds.ApproveUpTo.IsDefault() {
		view.ApproveUpTo = under.Refunds.ApproveUpTo.String()
	}
	for _, tool := range current.Tools() {
		view.Tools = append(view.Tools, viewOf(tool))
	}
	view.YAML = suggestedFile(current, view.Tools, strings.Split(r.URL.Query().Get("choose"), ","))
	if view.History = settings.Trusted; guard.Witnessing(r.Context(), g.Store, cmp.Or(agent, feedback.DefaultAgent), current.For(agent).Settings.History) {
		view.History = settings.Witnessed
	}
	if g.inShadow(current.For(agent)) {
		view.Mode = string(settings.Shadow)
	}
	for _, name := range view.Agents {
		if g.inShadow(current.For(name)) {
			view.ShadowAgents = append(view.ShadowAgents, name)
		}
	}
	if status.Err != nil {
		// The file in force may be older than the operator's, which it must not replace.
		view.Error, view.YAML = new(status.Err.Error()), ""
	}

	learnt, models := g.Learner.InMemory()
	view.Overview = learn.NewOverview(current, learnt, models)
	view.Advice = append(adviseOnWarnings(view.Warnings), adviseOnProfiles(view.Overview)...)
	if g.Store.Lost() {
		text := "Redis has lost its data, so pay-outs are stopped. Restore it, or go on knowing that paid orders can be paid again."
		view.Advice = slices.Insert(view.Advice, 0, advice{Kind: "lost", Text: text, Paste: "backstop actions resume"})
	}
	for _, name := range append([]string{""}, view.Agents...) {
		checks := g.inForce(current.For(name))
		for i, tool := range view.Tools {
			if tool.Agent == name {
				view.Tools[i].GuardedBy = withoutOff(tool.GuardedBy, checks)
			}
		}
		if agent == "" || current.For(name) == current.For(agent) {
			tools := slices.DeleteFunc(slices.Clone(view.Tools), func(tool toolView) bool { return tool.Agent != name })
			view.Advice = append(view.Advice, adviseOnTools(name, current.For(name), tools, checks)...)
		}
	}
	respond(w, view)
}

func withoutOff(names []string, checks []guard.CheckInForce) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(checks, func(check guard.CheckInForce) bool {
			return check.Name == name && check.InForce == string(settings.Off)
		})
	})
}

func (g Gateway) inShadow(agent *rules.Agent) bool {
	return g.Mode == string(settings.Shadow) || agent.Settings.Mode == settings.Shadow
}

func (g Gateway) inForce(agent *rules.Agent) []guard.CheckInForce {
	return guard.InForce(agent, guard.Setup{Judge: g.Judge, Shadow: g.inShadow(agent), EarlyText: g.EarlyText})
}
