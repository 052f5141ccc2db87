package anthropic_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
)

var query = judge.Query{System: "rules", User: "case", Schema: []byte(`{"properties":{"reason":{},"confidence":{}}}`), MaxTokens: 100}

// server is a scripted stand-in for the Messages API.
type server struct {
	url      string
	requests []*http.Request
	bodies   []gjson.Result
}

func serve(t *testing.T, respond func(body gjson.Result) (int, string)) *server {
	t.Helper()
	s := &server{}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _ := io.ReadAll(r.Body)
		s.requests, s.bodies = append(s.requests, r), append(s.bodies, gjson.ParseBytes(raw))
		status, body := respond(gjson.ParseBytes(raw))
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(backend.Close)
	s.url = backend.URL
	return s
}

func message(content, stop string) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"type":"message","content":[%s],"stop_reason":%q,
		"usage":{"input_tokens":10,"cache_read_input_tokens":20,"output_tokens":7}}`, content, stop)
}

func answered(gjson.Result) (int, string) {
	return message(`{"type":"text","text":"verdict"}`, "end_turn")
}

func failed(status int, text string) (int, string) {
	return status, fmt.Sprintf(`{"type":"error","error":{"type":"api_error","message":%q}}`, text)
}

func TestAskSendsTheQueryAndCountsTokens(t *testing.T) {
	for _, suffix := range []string{"", "/", "/v1", "/v1/"} {
		s := serve(t, answered)

		answer, err := anthropic.New(anthropic.Config{BaseURL: s.url + suffix, APIKey: "own-key", Model: "m"}).Ask(t.Context(), query)

		require.NoError(t, err)
		assert.Equal(t, judge.Answer{Text: "verdict", InputTokens: 30, OutputTokens: 7}, answer)
		assert.Equal(t, "/v1/messages", s.requests[0].URL.Path)
		assert.Equal(t, "Bearer own-key", s.requests[0].Header.Get("Authorization"))
		assert.Equal(t, "2026-10-21", s.requests[0].Header.Get("Anthropic-Version"))
		assert.Equal(t, "application/json", s.requests[0].Header.Get("Content-Type"))
		assert.Equal(t, `["m","rules","ephemeral","case",100]`,
			s.bodies[0].Get("[model,system.0.text,system.0.cache_control.type,messages.0.content.0.text,max_tokens,temperature]").Raw)
		assert.Equal(t, `["reason","confidence"]`, s.bodies[0].Get("output_config.format.schema.properties.@keys").Raw)
	}
}

func TestAsUsesOnlyTheCallersCredentialsAndVersion(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "from-environment")
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "from-environment")
	s := serve(t, answered)
	model := anthropic.New(anthropic.Config{BaseURL: s.url, APIKey: "own-key"}).As(judge.Caller{
		Model:  "theirs",
		URL:    s.url + "/proxy/v1/messages?beta=true",
		Header: http.Header{"X-Api-Key": {"their-key"}, "Anthropic-Version": {"2023-06-01"}},
	})

	_, err := model(t.Context(), query)

	require.NoError(t, err)
	assert.Equal(t, "/proxy/v1/messages?beta=true", s.requests[0].RequestURI)
	assert.Equal(t, "theirs", s.bodies[0].Get("model").Str)
	assert.Equal(t, []string{"their-key"}, s.requests[0].Header.Values("X-Api-Key"))
	assert.Equal(t, []string{"2023-06-01"}, s.requests[0].Header.Values("Anthropic-Version"))
	assert.NotRegexp(t, "own-key|from-environment", fmt.Sprint(s.requests[0].Header))
}

func TestQuirksAreLearntOnce(t *testing.T) {
	s := serve(t, func(body gjson.Result) (int, string) {
		switch {
		case body.Get("output_config").Exists():
			return failed(400, "output_config: Extra inputs are not permitted")
		case body.Get("max_tokens").Int() <= 100:
			return message(`{"type":"thinking","thinking":"Let me see"}`, "max_tokens")
		}
		return message(`{"type":"thinking","thinking":"Let me see"},{"type":"text","text":"verdict"}`, "end_turn")
	})
	client := anthropic.New(anthropic.Config{BaseURL: s.url})

	for _, requests := range []int{3, 4} {
		answer, err := client.Ask(t.Context(), query)
		require.NoError(t, err)
		assert.Equal(t, "verdict", answer.Text)
		assert.Len(t, s.requests, requests)
	}
}

func TestAnUnfinishedAnswerIsNoVerdict(t *testing.T) {
	for _, stop := range []string{"max_tokens", "refusal", "model_context_window_exceeded"} {
		s := serve(t, func(gjson.Result) (int, string) { return message(`{"type":"text","text":"{}"}`, stop) })
		_, err := anthropic.New(anthropic.Config{BaseURL: s.url}).Ask(t.Context(), query)
		require.ErrorIs(t, err, judge.ErrNoVerdict, stop)
	}
}

func TestOutagesAreErrorsThatQuoteNoKey(t *testing.T) {
	for status, requests := range map[int]int{401: 1, 403: 1, 429: 3, 529: 3} {
		s := serve(t, func(gjson.Result) (int, string) { return failed(status, "bad key own-key") })

		_, err := anthropic.New(anthropic.Config{BaseURL: s.url, APIKey: "own-key"}).Ask(t.Context(), query)

		require.ErrorContains(t, err, fmt.Sprint("HTTP ", status))
		require.NotErrorIs(t, err, judge.ErrNoVerdict)
		assert.NotContains(t, err.Error(), "own-key")
		assert.Len(t, s.requests, requests)
	}
}

func TestAnAnswerThatIsNotAMessageSaysWhatItWas(t *testing.T) {
	for want, c := range map[string]struct {
		status int
		body   string
	}{
		"HTTP 529: Overloaded":           {529, `{"type":"error","error":{"message":"Overloaded"}}`},
		"HTTP 502: <h1>Bad gateway</h1>": {502, "<h1>Bad gateway</h1>"},
		`HTTP 404: {"error":"no model"}`: {404, `{"error":"no model"}`},
		"the answer is not a message":    {200, "<h1>Sign in</h1>"},
		"answered with no message":       {200, "null"},
	} {
		s := serve(t, func(gjson.Result) (int, string) { return c.status, c.body })
		_, err := anthropic.New(anthropic.Config{BaseURL: s.url}).Ask(t.Context(), query)
		require.ErrorContains(t, err, want)
	}
}
