package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Erase removes one record, or a conversation's records and values, or a customer's along with
// their entries in the ledger. A customer's conversations go too, since these begin before
// the customer is known. Records in any gateway's outbox are covered. Erase fails
// while Redis is down, and is safe to repeat.
func (s *Store) Erase(ctx context.Context, subject feedback.Erasure) (feedback.Erased, error) {
	if named := slices.DeleteFunc([]string{subject.Conversation, subject.Customer, subject.ID}, func(name string) bool { return name == "" }); len(named) != 1 {
		return feedback.Erased{}, fmt.Errorf("%w: name either a conversation or a customer to erase, or one record", ErrInvalid)
	}
	e := eraser{store: s, removed: map[string]bool{}}
	err := e.erase(ctx, subject)
	for _, collection := range s.collections() {
		collection.cache.dropAfter(0)
	}
	s.attributed.Purge()
	s.refreshLessons(ctx)
	if err != nil {
		return e.counts, fmt.Errorf("the erasure is not complete: %w", err)
	} else if subject.ID != "" && len(e.removed) == 0 {
		return e.counts, feedback.ErrNotFound
	}
	return e.counts, nil
}

type eraser struct {
	store *Store
	// removed has the records' ids, since a record may be in the outbox and in Redis at once.
	removed map[string]bool
	counts  feedback.Erased
}

func (e *eraser) erase(ctx context.Context, subject feedback.Erasure) error {
	err := e.store.finishWrites(ctx, 0)
	switch {
	case err != nil:
	case subject.ID != "":
		err = e.eraseRecord(ctx, subject.ID)
	case subject.Customer != "":
		err = e.eraseCustomer(ctx, subject.Customer)
	default:
		err = e.eraseOwner(ctx, contract.Owners(subject.Conversation, "")[0], false)
	}
	if err != nil || e.store.disk == nil {
		return err
	}
	return e.store.disk.Scrub()
}

func (s *Store) logs() (logs []contract.Log) {
	for _, backend := range s.backends {
		logs = append(logs, backend.logs...)
	}
	return logs
}

func (e *eraser) eraseRecord(ctx context.Context, id string) error {
	for _, log := range e.store.logs() {
		summary, err := log.Find(ctx, id)
		if err == nil {
			err = e.remove(ctx, log, []contract.Summary{summary})
		}
		if err != nil && !errors.Is(err, feedback.ErrNotFound) {
			return err
		}
	}
	// A held call's record and its approval have one id.
	return e.store.backend.Update(ctx, valueKey(approvalKey(id)), deleteValue)
}

// traces is what leads to a customer's data.
type traces struct {
	spellings, records map[string]bool
	conversations      map[contract.Term]bool
}

// eraseCustomer removes the customer's own records last, because a repeat needs them to find the rest.
func (e *eraser) eraseCustomer(ctx context.Context, customer string) error {
	found, err := e.trace(ctx, customer)
	if err != nil {
		return err
	}
	for conversation := range found.conversations {
		err = errors.Join(err, e.eraseOwner(ctx, conversation, true))
	}
	for id := range found.records {
		err = errors.Join(err, e.eraseRecord(ctx, id))
	}
	for spelling := range found.spellings {
		err = errors.Join(err, e.eraseEntries(ctx, spelling))
	}
	if err != nil {
		return err
	}
	for _, spelling := range slices.Concat(slices.Collect(maps.Keys(found.spellings)), usualSpellings(customer)) {
		if err := e.eraseOwner(ctx, contract.Spelt(spelling), false); err != nil {
			return err
		}
	}
	return e.store.backend.Update(ctx, attributedKey(customer), deleteValue)
}

// trace reads every summary, since the indexes have each customer as they were spelt.
func (e *eraser) trace(ctx context.Context, customer string) (traces, error) {
	found := traces{map[string]bool{customer: true}, map[string]bool{}, map[contract.Term]bool{}}
	if err := e.store.backend.migrate(ctx); err != nil {
		return found, err
	}
	attributed, _, err := e.store.backend.Fetch(ctx, attributedKey(customer))
	if err != nil {
		return found, err
	}
	for id := range strings.SplitSeq(string(attributed), "\n") {
		found.records[id] = true
	}
	plain, anonymous := contract.PlainCustomer(customer), map[contract.Term][]contract.Summary{}
	var own []feedback.Penalty
	for _, log := range e.store.logs() {
		err := walk(ctx, log, contract.Everything, func(summaries []contract.Summary) error {
			var headerless []contract.Summary
			for _, summary := range summaries {
				named := summary.Customer != "" && contract.PlainCustomer(summary.Customer) == plain
				if named {
					found.spellings[summary.Customer] = true
				}
				switch {
				case summary.Conversation != "" && (named || found.records[summary.ID]):
					found.conversations[contract.Owners(summary.Conversation, "")[0]] = true
				case named:
					headerless = append(headerless, summary)
				case summary.Opening != "":
					anonymous[summary.Opening] = append(anonymous[summary.Opening], summary)
				}
			}
			loaded, err := load(ctx, log, headerless, func(record contract.Record) (feedback.Penalty, error) {
				penalty, _ := decode[feedback.Penalty](record) // A damaged record leads nowhere, and is erased all the same.
				return penalty, nil
			})
			own = append(own, loaded...)
			return err
		})
		if err != nil {
			return found, err
		}
	}
	for _, later := range own {
		found.addEarlier(later, anonymous)
	}
	return found, nil
}

// addEarlier adds the anonymous records that come from the start of a record's chat.
func (t traces) addEarlier(later feedback.Penalty, anonymous map[contract.Term][]contract.Summary) {
	for _, opening := range openings(later.Context) {
		for _, earlier := range anonymous[opening] {
			if gap := later.Time.Sub(earlier.Time); gap >= 0 && gap < longestChat {
				t.records[earlier.ID] = true
			}
		}
	}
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
	for _, log := range e.store.logs() {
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
		switch {
		case e.removed[summary.ID], summary.Outcome.Blameless():
		case summary.Penalty == 0:
			e.counts.Actions++
		default:
			e.counts.Penalties++
		}
		e.removed[summary.ID] = true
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
