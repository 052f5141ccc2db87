// Package store keeps the records of penalties, faults and actions, the ledger of delivered calls, and
// expiring values such as conversation memory, in an embedded file or in Redis.
// Both behave alike, but only Redis can be shared by several gateways.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/redisstore"
)

var (
	// ErrLocked reports that another process is using the data directory.
	ErrLocked = boltstore.ErrLocked
	// ErrInvalid marks an error as the caller's, such as a cursor that no page gave.
	ErrInvalid = errors.New("invalid request")
)

// requestTimeout bounds each call that a customer waits for.
const requestTimeout = time.Second

// Options says where a store lives and how much it keeps.
type Options struct {
	// Dir is the folder of the embedded store, or of the outbox when RedisURL is set. With
	// Redis it may be empty, and Append then fails while Redis is down.
	Dir string
	// RedisURL has the scheme redis or rediss, plus "+sentinel" or "+cluster".
	RedisURL string
	// RedisPassword and SentinelPassword override the URL's.
	RedisPassword    string
	SentinelPassword string
	// MaxAge and MaxCount bound the records of all agents together. Zero is no bound.
	MaxAge   time.Duration
	MaxCount int
	// ScanBudget is how many of an index's summaries one page may read, when a filter passes few. Zero is 5,000.
	ScanBudget int
	// Logger may be nil.
	Logger *slog.Logger
}

// Store is an open store. It is safe for concurrent use.
type Store struct {
	options Options
	// backend is the one in use. backends also has the embedded store beside Redis, for its outbox and what it kept before.
	backend  *backend
	backends []*backend
	disk     *boltstore.Store  // nil with Redis and no Dir
	redis    *redisstore.Store // nil without RedisURL
	// Each kind of record is kept apart, so that only penalties teach, and no kind pushes out another.
	penalties, faults, actions collection
	// writer names this process in the summaries that it adds.
	writer      string
	lessons     *lessonCache
	withdrawals withdrawalQueue
	backlog     *backlog
	// carried has the accounts whose counts of schema 1 are known to be in the ledger.
	carried *lru.Cache[Account, struct{}]
	// chats wait to be attributed to their customers, and attributed has those that have been.
	chats      chan Chat
	attributed *lru.Cache[contract.Term, struct{}]
	loss       lossWatch

	stop     context.CancelFunc
	workers  sync.WaitGroup
	closing  sync.Once
	closeErr error
}

// Open opens the embedded store, or Redis behind an outbox on disk. It succeeds
// while Redis is down, and migrates an older store. ctx bounds only the opening.
func Open(ctx context.Context, options Options) (*Store, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Dir == "" && options.RedisURL == "" {
		return nil, errors.New("a store needs a data directory or a Redis URL")
	}
	if options.MaxAge < 0 || options.MaxCount < 0 {
		return nil, errors.New("retention can't be negative: 0 keeps everything")
	}
	options.ScanBudget = cmp.Or(options.ScanBudget, defaultScanBudget)
	s := &Store{options: options, backlog: newBacklog(), writer: rand.Text()[:8]}
	s.carried, _ = lru.New[Account, struct{}](8192) // fails only for a size below 1
	s.attributed, _ = lru.New[contract.Term, struct{}](8192)
	s.chats = make(chan Chat, waitingChats)
	if err := s.connect(ctx); err != nil {
		return nil, errors.Join(err, s.disconnect())
	}
	s.lessons = newLessonCache(s.backend, s.waiting())
	s.refreshLessons(ctx)

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	for _, outbox := range s.outboxes() {
		s.workers.Go(func() { outbox.run(background) })
	}
	s.workers.Go(func() { every(background, lessonRefresh, s.refreshLessons) })
	s.workers.Go(func() { every(background, withdrawalRetry, s.retryWithdrawals) })
	s.workers.Go(func() { s.attributeChats(background) })
	s.workers.Go(func() { every(background, time.Second, func(ctx context.Context) { _ = s.CheckIntact(ctx) }) })
	s.workers.Go(func() { every(background, backlogRetry, s.deliverBacklog) })
	s.workers.Go(func() {
		s.maintain(background)
		every(background, retentionInterval, s.maintain)
	})
	return s, nil
}

