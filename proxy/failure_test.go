package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestABadRequestGetsItsCauseAndNeverReachesTheModel(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hi")))
	nested := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for body, cause := range map[string]string{
		``:                                       "no JSON value",
		`{"messages":[`:                          "ends too early",
		`[]`:                                     "must be an object",
		`{}`:                                     `has no "messages"`,
		`{"messages":"hi"}`:                      "messages must be an array",
		`{"messages":[{"content":"hi"}]}`:        `messages[0] has no "role"`,
		`{"messages":[],"messages":[]}`:          `a key is repeated: "messages"`,
		`{"messages":[],"Messages":[]}`:          "only in case",
		`{"messages":[],"stream":"yes"}`:         "stream must be a boolean",
		`{"messages":[],"x":` + nested + `}`:     "200 levels",
		`{"messages":[],"tools":` + nested + `}`: "200 levels",
	} {
		requireError(t, g.Chat(body), http.StatusBadRequest, cause)
	}
	huge := gt.Body([]gt.Message{gt.User(strings.Repeat("a", 33<<20))})
	requireError(t, g.Chat(huge), http.StatusRequestEntityTooLarge, "32 MB")
	requireError(t, g.Chat(zipped(t, huge), "Content-Encoding", "gzip"), http.StatusRequestEntityTooLarge, "32 MB")
	requireError(t, g.Chat("{}", "Content-Encoding", "br"), http.StatusBadRequest, "only gzip")
	requireError(t, g.Chat("{}", "X-Backstop-Agent", "a}b"), http.StatusBadRequest, "an agent's name")
	requireError(t, g.Chat("{}", "X-Backstop-Customer", "C1", "X-Backstop-Customer", "C2"), http.StatusBadRequest, "one value")
	requireError(t, g.Chat("{}", "Cookie", strings.Repeat("a", 20<<10)), http.StatusRequestHeaderFieldsTooLarge, "16 KB")
	assert.Empty(t, g.Received())

	assert.Equal(t, "allow", g.Chat(gt.Body([]gt.Message{gt.User(strings.Repeat("a", 8<<20))})).Decision())
	assert.Eventually(t, func() bool { return strings.Contains(g.Admin("/metrics"), "backstop_in_flight_bytes 0\n") }, 5*time.Second, 10*time.Millisecond)
}

