//go:build integration && (linux || darwin)

package store

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func TestNoRecordOvertakesOneThatReachedTheDiskAsRedisCameBack(t *testing.T) {
	t.Parallel()
	// It is connected and not opened, so that only this test empties the outbox.
	s := &Store{options: Options{Dir: t.TempDir(), RedisURL: redistest.Start(t).URL, Logger: slog.New(slog.DiscardHandler)}}
	require.NoError(t, s.connect(t.Context()))
	defer func() { assert.NoError(t, s.disconnect()) }()
	records := func(id string) []contract.Record {
		record, err := new(Store).encodePenalty(feedback.Penalty{ID: id, Time: time.Now(), Agent: "support", Rule: "injection"})
		require.NoError(t, err)
		return []contract.Record{record}
	}
	require.True(t, s.penalties.outbox.direct.Load())
	require.NoError(t, s.disk.Outbox.Add(t.Context(), records("first")))

	require.NoError(t, s.penalties.outbox.add(t.Context(), records("second")))
	require.NoError(t, s.penalties.outbox.catchUp(t.Context()))
	summaries, err := s.redis.Scan(t.Context(), contract.Span{Term: contract.Everything, Limit: 10})
	require.NoError(t, err)
	require.Len(t, summaries, 2)
	assert.Equal(t, []string{"first", "second"}, []string{summaries[0].ID, summaries[1].ID})
}
