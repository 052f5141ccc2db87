package boltstore

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// itemsOf reads a list, which is a value that has each item after its length.
func itemsOf(data []byte) (items [][]byte) {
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
		list := contract.Value{TTL: e.TTL, Owners: slices.Clone(e.Owners)}
		list.Data, _ = liveData(tx, []byte(key))
		if former, found := getValue(tx, []byte(key)); found {
			list.TTL = max(e.TTL, time.Until(former.expires()))
			for owner := range slices.Chunk(former.owners, len(key)) {
				list.Owners = append(list.Owners, contract.Term(owner))
			}
			slices.Sort(list.Owners)
			list.Owners = slices.Compact(list.Owners)
		}
		at = len(itemsOf(list.Data))
		// A row counts its owners in one byte.
		if extended = e.Least <= at && at <= e.Most && len(list.Owners) <= math.MaxUint8; !extended {
			return nil
		}
		for _, item := range e.Items {
			list.Data = append(binary.AppendUvarint(list.Data, uint64(len(item))), item...)
		}
		return putValue(tx, []byte(key), list)
	})
	return at, extended && err == nil, err
}

// Items implements contract.Values.
func (s *Store) Items(ctx context.Context, key contract.Term, n int) ([][]byte, error) {
	data, _, err := s.Fetch(ctx, key)
	items := itemsOf(data)
	return items[:min(n, len(items))], err
}
