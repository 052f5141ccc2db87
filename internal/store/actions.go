package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Action is a delivered call as it is stored: its record, and the ledger's entries that releasing it frees.
// Removing the record, by retention or erasure, leaves those entries alone.
type Action struct {
	feedback.Action
	Entries []EntryRef `json:"entries,omitempty"`
}

// AddActions stores actions, and returns once they would survive a crash. An id that is
// already stored is ignored, and an empty ID, Time or Agent is filled in. Cancelling ctx does not stop it.
func (s *Store) AddActions(ctx context.Context, actions ...Action) error {
	records, err := encodeAll(actions, encodeAction)
	if err != nil || len(records) == 0 {
		return err
	}
	return s.actions.add(context.WithoutCancel(ctx), records)
}

func encodeAction(a Action) (contract.Record, error) {
	a.ID, a.Agent = cmp.Or(a.ID, uuid.NewString()), cmp.Or(a.Agent, feedback.DefaultAgent)
	a.Time, a.Status, a.Cursor = cmp.Or(a.Time, time.Now()).UTC(), "", ""
	cleanNames(&a.ID, &a.Agent, &a.DecisionID, &a.Conversation, &a.Customer, &a.Order)
	return newRecord(a, contract.Summary{
		ID: a.ID, Time: a.Time, Agent: a.Agent, DecisionID: a.DecisionID, Conversation: a.Conversation, Customer: a.Customer, Order: a.Order,
		Amount: a.Amount.String(), Currency: a.Currency,
	})
}

func decodeAction(record contract.Record) (feedback.Action, error) {
	action, err := decode[feedback.Action](record)
	action.Status, action.Cursor = record.Status(), cursor(record.Position)
	return action, err
}

// Actions returns one page of actions, as List does of penalties.
func (s *Store) Actions(ctx context.Context, query feedback.Query) (feedback.PageOf[feedback.Action], error) {
	return page(ctx, s, s.actions.log, query, decodeAction)
}

// SetStatus records what became of an action. It writes nothing if the action has that status
// already, or is no longer kept. It frees nothing in the ledger, which ReleaseAction does.
func (s *Store) SetStatus(ctx context.Context, id string, status feedback.Status) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	summary, err := s.actions.find(ctx, id)
	if err == nil && summary.Status() != status {
		if err = s.actions.log.Label(ctx, summary, feedback.Label(status)); err == nil {
			s.actions.cache.relabel(summary.Position, feedback.Label(status))
		}
	}
	if errors.Is(err, feedback.ErrNotFound) {
		return nil
	}
	return err
}

// ReleaseAction frees the entries of an action that never ran, and marks it released. It refuses
// one whose result showed that it was done. It is safe to repeat.
func (s *Store) ReleaseAction(ctx context.Context, id string) (feedback.Action, error) {
	stored, err := get(ctx, &s.actions, id, func(record contract.Record) (Action, error) {
		action, err := decode[Action](record)
		action.Status = record.Status()
		return action, err
	})
	if err != nil {
		return feedback.Action{}, err
	}
	if stored.Status == feedback.StatusDone {
		return feedback.Action{}, fmt.Errorf("%w: the result of action %s showed that it ran, so it can't be released", ErrInvalid, id)
	}
	if err := s.Withdraw(ctx, stored.Entries...); err != nil {
		return feedback.Action{}, err
	}
	stored.Status = feedback.StatusReleased
	return stored.Action, s.SetStatus(ctx, id, stored.Status)
}

// WithdrawActions removes the records of calls that certainly didn't reach the client.
func (s *Store) WithdrawActions(ctx context.Context, ids ...string) (failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	for _, id := range ids {
		summary, err := s.actions.find(ctx, id)
		if err == nil {
			err = s.actions.log.Remove(ctx, []contract.Summary{summary})
		}
		if !errors.Is(err, feedback.ErrNotFound) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}
