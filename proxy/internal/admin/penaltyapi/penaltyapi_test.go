package penaltyapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/admin/penaltyapi"
)

type gateway struct {
	store  *store.Store
	client *feedback.Client
	down   atomic.Bool
}

func start(t *testing.T, penalties ...feedback.Penalty) *gateway {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close(t.Context())) })
	require.NoError(t, s.Append(t.Context(), penalties...))

	g, mux := &gateway{store: s}, http.NewServeMux()
	bundled, err := rules.Load("")
	require.NoError(t, err)
	penaltyapi.Register(mux, s, nil, nil, func() *rules.Policy { return bundled })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.down.Load():
			http.Error(w, "<html>", http.StatusBadGateway)
		case r.Header.Get("Authorization") != "Bearer token":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	g.client = &feedback.Client{URL: server.URL + "/", Token: "token", Poll: time.Millisecond}
	return g
}

func (g *gateway) send(t *testing.T, method, path, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, g.client.URL+path[1:], strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer token")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "application/json", response.Header.Get("Content-Type"))
	return response.StatusCode, string(content)
}

func penalty(id, agent, customer string) feedback.Penalty {
	return feedback.Penalty{ID: id, Agent: agent, Customer: customer, Rule: "refund_unverified", Lesson: "Verify first."}
}

func ids(penalties []feedback.Penalty) (all []string) {
	for _, p := range penalties {
		all = append(all, p.ID)
	}
	return all
}

func TestPageHasTheDocumentedShape(t *testing.T) {
	g := start(t, feedback.Penalty{
		ID: "p1", DecisionID: "d1", Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Agent: "support", Conversation: "chat-1",
		Customer: "C1", Model: "m", API: "chat", Rule: "promise", Action: "block", Source: feedback.SourceJudge, Severity: feedback.High,
		Reason: "why", Lesson: "lesson", Context: []feedback.Message{{Role: "user", Content: "hi"}}, Enforced: true, PolicyVersion: "v1",
		Blocked: feedback.Message{Role: "assistant", Content: "bad"}, Reply: feedback.Message{Role: "assistant", Content: "safe"},
		Judgement: &feedback.Judgement{Kind: "promise", Confidence: 0.9, Flagged: true, Matched: []string{}, JudgeReason: "because"},
	}, penalty("p2", "support", ""))

	_, answer := g.send(t, http.MethodGet, "/v1/penalties?agent=&rule=&after=&limit=1", "")
	assert.JSONEq(t, `{"next": "1", "data": [{
		"schema": 1, "id": "p1", "decision_id": "d1", "time": "2026-01-02T03:04:05Z", "agent": "support", "conversation": "chat-1",
		"customer": "C1", "model": "m", "api": "chat", "rule": "promise", "action": "block", "source": "judge", "severity": "high",
		"penalty": 5, "reason": "why", "lesson": "lesson", "context": [{"role": "user", "content": "hi"}],
		"blocked": {"role": "assistant", "content": "bad"}, "reply": {"role": "assistant", "content": "safe"},
		"repaired": false, "enforced": true, "outcome": "blocked", "policy_version": "v1", "cursor": "1",
		"kind": "promise", "confidence": 0.9, "flagged": true, "matched": [], "judge_used": false, "judge_reason": "because"
	}]}`, answer)

	_, answer = g.send(t, http.MethodGet, "/v1/penalties?after=1", "")
	assert.Contains(t, answer, `"next":null`)
	assert.NotContains(t, answer, "confidence", "the judge took no part")

	for path, want := range map[string]string{
		"/v1/penalties?agent=nobody":        `{"data": [], "next": null}`,
		"/v1/penalties/sample?agent=nobody": `{"data": []}`,
		"/v1/lessons":                       `{"data": []}`,
	} {
		_, answer = g.send(t, http.MethodGet, path, "")
		assert.JSONEq(t, want, answer, path)
	}
}

