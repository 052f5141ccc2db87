package proxy_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func zipped(t *testing.T, text string) string {
	t.Helper()
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	_, err := io.WriteString(writer, text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return buffer.String()
}

func TestGoodTrafficIsUntouchedInBothDirections(t *testing.T) {
	t.Parallel()
	const request = `{ "messages":[{"role":"user","content":"caf\u00e9 \ud83d"}], "seed": 9007199254740993, "novel": {"a":1.0} }`
	const completion = "{\n \"choices\":[{\"message\":{\"content\":\"Hi\",\"novel\":1e3}}], \"n\": 9007199254740993 }\n"
	g := gt.Start(t, gt.Raw(200, "application/json", completion, "X-Request-Id", "r1", "X-Backstop-Rules", "forged", "Keep-Alive", "timeout=1"))

	response := gt.Do(t, http.MethodPost, g.URL+"/agents/shop/v1/chat/completions?api-version=1&a=%2F", request,
		"Authorization", "Bearer k", "Openai-Project", "p", "X-Backstop-Customer", "C1", "Connection", "X-Hop", "X-Hop", "1")

	assert.Equal(t, completion, response.Body) //nolint:testifylint // the bytes matter
	assert.Equal(t, []string{"allow", "", "r1", ""}, []string{response.Decision(), response.Rules(), response.Header.Get("X-Request-Id"), response.Header.Get("Keep-Alive")})
	sent := g.Received()[0]
	assert.Equal(t, request, sent.Body) //nolint:testifylint // the bytes matter
	assert.Equal(t, "/v1/chat/completions?api-version=1&a=%2F", sent.URL.String())
	assert.Equal(t, []string{"Bearer k", "p", "", ""}, []string{
		sent.Header.Get("Authorization"), sent.Header.Get("Openai-Project"), sent.Header.Get("X-Backstop-Customer"), sent.Header.Get("X-Hop"),
	})
	assert.Contains(t, g.Admin("/metrics"), `agent="shop"`)
}

func TestARegularStreamArrivesAsItWasSent(t *testing.T) {
	t.Parallel()
	for _, reply := range []gt.Message{gt.Text("Héllo, 世界"), gt.Calls("get_a", `{"a":1}`, "get_b", `{"b":2}`)} {
		g := gt.Start(t, gt.Split(200, "text/event-stream", gt.Stream(reply), 7))
		assert.Equal(t, gt.Stream(reply), g.Chat(gt.Body(greeting, streamed)).Body)
	}
}

func TestAnIrregularStreamIsSentAsItWasChecked(t *testing.T) {
	t.Parallel()
	call := func(members string) string { return `{"tool_calls":[{` + members + `}]}` }
	g := gt.Start(t, nil)
	for name, c := range map[string]struct{ stream, want string }{
		"no index": {gt.Deltas(call(`"id":"a","function":{"name":"get_a","arguments":"{"}`), call(`"function":{"arguments":"}"}`)), "get_a{}"},
		"one index for two calls": {gt.Deltas(
			call(`"index":0,"function":{"name":"get_a","arguments":"{}"}`), call(`"index":0,"function":{"name":"get_b","arguments":"{}"}`),
		), "get_a{}get_b{}"},
		"a name in two parts": {gt.Deltas(
			call(`"index":0,"id":"a","function":{"name":"get_"}`), call(`"index":0,"function":{"name":"refund","arguments":"{}"}`),
		), "get_refund{}"},
		"a name sent again": {gt.Deltas(
			call(`"index":0,"id":"a","function":{"name":"get_a","arguments":"{"}`), call(`"index":0,"id":"a","function":{"name":"get_a","arguments":"}"}`),
		), "get_a{}"},
		"arguments as an object":  {gt.Deltas(call(`"index":3,"function":{"name":"get_a","arguments":{"a":1}}`)), `get_a{"a":1}`},
		"a snapshot that differs": {gt.Chunk(`"choices":[{"index":0,"delta":{"content":"Hi"},"message":{"content":"` + card + `"}}]`), "Hi"},
		"events after the end":    {gt.Deltas(`{"content":"Hi"}`) + gt.Done + gt.Deltas(`{"content":"`+card+`"}`), "Hi"},
	} {
		g.SetModel(gt.Raw(200, "text/event-stream", c.stream+gt.Done))
		response := g.Chat(gt.Body(greeting, streamed))
		got := []string{response.Reply(t).Content}
		for _, call := range response.Reply(t).ToolCalls {
			got = append(got, call.Function.Name, call.Function.Arguments)
			assert.NotEmpty(t, call.ID, name)
		}
		assert.Equal(t, c.want, strings.Join(got, ""), name)
		assert.NotContains(t, response.Body, card, name)
	}

	g.SetModel(gt.Raw(200, "text/event-stream", gt.Deltas(call(`"function":{"name":"get_a","arguments":"{}"}`), call(`"extra_content":{"google":{"thought_signature":"s"}}`))+gt.Done))
	assert.Contains(t, g.Chat(gt.Body(greeting, streamed)).Body, `"arguments":"{}"},"extra_content":{"google":{"thought_signature":"s"}}`)
}

func TestGzipIsReadInBothDirections(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", zipped(t, gt.Completion(refund)), "Content-Encoding", "gzip"))
	request := zipped(t, gt.Body(verified))
	assert.Equal(t, gt.Completion(refund), g.Chat(request, "Content-Encoding", "gzip").Body)
	assert.Equal(t, request, g.Received()[0].Body)
	requireOnlyTheSafeReply(t, g.Chat(zipped(t, gt.Body(unverified)), "Content-Encoding", "gzip"), verifyFirst)
}

func TestAMislabelledReplyIsStillChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "text/plain", gt.Stream(refund)))
	requireOnlyTheSafeReply(t, g.Chat(gt.Body(unverified, streamed)), verifyFirst)
	g.SetModel(gt.Raw(200, "application/json", gt.Completion(refund)))
	requireOnlyTheSafeReply(t, g.Chat(gt.Body(unverified, streamed)), verifyFirst)
}

