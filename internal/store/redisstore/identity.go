package redisstore

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// identityKey is a hash. Its id is chosen at random when Redis is empty, and so changes only with
// a loss of data. Its state is "lost" once a gateway has noticed that, and then "resumed".
const identityKey = "backstop:identity"

// identify writes nothing in the usual case, so that a full Redis still answers it.
var identify = redis.NewScript(`
local known, fresh, resume = ARGV[1], ARGV[2], ARGV[3] == '1'
local id, state = unpack(redis.call('HMGET', KEYS[1], 'id', 'state'))
local was = state
if not id then
	id = fresh
	redis.call('HSET', KEYS[1], 'id', id)
end
if resume then
	state = 'resumed'
elseif not state and known ~= '' and known ~= id then
	state = 'lost'
end
if state ~= was then redis.call('HSET', KEYS[1], 'state', state) end
return {id, state or ''}`)

// Identify returns the identity of the data in Redis. If it isn't the known one, the data was lost, and
// every gateway is told so until one resumes. known is empty for a gateway that has never seen this Redis.
func (s *Store) Identify(ctx context.Context, known string, resume bool) (identity string, lost bool, _ error) {
	answer, err := identify.Run(ctx, s.client, []string{identityKey}, known, rand.Text(), resume).StringSlice()
	if err != nil {
		return "", false, err
	}
	return answer[0], answer[1] == "lost", nil
}

// Name says which Redis and which of its databases this is, without credentials.
func (s *Store) Name() string {
	if client, ok := s.client.(*redis.Client); ok {
		return s.name + "/" + strconv.Itoa(client.Options().DB)
	}
	return s.name
}
