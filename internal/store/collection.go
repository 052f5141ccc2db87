package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// collection is where one kind of record is kept.
type collection struct {
	log contract.Log
	// outbox is nil without both Redis and a disk.
	outbox *outbox
	cache  summaryCache
}

func (s *collection) add(ctx context.Context, records []contract.Record) error {
	if s.outbox != nil {
		return s.outbox.add(ctx, records)
	}
	return s.log.Add(ctx, records)
}

func (s *collection) get(ctx context.Context, id string) (feedback.Penalty, error) {
	summary, err := s.log.Find(ctx, id)
	if err != nil {
		return feedback.Penalty{}, err
	}
	penalties, err := s.load(ctx, []contract.Summary{summary})
	if err != nil {
		return feedback.Penalty{}, err
	}
	if len(penalties) == 0 {
		return feedback.Penalty{}, feedback.ErrNotFound
	}
	return penalties[0], nil
}

func (s *collection) load(ctx context.Context, summaries []contract.Summary) ([]feedback.Penalty, error) {
	records, err := s.log.Load(ctx, summaries)
	if err != nil {
		return nil, err
	}
	penalties := make([]feedback.Penalty, len(records))
	for i, record := range records {
		if err := json.Unmarshal(record.JSON, &penalties[i]); err != nil {
			return nil, fmt.Errorf("penalty %s is damaged: %w", record.ID, err)
		}
		penalties[i].Label, penalties[i].Cursor, penalties[i].Outcome = record.Label, cursor(record.Position), outcomeOf(penalties[i])
	}
	return penalties, nil
}

// scan reads a span. With briefed set, a summary of schema 1 gets its brief from its record, once for good.
func (s *collection) scan(ctx context.Context, span contract.Span, briefed bool) ([]contract.Summary, error) {
	summaries, err := s.log.Scan(ctx, span)
	if err != nil || !briefed {
		return summaries, err
	}
	briefs := map[string]contract.Brief{}
	bare := slices.DeleteFunc(slices.Clone(summaries), func(e contract.Summary) bool { return e.Outcome != "" })
	for len(bare) > 0 {
		batch := fitting(bare, deliveryBytes)
		penalties, err := s.load(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, penalty := range penalties {
			briefs[penalty.ID] = briefOf(penalty)
		}
		for i := range batch {
			batch[i].Brief = briefs[batch[i].ID]
		}
		_ = s.log.Amend(ctx, batch) // a full store can still be read
		bare = bare[len(batch):]
	}
	for i, summary := range summaries {
		if summary.Outcome == "" {
			summaries[i].Brief = briefs[summary.ID]
		}
	}
	return summaries, nil
}

func briefOf(p feedback.Penalty) contract.Brief {
	const longestReason = 240
	if len(p.Reason) > longestReason {
		p.Reason = strings.ToValidUTF8(p.Reason[:longestReason], "") + "…"
	}
	return contract.Brief{Outcome: outcomeOf(p), Action: p.Action, Enforced: p.Enforced, Reason: p.Reason}
}

// outcomeOf works out what the first release didn't write down. Its only reply with a call of the gateway's own was a handoff.
func outcomeOf(p feedback.Penalty) feedback.Outcome {
	switch {
	case p.Outcome != "":
		return p.Outcome
	case p.Repaired:
		return feedback.OutcomeRepaired
	case p.Action == "monitor":
		return feedback.OutcomeMonitored
	case !p.Enforced:
		return feedback.OutcomeShadow
	case p.Action == "redact" && (strings.Contains(p.Reply.Content, "[redacted]") || p.Reply.Content == p.Blocked.Content):
		return feedback.OutcomeRedacted
	case len(p.Reply.ToolCalls) > 0:
		return feedback.OutcomeHandedOff
	}
	return feedback.OutcomeBlocked
}
