package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

var removalTests = map[string]func(*testing.T, store.Options){
	"old records go, wherever they stand":          retainsByAge,
	"the count is trimmed in the background":       retainsByCount,
	"a cursor outlives its record":                 cursorOutlivesRecord,
	"erasing a conversation keeps the limit count": erasesConversation,
	"erasing a customer leaves nothing of theirs":  erasesCustomer,
}

func retainsByAge(t *testing.T, options store.Options) {
	options.MaxAge = day
	s := Open(t, options)
	Append(t, s, Penalty("future", aged(-day)), Penalty("old", aged(day+time.Minute)), Penalty("young", aged(day-time.Minute)))
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, []string{"future", "young"}, IDs(t, s, feedback.Query{}))
}

func retainsByCount(t *testing.T, options store.Options) {
	first := Open(t, options)
	crowd := make([]feedback.Penalty, 450)
	for i := range crowd {
		crowd[i] = Penalty(fmt.Sprint(i), By(fmt.Sprint("agent", i%3)))
	}
	require.NoError(t, first.Append(t.Context(), crowd...))
	require.NoError(t, first.Close(t.Context()))

	options.MaxCount = 2
	s := Open(t, options)
	require.Eventually(t, func() bool {
		_, err := s.Get(t.Context(), "447")
		return err != nil
	}, patience, moment)
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, []string{"448", "449"}, IDs(t, s, feedback.Query{}))
	requireLessons(t, s, "agent0")
}

func cursorOutlivesRecord(t *testing.T, options store.Options) {
	s := Open(t, options)
	Append(t, s, Penalty("a", Of("chat-1", "")))
	last, err := s.Get(t.Context(), "a")
	require.NoError(t, err)
	_, err = s.Erase(t.Context(), feedback.Erasure{Conversation: "chat-1"})
	require.NoError(t, err)
	Append(t, s, Penalty("b", Of("chat-1", "")))
	assert.Equal(t, []string{"b"}, IDs(t, s, feedback.Query{After: last.Cursor}))
}

func populate(t *testing.T, options store.Options) *store.Store {
	s := Open(t, options)
	Append(t, s,
		Penalty("unverified", Of("chat-1", "")), Penalty("verified", Of("chat-1", "C1")),
		Penalty("elsewhere", Of("chat-2", "C1"), By("sales")), Penalty("shared", Of("chat-2", "C2")), Penalty("other", Of("chat-3", "C2")))
	for _, value := range []store.Value{
		{Key: "early", Conversation: "chat-1"}, {Key: "late", Conversation: "chat-9", Customer: "C1"}, {Key: "other", Customer: "C2"},
	} {
		value.Data, value.TTL = []byte("kept"), time.Hour
		require.NoError(t, s.Put(t.Context(), value))
	}
	require.True(t, Granted(t, s, Reservation("1", "1"), Calls(1)))
	return s
}

func erasesConversation(t *testing.T, options store.Options) {
	s := populate(t, options)
	erased, err := s.Erase(t.Context(), feedback.Erasure{Conversation: "chat-1"})
	require.NoError(t, err)
	assert.Equal(t, feedback.Erased{Penalties: 2, Memories: 1}, erased)
	assert.Equal(t, []string{"elsewhere", "shared", "other"}, IDs(t, s, feedback.Query{}))
	assert.Equal(t, "not found", fetch(t, s, "early"))
	assert.Equal(t, "kept", fetch(t, s, "late"))
	assert.False(t, Granted(t, s, Reservation("2", "1"), Calls(1)))
}

func erasesCustomer(t *testing.T, options store.Options) {
	s := populate(t, options)
	for _, want := range []feedback.Erased{{Penalties: 3, Memories: 2, Holds: 1}, {}} {
		erased, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
		require.NoError(t, err)
		assert.Equal(t, want, erased)
	}
	assert.Equal(t, []string{"shared", "other"}, IDs(t, s, feedback.Query{}))
	assert.Equal(t, []string{"not found", "not found", "kept"}, []string{fetch(t, s, "early"), fetch(t, s, "late"), fetch(t, s, "other")})
	requireLessons(t, s, "sales")
	requireLessons(t, s, "support", `refund_unverified "Verify first." ×2 10.00`)
	assert.True(t, Granted(t, s, Reservation("2", "1"), Calls(1)))
}
