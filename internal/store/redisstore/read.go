package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// indexRange reads a range of one sorted set with its summaries, all at one
// instant. It returns three strings for each: summary, label and position.
var indexRange = redis.NewScript(`
local rows = {}
for _, id in ipairs(redis.call('ZRANGE', KEYS[1], unpack(ARGV))) do
	rows[#rows + 1] = redis.call('HGET', KEYS[2], id) or ''
	rows[#rows + 1] = redis.call('HGET', KEYS[3], id) or ''
	rows[#rows + 1] = redis.call('ZSCORE', KEYS[4], id) or ''
end
return rows`)

// Scan reads summaries from one index.
func (l *Log) Scan(ctx context.Context, span contract.Span) ([]contract.Summary, error) {
	from := "(" + strconv.FormatUint(span.After, 10)
	if !span.NewestFirst {
		return l.readRange(ctx, l.termKey(span.Term), from, "+inf", "BYSCORE", "LIMIT", 0, span.Limit)
	}
	if span.After == 0 {
		from = "+inf"
	}
	return l.readRange(ctx, l.termKey(span.Term), from, "-inf", "BYSCORE", "REV", "LIMIT", 0, span.Limit)
}

// Before returns the oldest summaries whose time is earlier than cutoff.
func (l *Log) Before(ctx context.Context, cutoff time.Time, limit int) ([]contract.Summary, error) {
	return l.readRange(ctx, l.key(timesKey), "-inf", "("+strconv.FormatInt(cutoff.UnixMicro(), 10), "BYSCORE", "LIMIT", 0, limit)
}

func (l *Log) readRange(ctx context.Context, key string, arguments ...any) (summaries []contract.Summary, _ error) {
	keys := []string{key, l.key(summariesKey), l.key(labelsKey), l.termKey(contract.Everything)}
	rows, err := indexRange.Run(ctx, l.store.client, keys, arguments...).StringSlice()
	for row := range slices.Chunk(rows, 3) {
		position, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			return nil, l.damaged()
		}
		summary, err := l.decodeSummary(row[0], row[1], position)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}

func (l *Log) damaged() error {
	return fmt.Errorf("some of the keys %s were changed, deleted or evicted: delete the rest to start a new index", l.key("*"))
}

func (l *Log) decodeSummary(data, label string, position float64) (contract.Summary, error) {
	var summary contract.Summary
	if err := json.Unmarshal([]byte(data), &summary); err != nil {
		return summary, l.damaged()
	}
	summary.Label, summary.Position = feedback.Label(label), uint64(position)
	return summary, nil
}

// Find returns the summary with the given id.
func (l *Log) Find(ctx context.Context, id string) (none contract.Summary, _ error) {
	id = contract.Clean(id)
	tx := l.store.client.TxPipeline()
	data, position := tx.HGet(ctx, l.key(summariesKey), id), tx.ZScore(ctx, l.termKey(contract.Everything), id)
	label := tx.HMGet(ctx, l.key(labelsKey), id)
	if _, err := tx.Exec(ctx); errors.Is(err, redis.Nil) {
		return none, feedback.ErrNotFound
	} else if err != nil {
		return none, err
	}
	text, _ := label.Val()[0].(string)
	return l.decodeSummary(data.Val(), text, position.Val())
}

// Load fetches the summaries' records from their streams.
func (l *Log) Load(ctx context.Context, summaries []contract.Summary) (records []contract.Record, _ error) {
	pipe := l.store.client.Pipeline()
	reads := make([]*redis.XMessageSliceCmd, len(summaries))
	for i, summary := range summaries {
		reads[i] = pipe.XRange(ctx, l.streamKeys(summary.Agent)[0], summary.StreamID, summary.StreamID)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	for i, read := range reads {
		for _, message := range read.Val() {
			data, ok := message.Values["record"].(string)
			if !ok {
				return nil, fmt.Errorf("stream entry %s has no record field", message.ID)
			}
			records = append(records, contract.Record{Summary: summaries[i], JSON: []byte(data)})
		}
	}
	return records, nil
}

// Count is the number of records.
func (l *Log) Count(ctx context.Context) (int, error) {
	count, err := l.store.client.HLen(ctx, l.key(summariesKey)).Result()
	return int(count), err
}

// Revisions maps the agents whose records changed last to their revisions.
func (l *Log) Revisions(ctx context.Context, limit int) (map[string]uint64, error) {
	revisions := map[string]uint64{}
	agents, err := l.store.client.ZRevRangeWithScores(ctx, l.key(agentsKey), 0, int64(limit)-1).Result()
	for _, agent := range agents {
		revisions[fmt.Sprint(agent.Member)] = uint64(agent.Score)
	}
	return revisions, err
}

// Labels maps the id of each record that any gateway has labelled to its label.
func (l *Log) Labels(ctx context.Context) (map[string]string, error) {
	return l.store.client.HGetAll(ctx, l.key(labelsKey)).Result()
}
