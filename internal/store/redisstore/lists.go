package redisstore

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

var extendList = redis.NewScript(`
local length = redis.call('LLEN', KEYS[1])
if length < tonumber(ARGV[1]) or length > tonumber(ARGV[2]) then return -1 end
for i = 4, #ARGV do redis.call('RPUSH', KEYS[1], ARGV[i]) end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return length`)

// Extend implements contract.Values.
func (s *Store) Extend(ctx context.Context, key contract.Term, e contract.Extension) (at int, extended bool, err error) {
	arguments := []any{e.Least, e.Most, milliseconds(e.TTL)}
	for _, item := range e.Items {
		arguments = append(arguments, item)
	}
	if err = s.addToOwners(ctx, key, e.Owners, e.TTL); err == nil {
		at, err = extendList.Run(ctx, s.client, []string{valueKey(key)}, arguments...).Int()
	}
	return at, err == nil && at >= 0, err
}

// Items implements contract.Values.
func (s *Store) Items(ctx context.Context, key contract.Term, n int) (items [][]byte, err error) {
	err = s.client.LRange(ctx, valueKey(key), 0, int64(n-1)).ScanSlice(&items)
	return items, err
}
