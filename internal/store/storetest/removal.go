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
	"old records go, wherever they stand":           retainsByAge,
	"the count is trimmed in the background":        retainsByCount,
	"a cursor outlives its record":                  cursorOutlivesRecord,
	"erasing a conversation keeps the limit count":  erasesConversation,
	"erasing a customer leaves nothing of theirs":   erasesCustomer,
	"a customer is erased in every spelling":        erasesEverySpelling,
	"a chat's earlier records go with its customer": erasesEarlierInChat,
	"actions are kept apart, and can be released":   keepsActions,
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

func erase(t *testing.T, s *store.Store, subject feedback.Erasure) feedback.Erased {
	t.Helper()
	erased, err := s.Erase(t.Context(), subject)
	require.NoError(t, err)
	return erased
}

func erasesEverySpelling(t *testing.T, options store.Options) {
	s := Open(t, options)
	Append(t, s, Penalty("a", Of("", "cus-18")), Penalty("b", Of("", " #cUs-18")), Penalty("other", Of("", "CUS-180")), Penalty("nobody"))
	require.NoError(t, s.AddActions(t.Context(), store.Action{Action: feedback.Action{Customer: "#CUS-18"}}))
	require.NoError(t, s.Put(t.Context(), store.Value{Key: "memory", Customer: "CuS-18", Data: []byte("kept"), TTL: day}))
	assert.Equal(t, feedback.Erased{Penalties: 2, Actions: 1, Memories: 1}, erase(t, s, feedback.Erasure{Customer: "CUS-18"}))
	assert.Equal(t, feedback.Erased{Penalties: 1}, erase(t, s, feedback.Erasure{ID: "nobody"}))
	assert.Equal(t, []string{"other"}, IDs(t, s, feedback.Query{}))
	_, err := s.Erase(t.Context(), feedback.Erasure{ID: "nobody"})
	require.ErrorIs(t, err, feedback.ErrNotFound)
}

func erasesEarlierInChat(t *testing.T, options store.Options) {
	chat := func(texts ...string) (messages []feedback.Message) {
		for _, text := range texts {
			messages = append(messages, feedback.Message{Role: "user", Content: text}, feedback.Message{Role: "assistant", Content: "Sorry."})
		}
		return messages
	}
	said := func(texts ...string) func(*feedback.Penalty) {
		return func(p *feedback.Penalty) { p.Context, p.Reply.Content = chat(texts...)[:2*len(texts)-1], "Sorry." }
	}
	s := Open(t, options)
	Append(t, s, Penalty("before a record", said("Refund A1")), Penalty("before a turn", said("Hi", "Refund B2")), Penalty("by header", Of("chat-1", "")),
		Penalty("stranger", said("Hi", "Refund Z9")), Penalty("last week", said("Refund A1"), aged(7*day)), Penalty("named", said("Refund A1", "I'm C1"), Of("", "C1")))
	s.Attribute(store.Chat{Customer: "c1", Conversation: "chat-1"})
	s.Attribute(store.Chat{Customer: "c1", Versions: func() [][]feedback.Message { return [][]feedback.Message{chat("Hi", "Refund B2", "I'm C1")} }})
	require.NoError(t, s.Close(t.Context()))

	s = Open(t, options)
	erase(t, s, feedback.Erasure{Customer: "C1"})
	assert.Equal(t, []string{"stranger", "last week"}, IDs(t, s, feedback.Query{}))
}

func keepsActions(t *testing.T, options store.Options) {
	options.MaxCount, options.MaxAge = 2, day
	s, ctx, calls := Open(t, options), t.Context(), Calls(2)
	deliver := func(id string, age time.Duration) {
		reservation := Reservation(id, "1")
		require.True(t, Granted(t, s, reservation, calls))
		action := feedback.Action{ID: id, Order: "order " + id, Time: time.Now().Add(-age)}
		require.NoError(t, s.AddActions(ctx, store.Action{Action: action, Entries: reservation.Refs()}))
	}
	deliver("old", 2*day)
	deliver("stuck", 0)
	Append(t, s, Penalty("a"), Penalty("b"), Penalty("c"))
	require.NoError(t, s.Trim(ctx))
	assert.False(t, Granted(t, s, Reservation("refused", "1"), calls), "retention freed an entry")

	_, err := s.ReleaseAction(ctx, "stuck")
	require.NoError(t, err)
	deliver("again", 0)
	require.NoError(t, s.SetStatus(ctx, "again", feedback.StatusDone))
	_, err = s.ReleaseAction(ctx, "again")
	require.ErrorIs(t, err, store.ErrInvalid)
	for filter, want := range map[feedback.Filter]int{{}: 2, {Status: feedback.StatusReleased, Order: "order stuck"}: 1, {Status: feedback.StatusDelivered}: 0} {
		page, err := s.Actions(ctx, feedback.Query{Filter: filter})
		require.NoError(t, err)
		assert.Len(t, page.Data, want, filter)
	}
}
