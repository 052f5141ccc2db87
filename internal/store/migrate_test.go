package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// testStore is an empty store of one kind. These tests imitate old data in it, and test/compat opens the real thing.
type testStore struct {
	options Options
	// setSchema changes the stored version while the store is closed.
	setSchema func(version string)
	// connect opens the backend without migrating it.
	connect func() (contract.Backend, contract.Log)
}

func TestMigrationOfTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	testMigration(t, func(t *testing.T) testStore {
		dir := t.TempDir()
		return testStore{
			options: Options{Dir: dir},
			setSchema: func(version string) {
				db, err := bolt.Open(filepath.Join(dir, boltstore.FileName), 0o600, nil)
				require.NoError(t, err)
				require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("schema"), []byte(version)) }))
				require.NoError(t, db.Close())
			},
			connect: func() (contract.Backend, contract.Log) {
				disk, err := boltstore.Open(dir)
				require.NoError(t, err)
				t.Cleanup(func() { assert.NoError(t, disk.Close()) })
				return disk, disk.Log
			},
		}
	})
}

func testMigration(t *testing.T, empty func(*testing.T) testStore) {
	t.Run("a new store makes no reads for old counts", func(t *testing.T) {
		assert.Zero(t, readsToCount(t, empty(t).open(t)))
	})
	t.Run("nor does a store that began at version 2", func(t *testing.T) {
		old := empty(t)
		s := old.open(t)
		require.NoError(t, s.Put(t.Context(), Value{Key: "k", Data: []byte(`{"schema":2,"detour":{"keep":1}}`), TTL: time.Hour}))
		require.NoError(t, s.Close(t.Context()))
		old.setSchema("2")
		assert.Zero(t, readsToCount(t, old.open(t)))
	})
	for _, version := range []string{"1", "2"} {
		t.Run("data of version 1 is migrated in a store marked "+version, func(t *testing.T) {
			old := empty(t)
			old.fillAsVersion1(t, version, time.Hour)
			require.NoError(t, old.open(t).Close(t.Context()))
			s := old.open(t)
			requireMigrated(t, s.backend)
			granted, err := s.Reserve(t.Context(), oneCallADay("#C1"))
			require.NoError(t, err)
			assert.False(t, granted, "c1's old count is found")
			assert.Equal(t, 4, readsToCount(t, s), "c2 and C2, each with and without #")
		})
	}
	t.Run("the reads end when the old counts expire", func(t *testing.T) {
		const life = 2 * time.Second
		old := empty(t)
		old.fillAsVersion1(t, "1", life)
		s := old.open(t)
		time.Sleep(life + 100*time.Millisecond)
		assert.Zero(t, readsToCount(t, s))
	})
	for _, step := range []string{"Amend", "Put", "MarkCurrent"} {
		t.Run("two gateways finish a migration that stopped at "+step, func(t *testing.T) {
			old := empty(t)
			old.fillAsVersion1(t, "1", time.Hour)
			kept, log := old.connect()
			failing := failingAt{kept, step}
			interrupted := &backend{Backend: failing, logs: []contract.Log{failing}}
			require.ErrorIs(t, interrupted.migrate(t.Context()), errInterrupted)
			assert.NotEmpty(t, interrupted.v1Keys(oneCallADay("c1").Account), "old counts are still looked for")

			gateways := []*backend{{Backend: kept, logs: []contract.Log{log}}, {Backend: kept, logs: []contract.Log{log}}}
			var starting sync.WaitGroup
			for _, gateway := range gateways {
				starting.Go(func() { assert.NoError(t, gateway.migrate(t.Context())) })
			}
			starting.Wait()
			for _, gateway := range gateways {
				requireMigrated(t, gateway)
			}
		})
	}
}

func (ts testStore) open(t *testing.T) *Store {
	s, err := Open(t.Context(), ts.options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close(context.WithoutCancel(t.Context()))) })
	return s
}

