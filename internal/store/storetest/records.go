package storetest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

var recordTests = map[string]func(*testing.T, store.Options){
	"a record reads back whole after a restart":     readsBackWhole,
	"missing fields are filled in":                  fillsIn,
	"a repeated id is stored once":                  storedOnce,
	"a client that left still leaves its record":    survivesCancellation,
	"pages run across agents in both directions":    pagesInOrder,
	"filters combine":                               filtersCombine,
	"a rare match is found across short pages":      findsRareMatch,
	"a follower misses nothing during writes":       followerMissesNothing,
	"odd names stay distinct and can be removed":    oddNames,
	"bad queries and unknown ids say what they are": badQueries,
	"a false block is listed but teaches nothing":   labels,
}

func readsBackWhole(t *testing.T, options store.Options) {
	written := Penalty("p1", Of("chat-1", "C1"), func(p *feedback.Penalty) {
		p.Schema, p.Penalty, p.Repaired, p.Model, p.API, p.PolicyVersion = feedback.Schema, 5, true, "m", "chat", "v1"
		p.Outcome = feedback.OutcomeRepaired
		p.Tools = json.RawMessage(`[{"type":"function","function":{"name":"issue_refund"}}]`)
		p.Blocked = feedback.Message{Role: "assistant", ToolCalls: []feedback.ToolCall{
			{ID: "c1", Type: "function", Function: feedback.Function{Name: "issue_refund", Arguments: `{"amount":9007199254740993}`}},
		}}
		p.Reply = feedback.Message{Role: "assistant", Content: "<b>Désolé</b> 🙂\x00"}
		p.Judgement = &feedback.Judgement{Kind: "promise", Confidence: 0.9, Flagged: true, Matched: []string{"free"}, JudgeUsed: true}
	})
	first := Open(t, options)
	Append(t, first, written)
	require.NoError(t, first.Close(t.Context()))

	read, err := Open(t, options).Get(t.Context(), "p1")
	require.NoError(t, err)
	assert.NotEmpty(t, read.Cursor)
	read.Cursor = ""
	assert.Equal(t, written, read)
}

func fillsIn(t *testing.T, options store.Options) {
	s := Open(t, options)
	Append(t, s, feedback.Penalty{Rule: "r", Severity: feedback.Critical, Label: feedback.FalseBlock, Tools: json.RawMessage("[{"), Judgement: &feedback.Judgement{}})
	page, err := s.List(t.Context(), feedback.Query{Filter: feedback.Filter{Agent: "default"}})
	require.NoError(t, err)
	require.Len(t, page.Data, 1)
	p := page.Data[0]
	assert.Equal(t, feedback.Schema, p.Schema)
	assert.NotEmpty(t, p.ID)
	assert.False(t, p.Time.IsZero())
	assert.InDelta(t, 10, p.Penalty, 0)
	assert.Nil(t, p.Tools)
	assert.NotNil(t, p.Matched)
	assert.Empty(t, p.Label, "only Label sets a label")
}

func storedOnce(t *testing.T, options store.Options) {
	s := Open(t, options)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() { assert.NoError(t, s.Append(t.Context(), Penalty("a"), Penalty("a"), Penalty("b"))) })
	}
	writers.Wait()
	Drained(t, s)
	assert.Equal(t, []string{"a", "b"}, IDs(t, s, feedback.Query{}))
	assert.Equal(t, 2, s.CachedLessons("support")[0].Count)
}

func survivesCancellation(t *testing.T, options store.Options) {
	s := Open(t, options)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, s.Append(gone, Penalty("a")))
	Drained(t, s)
	assert.Equal(t, []string{"a"}, IDs(t, s, feedback.Query{}))
}

func pagesInOrder(t *testing.T, options store.Options) {
	s := Open(t, options)
	page, err := s.List(t.Context(), feedback.Query{NewestFirst: true})
	require.NoError(t, err)
	assert.Equal(t, feedback.Page{Data: []feedback.Penalty{}}, page)

	order := []string{"z", "a", "m", "b", "y", "c"}
	for i, id := range order {
		Append(t, s, Penalty(id, By(fmt.Sprint("agent", i%3))))
	}
	backwards := slices.Clone(order)
	slices.Reverse(backwards)
	for _, limit := range []int{1, 2, 4, 6, 7, 1 << 30} {
		assert.Equal(t, order, IDs(t, s, feedback.Query{Limit: limit}))
		assert.Equal(t, backwards, IDs(t, s, feedback.Query{Limit: limit, NewestFirst: true}))
	}
	page, err = s.List(t.Context(), feedback.Query{Limit: len(order)})
	require.NoError(t, err)
	assert.Nil(t, page.Next, "a full last page is still the last")
}

