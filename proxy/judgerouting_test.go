package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// Each scripted provider greets the agent and the judge alike, with 10 tokens of input and 5 of output.
var greeters = map[string]struct{ conversation, reply string }{
	"/v1/chat/completions": {
		`"messages":[{"role":"user","content":"Hi"}]`,
		`{"choices":[{"message":{"role":"assistant","content":"Hello."},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":10,"cache_read_input_tokens":4,"completion_tokens":2,"total_tokens":15}}`,
	},
	"/v1/responses": {
		`"input":"Hi"`,
		`{"id":"resp_1","status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hello."}]}],
			"usage":{"input_tokens":10,"input_tokens_details":{"cached_tokens":4},"output_tokens":5,"total_tokens":15}}`,
	},
	"/v1/messages": {
		`"max_tokens":50,"messages":[{"role":"user","content":"Hi"}]`,
		`{"type":"message","role":"assistant","content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn",
			"usage":{"input_tokens":3,"cache_read_input_tokens":4,"cache_creation_input_tokens":3,"output_tokens":5}}`,
	},
}

func TestTheJudgesCallGoesOnlyWhereTheCallersMay(t *testing.T) {
	t.Parallel()
	const (
		residency = `"model":"m","provider":{"only":["eu"],"zdr":true},"inference_geo":"eu","providerOptions":{"gateway":{"only":["eu"]}},"user":"u1"`
		shown     = `{model,models,route,provider,inference_geo,providerOptions,user,metadata,seed,top_p,service_tier}`
	)
	for name, c := range map[string]struct{ judgeModel, sent, want string }{
		"residency":        {sent: residency, want: residency},
		"only models":      {sent: `"models":["a","b"]`, want: `"models":["a","b"]`},
		"no model at all":  {sent: `"seed":1`},
		"tags":             {sent: `"model":"m","metadata":{"tags":["eu"],"trace":"1"}`, want: `"model":"m","metadata":{"tags":["eu"]}`},
		"nothing to route": {sent: `"model":"m","provider":null,"metadata":{"tags":"eu"},"top_p":0.5,"service_tier":"flex"`, want: `"model":"m"`},
		"a chosen judge": {
			judgeModel: "j", sent: `"models":["a"],"route":"fallback","provider":{"zdr":true}`, want: `"model":"j","provider":{"zdr":true}`,
		},
	} {
		g := gt.Start(t, nil, upstreamJudge, gt.With(func(config *proxy.Config) { config.Judge.Model = c.judgeModel }))
		for path, greeter := range greeters {
			g.SetModel(gt.Raw(http.StatusOK, "application/json", greeter.reply))
			before := len(g.Received())

			response := gt.Do(t, http.MethodPost, g.URL+path, "{"+c.sent+","+greeter.conversation+"}")

			require.Equal(t, "allow", response.Decision(), response.Body)
			require.Len(t, g.Received(), before+2)
			assert.JSONEq(t, "{"+c.want+"}", gjson.Get(g.Received()[before+1].Body, shown).Raw, "%s on %s", name, path)
		}
	}
}

func TestAnOperatorsOwnJudgeIsSentNoRouting(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 1)
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked <- string(body)
		fmt.Fprint(w, gt.Completion(gt.Text("{}")))
	}))
	defer own.Close()
	g := gt.Start(t, gt.Model(gt.Text("Hello.")), gt.With(func(c *proxy.Config) {
		c.Judge = proxy.JudgeConfig{Mode: "openai", URL: own.URL, Model: "own"}
	}))

	g.Chat(gt.Body(greeting, `"provider":{"zdr":true},"api_key":"theirs"`))

	require.Len(t, asked, 1)
	assert.JSONEq(t, `{"model":"own"}`, gjson.Get(<-asked, "{model,provider,api_key}").Raw)
}

func TestTheAgentsTokensAreCountedAsTheJudgesAre(t *testing.T) {
	t.Parallel()
	for path, greeter := range greeters {
		g := gt.Start(t, gt.Raw(http.StatusOK, "application/json", greeter.reply), upstreamJudge)
		gt.Do(t, http.MethodPost, g.URL+path, `{"model":"m",`+greeter.conversation+"}")
		for _, metric := range []string{"backstop_model_tokens_total", "backstop_judge_tokens_total"} {
			assert.Contains(t, g.Admin("/metrics"), metric+"{direction=\"input\"} 10\n", path)
			assert.Contains(t, g.Admin("/metrics"), metric+"{direction=\"output\"} 5\n", path)
		}
	}
}
