package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/redisstore"
)

const (
	// directTimeout is the longest that a blocked turn waits for Redis before it turns to the
	// disk. Later blocks don't wait at all until Redis answers within promptPing.
	directTimeout = 150 * time.Millisecond
	promptPing    = directTimeout / 4

	deliveryBatch   = 100
	deliveryBytes   = 4 << 20
	deliveryTimeout = 30 * time.Second
	deliveryRetry   = 250 * time.Millisecond
	// warningInterval spaces the warnings during a long outage.
	warningInterval = time.Minute
	scrubInterval   = time.Minute
)

// outbox stands in front of Redis. It writes records straight through while
// Redis is well, and to disk while it isn't. Redis ignores an id that it has
// seen, so a record sent twice, by a retry or after a crash, appears once.
type outbox struct {
	redis  *redisstore.Store
	disk   *boltstore.Store
	logger *slog.Logger
	// Records wait in from, on the disk, for to, in Redis.
	from contract.Log
	to   *redisstore.Log

	// direct is set while Redis is prompt.
	direct atomic.Bool
	wake   chan struct{}
	// warned is when run last warned, or zero outside an outage.
	warned time.Time
	// needsScrub is set when records have left the outbox since it was scrubbed.
	needsScrub atomic.Bool
	scrubbed   time.Time
}

func (o *outbox) add(ctx context.Context, records []contract.Record) error {
	// Records may have reached the disk after catchUp last found it empty.
	if o.direct.Load() && depth(o.from) == 0 {
		if o.send(ctx, records, directTimeout) == nil {
			return nil
		}
		o.direct.Store(false)
	}
	diskErr := o.from.Add(ctx, records)
	select {
	case o.wake <- struct{}{}:
	default:
	}
	if diskErr == nil {
		return nil
	}
	o.logger.Error("the outbox can't be written, so only Redis can take penalties", "error", diskErr)
	if err := o.send(ctx, records, requestTimeout); err != nil {
		return errors.Join(diskErr, err)
	}
	return nil
}

func (o *outbox) send(ctx context.Context, records []contract.Record, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return o.to.Add(ctx, records)
}

// run delivers what waits on disk until ctx ends.
func (o *outbox) run(ctx context.Context) {
	ticker := time.NewTicker(deliveryRetry)
	defer ticker.Stop()
	for {
		wake := o.wake
		if err := o.catchUp(ctx); err != nil && ctx.Err() == nil {
			o.warnOfOutage(err)
			wake = nil // A Redis that is down isn't tried again for every block.
		}
		if o.needsScrub.Load() && time.Since(o.scrubbed) >= scrubInterval {
			o.scrub()
		}
		select {
		case <-wake:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// finish is the last delivery, after run has returned.
func (o *outbox) finish(ctx context.Context) {
	if depth(o.from) > 0 {
		if _, err := o.drain(ctx); err != nil {
			o.logger.Warn("penalties stay in the outbox until the next start", "waiting", depth(o.from), "error", err)
		}
	}
	if o.needsScrub.Load() {
		o.scrub()
	}
}

func (o *outbox) warnOfOutage(err error) {
	if time.Since(o.warned) >= warningInterval {
		o.warned = time.Now()
		o.logger.Warn("Redis is not taking penalties: they wait on disk", "waiting", depth(o.from), "error", err)
	}
}

// catchUp empties the outbox, and goes back to direct writes if Redis is prompt.
func (o *outbox) catchUp(ctx context.Context) error {
	if o.direct.Load() && depth(o.from) == 0 {
		return nil
	}
	roundTrip, err := o.drain(ctx)
	if err != nil {
		return err
	}
	o.direct.Store(roundTrip < promptPing)
	o.redis.WarnOfDataLoss(ctx)
	if !o.warned.IsZero() {
		o.warned = time.Time{}
		o.logger.Info("Redis is back, and has every penalty that waited")
	}
	return nil
}

// scrub overwrites the copies of delivered records, which an erasure at another
// gateway could not reach.
func (o *outbox) scrub() {
	o.needsScrub.Store(false)
	o.scrubbed = time.Now()
	if err := o.disk.Scrub(); err != nil {
		o.logger.Warn("delivered penalties may remain in the outbox's free space", "error", err)
	}
}

// drain delivers the outbox in order, and reports how quickly Redis answers.
func (o *outbox) drain(ctx context.Context) (roundTrip time.Duration, err error) {
	began := time.Now()
	pingCtx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	if err := o.redis.Ping(pingCtx); err != nil {
		return 0, err
	}
	roundTrip = time.Since(began)
	for more := true; more; {
		if more, err = o.deliverBatch(ctx); err != nil {
			return 0, err
		}
	}
	return roundTrip, nil
}

func (o *outbox) deliverBatch(ctx context.Context) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	waiting, err := o.from.Scan(ctx, contract.Span{Term: contract.Everything, Limit: deliveryBatch + 1})
	if err != nil || len(waiting) == 0 {
		return false, err
	}
	batch := fitting(waiting[:min(len(waiting), deliveryBatch)], deliveryBytes)
	records, err := o.from.Load(ctx, batch)
	if err != nil {
		return false, err
	}
	if err := o.deliver(ctx, records); err != nil {
		return false, err
	}
	if err := o.from.Remove(ctx, batch); err != nil {
		return false, fmt.Errorf("clear delivered penalties from the outbox: %w", err)
	}
	o.needsScrub.Store(true)
	return len(batch) < len(waiting), nil
}

// deliver sends the records that weren't erased while they waited. It looks
// again afterwards, for an erasure that ran in between.
func (o *outbox) deliver(ctx context.Context, records []contract.Record) error {
	records, err := o.dropErased(ctx, records)
	if err != nil {
		return err
	}
	if err := o.to.Add(ctx, records); err != nil {
		return err
	}
	_, err = o.dropErased(ctx, records)
	return err
}

// dropErased also removes them from Redis, which an earlier attempt may have reached.
func (o *outbox) dropErased(ctx context.Context, records []contract.Record) (kept []contract.Record, err error) {
	summaries := make([]contract.Summary, len(records))
	for i, record := range records {
		summaries[i] = record.Summary
	}
	covered, err := o.redis.Erased(ctx, summaries)
	if err != nil {
		return nil, err
	}
	var erased []contract.Summary
	for i, record := range records {
		if covered[i] {
			erased = append(erased, record.Summary)
		} else {
			kept = append(kept, record)
		}
	}
	return kept, o.to.Remove(ctx, erased)
}

func depth(waiting contract.Log) int {
	count, _ := waiting.Count(context.Background()) // Fails only once closed.
	return count
}
