package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	// pageBytes ends a page early when its records are large.
	pageBytes         = 32 << 20
	defaultScanBudget = 5000
)

// Append stores penalties, and returns once they would survive a crash. An id
// that is already stored is ignored. Schema is set, and an empty ID, Time, Agent
// or Penalty is filled in. Cancelling ctx does not stop it: a client that has
// left still leaves its record.
func (s *Store) Append(ctx context.Context, penalties ...feedback.Penalty) error {
	if len(penalties) == 0 {
		return nil
	}
	records, err := encodeAll(penalties, s.encodePenalty)
	if err != nil {
		return err
	}
	if err := s.penalties.add(context.WithoutCancel(ctx), records); err != nil {
		s.options.Logger.Error("no store accepted a penalty", "decision_id", records[0].DecisionID, "error", err)
		return fmt.Errorf("store the penalty: %w", err)
	}
	for _, record := range records {
		s.lessons.add(record.Summary)
	}
	return nil
}

// AppendFaults keeps the records of checks that couldn't run and of held calls, for the operator alone. They are in no listing, lesson or sample.
func (s *Store) AppendFaults(ctx context.Context, faults ...feedback.Penalty) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	records, err := encodeAll(faults, s.encodePenalty)
	if err == nil {
		err = s.faults.add(ctx, records)
	}
	if err != nil {
		s.options.Logger.Warn("a fault's record was not stored", "decision_id", faults[0].DecisionID, "error", err)
	}
}

func encodeAll[T any](values []T, encode func(T) (contract.Record, error)) (_ []contract.Record, err error) {
	records := make([]contract.Record, len(values))
	for i, value := range values {
		if records[i], err = encode(value); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *Store) encodePenalty(p feedback.Penalty) (contract.Record, error) {
	p.Schema, p.Label, p.Cursor = feedback.Schema, "", ""
	p.Agent = cmp.Or(p.Agent, feedback.DefaultAgent)
	if !p.Outcome.Blameless() {
		p.Penalty = cmp.Or(p.Penalty, feedback.Cost(p.Severity))
	}
	p.ID, p.Time = cmp.Or(p.ID, uuid.NewString()), cmp.Or(p.Time, time.Now()).UTC()
	if p.Context == nil {
		p.Context = []feedback.Message{}
	}
	// Tools that aren't JSON are not worth losing the record for.
	if p.Tools = bytes.ToValidUTF8(p.Tools, []byte("\uFFFD")); !json.Valid(p.Tools) {
		p.Tools = nil
	}
	if p.Judgement != nil && p.Matched == nil {
		p.Judgement = new(*p.Judgement)
		p.Matched = []string{}
	}
	cleanNames(&p.ID, &p.Agent, &p.Rule, &p.DecisionID, &p.Conversation, &p.Customer, &p.Order)
	brief := briefOf(p)
	brief.Writer = s.writer
	return newRecord(p, contract.Summary{
		ID: p.ID, Time: p.Time, Agent: p.Agent, Rule: p.Rule, DecisionID: p.DecisionID,
		Conversation: p.Conversation, Customer: p.Customer, Penalty: p.Penalty, Lesson: p.Lesson, Brief: brief,
		Order: p.Order, Amount: p.Amount.String(), Currency: p.Currency,
	})
}

// cleanNames escapes the names that aren't UTF-8. Headers can carry any bytes, and JSON would
// rewrite those: the record would then be indexed under one name and removed under another.
func cleanNames(names ...*string) {
	for _, name := range names {
		*name = contract.Clean(*name)
	}
}

func newRecord[T any](value T, summary contract.Summary) (contract.Record, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return contract.Record{}, fmt.Errorf("%w: record %s: %w", ErrInvalid, summary.ID, err)
	}
	summary.Size = data.Len() - len("\n")
	return contract.Record{JSON: data.Bytes()[:summary.Size], Summary: summary}, nil
}

