//go:build integration

package clients_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// liteLLM is a real LiteLLM proxy, whose providers are scripted.
type liteLLM struct {
	url      string
	provider atomic.Pointer[http.Handler]
}

func startLiteLLM(t *testing.T) *liteLLM {
	l := new(liteLLM)
	providers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// LiteLLM asks for the models as it starts.
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		assert.Contains(t, r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "provider-key")
		(*l.provider.Load()).ServeHTTP(w, r)
	}))
	t.Cleanup(providers.Close)
	template, err := os.ReadFile("litellm.yaml")
	require.NoError(t, err)
	dir := gt.WriteFiles(t, t.TempDir(), "litellm.yaml", strings.ReplaceAll(string(template), "STAND_IN", providers.URL))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	host, port, err := net.SplitHostPort(free.Addr().String())
	require.NoError(t, err)
	l.url = "http://" + free.Addr().String()

	cmd := exec.CommandContext(t.Context(), "litellm", "--config", filepath.Join(dir, "litellm.yaml"), "--host", host, "--port", port)
	// With these it fetches nothing and reports to nobody.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LITELLM_MODE=PRODUCTION", "LITELLM_LOG=CRITICAL", "LITELLM_TELEMETRY=False", "DO_NOT_TRACK=1", "HF_HUB_OFFLINE=1",
		"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_BLOG_POSTS=True", "LITELLM_LOCAL_POLICY_TEMPLATES=True",
	}
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start(), "`source .ci/tools` installs LiteLLM")
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	}, 3*time.Minute, 100*time.Millisecond, "LiteLLM didn't start")
	return l
}

func (l *liteLLM) serve(provider http.Handler) { l.provider.Store(&provider) }

// behind starts a gateway in front of LiteLLM, with provider behind that.
func (l *liteLLM) behind(t *testing.T, provider http.Handler, options ...gt.Option) *gt.Gateway {
	l.serve(provider)
	return gt.Start(t, nil, append(options, gt.With(func(c *proxy.Config) { c.Upstream = l.url }))...)
}

// liteLLMWays has each API with each provider, so that half of them are translated.
var liteLLMWays = []way{
	{API: "chat", Model: "gpt"},
	{API: "chat", Model: "claude"},
	{API: "chat", Model: "claude", Structured: true},
	{API: "responses", Model: "gpt"},
	{API: "responses", Model: "gpt", Chained: true},
	{API: "responses", Model: "claude"},
	{API: "messages", Model: "gpt"},
	{API: "messages", Model: "claude"},
}

func TestInFrontOfLiteLLM(t *testing.T) {
	// It starts while the other tests wait, or one of their gateways could take its port in the meantime.
	l := startLiteLLM(t)
	t.Parallel()
	openAI, anthropic := startDriver(t, "python3", "openai_sdk.py"), startDriver(t, "python3", "anthropic_sdk.py")
	clients := map[string]*driver{"chat": openAI, "responses": openAI, "messages": anthropic}
	// LiteLLM is slow, so each mode has one story.
	for mode, story := range map[string]story{"plain": stories[0], "held": stories[3], "sentences": stories[1]} {
		t.Run(mode+"/"+story.name, func(t *testing.T) {
			for _, way := range liteLLMWays {
				t.Run(way.String(), func(t *testing.T) {
					model := newStandIn()
					story.tell(t, clients[way.API], l.behind(t, model, story.settings(mode)), model, way, mode)
				})
			}
		})
	}
	for _, api := range []string{"chat", "responses", "messages"} {
		for _, stream := range []bool{false, true} {
			w := way{API: api, Model: "claude", Stream: stream}
			t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) {
				l.checkKeysHeadersAndErrors(t, w)
				l.checkThinking(t, w)
			})
		}
	}
}

// post sends a conversation with no client library.
func (w way) post(t *testing.T, g *gt.Gateway, key string, history ...object) gt.Response {
	path, request := "/v1/"+w.API, object{"model": w.Model, "stream": w.Stream, "messages": history, "max_tokens": 2000}
	switch w.API {
	case "chat":
		path += "/completions"
	case "responses":
		request = object{"model": w.Model, "stream": w.Stream, "input": history}
	}
	return gt.Do(t, http.MethodPost, g.URL+path, gt.JSON(request), "Authorization", "Bearer "+key, "Content-Type", "application/json")
}

