package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/redisstore"
)

// v1CountsKey names a value that says when the last count of schema 1 expires, and that expires with it.
var v1CountsKey = contract.NewTerm("schema 1 counts")

// backend is the embedded store or Redis.
type backend struct {
	contract.Backend
	// logs has any outbox first, so that an erasure meets a record on its way to Redis in one place or the other.
	logs []contract.Log

	migrating sync.Mutex
	// v1CountsEnd is when the last count of schema 1 expires. It is nil until migrate has succeeded.
	v1CountsEnd atomic.Pointer[time.Time]
}

// mayHaveV1Counts reports whether it is worth looking for counts of schema 1.
func (b *backend) mayHaveV1Counts() bool {
	end := b.v1CountsEnd.Load()
	return end == nil || time.Now().Before(*end)
}

// migrate brings the backend to the current schema. Once it has succeeded, it costs nothing.
func (b *backend) migrate(ctx context.Context) error {
	b.migrating.Lock()
	defer b.migrating.Unlock()
	if b.v1CountsEnd.Load() != nil {
		return nil
	}
	outdated, err := b.Outdated(ctx)
	if err != nil {
		return err
	}
	if outdated {
		if err := b.upgrade(ctx); err != nil {
			return fmt.Errorf("migrate the store to schema %d: %w", contract.Schema, err)
		}
	}
	var end time.Time
	data, found, err := b.Fetch(ctx, v1CountsKey)
	if found {
		err = end.UnmarshalText(data)
	}
	if err == nil {
		b.v1CountsEnd.Store(&end)
	}
	return err
}

// upgrade treats schemas 1 and 2 alike, because the second release marked a store as 2 and left its data as it was.
// Every step can be repeated and the version changes last, so it may be interrupted, or run by two gateways at once.
func (b *backend) upgrade(ctx context.Context) error {
	for _, log := range b.logs {
		// A record that an older gateway left half written must be in the index to get its brief.
		if shared, ok := log.(*redisstore.Log); ok {
			if err := shared.Finish(ctx, 0); err != nil {
				return err
			}
		}
		err := walk(ctx, log, contract.Everything, func(summaries []contract.Summary) error { return addBriefs(ctx, log, summaries) })
		if err != nil {
			return err
		}
	}
	end, err := b.LastExpiry(ctx, v1CountStart)
	if left := time.Until(end); err == nil && left > 0 {
		err = b.Put(ctx, v1CountsKey, contract.Value{Data: []byte(end.Format(time.RFC3339Nano)), TTL: left})
	}
	if err != nil {
		return err
	}
	return b.MarkCurrent(ctx)
}

// addBriefs gives the summaries of schema 1 their briefs, and anonymous ones of schema 2 their openings.
// One whose record is missing or damaged stays without.
func addBriefs(ctx context.Context, log contract.Log, summaries []contract.Summary) error {
	summaries = slices.DeleteFunc(summaries, func(summary contract.Summary) bool {
		return summary.Outcome != "" && (summary.Customer != "" || summary.Conversation != "")
	})
	for len(summaries) > 0 {
		batch := fitting(summaries, deliveryBytes)
		records, err := log.Load(ctx, batch)
		if err != nil {
			return err
		}
		var amended []contract.Summary
		for _, record := range records {
			var penalty feedback.Penalty
			if json.Unmarshal(record.JSON, &penalty) == nil {
				record.Brief = briefOf(penalty)
				amended = append(amended, record.Summary)
			}
		}
		if err := log.Amend(ctx, amended); err != nil {
			return err
		}
		summaries = summaries[len(batch):]
	}
	return nil
}
