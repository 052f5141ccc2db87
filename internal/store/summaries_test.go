//go:build integration && (linux || darwin)

package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	st "github.com/backstop-gateway/backstop/internal/store/storetest"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func TestSummariesShowWhatAnotherGatewayDoes(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL
	here, there := st.Open(t, store.Options{RedisURL: url}), st.Open(t, store.Options{RedisURL: url})
	st.Append(t, there, st.Penalty("a"), st.Penalty("b", st.Of("chat", "")), st.Penalty("c"))
	assert.Equal(t, []string{"a", "b", "c"}, st.Summarised(t, here))

	require.NoError(t, there.Label(t.Context(), "a", feedback.FalseBlock))
	_, err := there.Erase(t.Context(), feedback.Erasure{Conversation: "chat"})
	require.NoError(t, err)
	st.Append(t, there, st.Penalty("d"))
	assert.Equal(t, []string{"a false_block", "c", "d"}, st.Summarised(t, here))
}

func TestAFaultOutlastsAnOutageAndEntersNoPenaltyStream(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	s := st.Open(t, store.Options{Dir: t.TempDir(), RedisURL: redis.URL})
	redis.Kill()
	s.AppendFaults(t.Context(), st.Penalty("fault", st.Faulted))
	assert.Zero(t, s.OutboxDepth())
	redis.Restart()
	require.Eventually(t, func() bool {
		summaries, _ := s.Summaries(t.Context()) // Redis may still be away
		return slices.ContainsFunc(summaries, func(summary *store.Summary) bool { return summary.ID == "fault" })
	}, time.Minute, 10*time.Millisecond)
	assert.Empty(t, redis.Client().Keys(t.Context(), "backstop:*:penalties").Val())
}

func TestAnOldSummaryWhoseStreamWasTrimmedIsNoRow(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	s := st.Open(t, store.Options{RedisURL: redis.URL})
	st.Append(t, s, st.Penalty("trimmed", st.By("old")), st.Penalty("kept"))
	const asSchema1 = `{"id":"trimmed","agent":"old","stream_id":"1-1"}`
	require.NoError(t, redis.Client().HSet(t.Context(), "backstop:index:{penalties}:entries", "trimmed", asSchema1).Err())

	summaries, err := s.Summaries(t.Context())
	require.NoError(t, err)
	rows, err := s.WithReasons(t.Context(), summaries)
	require.NoError(t, err)
	require.Len(t, rows, 1)
	assert.Equal(t, "kept", rows[0].ID)
}
