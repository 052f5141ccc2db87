package proxy

import (
	"context"
	"encoding/json"
	"time"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
)

// The tools that traffic has shown are stored, so that the Policy page still has its advice after a restart.
const (
	seenToolsKey      = "seen tools"
	seenToolsTTL      = 30 * 24 * time.Hour
	seenToolsInterval = 2 * time.Second
)

func (s *Server) recallTools(ctx context.Context) {
	var seen []rules.SeenTool
	if data, _, _ := s.store.Fetch(ctx, seenToolsKey); json.Unmarshal(data, &seen) == nil {
		s.policies.Current().Inherit(seen)
	}
}

// keepTools stores them whenever they have changed, until ctx ends.
func (s *Server) keepTools(ctx context.Context) {
	for saved := 0; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(seenToolsInterval):
		}
		if seen, changes := s.policies.Current().Seen(); changes != saved {
			data, err := json.Marshal(seen)
			if err == nil && s.store.Put(context.WithoutCancel(ctx), store.Value{Key: seenToolsKey, Data: data, TTL: seenToolsTTL}) == nil {
				saved = changes
			}
		}
	}
}
