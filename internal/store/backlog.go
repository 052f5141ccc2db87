package store

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	backlogBytes = 32 << 20
	backlogBatch = 256
	backlogRetry = 250 * time.Millisecond
	// catchUpTime is how long after a refused write other gateways may still be catching up.
	catchUpTime = 10 * time.Second
)

// Join combines a value with a later one under the same key.
type Join func(earlier, later []byte) ([]byte, error)

// postponed is a value that the store has yet to take. It is immutable.
type postponed struct {
	Value
	at   time.Time
	join Join
}

func (p *postponed) after(earlier []byte) ([]byte, error) {
	if earlier == nil || p.join == nil {
		return p.Data, nil
	}
	return p.join(earlier, p.Data)
}

func (p *postponed) size() int {
	const overhead = 400
	return overhead + len(p.Data)
}

// backlog keeps postponed values in this process. Past backlogBytes it drops the oldest, so that live conversations are kept.
type backlog struct {
	// delivering makes an erasure wait for a value that is being written, which it would otherwise miss.
	delivering sync.Mutex

	mu        sync.Mutex
	waiting   *simplelru.LRU[string, *postponed]
	bytes     int
	refusal   error
	refusedAt time.Time
}

func newBacklog() *backlog {
	b := &backlog{}
	b.waiting, _ = simplelru.NewLRU(math.MaxInt, func(_ string, p *postponed) { b.bytes -= p.size() }) // fails only for a size below 1
	return b
}

func (b *backlog) find(key string) *postponed {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p, found := b.waiting.Peek(key); found && time.Since(p.at) < p.TTL {
		return p
	}
	return nil
}

// oldest returns as many values as one commit of the embedded store takes.
func (b *backlog) oldest() (batch []*postponed) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := b.waiting.Values()
	return all[:min(len(all), backlogBatch)]
}

// remove takes p out of the backlog, unless a later value has replaced it.
func (b *backlog) remove(p *postponed) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if current, _ := b.waiting.Peek(p.Key); current == p {
		b.waiting.Remove(p.Key)
	}
}

func (b *backlog) forget(owner contract.Term) (count int) {
	b.delivering.Lock()
	defer b.delivering.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.waiting.Values() {
		if slices.Contains(contract.Owners(p.Conversation, p.Customer), owner) {
			b.waiting.Remove(p.Key)
			count++
		}
	}
	return count
}

func (b *backlog) refused(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusal, b.refusedAt = cause, time.Now()
}

// Postpone keeps a value that the store has refused, for this gateway's Fetch, until the store
// takes it. It is lost if the gateway stops first. With no join it replaces what its key has.
func (s *Store) Postpone(value Value, join Join, refusal error) error {
	s.backlog.refused(refusal)
	return s.backlog.add(value, join)
}

func (b *backlog) add(value Value, join Join) (err error) {
	if _, err := value.forBackend(); err != nil {
		return err
	}
	p := &postponed{value, time.Now(), join}
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, found := b.waiting.Peek(p.Key); found {
		if p.Data, err = p.after(earlier.Data); err != nil {
			return err
		}
		b.waiting.Remove(p.Key)
	}
	b.waiting.Add(p.Key, p)
	for b.bytes += p.size(); b.bytes > backlogBytes; {
		b.waiting.RemoveOldest()
	}
	return nil
}

// Refusal returns why the store has lately refused a value, or nil. After a refusal,
// the store may lack values that wait in another gateway's backlog.
func (s *Store) Refusal() error {
	s.backlog.mu.Lock()
	defer s.backlog.mu.Unlock()
	if time.Since(s.backlog.refusedAt) < catchUpTime {
		return s.backlog.refusal
	}
	return nil
}

// CheckWrites is like Refusal, but also tries a write to Redis, which may have refused only other gateways so far.
func (s *Store) CheckWrites(ctx context.Context) error {
	if err := s.Refusal(); err != nil || s.redis == nil {
		return err
	}
	return s.Put(ctx, Value{Key: "probe", Data: []byte("probe"), TTL: time.Second})
}

func (s *Store) deliverBacklog(ctx context.Context) {
	for s.deliverOldest(ctx) {
	}
}

func (s *Store) deliverOldest(ctx context.Context) (more bool) {
	s.backlog.delivering.Lock()
	defer s.backlog.delivering.Unlock()
	batch := s.backlog.oldest()
	if len(batch) == 0 || ctx.Err() != nil {
		return false
	}
	// Values that are written together share one disk sync.
	var writers sync.WaitGroup
	var refused atomic.Bool
	for _, p := range batch {
		writers.Go(func() {
			if err := s.deliver(ctx, p); err != nil {
				refused.Store(true)
				s.backlog.refused(err)
			} else {
				s.backlog.remove(p)
			}
		})
	}
	writers.Wait()
	return !refused.Load() && len(batch) == backlogBatch
}

// deliver writes a postponed value, unless it expired or was erased at another gateway while it waited.
func (s *Store) deliver(ctx context.Context, p *postponed) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	value := p.Value
	if value.TTL -= time.Since(p.at); value.TTL <= 0 {
		return nil
	}
	if s.redis != nil {
		erased, err := s.redis.Erased(ctx, []contract.Summary{{Time: p.at, Conversation: p.Conversation, Customer: p.Customer}})
		if err != nil || erased[0] {
			return err
		}
	}
	return s.Update(ctx, value, func(current []byte) ([]byte, error) {
		data, _ := p.after(current) // A value that can't be joined is dropped, so that it doesn't block the rest.
		return data, nil
	})
}
