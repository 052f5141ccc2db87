package boltstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Log is an ordered, indexed set of records in the store's file.
type Log struct {
	store *Store
	name  string
}

var (
	logParts = []string{"records", "entries", "ids", "index", "times", "agents", "changes"}
	jsonKey  = []byte("json")
)

// tables are a log's buckets within one transaction.
type tables struct {
	records   *bolt.Bucket // position → a bucket with the JSON; its sequence is the last position
	summaries *bolt.Bucket // position → summary; its sequence is their number
	ids       *bolt.Bucket // digest of the id → position
	index     *bolt.Bucket // term, position
	times     *bolt.Bucket // time, position
	agents    *bolt.Bucket // agent's term → revision
	changes   *bolt.Bucket // revision → agent
}

func (l *Log) bucketName(part string) []byte { return []byte(l.name + "/" + part) }

func (l *Log) tables(tx *bolt.Tx) tables {
	open := func(part string) *bolt.Bucket { return tx.Bucket(l.bucketName(part)) }
	return tables{
		records: open("records"), summaries: open("entries"), ids: open("ids"), index: open("index"),
		times: open("times"), agents: open("agents"), changes: open("changes"),
	}
}

func (l *Log) read(f func(tables) error) error {
	return l.store.view(func(tx *bolt.Tx) error { return f(l.tables(tx)) })
}

func (l *Log) write(f func(tables) error) error {
	return l.store.commits.do(func(tx *bolt.Tx) error { return f(l.tables(tx)) })
}

