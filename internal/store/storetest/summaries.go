package storetest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

var summaryTests = map[string]func(*testing.T, store.Options){
	"summaries follow every change":                summariesFollowChanges,
	"a fault is no penalty, and is kept no longer": faultsAreKeptApart,
	"time, outcome and label filter a listing":     listingIsFiltered,
}

// Summarised returns each record's id, with its label if it has one.
func Summarised(t testing.TB, s *store.Store) (ids []string) {
	t.Helper()
	summaries, err := s.Summaries(t.Context())
	require.NoError(t, err)
	for _, summary := range summaries {
		ids = append(ids, strings.TrimSpace(summary.ID+" "+string(summary.Label)))
	}
	return ids
}

// Faulted makes a record that of a failed check.
func Faulted(p *feedback.Penalty) { p.Outcome = feedback.OutcomeFault }

func summariesFollowChanges(t *testing.T, options store.Options) {
	options.MaxCount = 4
	s := Open(t, options)
	Append(t, s, Penalty("a"), Penalty("b"), Penalty("c", Of("chat", "")))
	assert.Equal(t, []string{"a", "b", "c"}, Summarised(t, s))

	require.NoError(t, s.Label(t.Context(), "b", feedback.FalseBlock))
	Append(t, s, Penalty("d"), Penalty("e"))
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, []string{"b false_block", "c", "d", "e"}, Summarised(t, s))

	_, err := s.Erase(t.Context(), feedback.Erasure{Conversation: "chat"})
	require.NoError(t, err)
	require.NoError(t, s.Label(t.Context(), "b", ""))
	assert.Equal(t, []string{"b", "d", "e"}, Summarised(t, s))
}

func faultsAreKeptApart(t *testing.T, options store.Options) {
	options.MaxCount, options.MaxAge = 2, time.Hour
	s := Open(t, options)
	Append(t, s, Penalty("penalty", By("billing")))
	s.AppendFaults(t.Context(), Penalty("first", Faulted), Penalty("old", Faulted, aged(2*time.Hour)), Penalty("erased", Faulted, Of("", "C1")), Penalty("kept", Faulted))
	require.Eventually(t, func() bool { _, err := s.Fault(t.Context(), "kept"); return err == nil }, patience, moment)
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, []string{"penalty", "erased", "kept"}, Summarised(t, s))

	assert.Equal(t, []string{"penalty"}, IDs(t, s, feedback.Query{}))
	lessons, err := s.Lessons(t.Context(), "support")
	require.NoError(t, err)
	assert.Empty(t, lessons)
	_, err = s.Get(t.Context(), "kept")
	require.ErrorIs(t, err, feedback.ErrNotFound)

	erased, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	assert.Zero(t, erased.Penalties)
	assert.Equal(t, []string{"penalty", "kept"}, Summarised(t, s))
}

func listingIsFiltered(t *testing.T, options store.Options) {
	s := Open(t, options)
	first, second := Penalty("first", aged(time.Hour)), Penalty("second", func(p *feedback.Penalty) { p.Outcome = feedback.OutcomeRedacted })
	Append(t, s, first, second)
	require.NoError(t, s.Label(t.Context(), "first", feedback.FalseBlock))
	for filter, want := range map[feedback.Filter]string{
		{Since: second.Time}: "second", {Since: first.Time, Until: second.Time}: "first",
		{Outcome: feedback.OutcomeRedacted}: "second", {Label: feedback.FalseBlock}: "first",
	} {
		assert.Equal(t, []string{want}, IDs(t, s, feedback.Query{Filter: filter}), filter)
	}
}
