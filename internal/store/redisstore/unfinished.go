package redisstore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// An unfinishedWrite is kept from before a record enters its stream until it is in the index. Without
// it, a gateway that died in between would leave a record that no erasure or retention finds.
type unfinishedWrite struct {
	Made    time.Time        `json:"made"`
	Summary contract.Summary `json:"entry"`
}

func (l *Log) markUnfinished(ctx context.Context, records []contract.Record) error {
	pipe := l.store.client.Pipeline()
	for _, record := range records {
		data, err := json.Marshal(unfinishedWrite{time.Now(), record.Summary})
		if err != nil {
			return err
		}
		pipe.HSet(ctx, l.key(unfinishedKey), record.ID, data)
	}
	_, err := pipe.Exec(ctx)
	return err
}

// Finish indexes the records that reached only their stream, and forgets those that
// reached nothing. With a grace, it leaves newer writes to the gateways that are making them.
func (l *Log) Finish(ctx context.Context, grace time.Duration) error {
	writes, err := l.store.client.HVals(ctx, l.key(unfinishedKey)).Result()
	if err != nil {
		return err
	}
	var streamed []contract.Summary
	for _, data := range writes {
		var write unfinishedWrite
		if json.Unmarshal([]byte(data), &write) != nil {
			return l.damaged()
		}
		if grace > 0 && time.Since(write.Made) < grace {
			continue
		}
		write.Summary.StreamID, err = l.store.client.HGet(ctx, l.streamKeys(write.Summary.Agent)[1], write.Summary.ID).Result()
		if err == nil {
			streamed = append(streamed, write.Summary)
		} else if errors.Is(err, redis.Nil) {
			err = l.store.client.HDel(ctx, l.key(unfinishedKey), write.Summary.ID).Err()
		}
		if err != nil {
			return err
		}
	}
	slices.SortFunc(streamed, func(a, b contract.Summary) int { return a.Time.Compare(b.Time) })
	return l.index(ctx, streamed)
}