// oldRecords is more than one batch of the migration.
const oldRecords = removeBatch + 1

// fillAsVersion1 leaves summaries without briefs, one more whose record is damaged, and a count of one call for c1.
func (ts testStore) fillAsVersion1(t *testing.T, version string, countLife time.Duration) {
	s := ts.open(t)
	records := []contract.Record{{Summary: contract.Summary{ID: "damaged", Agent: feedback.DefaultAgent, Time: time.Now()}, JSON: []byte("{")}}
	for range oldRecords {
		record, err := new(Store).encodePenalty(feedback.Penalty{Action: "block", Enforced: true, Reason: "unverified"})
		require.NoError(t, err)
		record.Brief = contract.Brief{}
		records = append(records, record)
	}
	require.NoError(t, s.backend.Add(t.Context(), records))
	count := fmt.Appendf(nil, `{"daily":{"keep":%d,"claims":[{"id":"a","call":"b","amount":"0","at":%q}]}}`, countLife, time.Now().Format(time.RFC3339))
	require.NoError(t, s.backend.Put(t.Context(), contract.NewTerm("ledger", "c1"), contract.Value{Data: count, TTL: countLife}))
	require.NoError(t, s.Close(t.Context()))
	ts.setSchema(version)
}

func requireMigrated(t *testing.T, b *backend) {
	t.Helper()
	outdated, err := b.Outdated(t.Context())
	require.NoError(t, err)
	assert.False(t, outdated)
	assert.WithinDuration(t, time.Now().Add(time.Hour), *b.v1CountsEnd.Load(), time.Minute)
	summaries, err := b.Scan(t.Context(), contract.Span{Term: contract.Everything, Limit: 2 * oldRecords})
	require.NoError(t, err)
	require.Len(t, summaries, 1+oldRecords)
	for _, summary := range summaries[1:] {
		require.Equal(t, contract.Brief{Outcome: feedback.OutcomeBlocked, Action: "block", Enforced: true, Reason: "unverified"}, summary.Brief)
	}
}

func oneCallADay(customer string) Reservation {
	return Reservation{
		Account: Account{Kind: Customer, Subject: customer, Limit: "daily"}, Choices: [][]Entry{{{ID: "1"}}}, Allowance: Allowance{Window: 24 * time.Hour, MaxCalls: new(1)},
	}
}

// readsToCount returns how many values the store reads to count a new customer's call.
func readsToCount(t *testing.T, s *Store) int {
	s.stop()
	s.workers.Wait() // They use the backend that is replaced here.
	counting := &countingReads{Backend: s.backend.Backend}
	s.backend.Backend = counting
	reservation := oneCallADay("c2")
	granted, err := s.Reserve(t.Context(), reservation)
	require.NoError(t, err)
	require.True(t, granted)
	return int(counting.reads.Load())
}

type countingReads struct {
	contract.Backend
	reads atomic.Int32
}

func (c *countingReads) Fetch(ctx context.Context, key contract.Term) ([]byte, bool, error) {
	c.reads.Add(1)
	return c.Backend.Fetch(ctx, key)
}

var errInterrupted = errors.New("interrupted")

// failingAt is a backend that fails one kind of write.
type failingAt struct {
	contract.Backend
	step string
}

func (f failingAt) Amend(ctx context.Context, summaries []contract.Summary) error {
	if f.step == "Amend" {
		return errors.Join(f.Backend.Amend(ctx, summaries[:len(summaries)/2]), errInterrupted)
	}
	return f.Backend.Amend(ctx, summaries)
}

func (f failingAt) Put(ctx context.Context, key contract.Term, value contract.Value) error {
	if f.step == "Put" {
		return errInterrupted
	}
	return f.Backend.Put(ctx, key, value)
}

func (f failingAt) MarkCurrent(ctx context.Context) error {
	if f.step == "MarkCurrent" {
		return errInterrupted
	}
	return f.Backend.MarkCurrent(ctx)
}
