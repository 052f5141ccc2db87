package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
)

func TestAnApprovalExpiresUnlessItWasDeniedAndIsErasedWithItsCustomer(t *testing.T) {
	ctx := t.Context()
	s, err := Open(ctx, Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer s.Close(ctx)
	for id, a := range map[string]struct {
		age    time.Duration
		status feedback.Status
	}{"1": {25 * time.Hour, "pending"}, "2": {25 * time.Hour, "approved"}, "3": {25 * time.Hour, "denied"}, "4": {23 * time.Hour, "pending"}} {
		held := time.Now().Add(-a.age)
		listing, err := s.DraftApproval(ctx, feedback.Approval{ID: id, Customer: "C" + id, Time: held, Expires: held.Add(ApprovalLife), Ruling: feedback.Ruling{Status: a.status}})
		require.NoError(t, err)
		_, err = s.Reserve(ctx, listing)
		require.NoError(t, err)
	}
	statuses := func(query feedback.Query) (all []feedback.Status) {
		for query.Limit = 3; ; {
			page, err := s.Approvals(ctx, query)
			require.NoError(t, err)
			for _, a := range page.Data {
				all = append(all, a.Status)
			}
			if page.Next == nil {
				return all
			}
			query.After = *page.Next
		}
	}
	assert.Equal(t, []feedback.Status{"expired", "expired", "denied", "pending"}, statuses(feedback.Query{}))
	_, err = s.RuleOn(ctx, "1", feedback.Ruling{Status: "approved"})
	require.ErrorIs(t, err, ErrSettled)
	_, err = s.RuleOn(ctx, "4", feedback.Ruling{Status: "approved"})
	require.NoError(t, err)
	_, err = s.Erase(ctx, feedback.Erasure{Customer: "c3"})
	require.NoError(t, err)
	assert.Equal(t, []feedback.Status{"approved", "expired", "expired"}, statuses(feedback.Query{NewestFirst: true}))
}
