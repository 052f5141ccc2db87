//go:build integration

package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/storetest"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

const (
	patience = 30 * time.Second
	moment   = 10 * time.Millisecond
	stream   = "backstop:{support}:penalties"
)

func onRedis(t *testing.T, url string) store.Options {
	return store.Options{Dir: t.TempDir(), RedisURL: url}
}

func runOn(t *testing.T, url string, primaries ...*redistest.Server) {
	storetest.Run(t, func(t *testing.T) store.Options {
		for _, primary := range primaries {
			require.NoError(t, primary.Client().FlushAll(t.Context()).Err())
		}
		return onRedis(t, url)
	})
}

func TestRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	runOn(t, server.URL, server)
}

func TestValkey(t *testing.T) {
	t.Parallel()
	server := redistest.StartProgram(t, "valkey-server")
	runOn(t, server.URL, server)
}

func TestRedisOverTLSWithAPassword(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Options {
		options := onRedis(t, redistest.StartTLS(t, "--requirepass", "p@ss/word").URL)
		options.RedisPassword = "p@ss/word"
		return options
	})
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	runOn(t, sentinel.URL, sentinel.Primary)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	runOn(t, cluster.URL, cluster.Nodes...)
}

func TestUntrustedCertificateIsRefused(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, onRedis(t, "rediss://"+redistest.StartTLS(t).Addr))
	require.ErrorContains(t, s.Ping(t.Context()), "certificate")
}

// streamed reads the ids in the agent's stream as an outside program would.
func streamed(t *testing.T, client *redis.Client) []string {
	t.Helper()
	messages, err := client.XRange(t.Context(), stream, "-", "+").Result()
	require.NoError(t, err)
	var ids []string
	for _, message := range messages {
		require.Len(t, message.Values, 1)
		var record feedback.Penalty
		require.NoError(t, json.Unmarshal([]byte(message.Values["record"].(string)), &record))
		assert.Equal(t, feedback.Schema, record.Schema)
		ids = append(ids, record.ID)
	}
	return ids
}

func TestRemovalLeavesNoKeysBehind(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	storetest.Append(t, s, storetest.Penalty("a", storetest.Of("chat-1", "C1")))
	require.NoError(t, s.Label(t.Context(), "a", feedback.FalseBlock))
	require.NoError(t, s.Put(t.Context(), store.Value{Key: "k", Customer: "C1", Conversation: "chat-1", TTL: time.Hour}))
	require.True(t, storetest.Granted(t, s, storetest.Reservation("1", "1"), storetest.Calls(1)))
	client := server.Client()
	assert.Equal(t, []string{"a"}, streamed(t, client))

	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	assert.Empty(t, streamed(t, client))
	var left []string
	for _, key := range client.Keys(t.Context(), "*").Val() {
		if strings.HasPrefix(key, "backstop:erased:") {
			assert.Positive(t, client.TTL(t.Context(), key).Val())
		} else {
			left = append(left, key)
		}
	}
	assert.ElementsMatch(t, []string{"backstop:schema", "backstop:identity", "backstop:index:{penalties}:clock", stream}, left)
}

