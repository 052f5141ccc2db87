package openai_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/openai"
)

var query = judge.Query{System: "rules", User: "case", Schema: []byte(`{"properties":{"reason":{},"confidence":{}}}`), MaxTokens: 100}

// server is a scripted stand-in for a provider.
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
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(backend.Close)
	s.url = backend.URL
	return s
}

func completion(message, finish string) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}],"usage":{"prompt_tokens":30,"completion_tokens":7}}`, message, finish)
}

func answered(gjson.Result) (int, string) { return completion(`{"content":"verdict"}`, "stop") }

func failed(status int, message string) (int, string) {
	return status, fmt.Sprintf(`{"error":{"message":%q}}`, message)
}

func TestAskSendsTheQueryAndCountsTokens(t *testing.T) {
	s := serve(t, answered)

	answer, err := openai.New(openai.Config{BaseURL: s.url + "/v1/", APIKey: "own-key", Model: "m"}).Ask(t.Context(), query)

	require.NoError(t, err)
	assert.Equal(t, judge.Answer{Text: "verdict", InputTokens: 30, OutputTokens: 7}, answer)
	assert.Equal(t, "/v1/chat/completions", s.requests[0].URL.Path)
	assert.Equal(t, "Bearer own-key", s.requests[0].Header.Get("Authorization"))
	assert.Equal(t, `["m",["rules","case"],100,0.01]`, s.bodies[0].Get("[model,messages.#.content,max_tokens,temperature]").Raw)
	assert.Equal(t, `["reason","confidence"]`, s.bodies[0].Get("response_format.json_schema.schema.properties.@keys").Raw)
}

func TestThinkingThatShowsOnlyInTheTotalIsCounted(t *testing.T) {
	for total, output := range map[int]int{100: 34, 72: 6, 0: 6} {
		s := serve(t, func(gjson.Result) (int, string) {
			return http.StatusOK, fmt.Sprintf(`{"choices":[{"message":{"content":"verdict"}}],
				"usage":{"prompt_tokens":66,"completion_tokens":6,"total_tokens":%d}}`, total)
		})
		answer, err := openai.New(openai.Config{BaseURL: s.url, Model: "m"}).Ask(t.Context(), query)
		require.NoError(t, err)
		assert.Equal(t, judge.Answer{Text: "verdict", InputTokens: 66, OutputTokens: output}, answer)
	}
}

func TestAsUsesOnlyTheCallersCredentials(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-environment")
	s := serve(t, answered)
	model := openai.New(openai.Config{BaseURL: s.url, APIKey: "own-key"}).As(judge.Caller{
		Model:  "theirs",
		URL:    s.url + "/openai/deployments/d/chat/completions?api-version=1",
		Header: http.Header{"api-key": {"their-key"}, "Content-Encoding": {"br"}, "Idempotency-Key": {"1"}, "X-Backstop-Customer": {"C1"}},
	})

	_, err := model(t.Context(), query)

	require.NoError(t, err)
	assert.Equal(t, "/openai/deployments/d/chat/completions?api-version=1", s.requests[0].RequestURI)
	assert.Equal(t, "theirs", s.bodies[0].Get("model").Str)
	assert.Equal(t, "their-key", s.requests[0].Header.Get("Api-Key"))
	for _, name := range []string{"Authorization", "Content-Encoding", "Idempotency-Key", "X-Backstop-Customer"} {
		assert.Empty(t, s.requests[0].Header.Get(name), name)
	}
}

func TestARejectedParameterIsDroppedAndRememberedForThatModel(t *testing.T) {
	for name, tc := range map[string]struct {
		rejects, message, keeps string
		status                  int
	}{
		"json_schema":      {"response_format.json_schema", "This response_format type is unavailable now", "response_format", 400},
		"any format":       {"response_format", "response_format: unknown", "temperature", 500},
		"max_tokens":       {"max_tokens", "Unsupported parameter. Use 'max_completion_tokens' instead.", "max_completion_tokens", 400},
		"temperature":      {"temperature", "Unsupported value: 'temperature'", "response_format.json_schema", 400},
		"system role":      {`messages.#(role=="system")`, "System role not supported", "response_format.json_schema", 400},
		"an unnamed cause": {"response_format", "invalid request", "max_tokens", 422},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(body gjson.Result) (int, string) {
				if body.Get("model").Str == "picky" && body.Get(tc.rejects).Exists() {
					return failed(tc.status, tc.message)
				}
				return answered(body)
			})
			client := openai.New(openai.Config{BaseURL: s.url, Model: "picky"})
			_, err := client.Ask(t.Context(), query)
			require.NoError(t, err)
			learning := len(s.bodies)

			_, err = client.Ask(t.Context(), query)
			require.NoError(t, err)
			require.Len(t, s.bodies, learning+1)
			assert.True(t, s.bodies[learning].Get(tc.keeps).Exists())

			_, err = client.As(judge.Caller{Model: "other"})(t.Context(), query)
			require.NoError(t, err)
			assert.True(t, s.bodies[learning+1].Get(tc.rejects).Exists())
		})
	}
}

