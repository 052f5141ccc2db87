package example

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// JudgeCase writes a judge's false block as a line for `backstop judge --file`, labelled as one that shouldn't be flagged.
func JudgeCase(p feedback.Penalty, agent *rules.Agent) ([]byte, error) {
	var offered []struct{ Function judge.Tool }
	if len(p.Tools) > 0 {
		if err := json.Unmarshal(p.Tools, &offered); err != nil {
			return nil, fmt.Errorf("the record's tools: %w", err)
		}
	}
	var tools []judge.Tool
	for _, tool := range offered {
		tools = append(tools, tool.Function)
	}
	t := &turn.Turn{}
	for _, message := range p.Context {
		t.Messages = append(t.Messages, turn.Message{Role: turn.Role(message.Role), Text: message.Content, Calls: callsOf(message)})
	}
	configured := agent.Settings.Judge
	line, err := json.Marshal(struct {
		ID         string       `json:"id"`
		Kind       string       `json:"kind"`
		Question   string       `json:"question,omitempty"`
		Signals    []string     `json:"signals,omitempty"`
		Label      bool         `json:"label"`
		AgentTools []judge.Tool `json:"agent_tools,omitempty"`
		JudgedAt   time.Time    `json:"judged_at"`
		judge.Case
	}{
		ID: p.ID, Kind: p.Rule, Question: configured.Kinds[p.Rule].Question, Signals: configured.Keywords.Signals, AgentTools: tools, JudgedAt: p.Time,
		Case: guard.JudgeCase(t, turn.Output{Text: p.Blocked.Content, Calls: callsOf(p.Blocked)}, configured.Policy),
	})
	return append(line, '\n'), err
}

func callsOf(message feedback.Message) (calls []turn.Call) {
	for _, call := range message.ToolCalls {
		calls = append(calls, turn.Call{Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return calls
}
