package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// collection is where the records of one kind, penalties or faults, are kept.
type collection struct {
	log contract.Log
	// outbox is nil without both Redis and a disk.
	outbox *outbox
	cache  summaryCache
}

func (c *collection) add(ctx context.Context, records []contract.Record) error {
	if c.outbox != nil {
		return c.outbox.add(ctx, records)
	}
	return c.log.Add(ctx, records)
}

func (c *collection) get(ctx context.Context, id string) (feedback.Penalty, error) {
	summary, err := c.log.Find(ctx, id)
	if err != nil {
		return feedback.Penalty{}, err
	}
	penalties, err := c.load(ctx, []contract.Summary{summary})
	if err != nil {
		return feedback.Penalty{}, err
	}
	if len(penalties) == 0 {
		return feedback.Penalty{}, feedback.ErrNotFound
	}
	return penalties[0], nil
}

func (c *collection) load(ctx context.Context, summaries []contract.Summary) ([]feedback.Penalty, error) {
	records, err := c.log.Load(ctx, summaries)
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

func briefOf(p feedback.Penalty) contract.Brief {
	const longestReason = 240
	if len(p.Reason) > longestReason {
		p.Reason = strings.ToValidUTF8(p.Reason[:longestReason], "") + "…"
	}
	return contract.Brief{Outcome: outcomeOf(p), Action: p.Action, Enforced: p.Enforced, Reason: p.Reason}
}

// outcomeOf returns a record's outcome. A record of the first release has none, so it is worked out from
// the other fields. In that release, only a handoff's reply had a tool call.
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
