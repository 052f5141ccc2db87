package store

import (
	"context"
	"fmt"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Value is data that a later request needs, such as a conversation's memory.
type Value struct {
	Key string
	// Conversation and Customer are optional, and let Erase find the value.
	Conversation string
	Customer     string
	Data         []byte
	TTL          time.Duration
}

func (v Value) forBackend() (contract.Value, error) {
	if v.Key == "" || v.TTL <= 0 {
		return contract.Value{}, fmt.Errorf("%w: a value needs a key and a positive TTL", ErrInvalid)
	}
	return contract.Value{Data: v.Data, TTL: v.TTL, Owners: contract.Owners(v.Conversation, v.Customer)}, nil
}

// Put keeps a value for its TTL, replacing any under the same key. It
// fails while Redis is down.
func (s *Store) Put(ctx context.Context, value Value) error {
	stored, err := value.forBackend()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Put(ctx, valueKey(value.Key), stored)
}

// Update is Put with data that is worked out from the current data, atomically across gateways.
// change gets nil when there is none, returns nil to change nothing, and may be called several times.
func (s *Store) Update(ctx context.Context, value Value, change func(current []byte) ([]byte, error)) error {
	stored, err := value.forBackend()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Update(ctx, valueKey(value.Key), func(current []byte) (_ *contract.Value, err error) {
		if stored.Data, err = change(current); err != nil || stored.Data == nil {
			return nil, err
		}
		return &stored, nil
	})
}

// Fetch returns a value that has not expired, with whatever this gateway has postponed of it.
func (s *Store) Fetch(ctx context.Context, key string) (data []byte, found bool, err error) {
	waiting := s.backlog.find(key)
	if waiting != nil && waiting.join == nil {
		return waiting.Data, true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if data, found, err = s.backend.Fetch(ctx, valueKey(key)); err != nil || waiting == nil {
		return data, found, err
	}
	data, err = waiting.after(data)
	return data, err == nil, err
}

// Extend adds items to the list under the value's key, if its length is from least to most. It ignores the value's Data,
// and returns the index of the first new item. The whole list then lasts for the TTL, and is erased with any of its owners.
func (s *Store) Extend(ctx context.Context, value Value, items [][]byte, least, most int) (at int, extended bool, err error) {
	stored, err := value.forBackend()
	if err != nil {
		return 0, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Extend(ctx, listKey(value.Key), contract.Extension{Items: items, Least: least, Most: most, TTL: stored.TTL, Owners: stored.Owners})
}

// Items returns the first n items of a list, or as many as it has.
func (s *Store) Items(ctx context.Context, key string, n int) ([][]byte, error) {
	if n <= 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Items(ctx, listKey(key), n)
}

func listKey(key string) contract.Term { return contract.NewTerm("list", key) }

func valueKey(key string) contract.Term { return contract.NewTerm("memory", key) }
