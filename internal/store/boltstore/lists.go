package boltstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// A list is a value that gives it its expiry and its owners, and a bucket beside the books with a row for each item.
// In schema 2 the value held the items, each after its length. Any that it still holds come first.

func itemsIn(data []byte) (items [][]byte) {
	for {
		size, width := binary.Uvarint(data)
		if width <= 0 || size > uint64(len(data)-width) {
			return items
		}
		end := width + int(size)
		items, data = append(items, data[width:end]), data[end:]
	}
}

// Extend implements contract.Values.
func (s *Store) Extend(_ context.Context, key contract.Term, e contract.Extension) (at int, extended bool, err error) {
	err = s.commits.do(func(tx *bolt.Tx) error {
		list, live := contract.Value{TTL: e.TTL, Owners: slices.Clone(e.Owners)}, false
		if list.Data, live = liveData(tx, []byte(key)); live {
			former, _ := getValue(tx, []byte(key))
			list.TTL = max(e.TTL, time.Until(former.expires()))
			for owner := range slices.Chunk(former.owners, len(key)) {
				list.Owners = append(list.Owners, contract.Term(owner))
			}
			list.Owners = slices.Compact(slices.Sorted(slices.Values(list.Owners)))
		}
		if at = len(itemsIn(list.Data)); liveBook(tx, key) != nil {
			at += int(liveBook(tx, key).Sequence())
		}
		// A row counts its owners in one byte.
		if extended = e.Least <= at && at <= e.Most && len(list.Owners) <= math.MaxUint8; !extended {
			return nil
		} else if !live {
			if err := deleteValue(tx, []byte(key)); err != nil {
				return err
			}
		}
		rows, err := tx.Bucket(booksBucket).CreateBucketIfNotExists([]byte(key))
		if err != nil {
			return err
		}
		for _, item := range e.Items {
			next, _ := rows.NextSequence() // Put would fail too
			err = errors.Join(err, rows.Put(number(next), item))
		}
		return errors.Join(err, putValue(tx, []byte(key), list))
	})
	return at, extended && err == nil, err
}

// Items implements contract.Values.
func (s *Store) Items(_ context.Context, key contract.Term, n int) (items [][]byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		data, _ := liveData(tx, []byte(key))
		if items = itemsIn(data); liveBook(tx, key) == nil {
			return nil
		}
		return liveBook(tx, key).ForEach(func(_, item []byte) error {
			items = append(items, bytes.Clone(item))
			return nil
		})
	})
	return items[:min(n, len(items))], err
}
