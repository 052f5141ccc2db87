package redisstore

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const streamAdd = `
local known = redis.call('HGET', KEYS[2], ARGV[1])
if known then return known end
local added = redis.call('XADD', KEYS[1], '*', 'record', ARGV[2])
redis.call('HSET', KEYS[2], ARGV[1], added)
return added`

const streamRemove = `
local known = redis.call('HGET', KEYS[2], ARGV[1])
if not known then return 0 end
redis.call('XDEL', KEYS[1], known)
return redis.call('HDEL', KEYS[2], ARGV[1])`

// indexPrelude names what indexKeys passes. tick follows the server's clock, so
// that a reader's cursor is still good after Redis has lost data.
const indexPrelude = `
local clock, summaries, labels, agents, times, unfinished, own = unpack(KEYS, 1, 7)
local terms = {unpack(KEYS, 8)}
local id, agent = ARGV[1], ARGV[2]
local function tick()
	local now = redis.call('TIME')
	local last = tonumber(redis.call('GET', clock) or 0)
	local position = string.format('%.0f', math.max(last + 1, now[1] * 1000000 + now[2]))
	redis.call('SET', clock, position)
	return position
end`

const indexAdd = indexPrelude + `
if redis.call('HEXISTS', summaries, id) == 0 then
	local position = tick()
	redis.call('HSET', summaries, id, ARGV[3])
	redis.call('ZADD', times, ARGV[4], id)
	for _, term in ipairs(terms) do redis.call('ZADD', term, position, id) end
	redis.call('ZADD', agents, position, agent)
end
return redis.call('HDEL', unfinished, id)`

const indexRemove = indexPrelude + `
redis.call('HDEL', unfinished, id)
if redis.call('HDEL', summaries, id) == 0 then return 0 end
redis.call('HDEL', labels, id)
redis.call('ZREM', times, id)
for _, term in ipairs(terms) do redis.call('ZREM', term, id) end
if redis.call('EXISTS', own) == 0 then return redis.call('ZREM', agents, agent) end
return redis.call('ZADD', agents, tick(), agent)`

const indexLabel = indexPrelude + `
if redis.call('HEXISTS', summaries, id) == 0 then return 0 end
redis.call('HSET', labels, id, ARGV[3])
redis.call('ZADD', agents, tick(), agent)
return 1`

const indexAmend = `if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end return 1`

// Add stores the records whose ids are new. After an error it must be repeated.
func (l *Log) Add(ctx context.Context, records []contract.Record) error {
	if err := l.markUnfinished(ctx, records); err != nil {
		return err
	}
	streams := l.store.client.Pipeline()
	added := make([]*redis.Cmd, len(records))
	for i, record := range records {
		added[i] = streams.Eval(ctx, streamAdd, l.streamKeys(record.Agent), record.ID, record.JSON)
	}
	if _, err := streams.Exec(ctx); err != nil {
		return err
	}

	summaries := make([]contract.Summary, len(records))
	for i, record := range records {
		var err error
		if record.StreamID, err = added[i].Text(); err != nil {
			return err
		}
		summaries[i] = record.Summary
	}
	return l.index(ctx, summaries)
}

func (l *Log) index(ctx context.Context, summaries []contract.Summary) error {
	pipe := l.store.client.Pipeline()
	for _, summary := range summaries {
		data, err := json.Marshal(summary)
		if err != nil {
			return err
		}
		pipe.Eval(ctx, indexAdd, l.indexKeys(summary), summary.ID, summary.Agent, data, summary.Time.UnixMicro())
	}
	_, err := pipe.Exec(ctx)
	return err
}

// Remove deletes the summaries' records. The index goes last, so that what an
// interrupted removal leaves behind can still be found.
func (l *Log) Remove(ctx context.Context, summaries []contract.Summary) error {
	streams, index := l.store.client.Pipeline(), l.store.client.Pipeline()
	for _, summary := range summaries {
		streams.Eval(ctx, streamRemove, l.streamKeys(summary.Agent), summary.ID)
		index.Eval(ctx, indexRemove, l.indexKeys(summary), summary.ID, summary.Agent)
	}
	if _, err := streams.Exec(ctx); err != nil {
		return err
	}
	_, err := index.Exec(ctx)
	return err
}

// Label sets or clears a summary's label.
func (l *Log) Label(ctx context.Context, summary contract.Summary, label feedback.Label) error {
	found, err := l.store.client.Eval(ctx, indexLabel, l.indexKeys(summary), summary.ID, summary.Agent, string(label)).Bool()
	if err == nil && !found {
		return feedback.ErrNotFound
	}
	return err
}

// Amend stores the summaries' briefs.
func (l *Log) Amend(ctx context.Context, summaries []contract.Summary) error {
	pipe := l.store.client.Pipeline()
	for _, summary := range summaries {
		summary.Label = "" // kept apart
		data, err := json.Marshal(summary)
		if err != nil {
			return err
		}
		pipe.Eval(ctx, indexAmend, []string{l.key(summariesKey)}, summary.ID, data)
	}
	_, err := pipe.Exec(ctx)
	return err
}
