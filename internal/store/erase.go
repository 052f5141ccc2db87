package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Erase removes a conversation's records and values, or a customer's along with
// their entries in the ledger. A customer's conversations go too, since these begin before
// the customer is known. Records in any gateway's outbox are covered. Erase fails
// while Redis is down, and is safe to repeat.
func (s *Store) Erase(ctx context.Context, subject feedback.Erasure) (feedback.Erased, error) {
	owners := contract.Owners(subject.Conversation, subject.Customer)
	if len(owners) != 1 {
		return feedback.Erased{}, fmt.Errorf("%w: name either a conversation or a customer to erase", ErrInvalid)
	}
	e := eraser{store: s, removed: map[string]bool{}}
	err := e.erase(ctx, owners[0], subject.Customer)
	e.counts.Penalties = len(e.removed)
	for _, collection := range s.collections() {
		collection.cache.dropAfter(0)
	}
	s.lessons.invalidate()
	s.refreshLessons(ctx)
	if err != nil {
		return e.counts, fmt.Errorf("the erasure is not complete: %w", err)
	}
	return e.counts, nil
}

type eraser struct {
	store *Store
	// removed has the penalties' ids, since a record may be in the outbox and in Redis at once.
	removed map[string]bool
	counts  feedback.Erased
}

func (e *eraser) erase(ctx context.Context, owner contract.Term, customer string) error {
	if err := e.store.finishWrites(ctx, 0); err != nil {
		return err
	}
	if customer != "" {
		conversations, err := e.conversationsOf(ctx, owner)
		if err != nil {
			return err
		}
		for _, conversation := range conversations {
			if err := e.eraseOwner(ctx, conversation, true); err != nil {
				return err
			}
		}
		if err := e.eraseEntries(ctx, customer); err != nil {
			return err
		}
	}
	// A customer's own records go last: a repeat needs them to find the rest.
	if err := e.eraseOwner(ctx, owner, false); err != nil {
		return err
	}
	if e.store.disk == nil {
		return nil
	}
	return e.store.disk.Scrub()
}

func (e *eraser) logs() (logs []contract.Log) {
	for _, backend := range e.store.backends {
		logs = append(logs, backend.logs...)
	}
	return logs
}

func (e *eraser) conversationsOf(ctx context.Context, customer contract.Term) ([]contract.Term, error) {
	conversations := map[contract.Term]bool{}
	for _, log := range e.logs() {
		err := walk(ctx, log, customer, func(summaries []contract.Summary) error {
			for _, summary := range summaries {
				for _, conversation := range contract.Owners(summary.Conversation, "") {
					conversations[conversation] = true
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Keys(conversations)), nil
}

// eraseOwner removes a conversation's or a customer's records and values. With unnamed set, it spares the records that name a customer.
func (e *eraser) eraseOwner(ctx context.Context, owner contract.Term, unnamed bool) error {
	if e.store.redis != nil {
		if err := e.store.redis.MarkErased(ctx, owner, unnamed); err != nil {
			return err
		}
	}
	e.counts.Memories += e.store.backlog.forget(owner)
	for _, backend := range e.store.backends {
		count, err := backend.Forget(ctx, owner)
		if err != nil {
			return err
		}
		e.counts.Memories += count
	}
	for _, log := range e.logs() {
		err := walk(ctx, log, owner, func(summaries []contract.Summary) error {
			return e.remove(ctx, log, slices.DeleteFunc(summaries, func(summary contract.Summary) bool {
				return unnamed && summary.Customer != ""
			}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) remove(ctx context.Context, log contract.Log, summaries []contract.Summary) error {
	for _, outbox := range e.store.outboxes() {
		if outbox.from != log {
			continue
		}
		// A delivery that was cut short leaves a record in its stream and not in the index.
		if err := outbox.to.Remove(ctx, summaries); err != nil {
			return err
		}
	}
	if err := log.Remove(ctx, summaries); err != nil {
		return err
	}
	for _, summary := range summaries {
		if summary.Rule == "" {
			e.counts.Actions++
		} else if summary.Outcome != feedback.OutcomeFault {
			e.removed[summary.ID] = true
		}
	}
	return nil
}

func (e *eraser) eraseEntries(ctx context.Context, customer string) error {
	account := Account{Kind: Customer, Subject: customer}
	for _, backend := range e.store.backends {
		entries, err := backend.Entries(ctx, account.book(), "")
		if err != nil {
			return err
		}
		erased := map[string]bool{}
		for _, entry := range entries {
			erased[entry.ID] = true
		}
		for _, key := range backend.v1Keys(account) {
			counts, _ := backend.v1Counts(ctx, key) // a damaged one is erased all the same
			for _, count := range counts {
				for _, entry := range count.Entries {
					erased[entry.ledgerID()] = true
				}
			}
			if err := backend.Update(ctx, key, deleteValue); err != nil {
				return err
			}
		}
		if err := backend.DropBook(ctx, account.book()); err != nil {
			return err
		}
		e.counts.Holds += len(erased)
	}
	return nil
}

func deleteValue(current []byte) (*contract.Value, error) {
	if current == nil {
		return nil, nil
	}
	return &contract.Value{}, nil
}

// walk visits a whole index, a batch at a time.
func walk(ctx context.Context, log contract.Log, term contract.Term, visit func([]contract.Summary) error) error {
	span := contract.Span{Term: term, Limit: removeBatch}
	for {
		summaries, err := log.Scan(ctx, span)
		if err != nil || len(summaries) == 0 {
			return err
		}
		span.After = summaries[len(summaries)-1].Position
		if err := visit(summaries); err != nil {
			return err
		}
	}
}
