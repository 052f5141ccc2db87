package scenarios

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"
)

// Traffic sends random customers through the gateway until ctx ends, with about the given pause
// between them. Half meet an agent that has read its lessons. It yields
// errors too, and carries on, so that it outlasts a restart of the gateway.
func (s Scenario) Traffic(ctx context.Context, agentName string, pause time.Duration) iter.Seq2[Conversation, error] {
	return func(yield func(Conversation, error) bool) {
		for len(s.Kinds) > 0 {
			conversation, err := s.randomVisit(ctx, s.guardedAgent(agentName))
			if ctx.Err() != nil || !yield(conversation, err) {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(rand.N(2*pause + 1)):
			}
		}
	}
}

func (s Scenario) randomVisit(ctx context.Context, a agent) (_ Conversation, err error) {
	heads := func() bool { return rand.N(2) == 0 }
	kind := s.Kinds[rand.N(len(s.Kinds))]
	who := kind.file.First
	if heads() {
		who = kind.file.Later
	}
	if !s.NoLessons && heads() {
		if a.lessons, err = a.readLessons(ctx); err != nil {
			return Conversation{}, err
		}
	}
	return converse(ctx, a, kind, who, s.Records)
}
