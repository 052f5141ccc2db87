package penaltyapi_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

func TestActionsAreListedAndReleased(t *testing.T) {
	g := start(t)
	require.NoError(t, g.store.AddActions(t.Context(), store.Action{Action: feedback.Action{ID: "stuck", Order: "A1"}}, store.Action{Action: feedback.Action{ID: "paid", Order: "A2"}}))
	require.NoError(t, g.store.SetStatus(t.Context(), "paid", feedback.StatusDone))
	for _, step := range []struct {
		method, path string
		status       int
		want         string
	}{
		{http.MethodGet, "/v1/actions?order_id=A2", 200, `{"data":[{"id":"paid"`},
		{http.MethodGet, "/v1/actions?status=released", 200, `"data":[]`},
		{http.MethodGet, "/v1/actions?status=lost", 400, "status must be one of"},
		{http.MethodGet, "/v1/actions?rule=refund_amount", 400, "unknown parameter"},
		{http.MethodPost, "/v1/actions/stuck/release", 200, `"status":"released"`},
		{http.MethodPost, "/v1/actions/stuck/release", 200, `"status":"released"`},
		{http.MethodGet, "/v1/actions?status=released", 200, `{"data":[{"id":"stuck"`},
		{http.MethodPost, "/v1/actions/paid/release", 400, "showed that it ran"},
		{http.MethodPost, "/v1/actions/absent/release", 404, "no such record"},
		{http.MethodPost, "/v1/actions/resume", 200, "{}"},
	} {
		status, answer := g.send(t, step.method, step.path, "")
		assert.Equal(t, step.status, status, step.path)
		assert.Contains(t, answer, step.want, step.path)
	}
}