// Add stores the records whose ids are new.
func (l *Log) Add(_ context.Context, records []contract.Record) error {
	return l.write(func(t tables) error {
		for _, record := range records {
			if t.ids.Get(idKey(record.ID)) != nil {
				continue
			}
			if err := t.add(record); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t tables) add(record contract.Record) error {
	next, err := t.records.NextSequence()
	if err != nil {
		return err
	}
	position := number(next)
	// Records that shared a leaf would be written again with each new neighbour.
	own, err := t.records.CreateBucket(position)
	if err != nil {
		return err
	}
	for _, term := range record.Terms() {
		if err := t.index.Put(indexKey(term, next), nil); err != nil {
			return err
		}
	}
	return errors.Join(
		own.Put(jsonKey, record.JSON),
		t.putSummary(position, record.Summary),
		t.summaries.SetSequence(t.summaries.Sequence()+1),
		t.ids.Put(idKey(record.ID), position),
		t.times.Put(slices.Concat(instant(record.Time), position), nil),
		t.revise(record.Agent),
	)
}

// Remove deletes the summaries' records.
func (l *Log) Remove(_ context.Context, summaries []contract.Summary) error {
	if len(summaries) == 0 {
		return nil
	}
	return l.write(func(t tables) error {
		for _, summary := range summaries {
			if t.summaries.Get(number(summary.Position)) == nil {
				continue
			}
			if err := t.remove(summary); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t tables) remove(summary contract.Summary) error {
	position := number(summary.Position)
	for _, term := range summary.Terms() {
		if err := t.index.Delete(indexKey(term, summary.Position)); err != nil {
			return err
		}
	}
	return errors.Join(
		t.records.DeleteBucket(position),
		t.summaries.Delete(position),
		t.summaries.SetSequence(t.summaries.Sequence()-1),
		t.ids.Delete(idKey(summary.ID)),
		t.times.Delete(slices.Concat(instant(summary.Time), position)),
		t.revise(summary.Agent),
	)
}

// Label sets or clears a summary's label.
func (l *Log) Label(_ context.Context, summary contract.Summary, label feedback.Label) error {
	summary.Label = label
	return l.write(func(t tables) error {
		position := number(summary.Position)
		if t.summaries.Get(position) == nil {
			return feedback.ErrNotFound
		}
		return errors.Join(t.putSummary(position, summary), t.revise(summary.Agent))
	})
}

// Amend stores the summaries' briefs.
func (l *Log) Amend(_ context.Context, summaries []contract.Summary) error {
	return l.write(func(t tables) error {
		for _, amended := range summaries {
			position := number(amended.Position)
			if t.summaries.Get(position) == nil {
				continue
			}
			// Its label may have changed since it was read.
			summary, err := t.summary(position)
			summary.Brief = amended.Brief
			if err := errors.Join(err, t.putSummary(position, summary)); err != nil {
				return err
			}
		}
		return nil
	})
}

// revise gives an agent a new revision, or none once its last record is gone.
func (t tables) revise(agent string) error {
	term := []byte(contract.AgentTerm(agent))
	if old := t.agents.Get(term); old != nil {
		if err := t.changes.Delete(old); err != nil {
			return err
		}
	}
	if first, _ := t.index.Cursor().Seek(term); !bytes.HasPrefix(first, term) {
		return t.agents.Delete(term)
	}
	revision, err := t.changes.NextSequence()
	return errors.Join(err, t.agents.Put(term, number(revision)), t.changes.Put(number(revision), []byte(agent)))
}

// Revisions maps the agents whose records changed last to their revisions.
func (l *Log) Revisions(_ context.Context, limit int) (map[string]uint64, error) {
	revisions := map[string]uint64{}
	return revisions, l.read(func(t tables) error {
		cursor := t.changes.Cursor()
		for key, agent := cursor.Last(); key != nil && len(revisions) < limit; key, agent = cursor.Prev() {
			revisions[string(agent)] = binary.BigEndian.Uint64(key)
		}
		return nil
	})
}

// Scan reads summaries from one index.
func (l *Log) Scan(_ context.Context, span contract.Span) (summaries []contract.Summary, err error) {
	err = l.read(func(t tables) error {
		if span.Term == contract.Everything && !span.NewestFirst {
			// The summaries are in this order themselves, which spares a search for each.
			rows := t.summaries.Cursor()
			for key, data := rows.Seek(number(span.After + 1)); key != nil && len(summaries) < span.Limit; key, data = rows.Next() {
				summary, err := decodeSummary(key, data)
				if summaries = append(summaries, summary); err != nil {
					return err
				}
			}
			return nil
		}
		key, step := seek(t.index.Cursor(), span)
		for ; bytes.HasPrefix(key, []byte(span.Term)) && len(summaries) < span.Limit; key, _ = step() {
			summary, err := t.summary(key[len(span.Term):])
			if err != nil {
				return err
			}
			summaries = append(summaries, summary)
		}
		return nil
	})
	return summaries, err
}

// seek returns a span's first key and the way to the ones that follow.
func seek(cursor *bolt.Cursor, span contract.Span) (first []byte, step func() (key, value []byte)) {
	if !span.NewestFirst {
		first, _ = cursor.Seek(indexKey(span.Term, span.After+1))
		return first, cursor.Next
	}
	if span.After == 0 {
		span.After = math.MaxUint64
	}
	if past, _ := cursor.Seek(indexKey(span.Term, span.After)); past == nil {
		first, _ = cursor.Last()
	} else {
		first, _ = cursor.Prev()
	}
	return first, cursor.Prev
}

// Before returns the oldest summaries whose time is earlier than cutoff.
func (l *Log) Before(_ context.Context, cutoff time.Time, limit int) (summaries []contract.Summary, err error) {
	end := instant(cutoff)
	err = l.read(func(t tables) error {
		cursor := t.times.Cursor()
		for key, _ := cursor.First(); key != nil && bytes.Compare(key, end) < 0 && len(summaries) < limit; key, _ = cursor.Next() {
			summary, err := t.summary(key[len(end):])
			if err != nil {
				return err
			}
			summaries = append(summaries, summary)
		}
		return nil
	})
	return summaries, err
}

// Find returns the summary with the given id.
func (l *Log) Find(_ context.Context, id string) (summary contract.Summary, err error) {
	err = l.read(func(t tables) error {
		position := t.ids.Get(idKey(id))
		if position == nil {
			return feedback.ErrNotFound
		}
		summary, err = t.summary(position)
		return err
	})
	return summary, err
}

// Load fetches the summaries' records.
func (l *Log) Load(_ context.Context, summaries []contract.Summary) (records []contract.Record, err error) {
	err = l.read(func(t tables) error {
		for _, summary := range summaries {
			if own := t.records.Bucket(number(summary.Position)); own != nil {
				records = append(records, contract.Record{Summary: summary, JSON: bytes.Clone(own.Get(jsonKey))})
			}
		}
		return nil
	})
	return records, err
}

// Count is the number of records.
func (l *Log) Count(context.Context) (count int, err error) {
	err = l.read(func(t tables) error {
		count = int(t.summaries.Sequence())
		return nil
	})
	return count, err
}

func (t tables) summary(position []byte) (contract.Summary, error) {
	return decodeSummary(position, t.summaries.Get(position))
}

// decodeSummary uses the newer JSON package, which is three times as fast.
func decodeSummary(position, data []byte) (contract.Summary, error) {
	summary := contract.Summary{Position: binary.BigEndian.Uint64(position)}
	if err := jsonv2.Unmarshal(data, &summary); err != nil {
		return summary, fmt.Errorf("summary %d is damaged: %w", summary.Position, err)
	}
	return summary, nil
}

func (t tables) putSummary(position []byte, summary contract.Summary) error {
	data, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	return t.summaries.Put(position, data)
}

func idKey(id string) []byte { return []byte(contract.NewTerm("id", id)) }

func indexKey(term contract.Term, position uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(term), position)
}
