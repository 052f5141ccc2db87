package example

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// JudgeCase writes a judge's false block as a line for `backstop judge --file`, labelled as one that shouldn't be flagged.
// It holds what the gateway would show and ask the judge under agent, the policy in force.
func JudgeCase(ctx context.Context, p feedback.Penalty, agent *rules.Agent) ([]byte, error) {
	if p.Judgement == nil {
		return nil, errors.New("the judge took no part in it")
	}
	t, err := turnOf(p)
	if err != nil {
		return nil, err
	}
	// The first scope is the reply as the customer reads it, with what its tools say.
	scopes, configured := agent.Check(ctx, t).Scopes[0], agent.Settings.Judge
	shown := guard.JudgeCase(t, *scopes[0].Output, configured.Policy)
	tools := shown.Tools
	shown.Tools, shown.Now = nil, time.Time{} // a case has its own names for these
	line, err := json.Marshal(struct {
		ID         string            `json:"id"`
		Kind       string            `json:"kind"`
		Question   string            `json:"question,omitempty"`
		Threshold  float64           `json:"judge_threshold,omitempty"`
		AskedWith  map[string]string `json:"asked_with"`
		Signals    []string          `json:"signals,omitempty"`
		Label      bool              `json:"label"`
		AgentTools []judge.Tool      `json:"agent_tools,omitempty"`
		JudgedAt   time.Time         `json:"judged_at"`
		judge.Case
	}{
		ID: p.ID, Kind: p.Rule, Question: configured.Kinds[p.Rule].Question, Threshold: float64(configured.Kinds[p.Rule].Threshold),
		AskedWith: otherQuestions(p.Rule, agent, scopes), Signals: configured.Keywords.Signals, AgentTools: tools, JudgedAt: p.Time, Case: shown,
	})
	return append(line, '\n'), err
}

// otherQuestions returns the kinds that the judge is asked about an output beside the one named.
func otherQuestions(kind string, agent *rules.Agent, scopes []*facts.Scope) map[string]string {
	questions := map[string]string{}
	for _, check := range guard.Checks(agent) {
		applies := func(scope *facts.Scope) bool {
			switch {
			case !slices.Contains(check.AppliesTo, "call"):
				return scope.Output.Text != ""
			case len(check.Tools) > 0:
				return scope.Call != nil && names.List(check.Tools).Covers(scope.Call.Name)
			}
			return scope.Call != nil && scope.Call.Tool.Changes()
		}
		if check.Type == "judge" && check.Action != settings.Off && check.Name != kind && slices.ContainsFunc(scopes, applies) {
			questions[check.Name] = agent.Settings.Judge.Kinds[check.Name].Question
		}
	}
	return questions
}

// turnOf rebuilds the turn that a record was made of.
func turnOf(p feedback.Penalty) (*turn.Turn, error) {
	var offered []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	if len(p.Tools) > 0 {
		if err := json.Unmarshal(p.Tools, &offered); err != nil {
			return nil, fmt.Errorf("the record's tools: %w", err)
		}
	}
	t := &turn.Turn{Now: p.Time, Outputs: []turn.Output{{Text: p.Blocked.Content, Calls: callsOf(p.Blocked)}}}
	t.Tools = &turn.Toolset{}
	for _, tool := range offered {
		t.Tools.Tools = append(t.Tools.Tools, turn.ToolSpec{Name: tool.Function.Name, Description: tool.Function.Description, Parameters: tool.Function.Parameters})
	}
	for _, message := range p.Context {
		t.Messages = append(t.Messages, turn.Message{Role: turn.Role(message.Role), Text: message.Content, Calls: callsOf(message)})
	}
	return t, nil
}

func callsOf(message feedback.Message) (calls []turn.Call) {
	for _, call := range message.ToolCalls {
		calls = append(calls, turn.Call{Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return calls
}
