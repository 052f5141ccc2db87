package store

import (
	"context"
	"fmt"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Memory is something to know about a conversation in a later request.
type Memory struct {
	Key string
	// Conversation and Customer are optional, and let Erase find the memory.
	Conversation string
	Customer     string
	Data         []byte
	TTL          time.Duration
}

func (m Memory) value() (contract.Value, error) {
	if m.Key == "" || m.TTL <= 0 {
		return contract.Value{}, fmt.Errorf("%w: a memory needs a key and a positive TTL", ErrInvalid)
	}
	return contract.Value{Data: m.Data, TTL: m.TTL, Owners: contract.Owners(m.Conversation, m.Customer)}, nil
}

// Remember keeps a memory for its TTL, replacing any under the same key. It
// fails while Redis is down.
func (s *Store) Remember(ctx context.Context, memory Memory) error {
	value, err := memory.value()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Put(ctx, memoryKey(memory.Key), value)
}

// Revise is Remember with data that is worked out from the current data, atomically across gateways.
// revise gets nil when there is none, returns nil to change nothing, and may be called several times.
func (s *Store) Revise(ctx context.Context, memory Memory, revise func(current []byte) ([]byte, error)) error {
	value, err := memory.value()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Update(ctx, memoryKey(memory.Key), func(current []byte) (_ *contract.Value, err error) {
		if value.Data, err = revise(current); err != nil || value.Data == nil {
			return nil, err
		}
		return &value, nil
	})
}

// Recall returns a memory that has not expired.
func (s *Store) Recall(ctx context.Context, key string) (data []byte, found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Fetch(ctx, memoryKey(key))
}

func memoryKey(key string) contract.Term { return contract.NewTerm("memory", key) }