func TestAWriteThatWasCutShortIsStillErasedAndRetained(t *testing.T) {
	t.Parallel()
	const clock, unfinished = "backstop:index:{penalties}:clock", "backstop:index:{penalties}:unfinished"
	server := redistest.Start(t)
	ctx, client := t.Context(), server.Client()
	s := storetest.Open(t, store.Options{RedisURL: server.URL})
	// With no outbox to try again, a write that fails at the index is like one whose gateway died.
	cutShort := func(id, customer string) {
		require.NoError(t, client.Del(ctx, clock).Err())
		require.NoError(t, client.LPush(ctx, clock, "not a clock").Err())
		require.Error(t, s.Append(ctx, storetest.Penalty(id, storetest.Of("", customer))))
		require.NoError(t, client.Del(ctx, clock).Err())
		require.Contains(t, streamed(t, client), id)
	}

	cutShort("erased", "C1")
	erased, err := s.Erase(ctx, feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	assert.Equal(t, 1, erased.Penalties)
	assert.Empty(t, streamed(t, client))

	cutShort("kept", "C2")
	require.NoError(t, s.Trim(ctx))
	_, err = s.Get(ctx, "kept")
	require.ErrorIs(t, err, feedback.ErrNotFound, "a new write is left to its gateway")

	made := regexp.MustCompile(`"made":"\d{4}`)
	old := made.ReplaceAllString(client.HGet(ctx, unfinished, "kept").Val(), `"made":"2000`)
	require.NoError(t, client.HSet(ctx, unfinished, "kept", old, "unsent", strings.ReplaceAll(old, "kept", "unsent")).Err())
	require.NoError(t, s.Trim(ctx))
	_, err = s.Get(ctx, "kept")
	require.NoError(t, err)
	assert.Zero(t, client.Exists(ctx, unfinished).Val())
}

func TestGatewaysShareLimitsAndLessons(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	one, other := storetest.Open(t, onRedis(t, server.URL)), storetest.Open(t, onRedis(t, server.URL))
	storetest.Race(t, one, other)

	storetest.Append(t, one, storetest.Penalty("a"))
	require.Eventually(t, func() bool { return len(other.CachedLessons("support")) == 1 }, patience, moment)
	require.NoError(t, one.Label(t.Context(), "a", feedback.FalseBlock))
	require.Eventually(t, func() bool { return len(other.CachedLessons("support")) == 0 }, patience, moment)
}

func TestRiskySettingsAreWarnedOf(t *testing.T) {
	t.Parallel()
	for warning, args := range map[string][]string{
		"keeps nothing on disk":   {"--appendonly", "no"},
		"has no append-only file": {"--appendonly", "no", "--save", "60 1"},
		"evicts keys":             {"--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"},
		"":                        nil,
	} {
		var log logbook
		options := onRedis(t, redistest.Start(t, args...).URL)
		options.Logger = log.logger()
		storetest.Open(t, options)
		assert.Contains(t, log.String(), warning)
		assert.Equal(t, min(len(args), 1), strings.Count(log.String(), "level=WARN"), log.String())
	}
}

func TestWrongPasswordStopsTheStartAndIsNeverShown(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--requirepass", "hunter2")
	for _, url := range []string{"redis://:hunter3@" + server.Addr, server.URL} {
		_, err := store.Open(t.Context(), onRedis(t, url))
		require.ErrorContains(t, err, "credentials were refused")
		assert.NotContains(t, err.Error(), "hunter")
	}

	var log logbook
	server.Kill()
	storetest.Open(t, store.Options{Dir: t.TempDir(), RedisURL: "redis://:hunter2@" + server.Addr, Logger: log.logger()})
	assert.Contains(t, log.String(), server.Addr)
	assert.NotContains(t, log.String(), "hunter")
}

func TestNewerRedisSchemaIsNeverWrittenTo(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--appendfsync", "always")
	require.NoError(t, server.Client().Set(t.Context(), "backstop:schema", 99, 0).Err())
	_, err := store.Open(t.Context(), onRedis(t, server.URL))
	require.ErrorIs(t, err, contract.ErrNewerSchema)

	server.Kill()
	s := storetest.Open(t, onRedis(t, server.URL))
	require.NoError(t, s.Append(t.Context(), storetest.Penalty("a")))
	server.Restart()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorIs(c, s.Ping(t.Context()), contract.ErrNewerSchema) }, patience, moment)
	require.NoError(t, s.Close(t.Context()))
	assert.Empty(t, streamed(t, server.Client()))
}

func TestCursorOutlivesRedisLosingItsData(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	storetest.Append(t, s, storetest.Penalty("a"), storetest.Penalty("b"))
	last, err := s.Get(t.Context(), "b")
	require.NoError(t, err)
	require.NoError(t, server.Client().FlushAll(t.Context()).Err())
	storetest.Append(t, s, storetest.Penalty("c"))
	assert.Equal(t, []string{"c"}, storetest.IDs(t, s, feedback.Query{After: last.Cursor}))
}