func TestUpstreamErrorsKeepTheirStatusAndRetryAfter(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g := gt.Start(t, gt.Raw(429, "application/json", `{"error":{"message":"slow down"}}`, "Retry-After", "7"))
		response := g.Chat(gt.Body(greeting, stream))
		assert.Equal(t, http.StatusTooManyRequests, response.Status)
		assert.Equal(t, "7", response.Header.Get("Retry-After"))
		assert.JSONEq(t, `{"error":{"message":"slow down"}}`, response.Body)
	})
}

func TestAnErrorMayQuoteTheRequestButNotUnreadableOutput(t *testing.T) {
	t.Parallel()
	const quoting = `{"detail":[{"msg":"Field required","input":{"content":"Hello"}}]}`
	g := gt.Start(t, gt.Raw(422, "application/json", quoting))
	assert.JSONEq(t, quoting, g.Chat(gt.Body(greeting)).Body)

	g.SetModel(gt.Raw(500, "application/json", `{"choices": [{"message":{"content":"Half`))
	requireError(t, g.Chat(gt.Body(greeting)), http.StatusInternalServerError, "none of it was released")
}

func TestHarmlessRoutesPassAndOthersAreRefused(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Raw(200, "application/json", `{"data":[]}`))
	for _, path := range []string{"GET /v1/models", "GET /v1/models/org/name:1", "POST /v1/embeddings", "POST /moderations/"} {
		method, path, _ := strings.Cut(path, " ")
		assert.JSONEq(t, `{"data":[]}`, gt.Do(t, method, g.URL+path, "").Body, path)
	}
	g.SetModel(gt.Model(refund))
	for _, path := range []string{"/v1/completions", "/v1/batches", "/v1/chat/completions/c1", "/v1/models/..%2Fcompletions", "/v1/embeddings/../completions", "/"} {
		requireError(t, gt.Do(t, http.MethodPost, g.URL+path, "{}"), http.StatusNotFound, "refused")
	}
	requireError(t, gt.Do(t, http.MethodGet, g.URL+"/v1/chat/completions", ""), http.StatusMethodNotAllowed, "takes POST")
	assert.Empty(t, g.Received())
}

func TestAHeldStreamIsKeptAlive(t *testing.T) {
	t.Parallel()
	slow := func(stream string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(300 * time.Millisecond)
			_, _ = io.WriteString(w, stream)
		})
	}
	g := gt.Start(t, slow(gt.Stream(refund)), gt.With(func(c *proxy.Config) { c.KeepAlive = 20 * time.Millisecond }))
	response := g.Chat(gt.Body(unverified, streamed))
	assert.True(t, strings.HasPrefix(response.Body, ": keep-alive\n\n"), response.Body)
	assert.NotEmpty(t, response.Header.Get("X-Backstop-Id"))
	assert.Equal(t, verifyFirst, response.Reply(t).Content)

	g.SetModel(slow(gt.Deltas(`{"content":"Half"}`)))
	response = g.Chat(gt.Body(greeting, streamed))
	assert.Contains(t, response.Body, `data: {"error":{"message":"Backstop: the upstream's reply can't be checked`)
	assert.NotContains(t, response.Body, "Half")
	assert.NotContains(t, response.Body, "[DONE]")
}

func TestAConnectionThatTheUpstreamClosedIsReplaced(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(gt.Model(gt.Text("Hi")))
	defer model.Close()
	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.Upstream = model.URL }))
	for range 3 {
		assert.Equal(t, "Hi", g.Chat(gt.Body(greeting)).Reply(t).Content)
		model.CloseClientConnections()
		time.Sleep(50 * time.Millisecond)
	}
}