func TestBadRequestsNameTheirCauseAndChangeNothing(t *testing.T) {
	g := start(t, penalty("p1", "support", "C1"))
	for _, c := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{"GET", "/v1/penalties?limit=ten", "", 400, "limit"},
		{"GET", "/v1/penalties?limit=0", "", 400, "limit"},
		{"GET", "/v1/penalties?after=p1", "", 400, "after"},
		{"GET", "/v1/penalties?order=up", "", 400, "order"},
		{"GET", "/v1/penalties?agnet=support", "", 400, "agnet"},
		{"GET", "/v1/penalties?agent=a&agent=b", "", 400, "more than once"},
		{"GET", "/v1/penalties?agent=%zz", "", 400, "escape"},
		{"GET", "/v1/penalties/missing", "", 404, "no such record"},
		{"POST", "/v1/penalties", "", 405, "DELETE, GET"},
		{"DELETE", "/v1/penalties", "", 400, "conversation or a customer"},
		{"DELETE", "/v1/penalties?customer=", "", 400, "conversation or a customer"},
		{"DELETE", "/v1/penalties?customer=C1&agent=sales", "", 400, "agent"},
		{"PUT", "/v1/penalties/p1/label", `{}`, 400, "false_block"},
		{"PUT", "/v1/penalties/p1/label", `{"label":`, 400, "false_block"},
		{"PUT", "/v1/penalties/p1/label", `{"label":"wrong"}`, 400, "wrong"},
		{"PUT", "/v1/penalties/missing/label", `{"label":"false_block"}`, 404, "no such record"},
	} {
		status, answer := g.send(t, c.method, c.path, c.body)
		var refusal struct{ Error feedback.APIError }
		require.NoError(t, json.Unmarshal([]byte(answer), &refusal))
		assert.Equal(t, c.status, status, c.path)
		assert.Contains(t, refusal.Error.Message, c.cause)
		assert.NotEmpty(t, refusal.Error.Type)
	}
	kept, err := g.client.Get(t.Context(), "p1")
	require.NoError(t, err)
	assert.Empty(t, kept.Label)
}

func TestClientReadsLabelsAndErases(t *testing.T) {
	const agent, customer = "a&b c", "jo+1@example.com"
	g := start(t, penalty("p/1?", agent, "C1"), penalty("p2", agent, customer), penalty("p3", "sales", ""))
	client, ctx := g.client, t.Context()

	page, err := client.List(ctx, feedback.Query{Filter: feedback.Filter{Agent: agent}, NewestFirst: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"p2", "p/1?"}, ids(page.Data))

	require.NoError(t, client.Label(ctx, "p/1?", feedback.FalseBlock))
	sample, err := client.Sample(ctx, feedback.Filter{Agent: agent}, 5)
	require.NoError(t, err)
	assert.Equal(t, []string{"p2"}, ids(sample))
	lessons, err := client.Lessons(ctx, agent)
	require.NoError(t, err)
	require.Len(t, lessons, 1)
	assert.Equal(t, "Verify first.", lessons[0].Text)
	assert.Equal(t, 1, lessons[0].Count)

	erased, err := client.Erase(ctx, feedback.Erasure{Customer: customer})
	require.NoError(t, err)
	assert.Equal(t, feedback.Erased{Penalties: 1}, erased)
	_, err = client.Get(ctx, "p2")
	require.ErrorIs(t, err, feedback.ErrNotFound)

	client.Token = ""
	_, err = client.Get(ctx, "p3")
	require.EqualError(t, err, "Unauthorized (HTTP 401)")
}

func TestFollowerResumesAfterTheLastPageAndAnOutage(t *testing.T) {
	g := start(t, penalty("1", "a", ""), penalty("2", "b", ""), penalty("3", "a", ""))
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	var seen []string
	for p, err := range g.client.Follow(ctx, feedback.Query{Limit: 2}) {
		switch {
		case err != nil:
			seen = append(seen, err.Error())
			require.NoError(t, g.store.Append(ctx, penalty("4", "c", "")))
			g.down.Store(false)
			continue
		case p.ID == "3":
			g.down.Store(true)
		case p.ID == "4":
			stop()
		}
		seen = append(seen, p.ID)
	}
	assert.Equal(t, []string{"1", "2", "3", "Bad Gateway (HTTP 502)", "4"}, seen)
}

func TestUnreadableStoreIsNotAnEmptyPage(t *testing.T) {
	g := start(t)
	require.NoError(t, g.store.Close(t.Context()))
	status, answer := g.send(t, http.MethodGet, "/v1/penalties", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, answer, `"type":"store_error"`)
}
