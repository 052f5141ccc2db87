// Package storetest is the one suite that every kind of store must pass.
package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

const (
	patience = 30 * time.Second
	moment   = 5 * time.Millisecond
)

// Run runs the suite. empty returns the options of a store with nothing in it.
func Run(t *testing.T, empty func(*testing.T) store.Options) {
	for _, group := range []map[string]func(*testing.T, store.Options){recordTests, lessonTests, limitTests, valueTests, removalTests, summaryTests} {
		for name, test := range group {
			t.Run(name, func(t *testing.T) { test(t, empty(t)) })
		}
	}
}

// Open opens a store that is closed when the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Second)
		defer cancel()
		require.NoError(t, s.Close(ctx))
	})
	return s
}

// Penalty is a small record of the agent "support", with edits applied.
func Penalty(id string, edits ...func(*feedback.Penalty)) feedback.Penalty {
	p := feedback.Penalty{
		ID: id, DecisionID: "decision-" + id, Time: time.Now().UTC(), Agent: "support",
		Rule: "refund_unverified", Action: "block", Source: feedback.SourcePolicy, Severity: feedback.High,
		Reason: "no verification came first", Lesson: "Verify first.", Enforced: true,
		Context: []feedback.Message{{Role: "user", Content: "Refund order A1."}},
	}
	for _, edit := range edits {
		edit(&p)
	}
	return p
}

// Of sets a record's conversation and customer.
func Of(conversation, customer string) func(*feedback.Penalty) {
	return func(p *feedback.Penalty) { p.Conversation, p.Customer = conversation, customer }
}

// By sets a record's agent.
func By(agent string) func(*feedback.Penalty) { return func(p *feedback.Penalty) { p.Agent = agent } }

func breaking(rule, lesson string, severity feedback.Severity) func(*feedback.Penalty) {
	return func(p *feedback.Penalty) { p.Rule, p.Lesson, p.Severity = rule, lesson, severity }
}

func aged(age time.Duration) func(*feedback.Penalty) {
	return func(p *feedback.Penalty) { p.Time = p.Time.Add(-age) }
}

// Append stores records one by one, and waits until they can be read.
func Append(t testing.TB, s *store.Store, penalties ...feedback.Penalty) {
	t.Helper()
	for _, p := range penalties {
		require.NoError(t, s.Append(t.Context(), p))
	}
	Drained(t, s)
}

// Drained waits for the outbox to empty.
func Drained(t testing.TB, s *store.Store) {
	t.Helper()
	for deadline := time.Now().Add(patience); s.OutboxDepth() > 0; time.Sleep(moment) {
		require.True(t, time.Now().Before(deadline), "%d records are still in the outbox", s.OutboxDepth())
	}
}

// IDs pages through a query and returns the ids that it gives.
func IDs(t testing.TB, s *store.Store, query feedback.Query) []string {
	t.Helper()
	var all []string
	for {
		page, err := s.List(t.Context(), query)
		require.NoError(t, err)
		all = append(all, idsOf(page.Data)...)
		if page.Next == nil {
			return all
		}
		query.After = *page.Next
	}
}

func idsOf(penalties []feedback.Penalty) []string {
	var ids []string
	for _, p := range penalties {
		ids = append(ids, p.ID)
	}
	return ids
}