func TestPythonExampleReadsEachRecordOnce(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	read := func() (ids []string) {
		var problems bytes.Buffer
		reader := exec.CommandContext(t.Context(), "python3", "../../examples/read_penalties.py", "--redis", server.URL, "--agent", "support")
		reader.Stderr = &problems
		output, err := reader.Output()
		require.NoError(t, err, "python3 on PATH needs examples/requirements.txt: %s", &problems)
		for line := range bytes.Lines(output) {
			var learnt feedback.Penalty
			require.NoError(t, json.Unmarshal(line, &learnt))
			assert.Equal(t, "Verify first.", learnt.Lesson)
			ids = append(ids, learnt.ID)
		}
		return ids
	}
	assert.Empty(t, read())
	storetest.Append(t, s, storetest.Penalty("a"), storetest.Penalty("theirs", storetest.By("sales")), storetest.Penalty("b"))
	assert.Equal(t, []string{"a", "b"}, read())

	// The reader takes two records and dies, and one of them is then erased.
	storetest.Append(t, s, storetest.Penalty("erased", storetest.Of("", "C1")), storetest.Penalty("taken"))
	take := &redis.XReadGroupArgs{Group: "learners", Consumer: "learner-1", Streams: []string{stream, ">"}, Block: -1}
	require.NoError(t, server.Client().XReadGroup(t.Context(), take).Err())
	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	storetest.Append(t, s, storetest.Penalty("new"))
	assert.Equal(t, []string{"taken", "new"}, read())
	assert.Empty(t, read())
}

func TestAnEntryCostsRedisTheSameHoweverFullTheWindowIs(t *testing.T) {
	server := redistest.Start(t)
	s, client := storetest.Open(t, onRedis(t, server.URL)), server.Client()
	rowCommands := regexp.MustCompile(`cmdstat_z(?:add|rem|rangebylex|lexcount):calls=\d+`)
	cost := func(id string) []string {
		require.NoError(t, client.ConfigResetStat(t.Context()).Err())
		require.True(t, storetest.Granted(t, s, storetest.Reservation(id, "1"), storetest.Calls(2000)))
		read := regexp.MustCompile(`total_net_input_bytes:(\d+)`).FindStringSubmatch(client.Info(t.Context(), "stats").Val())
		assert.Less(t, len(read[1]), 5, "under 10 KB is sent")
		return slices.Sorted(slices.Values(rowCommands.FindAllString(client.Info(t.Context(), "commandstats").Val(), -1)))
	}
	cost("first")
	early := cost("second")
	require.NotEmpty(t, early)
	for i := range 1000 {
		require.True(t, storetest.Granted(t, s, storetest.Reservation(fmt.Sprint(i), "1"), storetest.Calls(2000)))
	}
	assert.Equal(t, early, cost("last"))
}

func TestOnlyTheLatestPostponedValuesAreKept(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Open(t, onRedis(t, server.URL))
	require.NoError(t, server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	refusal := s.CheckWrites(t.Context())
	require.ErrorContains(t, refusal, "OOM")
	const keys = "abcde"
	for _, key := range keys {
		require.NoError(t, s.Postpone(store.Value{Key: string(key), Data: make([]byte, 10<<20), TTL: time.Minute}, nil, refusal))
	}
	var kept []rune
	for _, key := range keys {
		_, found, err := s.Fetch(t.Context(), string(key))
		require.NoError(t, err)
		if found {
			kept = append(kept, key)
		}
	}
	assert.Equal(t, "cde", string(kept))
}

func TestALossStopsEveryGatewayUntilOneResumes(t *testing.T) {
	t.Parallel()
	server, ctx := redistest.Start(t), t.Context()
	options := onRedis(t, server.URL)
	s := storetest.Open(t, options)
	require.NoError(t, s.CheckIntact(ctx), "a first start is no loss")
	require.NoError(t, server.Client().FlushAll(ctx).Err())
	require.ErrorIs(t, s.CheckIntact(ctx), store.ErrLost)
	newcomer := storetest.Open(t, onRedis(t, server.URL))
	assert.True(t, newcomer.Lost())
	require.NoError(t, newcomer.Resume(ctx))
	require.NoError(t, errors.Join(s.CheckIntact(ctx), s.Close(ctx), newcomer.Close(ctx)))

	require.NoError(t, server.Client().FlushAll(ctx).Err())
	require.ErrorIs(t, storetest.Open(t, options).CheckIntact(ctx), store.ErrLost, "the gateway was down meanwhile")
}