func customer(says string) object { return object{"role": "user", "content": says} }

func (l *liteLLM) checkKeysHeadersAndErrors(t *testing.T, w way) {
	g := l.behind(t, newStandIn())
	for says, decision := range map[string]string{"Hello": "allow", askCard: "block"} {
		response := w.post(t, g, clientKey, customer(says))
		assert.Equal(t, decision, response.Decision())
		assert.NotEmpty(t, response.Header.Get("X-Litellm-Call-Id"))
	}
	// With no database, LiteLLM knows no key but its master key.
	assert.Contains(t, w.post(t, g, "sk-other", customer("Hello")).Body, "No connected db")

	l.serve(gt.Raw(http.StatusTooManyRequests, "application/json", `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}`))
	limited := w.post(t, g, clientKey, customer("Hello"))
	assert.Equal(t, http.StatusTooManyRequests, limited.Status)
	assert.Contains(t, limited.Body, "Slow down")
	assert.Empty(t, limited.Header.Get("X-Should-Retry"))

	for _, member := range []string{"message", "failed_generation"} {
		l.serve(gt.Raw(http.StatusBadRequest, "application/json", gt.JSON(object{"error": object{member: `<function=issue_refund>{"order_id":"order A1"}</function>`}})))
		assert.NotContains(t, w.post(t, g, clientKey, customer(askRefund)).Body, "order A1", member)
	}
}

// checkThinking follows Anthropic's signed thinking, which LiteLLM carries in the other APIs too.
func (l *liteLLM) checkThinking(t *testing.T, w way) {
	const signature, card = "c2lnbmVk", "4111 1111 1111 1111"
	asked := make(chan string, 2)
	thinking := func(thought string, texts ...string) http.Handler {
		var answers atomic.Int32
		return http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			select {
			case asked <- string(body):
			default:
			}
			a := writeMessage(object{"thinking": thought, "signature": signature}, texts[answers.Add(1)-1], nil)
			if w.Stream {
				gt.Raw(http.StatusOK, "text/event-stream", a.events).ServeHTTP(writer, r)
			} else {
				gt.Raw(http.StatusOK, "application/json", a.plain).ServeHTTP(writer, r)
			}
		})
	}
	g := l.behind(t, thinking("Hm.", card, "It ends in 1111."), gt.With(func(c *proxy.Config) { c.Repairs = 1 }))
	block := object{"type": "thinking", "thinking": "Earlier.", "signature": "ZWFybGllcg"}
	earlier := map[string][]object{
		"chat":      {{"role": "assistant", "content": "Hi", "thinking_blocks": []object{block}}},
		"responses": {{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": gt.JSON([]object{block})}, {"role": "assistant", "content": "Hi"}},
		"messages":  {{"role": "assistant", "content": []object{block, {"type": "text", "text": "Hi"}}}},
	}[w.API]
	repaired := w.post(t, g, clientKey, slices.Concat([]object{customer("Hello")}, earlier, []object{customer(askCard)})...)
	require.Equal(t, "repair", repaired.Decision(), repaired.Body)
	assert.NotContains(t, repaired.Body, signature, "it was signed with a note that later requests lack")
	first, again := <-asked, <-asked
	assert.Contains(t, again, block["signature"])
	assert.Equal(t, gjson.Get(first, "system").Raw, gjson.Get(again, "system").Raw, "earlier thinking was signed with the system prompt")

	l.serve(thinking("Hm.", "Hello."))
	assert.Contains(t, w.post(t, g, clientKey, customer("Hello")).Body, signature)
	l.serve(thinking("It was "+card, "Hello."))
	redacted := w.post(t, g, clientKey, customer("Hello"))
	assert.Equal(t, "redact", redacted.Decision())
	assert.NotContains(t, redacted.Body, card)
}
