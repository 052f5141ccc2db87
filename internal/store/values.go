package store

import (
	"context"
	"fmt"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Value is something to know about a conversation in a later request.
type Value struct {
	Key string
	// Conversation and Customer are optional, and let Erase find the memory.
	Conversation string
	Customer     string
	Data         []byte
	TTL          time.Duration
}

func (m Value) value() (contract.Value, error) {
	if m.Key == "" || m.TTL <= 0 {
		return contract.Value{}, fmt.Errorf("%w: a memory needs a key and a positive TTL", ErrInvalid)
	}
	return contract.Value{Data: m.Data, TTL: m.TTL, Owners: contract.Owners(m.Conversation, m.Customer)}, nil
}

// Put keeps a memory for its TTL, replacing any under the same key. It
// fails while Redis is down.
func (s *Store) Put(ctx context.Context, memory Value) error {
	value, err := memory.value()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Put(ctx, valueKey(memory.Key), value)
}

// Update is Put with data that is worked out from the current data, atomically across gateways.
// revise gets nil when there is none, returns nil to change nothing, and may be called several times.
func (s *Store) Update(ctx context.Context, memory Value, revise func(current []byte) ([]byte, error)) error {
	value, err := memory.value()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Update(ctx, valueKey(memory.Key), func(current []byte) (_ *contract.Value, err error) {
		if value.Data, err = revise(current); err != nil || value.Data == nil {
			return nil, err
		}
		return &value, nil
	})
}

// Fetch returns a memory that has not expired, with whatever this gateway has postponed of it.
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

// Extend adds items to the list that memory names, in place of its Data, if that list has from least to most
// already. It returns the index of the first. The whole list then lasts for the TTL, and is erased with any of its owners.
func (s *Store) Extend(ctx context.Context, memory Value, items [][]byte, least, most int) (at int, extended bool, err error) {
	value, err := memory.value()
	if err != nil {
		return 0, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Extend(ctx, listKey(memory.Key), contract.Extension{Items: items, Least: least, Most: most, TTL: value.TTL, Owners: value.Owners})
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