// List returns one page of penalties. Its cost does not grow with the store.
func (s *Store) List(ctx context.Context, query feedback.Query) (feedback.Page, error) {
	return page(ctx, s, s.penalties.log, query, decodePenalty)
}

func page[T any](ctx context.Context, s *Store, log contract.Log, query feedback.Query, read decoder[T]) (page feedback.PageOf[T], _ error) {
	limit, err := pageLimit(query.Limit)
	if err != nil {
		return page, err
	}
	span := contract.Span{Term: contract.Narrowest(query.Filter), Limit: limit + 1, NewestFirst: query.NewestFirst}
	if query.After != "" {
		if span.After, err = strconv.ParseUint(query.After, 10, 63); err != nil {
			return page, fmt.Errorf("%w: after must be a page's next or a record's cursor, not %q", ErrInvalid, query.After)
		}
	}
	summaries, next, err := s.pick(ctx, log, span, query.Filter, limit)
	if err != nil {
		return page, err
	}
	data, err := load(ctx, log, summaries, read)
	return feedback.PageOf[T]{Data: data, Next: next}, err
}

// pick finds a page's summaries, and the cursor to go on from if there may be more.
func (s *Store) pick(ctx context.Context, log contract.Log, span contract.Span, filter feedback.Filter, limit int) (picked []contract.Summary, next *string, err error) {
	size := 0
	for scanned := 0; scanned < s.options.ScanBudget; span.Limit = feedback.MaxLimit {
		summaries, err := s.scan(ctx, log, span, filter)
		if err != nil {
			return nil, nil, err
		}
		for _, summary := range summaries {
			if summary.Matches(filter) {
				if len(picked) == limit || size >= pageBytes {
					return picked, new(cursor(span.After)), nil
				}
				picked = append(picked, summary)
				size += summary.Size
			}
			span.After = summary.Position
		}
		if len(summaries) < span.Limit {
			return picked, nil, nil
		}
		scanned += len(summaries)
	}
	return picked, new(cursor(span.After)), nil
}

// scan reads summaries. A filter by outcome needs those of schema 1 to have been migrated.
func (s *Store) scan(ctx context.Context, log contract.Log, span contract.Span, filter feedback.Filter) ([]contract.Summary, error) {
	if filter.Outcome != "" {
		if err := s.backend.migrate(ctx); err != nil {
			return nil, err
		}
	}
	return log.Scan(ctx, span)
}

// Get returns one record, or feedback.ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (feedback.Penalty, error) {
	return get(ctx, &s.penalties, id, decodePenalty)
}

// Fault is Get for the record of a check that couldn't run.
func (s *Store) Fault(ctx context.Context, id string) (feedback.Penalty, error) {
	return get(ctx, &s.faults, id, decodePenalty)
}

// Label sets a record's label, or clears it with the empty one.
func (s *Store) Label(ctx context.Context, id string, label feedback.Label) error {
	if label != "" && label != feedback.FalseBlock {
		return fmt.Errorf("%w: a label is %q or empty, not %q", ErrInvalid, feedback.FalseBlock, label)
	}
	summary, err := s.backend.Find(ctx, id)
	if err != nil {
		return err
	}
	if err := s.backend.Label(ctx, summary, label); err != nil {
		return err
	}
	s.penalties.cache.relabel(summary.Position, label)
	s.refreshLessons(ctx)
	return nil
}

func cursor(position uint64) string { return strconv.FormatUint(position, 10) }

func pageLimit(asked int) (int, error) {
	if asked < 0 {
		return 0, fmt.Errorf("%w: limit can't be negative", ErrInvalid)
	}
	return min(cmp.Or(asked, feedback.DefaultLimit), feedback.MaxLimit), nil
}

// fitting returns as many of the first summaries as have records that fit in size bytes, and at least one.
func fitting(summaries []contract.Summary, size int) []contract.Summary {
	for i, summary := range summaries {
		if size -= summary.Size; size < 0 {
			return summaries[:max(i, 1)]
		}
	}
	return summaries
}
