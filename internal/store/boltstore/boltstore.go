// Package boltstore is the embedded store: one bbolt file with the
// records, the expiring values, the ledger and the outbox for Redis. Open it through
// package store.
package boltstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// FileName is the store's file in the data directory.
const FileName = "backstop.db"

// lockWait lets a restart outwait the last moments of the process before it.
const lockWait = time.Second

// ErrLocked reports that another process has the store open.
var ErrLocked = errors.New("another Backstop process is using this data directory")

var (
	metaBucket = []byte("meta")
	schemaKey  = []byte("schema")
)

// Store is the embedded store. Its own Log has the penalties.
type Store struct {
	*Log
	Faults, Actions *Log
	// The outboxes have the records of each kind that wait for Redis.
	Outbox, FaultOutbox, ActionOutbox *Log

	db      *bolt.DB
	file    *os.File
	commits *committer
	// readers is held by every read, so that Scrub can exclude them.
	readers sync.RWMutex
}

// Open opens the store in dir, creating both as needed.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	s := &Store{}
	s.Log = &Log{store: s, name: "penalties"}
	s.Outbox = &Log{store: s, name: "outbox"}
	s.Faults, s.FaultOutbox = &Log{store: s, name: "faults"}, &Log{store: s, name: "faults outbox"}
	s.Actions, s.ActionOutbox = &Log{store: s, name: "actions"}, &Log{store: s, name: "actions outbox"}

	path := filepath.Join(dir, FileName)
	err := inspect(path)
	if err == nil {
		s.db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout:      lockWait,
			FreelistType: bolt.FreelistMapType,
			// The list of free pages is rebuilt on opening, which spares writing it in every commit.
			NoFreelistSync: true,
			OpenFile: func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
				s.file, err = os.OpenFile(name, flag, mode)
				return s.file, err
			},
		})
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.db.Close())
	}
	s.commits = startCommitter(s.db)
	return s, nil
}

// prepare checks the schema, and creates the buckets of a new or an older file. It doesn't
// write to a current one, which therefore still opens on a full disk.
func (s *Store) prepare() error {
	stored, err := s.storedSchema()
	if err != nil {
		return err
	}
	if stored != "" {
		if older, err := contract.CheckSchema(stored); !older {
			return err
		}
	}
	return s.db.Update(func(tx *bolt.Tx) error {
		names := [][]byte{metaBucket, valuesBucket, ownersBucket, expiryBucket, booksBucket}
		for _, part := range logParts {
			for _, log := range []*Log{s.Log, s.Faults, s.Actions, s.Outbox, s.FaultOutbox, s.ActionOutbox} {
				names = append(names, log.bucketName(part))
			}
		}
		for _, name := range names {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		if stored != "" {
			return nil // An older file keeps its version until it has been migrated.
		}
		return putSchema(tx)
	})
}

// storedSchema returns "" for a new file.
func (s *Store) storedSchema() (stored string, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			stored = string(meta.Get(schemaKey))
		}
		return nil
	})
	return stored, err
}

func putSchema(tx *bolt.Tx) error {
	return tx.Bucket(metaBucket).Put(schemaKey, []byte(strconv.Itoa(contract.Schema)))
}

// Outdated implements contract.Backend.
func (s *Store) Outdated(context.Context) (bool, error) {
	stored, err := s.storedSchema()
	return stored != strconv.Itoa(contract.Schema), err
}

// MarkCurrent implements contract.Backend.
func (s *Store) MarkCurrent(context.Context) error { return s.commits.do(putSchema) }

// Ping reports whether the store takes writes. It touches the disk only after
// a write has failed.
func (s *Store) Ping(context.Context) error {
	if s.commits.refused.Load() {
		return s.probe()
	}
	return s.view(func(*bolt.Tx) error { return nil })
}

// probe writes as much as a large record, since a smaller write may fit in
// the gaps of a full disk's file.
func (s *Store) probe() error {
	key := []byte("probe")
	err := s.commits.do(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(key, make([]byte, 64<<10)) })
	if err != nil {
		return err
	}
	s.commits.refused.Store(false)
	return s.commits.do(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Delete(key) })
}

// Close finishes the writes under way and releases the directory.
func (s *Store) Close() error {
	s.commits.stop()
	return s.db.Close()
}

func (s *Store) view(read func(*bolt.Tx) error) error {
	s.readers.RLock()
	defer s.readers.RUnlock()
	return s.db.View(read)
}

// number encodes n so that keys sort by it.
func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func instant(t time.Time) []byte { return number(uint64(max(t.UnixMicro(), 0))) }
