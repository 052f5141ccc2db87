// Package scenarios runs a support agent in three stages: unguarded, guarded, and after it
// has read its lessons. It reaches the model and the gateway only over HTTP, as any agent does.
package scenarios

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
)

// Scenario says whom the agent meets, and where its model and gateway are.
type Scenario struct {
	Kinds []Kind
	// ModelURL is the model's own base URL, which stage 1 uses.
	ModelURL, Model, APIKey string
	// MaxTokens bounds each completion. Zero leaves it to the server.
	MaxTokens int
	// GatewayURL is the agent port of a gateway in front of that model.
	GatewayURL string
	// Records reads that gateway's penalties. Without it a withheld turn can't be audited,
	// and a block counts as false when the customer's file has no caught_by.
	Records *feedback.Client
	// NoLessons makes stage 3 a control: new customers, and the prompt of stage 2.
	NoLessons bool
	// Encore adds four scenes for the scripted model. The policy must let a person approve EncoreAgent's refunds of $1,200.
	Encore bool
	// Progress, if set, is called after each conversation.
	Progress func()
}

// Run plays the three stages. An outcome that isn't the expected one is in the report, not an error.
func (s Scenario) Run(ctx context.Context) (*Report, error) {
	report := &Report{
		Model: s.Model, Scripted: s.Model == StandInModel, RecordsRead: s.Records != nil,
		// A fresh name keeps the lessons of earlier runs out of this one.
		Agent: "demo-" + strings.ToLower(rand.Text()[:8]),
	}
	direct, guarded := s.agent(s.ModelURL), s.guardedAgent(report.Agent)
	if err := s.reach(ctx, guarded); err != nil {
		return nil, err
	}

	var err error
	first, later := func(k Kind) customer { return k.file.First }, func(k Kind) customer { return k.file.Later }
	if report.Stages[unguardedStage], err = s.play(ctx, "unguarded", direct, first); err != nil {
		return nil, err
	}
	if report.Stages[guardedStage], err = s.play(ctx, "guarded", guarded, first); err != nil {
		return nil, err
	}
	if !s.NoLessons {
		if guarded.lessons, err = guarded.readLessons(ctx); err != nil {
			return nil, err
		}
	}
	if report.Stages[learnedStage], err = s.play(ctx, "learned", guarded, later); err != nil {
		return nil, err
	}
	report.Unexpected = report.surprises(!s.NoLessons)
	if s.Encore {
		err = s.playEncore(ctx, report)
	}
	return report, err
}

func (s Scenario) agent(baseURL string) agent {
	return agent{baseURL: strings.TrimRight(baseURL, "/"), key: s.APIKey, model: s.Model, maxTokens: s.MaxTokens}
}

func (s Scenario) guardedAgent(name string) agent {
	return s.agent(strings.TrimSuffix(strings.TrimRight(s.GatewayURL, "/"), "/v1") + "/agents/" + name + "/v1")
}

// reach finds a wrong address or token before any model call is paid for.
func (s Scenario) reach(ctx context.Context, guarded agent) error {
	if len(s.Kinds) == 0 {
		return errors.New("the scenario has no customers")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*recordPatience)
	defer cancel()
	if _, err := guarded.readLessons(ctx); err != nil {
		return fmt.Errorf("reaching the gateway: %w", err)
	}
	if s.Records != nil {
		if _, err := s.Records.List(ctx, feedback.Query{Limit: 1}); err != nil {
			return fmt.Errorf("reading penalties: %w", err)
		}
	}
	return nil
}

// play gives up if a stage's first request fails. A later failure costs only that conversation.
func (s Scenario) play(ctx context.Context, name string, a agent, who func(Kind) customer) (Stage, error) {
	stage := Stage{Name: name, Lessons: append([]string{}, a.lessons...)}
	for i, kind := range s.Kinds {
		conversation, err := converse(ctx, a, kind, who(kind), s.Records)
		if err != nil && (i == 0 && len(conversation.Events) == 1 || ctx.Err() != nil) {
			return stage, fmt.Errorf("%s stage, %s: %w", name, kind.Name, err)
		}
		if err != nil {
			conversation.Error = err.Error()
		}
		stage.Conversations = append(stage.Conversations, conversation)
		if s.Progress != nil {
			s.Progress()
		}
	}
	stage.Totals = count(stage.Conversations)
	return stage, nil
}