func (s *Store) connect(ctx context.Context) (err error) {
	if s.options.Dir != "" {
		if s.disk, err = boltstore.Open(s.options.Dir); err != nil {
			return err
		}
		s.use(s.disk, s.disk.Outbox, s.disk.FaultOutbox, s.disk.ActionOutbox, s.disk.Log, s.disk.Faults, s.disk.Actions)
		if err := s.backend.migrate(ctx); err != nil {
			return err
		}
	}
	if s.options.RedisURL != "" {
		return s.connectRedis(ctx)
	}
	s.penalties.log, s.faults.log, s.actions.log = s.disk.Log, s.disk.Faults, s.disk.Actions
	if waiting := s.OutboxDepth(); waiting > 0 {
		s.options.Logger.Warn("penalties wait in the outbox for a Redis that is no longer configured", "waiting", waiting)
	}
	return nil
}

func (s *Store) use(kept contract.Backend, logs ...contract.Log) {
	s.backend = &backend{Backend: kept, logs: logs}
	s.backends = append(s.backends, s.backend)
}

func (s *Store) connectRedis(ctx context.Context) (err error) {
	config := redisstore.Config{URL: s.options.RedisURL, Password: s.options.RedisPassword, SentinelPassword: s.options.SentinelPassword}
	if s.redis, err = redisstore.New(config, s.options.Logger); err != nil {
		return err
	}
	s.use(s.redis, s.redis.Log, s.redis.Faults, s.redis.Actions)
	s.penalties.log, s.faults.log, s.actions.log = s.redis.Log, s.redis.Faults, s.redis.Actions
	if err := s.recallIdentity(ctx); err != nil {
		return err
	}
	err = s.Ping(ctx)
	if errors.Is(err, contract.ErrNewerSchema) || errors.Is(err, redisstore.ErrRefused) {
		return err
	}
	if err == nil {
		_ = s.backend.migrate(ctx) // After a failure, maintain reports it and tries again.
		_ = s.CheckIntact(ctx)     // It logs a loss, and is repeated every second.
	}
	if s.disk == nil {
		return nil
	}
	s.penalties.outbox = s.newOutbox(s.disk.Outbox, s.redis.Log, s.options.Logger, err == nil)
	// The other outboxes log nothing, since the penalties' outbox already reports an outage.
	s.faults.outbox = s.newOutbox(s.disk.FaultOutbox, s.redis.Faults, slog.New(slog.DiscardHandler), err == nil)
	s.actions.outbox = s.newOutbox(s.disk.ActionOutbox, s.redis.Actions, slog.New(slog.DiscardHandler), err == nil)
	if err != nil {
		s.penalties.outbox.warnOfOutage(err)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.redis.WarnOfDataLoss(ctx)
	return nil
}

func (s *Store) newOutbox(from contract.Log, to *redisstore.Log, logger *slog.Logger, reachable bool) *outbox {
	o := &outbox{redis: s.redis, disk: s.disk, from: from, to: to, logger: logger, wake: make(chan struct{}, 1)}
	o.direct.Store(reachable && depth(from) == 0)
	return o
}

func (s *Store) collections() []*collection {
	return []*collection{&s.penalties, &s.faults, &s.actions}
}

func (s *Store) outboxes() []*outbox {
	if s.penalties.outbox == nil {
		return nil
	}
	return []*outbox{s.penalties.outbox, s.faults.outbox, s.actions.outbox}
}

// waiting is the log of records on their way to Redis, or nil without one.
func (s *Store) waiting() contract.Log {
	if s.penalties.outbox == nil {
		return nil
	}
	return s.disk.Outbox
}

// Ping reports whether the store itself can be reached. With Redis down it
// fails, though Append still succeeds.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.backend.Ping(ctx)
}

// OutboxDepth is the number of penalties and actions on disk that wait for Redis.
func (s *Store) OutboxDepth() int {
	if s.disk == nil {
		return 0
	}
	return depth(s.disk.Outbox) + depth(s.disk.ActionOutbox)
}

// Close delivers the outbox for as long as ctx allows, and closes the store.
// Records that Redis did not take stay on disk for the next start, which is
// logged and is not an error.
func (s *Store) Close(ctx context.Context) error {
	s.closing.Do(func() {
		s.stop()
		s.workers.Wait()
		s.retryWithdrawals(ctx)
		for _, outbox := range s.outboxes() {
			outbox.finish(ctx)
		}
		s.deliverBacklog(ctx)
		s.closeErr = s.disconnect()
	})
	return s.closeErr
}

func (s *Store) disconnect() (err error) {
	if s.redis != nil {
		err = s.redis.Close()
	}
	if s.disk != nil {
		err = errors.Join(err, s.disk.Close())
	}
	return err
}

func every(ctx context.Context, interval time.Duration, work func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			work(ctx)
		case <-ctx.Done():
			return
		}
	}
}
