package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// collection is where the records of one kind, such as penalties, are kept.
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

// find returns a record's summary. If the record waits in the outbox, it goes to Redis first, so that it can be changed there.
func (c *collection) find(ctx context.Context, id string) (contract.Summary, error) {
	if c.outbox != nil {
		if _, err := c.outbox.from.Find(ctx, id); err == nil {
			if _, err := c.outbox.drain(ctx); err != nil {
				return contract.Summary{}, err
			}
		}
	}
	return c.log.Find(ctx, id)
}

// A decoder turns a stored record into its own type.
type decoder[T any] func(contract.Record) (T, error)

func get[T any](ctx context.Context, c *collection, id string, read decoder[T]) (none T, _ error) {
	summary, err := c.find(ctx, id)
	if err != nil {
		return none, err
	}
	found, err := load(ctx, c.log, []contract.Summary{summary}, read)
	if len(found) == 0 {
		return none, cmp.Or(err, feedback.ErrNotFound)
	}
	return found[0], nil
}

func load[T any](ctx context.Context, log contract.Log, summaries []contract.Summary, read decoder[T]) ([]T, error) {
	records, err := log.Load(ctx, summaries)
	if err != nil {
		return nil, err
	}
	loaded := make([]T, len(records))
	for i, record := range records {
		if loaded[i], err = read(record); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func decode[T any](record contract.Record) (value T, _ error) {
	if err := json.Unmarshal(record.JSON, &value); err != nil {
		return value, fmt.Errorf("record %s is damaged: %w", record.ID, err)
	}
	return value, nil
}

func decodePenalty(record contract.Record) (feedback.Penalty, error) {
	penalty, err := decode[feedback.Penalty](record)
	penalty.Label, penalty.Cursor, penalty.Outcome = record.Label, cursor(record.Position), outcomeOf(penalty)
	return penalty, err
}

func briefOf(p feedback.Penalty) contract.Brief {
	const longestReason = 240
	if len(p.Reason) > longestReason {
		p.Reason = strings.ToValidUTF8(p.Reason[:longestReason], "") + "…"
	}
	return contract.Brief{Outcome: outcomeOf(p), Action: p.Action, Enforced: p.Enforced, Reason: p.Reason, Opening: openingOf(p)}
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
