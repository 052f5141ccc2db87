package endpoint_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

const answerTokens = 576

var query = judge.Query{System: "rules", User: "case", Schema: []byte(`{"type":"object"}`), MaxTokens: answerTokens}

// An api says where a request has its options, and how an answer is written.
type api struct {
	name, limit, effort, schema string
	model                       func(*http.Client, judge.Caller) judge.Model
	// body takes the text, the ending and the output tokens.
	body, finished, cutOff string
}

var (
	chat = api{
		name: "chat", limit: "max_tokens", effort: "reasoning_effort", schema: "response_format.json_schema",
		model: func(c *http.Client, as judge.Caller) judge.Model {
			return openai.New(openai.Config{HTTPClient: c, Model: "m"}).As(as)
		},
		body: `{"choices":[{"message":{"content":%q},"finish_reason":%q}],"usage":{"completion_tokens":%d}}`, finished: "stop", cutOff: "length",
	}
	responses = api{
		name: "responses", limit: "max_output_tokens", effort: "reasoning.effort", schema: "text.format.schema",
		model: func(c *http.Client, as judge.Caller) judge.Model {
			return openai.New(openai.Config{HTTPClient: c, Model: "m"}).AsResponses(as)
		},
		body:     `{"output":[{"type":"message","content":[{"type":"output_text","text":%q}]}],"status":%q,"error":null,"usage":{"output_tokens":%d}}`,
		finished: "completed", cutOff: "incomplete",
	}
	messages = api{
		name: "messages", limit: "max_tokens", effort: "output_config.effort", schema: "output_config.format.schema",
		model: func(c *http.Client, as judge.Caller) judge.Model {
			return anthropic.New(anthropic.Config{HTTPClient: c}).As(as)
		},
		body: `{"content":[{"type":"text","text":%q}],"stop_reason":%q,"usage":{"output_tokens":%d}}`, finished: "end_turn", cutOff: "max_tokens",
	}
)

// provider is a scripted stand-in, reached in memory so that its clock can be a fake one.
type provider struct {
	api
	ask      judge.Model
	requests []gjson.Result
	// thinking is how many tokens the model uses before it answers.
	thinking int
	// script may answer in the model's place.
	script func(request gjson.Result) (*http.Response, error)
}

func inEachAPI(t *testing.T, test func(*testing.T, *provider)) {
	t.Helper()
	for _, api := range []api{chat, responses, messages} {
		t.Run(api.name, func(t *testing.T) { in(t, api, test) })
	}
}

func in(t *testing.T, api api, test func(*testing.T, *provider)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &provider{api: api}
		p.ask = api.model(&http.Client{Transport: p}, judge.Caller{})
		test(t, p)
	})
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	p.requests = append(p.requests, request)
	if p.script != nil {
		if response, err := p.script(request); response != nil || err != nil {
			return response, err
		}
	}
	if limit := p.limitOf(request); limit < p.thinking+5 {
		return respond(http.StatusOK, fmt.Sprintf(p.body, "ver", p.cutOff, limit)), nil
	}
	return respond(http.StatusOK, fmt.Sprintf(p.body, "verdict", p.finished, p.thinking+5)), nil
}

func (p *provider) limitOf(request gjson.Result) int { return int(request.Get(p.limit).Int()) }

// refuse has the provider turn down the requests that match.
func (p *provider) refuse(matches func(gjson.Result) bool, status int, message string, header ...string) {
	p.script = func(request gjson.Result) (*http.Response, error) {
		if !matches(request) {
			return nil, nil
		}
		return respond(status, fmt.Sprintf(`{"error":{"message":%q}}`, message), header...), nil
	}
}

func (p *provider) isFirst(gjson.Result) bool { return len(p.requests) == 1 }

func always(gjson.Result) bool { return true }

func has(path string) func(gjson.Result) bool {
	return func(request gjson.Result) bool { return request.Get(path).Exists() }
}

// verdict requires an answer, and returns the requests that it took.
func (p *provider) verdict(t *testing.T) []gjson.Result {
	t.Helper()
	before := len(p.requests)
	answer, err := p.ask(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, "verdict", answer.Text)
	return p.requests[before:]
}

func respond(status int, body string, header ...string) *http.Response {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	if len(header) == 2 {
		response.Header.Set(header[0], header[1])
	}
	return response
}
