package example

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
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
	request := guard.JudgeRequest(agent, t, agent.Check(ctx, t))
	configured := agent.Settings.Judge.Kinds[p.Rule]
	questions := map[string]string{p.Rule: configured.Question}
	for _, kind := range request.Kinds {
		questions[kind.Name] = kind.Question
	}
	question := questions[p.Rule]
	delete(questions, p.Rule)

	shown := request.Case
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
		ID: p.ID, Kind: p.Rule, Question: question, Threshold: float64(configured.Threshold),
		AskedWith: questions, Signals: request.Keyword.Signals, AgentTools: tools, JudgedAt: p.Time, Case: shown,
	})
	return append(line, '\n'), err
}

// turnOf rebuilds the turn that a record was made of, whose messages and tools are in Chat Completions form.
func turnOf(p feedback.Penalty) (*turn.Turn, error) {
	p.Blocked.Role = string(turn.Assistant)
	messages, err := json.Marshal(append(slices.Clip(p.Context), p.Blocked))
	if err != nil {
		return nil, err
	}
	request := jsondoc.NewObject(jsondoc.SetText("check", "last"), jsondoc.Set("messages", messages), jsondoc.Set("tools", p.Tools))
	c, err := recording.NewDecoder(recording.Defaults{Now: p.Time}).Decode(recording.Entry{File: p.ID, Line: 1, Text: request})
	if err != nil {
		return nil, err
	}
	return &c.Turns[0].Turn, nil
}