func TestAReplyThatCannotBeCheckedIsNotReleased(t *testing.T) {
	t.Parallel()
	const secret = "unchecked words"
	plain := func(body string) http.Handler { return gt.Raw(200, "application/json", body) }
	stream := func(body string) http.Handler {
		return gt.Raw(200, "text/event-stream", gt.Deltas(`{"content":"`+secret+`"}`)+body)
	}
	g := gt.Start(t, nil)
	for cause, model := range map[string]http.Handler{
		"invalid JSON":            plain("<html>" + secret),
		"ends too early":          plain(`{"choices":[{"message":{"content":"` + secret),
		`has no "choices"`:        plain(`{"text":"` + secret + `"}`),
		`has no "message"`:        plain(`{"choices":[{"text":"` + secret + `"}]}`),
		"a key is repeated":       plain(`{"choices":[{"message":{"content":"Hi","content":"` + secret + `"}}]}`),
		"only in case":            plain(`{"choices":[{"message":{"Content":"` + secret + `"}}]}`),
		"kind of content":         plain(`{"choices":[{"message":{"content":[{"type":"novel","text":"` + secret + `"}]}}]}`),
		"kind of tool call":       plain(`{"choices":[{"message":{"tool_calls":[{"type":"novel","novel":"` + secret + `"}]}}]}`),
		"no transcript":           plain(`{"choices":[{"message":{"audio":{"data":"` + secret + `"}}}]}`),
		"over 32 MB":              plain(gt.Completion(gt.Text(secret + strings.Repeat(" ", 33<<20)))),
		"only gzip":               gt.Raw(200, "application/json", secret, "Content-Encoding", "br"),
		"redirect":                gt.Raw(307, "text/plain", secret, "Location", "/elsewhere"),
		"before the completion":   stream(""),
		"ended before":            stream(gt.Chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"error"}]`) + gt.Done),
		"invalid JSON at byte 0":  stream("data: garbage\n\n" + gt.Done),
		"the JSON ends too early": stream(`data: {"choi`),
		"unexpected EOF": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stream(gt.Chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`)).ServeHTTP(w, r)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}),
	} {
		g.SetModel(model)
		response := g.Chat(gt.Body(greeting, streamed))
		status, retry := http.StatusBadRequest, "false"
		switch cause {
		case "redirect":
			status = http.StatusBadGateway
		case "before the completion", "ended before", "the JSON ends too early", "unexpected EOF": // These broke off.
			status, retry = http.StatusBadGateway, ""
		}
		requireError(t, response, status, cause)
		assert.NotContains(t, response.Body, secret)
		assert.Equal(t, retry, response.Header.Get("X-Should-Retry"), cause)
	}

	g.SetModel(stream(gt.Chunk(`"error":{"message":"overloaded","failed_generation":"`+secret+`"}`) + gt.Done))
	assert.Equal(t, "data: {\"error\":{\"message\":\"overloaded\"}}\n\n", g.Chat(gt.Body(greeting, streamed)).Body)
}

// stalling begins a stream and never ends it. It reports when it has begun, and when its caller has gone.
func stalling() (model http.Handler, begun, cancelled chan struct{}) {
	begun, cancelled = make(chan struct{}), make(chan struct{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gt.Raw(200, "text/event-stream", gt.Deltas(`{"content":"Hi"}`)).ServeHTTP(w, r)
		_ = http.NewResponseController(w).Flush()
		close(begun)
		<-r.Context().Done()
		close(cancelled)
	}), begun, cancelled
}

func TestAClientThatLeavesCancelsTheUpstreamCall(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		model, begun, cancelled := stalling()
		g := gt.Start(t, model)
		ctx, leave := context.WithCancel(t.Context())
		go func() { <-begun; leave() }()
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+"/v1/chat/completions", strings.NewReader(gt.Body(greeting, stream)))
		require.NoError(t, err)
		_, err = http.DefaultClient.Do(request) //nolint:bodyclose // there is no response
		require.ErrorIs(t, err, context.Canceled)

		select {
		case <-cancelled:
		case <-time.After(5 * time.Second):
			t.Fatal("the upstream call went on")
		}
		assert.Eventually(t, func() bool { return strings.Contains(g.Log(), `"status":499`) }, 5*time.Second, 10*time.Millisecond)
	})
}

func TestASlowRequestLeavesItsConnectionFitForTheNext(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(80 * time.Millisecond)
		_, _ = io.WriteString(w, gt.Completion(gt.Text("Hi")))
	}))
	for range 3 {
		assert.Equal(t, "allow", g.Chat(gt.Body(greeting)).Decision())
	}
}

func TestASilentUpstreamTimesOut(t *testing.T) {
	t.Parallel()
	model, _, _ := stalling()
	g := gt.Start(t, model, gt.With(func(c *proxy.Config) { c.UpstreamTimeout = 100 * time.Millisecond }))
	requireError(t, g.Chat(gt.Body(greeting, streamed)), http.StatusGatewayTimeout, "--upstream-timeout")
}

func TestPastTheMemoryCapRequestsGetAQuick503(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hi")), gt.With(func(c *proxy.Config) { c.MaxInFlight = 1 << 20 }))
	response := g.Chat(gt.Body([]gt.Message{gt.User(strings.Repeat("a", 2<<20))}))
	requireError(t, response, http.StatusServiceUnavailable, "--max-in-flight")
	assert.Equal(t, "1", response.Header.Get("Retry-After"))
	assert.Equal(t, "allow", g.Chat(gt.Body(greeting)).Decision())
}