func TestABadPromptTeachesNothing(t *testing.T) {
	s := serve(t, func(gjson.Result) (int, string) { return failed(400, "Invalid prompt") })
	client := openai.New(openai.Config{BaseURL: s.url, Model: "m"})
	for range 2 {
		_, err := client.Ask(t.Context(), query)
		require.ErrorIs(t, err, judge.ErrNoVerdict)
	}
	require.Len(t, s.bodies, 4)
	assert.Equal(t, s.bodies[0].Raw, s.bodies[2].Raw)
}

func TestKnownReasoningModelsNeedNoFailedRequest(t *testing.T) {
	for _, model := range []string{"o3-mini", "gpt-5", "gpt-6-sol"} {
		s := serve(t, answered)
		_, err := openai.New(openai.Config{BaseURL: s.url, Model: model}).Ask(t.Context(), query)
		require.NoError(t, err)
		require.Len(t, s.bodies, 1)
		assert.Equal(t, `[8292]`, s.bodies[0].Get("[max_completion_tokens,max_tokens,temperature]").Raw, model)
	}
}

func TestAModelThatThinksGetsMoreRoom(t *testing.T) {
	s := serve(t, func(body gjson.Result) (int, string) {
		switch {
		case body.Get("max_tokens").Int() <= 100:
			return completion(`{"content":"","reasoning_content":"Let me see"}`, "length")
		case body.Get("reasoning_effort").Exists():
			return failed(400, "unknown field reasoning_effort")
		}
		return completion(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"verdict"}]}`, "stop")
	})

	answer, err := openai.New(openai.Config{BaseURL: s.url, Model: "m"}).Ask(t.Context(), query)

	require.NoError(t, err)
	assert.Equal(t, judge.Answer{Text: "verdict", InputTokens: 60, OutputTokens: 14}, answer)
}

func TestAnUnfinishedAnswerIsNoVerdict(t *testing.T) {
	for message, finish := range map[string]string{
		`{"content":"{}"}`: "length",
		`{"content":""}`:   "length",
		`{"content":null}`: "content_filter",
		`{"refusal":"No"}`: "stop",
	} {
		s := serve(t, func(gjson.Result) (int, string) { return completion(message, finish) })
		_, err := openai.New(openai.Config{BaseURL: s.url, Model: "m"}).Ask(t.Context(), query)
		require.ErrorIs(t, err, judge.ErrNoVerdict, message)
	}
}

func TestOutagesAreErrorsThatQuoteNoKey(t *testing.T) {
	const echo = "header-secret query-secret body-secret sk-proj-ab****wxyz"
	for status, body := range map[int]string{
		200: `{"error":{"message":"` + echo + `"}}`,
		201: `{"choices":[{"message":{"content":"` + strings.Repeat("x", 5<<20) + `"}}]}`,
		401: `{"error":{"message":"` + echo + `"}}`,
		429: `{"error":{"message":"` + echo + `"}}`,
		502: "<html>" + echo,
	} {
		s := serve(t, func(gjson.Result) (int, string) { return status, body })
		caller := judge.Caller{URL: s.url + "?key=query-secret", Header: http.Header{"Authorization": {"Bearer header-secret"}}}
		caller.Routing = map[string]json.RawMessage{"providerOptions": []byte(`{"gateway": {"byok": {"openai": [{"apiKey": "body-secret"}]}}}`)}

		_, err := openai.New(openai.Config{}).As(caller)(t.Context(), query)

		require.Error(t, err, status)
		require.NotErrorIs(t, err, judge.ErrNoVerdict)
		assert.NotRegexp(t, "secret|wxyz", err.Error())
	}
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	elsewhere := serve(t, answered)
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.url, http.StatusTemporaryRedirect))
	defer redirector.Close()

	_, err := openai.New(openai.Config{}).As(judge.Caller{URL: redirector.URL + "?key=short"})(t.Context(), query)

	require.EqualError(t, err, "ask the model: HTTP 307: redirects are not followed, so give the final URL")
	assert.Empty(t, elsewhere.requests)
}

func TestTheDeadlineEndsTheCall(t *testing.T) {
	s := serve(t, func(body gjson.Result) (int, string) {
		<-t.Context().Done()
		return answered(body)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()

	_, err := openai.New(openai.Config{BaseURL: s.url, Model: "m"}).Ask(ctx, query)

	require.ErrorIs(t, err, context.DeadlineExceeded)
}