func filtersCombine(t *testing.T, options store.Options) {
	s := Open(t, options)
	other := breaking("promise", "", feedback.Low)
	Append(t, s,
		Penalty("1", Of("chat-1", "C1")), Penalty("2", Of("chat-1", "C1"), other), Penalty("3", Of("chat-2", "C1"), By("sales")),
		Penalty("4", Of("chat-3", "C2"), By("sales"), other), Penalty("5", func(p *feedback.Penalty) { p.DecisionID = "decision-1" }))
	for filter, want := range map[feedback.Filter]string{
		{Agent: "sales"}:                          "34",
		{Agent: "sale"}:                           "",
		{Rule: "promise"}:                         "24",
		{Agent: "support", Rule: "promise"}:       "2",
		{DecisionID: "decision-1"}:                "15",
		{Conversation: "chat-1"}:                  "12",
		{Customer: "C1"}:                          "123",
		{Customer: "C1", Agent: "sales"}:          "3",
		{Customer: "C2", Conversation: "chat-1"}:  "",
		{Conversation: "chat-1", Rule: "promise"}: "2",
	} {
		assert.Equal(t, want, strings.Join(IDs(t, s, feedback.Query{Filter: filter, Limit: 1}), ""), "%+v", filter)
		newest := IDs(t, s, feedback.Query{Filter: filter, Limit: 1, NewestFirst: true})
		slices.Reverse(newest)
		assert.Equal(t, want, strings.Join(newest, ""), "%+v, newest first", filter)
	}
}

func findsRareMatch(t *testing.T, options store.Options) {
	// A page then makes two reads, the second of MaxLimit summaries, and the crowd outlasts both.
	options.ScanBudget = 2 * feedback.DefaultLimit
	s := Open(t, options)
	crowd := make([]feedback.Penalty, options.ScanBudget+feedback.MaxLimit)
	for i := range crowd {
		crowd[i] = Penalty(fmt.Sprint(i), Of("", "C1"))
	}
	require.NoError(t, s.Append(t.Context(), crowd...))
	Drained(t, s)
	Append(t, s, Penalty("rare", Of("", "C1"), By("sales")))

	query := feedback.Query{Filter: feedback.Filter{Customer: "C1", Agent: "sales"}}
	page, err := s.List(t.Context(), query)
	require.NoError(t, err)
	assert.Empty(t, page.Data, "one page reads only so much of an index")
	assert.Equal(t, []string{"rare"}, IDs(t, s, query))
}

func followerMissesNothing(t *testing.T, options store.Options) {
	s := Open(t, options)
	var (
		writers    sync.WaitGroup
		want, seen []string
	)
	for writer := range 6 {
		var mine []string
		for i := range 15 {
			mine = append(mine, fmt.Sprint(writer, "-", i))
		}
		want = append(want, mine...)
		writers.Go(func() {
			for _, id := range mine {
				assert.NoError(t, s.Append(t.Context(), Penalty(id, By(fmt.Sprint("agent", writer)))))
			}
		})
	}
	var query feedback.Query
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		page, err := s.List(t.Context(), query)
		require.NoError(c, err)
		for _, p := range page.Data {
			seen, query.After = append(seen, p.ID), p.Cursor
		}
		assert.GreaterOrEqual(c, len(seen), len(want))
	}, patience, moment)
	writers.Wait()
	assert.ElementsMatch(t, want, seen)
}

func oddNames(t *testing.T, options store.Options) {
	s := Open(t, options)
	names := []string{"}", "{a}", "%7D", "a b", "*", "客服", "caf\xe9", "caf\xe8", "a\x00b", strings.Repeat("x", 40_000)}
	for i, name := range names {
		Append(t, s, Penalty(fmt.Sprint(i), By(name), Of(name, name)))
	}
	for i, name := range names {
		assert.Equal(t, []string{fmt.Sprint(i)}, IDs(t, s, feedback.Query{Filter: feedback.Filter{Agent: name, Customer: name}}))
		assert.Len(t, s.CachedLessons(name), 1)
		erased, err := s.Erase(t.Context(), feedback.Erasure{Customer: name})
		require.NoError(t, err)
		assert.Equal(t, 1, erased.Penalties)
		assert.Empty(t, s.CachedLessons(name))
	}
	assert.Empty(t, IDs(t, s, feedback.Query{}))
}

func badQueries(t *testing.T, options store.Options) {
	s := Open(t, options)
	for _, query := range []feedback.Query{{After: "soon"}, {After: "-1"}, {After: "18446744073709551615"}, {Limit: -1}} {
		_, err := s.List(t.Context(), query)
		require.ErrorIs(t, err, store.ErrInvalid)
	}
	for _, id := range []string{"missing", ""} {
		_, err := s.Get(t.Context(), id)
		require.ErrorIs(t, err, feedback.ErrNotFound)
		require.ErrorIs(t, s.Label(t.Context(), id, feedback.FalseBlock), feedback.ErrNotFound)
	}
	require.ErrorIs(t, s.Label(t.Context(), "missing", "great"), store.ErrInvalid)
	for _, subject := range []feedback.Erasure{{}, {Conversation: "a", Customer: "b"}} {
		_, err := s.Erase(t.Context(), subject)
		require.ErrorIs(t, err, store.ErrInvalid)
	}
}

func labels(t *testing.T, options store.Options) {
	s := Open(t, options)
	Append(t, s, Penalty("a"))
	for _, label := range []feedback.Label{feedback.FalseBlock, ""} {
		require.NoError(t, s.Label(t.Context(), "a", label))
		Append(t, s, Penalty("a"))
		page, err := s.List(t.Context(), feedback.Query{})
		require.NoError(t, err)
		assert.Equal(t, label, page.Data[0].Label)

		counted := 1
		if label == feedback.FalseBlock {
			counted = 0
		}
		lessons, err := s.Lessons(t.Context(), "support")
		require.NoError(t, err)
		assert.Len(t, lessons, counted)
		assert.Len(t, s.CachedLessons("support"), counted)
		sample, err := s.Sample(t.Context(), feedback.Filter{}, 5)
		require.NoError(t, err)
		assert.Len(t, sample, counted)
	}
}
