package boltstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

var (
	valuesBucket = []byte("values")        // key → expiry, number of owners, owners, data
	ownersBucket = []byte("values/owners") // owner, key
	expiryBucket = []byte("values/expiry") // expiry, key
)

const (
	instantSize = 8
	sweepBatch  = 1000
)

// value is a row of valuesBucket. It is valid only within its transaction.
type value struct {
	expiry []byte
	owners []byte
	data   []byte
}

func (v value) expires() time.Time { return time.UnixMicro(int64(binary.BigEndian.Uint64(v.expiry))) }

func getValue(tx *bolt.Tx, key []byte) (value, bool) {
	row := tx.Bucket(valuesBucket).Get(key)
	if row == nil {
		return value{}, false
	}
	expiry, owners, rest := row[:instantSize], int(row[instantSize]), row[instantSize+1:]
	return value{expiry: expiry, owners: rest[:owners*len(key)], data: rest[owners*len(key):]}, true
}

func liveData(tx *bolt.Tx, key []byte) ([]byte, bool) {
	v, found := getValue(tx, key)
	if !found || bytes.Compare(v.expiry, instant(time.Now())) <= 0 {
		return nil, false
	}
	return bytes.Clone(v.data), true
}

func putValue(tx *bolt.Tx, key []byte, v contract.Value) error {
	if err := unlistValue(tx, key); err != nil {
		return err
	}
	expiry := instant(time.Now().Add(v.TTL))
	head := slices.Concat(expiry, []byte{byte(len(v.Owners))})
	for _, owner := range v.Owners {
		head = append(head, owner...)
		if err := tx.Bucket(ownersBucket).Put(slices.Concat([]byte(owner), key), nil); err != nil {
			return err
		}
	}
	return errors.Join(
		tx.Bucket(valuesBucket).Put(key, slices.Concat(head, v.Data)),
		tx.Bucket(expiryBucket).Put(slices.Concat(expiry, key), nil),
	)
}

// deleteValue also removes the ledger's book that the value stands for, if there is one.
func deleteValue(tx *bolt.Tx, key []byte) error {
	if books := tx.Bucket(booksBucket); books.Bucket(key) != nil {
		if err := books.DeleteBucket(key); err != nil {
			return err
		}
	}
	return unlistValue(tx, key)
}

func unlistValue(tx *bolt.Tx, key []byte) error {
	v, found := getValue(tx, key)
	if !found {
		return nil
	}
	for owner := range slices.Chunk(v.owners, len(key)) {
		if err := tx.Bucket(ownersBucket).Delete(slices.Concat(owner, key)); err != nil {
			return err
		}
	}
	return errors.Join(
		tx.Bucket(expiryBucket).Delete(slices.Concat(v.expiry, key)),
		tx.Bucket(valuesBucket).Delete(key),
	)
}

// Put stores a value under its owners.
func (s *Store) Put(_ context.Context, key contract.Term, v contract.Value) error {
	return s.commits.do(func(tx *bolt.Tx) error { return putValue(tx, []byte(key), v) })
}

// Fetch returns a value that has not expired.
func (s *Store) Fetch(_ context.Context, key contract.Term) (data []byte, found bool, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		data, found = liveData(tx, []byte(key))
		return nil
	})
	return data, found, err
}

// Update replaces a value atomically. A change that changes nothing costs no fsync.
func (s *Store) Update(ctx context.Context, key contract.Term, change contract.Updater) error {
	current, _, err := s.Fetch(ctx, key)
	if err != nil {
		return err
	}
	if next, err := change(current); err != nil || next == nil {
		return err
	}
	return s.commits.do(func(tx *bolt.Tx) error {
		current, _ := liveData(tx, []byte(key))
		next, err := change(current)
		switch {
		case err != nil || next == nil:
			return err
		case len(next.Data) == 0:
			return deleteValue(tx, []byte(key))
		default:
			return putValue(tx, []byte(key), *next)
		}
	})
}

// Forget removes an owner's values.
func (s *Store) Forget(_ context.Context, owner contract.Term) (count int, err error) {
	err = s.commits.do(func(tx *bolt.Tx) error {
		var keys [][]byte
		cursor := tx.Bucket(ownersBucket).Cursor()
		for row, _ := cursor.Seek([]byte(owner)); bytes.HasPrefix(row, []byte(owner)); row, _ = cursor.Next() {
			keys = append(keys, bytes.Clone(row[len(owner):]))
		}
		count = len(keys)
		return deleteValues(tx, keys)
	})
	return count, err
}

// LastExpiry implements contract.Backend.
func (s *Store) LastExpiry(_ context.Context, start *regexp.Regexp) (last time.Time, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		return tx.Bucket(valuesBucket).ForEach(func(key, _ []byte) error {
			if v, _ := getValue(tx, key); start.Match(v.data) && v.expires().After(last) {
				last = v.expires()
			}
			return nil
		})
	})
	return last, err
}

// Sweep removes the values that have expired.
func (s *Store) Sweep(ctx context.Context) error {
	for ctx.Err() == nil {
		var due bool
		err := s.view(func(tx *bolt.Tx) error {
			due = len(expiredKeys(tx, 1)) > 0
			return nil
		})
		if err != nil || !due {
			return err
		}
		if err := s.commits.do(func(tx *bolt.Tx) error { return deleteValues(tx, expiredKeys(tx, sweepBatch)) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func expiredKeys(tx *bolt.Tx, limit int) [][]byte {
	var keys [][]byte
	now := instant(time.Now())
	cursor := tx.Bucket(expiryBucket).Cursor()
	for row, _ := cursor.First(); row != nil && bytes.Compare(row, now) < 0 && len(keys) < limit; row, _ = cursor.Next() {
		keys = append(keys, bytes.Clone(row[instantSize:]))
	}
	return keys
}

func deleteValues(tx *bolt.Tx, keys [][]byte) error {
	for _, key := range keys {
		if err := deleteValue(tx, key); err != nil {
			return err
		}
	}
	return nil
}
