// Package testkit runs a real gateway on loopback for tests, in front of a scripted stand-in for the model.
package testkit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy"
)

// Gateway is a running gateway, with its judge, repairs and memory off unless an Option turns them on.
type Gateway struct {
	*proxy.Server
	URL, AdminURL string
	PolicyDir     string
	config        proxy.Config

	t        testing.TB
	mu       sync.Mutex
	model    http.Handler
	learner  http.Handler
	received []Request
	log      bytes.Buffer
}

// Request is one that reached the model.
type Request struct {
	URL    *url.URL
	Header http.Header
	Body   string
}

// Option changes a gateway's configuration before it starts.
type Option func(testing.TB, *proxy.Config)

// Files gives the gateway a policy folder, as pairs of name and content.
func Files(pairs ...string) Option {
	return func(t testing.TB, config *proxy.Config) { WriteFiles(t, config.PolicyDir, pairs...) }
}

// Holding starts the gateway on an embedded store that has these records already.
func Holding(penalties ...feedback.Penalty) Option {
	return func(t testing.TB, config *proxy.Config) {
		kept, err := store.Open(t.Context(), store.Options{Dir: config.Store.Dir})
		require.NoError(t, err)
		require.NoError(t, errors.Join(kept.Append(t.Context(), penalties...), kept.Close(t.Context())))
	}
}

// With makes an Option of any change.
func With(change func(*proxy.Config)) Option {
	return func(_ testing.TB, config *proxy.Config) { change(config) }
}

// WriteFiles writes pairs of name and content into dir, and returns dir.
func WriteFiles(t testing.TB, dir string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[0])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	return dir
}

// Start runs a gateway until the test ends.
func Start(t testing.TB, model http.Handler, options ...Option) *Gateway {
	t.Helper()
	g := &Gateway{t: t, model: model, learner: noProfiles}
	upstream := httptest.NewServer(http.HandlerFunc(g.serveModel))
	t.Cleanup(upstream.Close)

	g.config = proxy.Config{
		Upstream: upstream.URL + "/v1", PolicyDir: t.TempDir(), MemoryTTL: -1, Repairs: -1,
		Judge: proxy.JudgeConfig{Mode: "off"}, Store: proxy.StoreConfig{Dir: t.TempDir()},
		Logger: slog.New(slog.NewJSONHandler(logWriter{g}, nil)),
	}
	for _, option := range options {
		option(t, &g.config)
	}
	g.start()
	t.Cleanup(g.Stop)
	return g
}

func (g *Gateway) start() {
	var err error
	g.Server, err = proxy.Start(g.t.Context(), g.config)
	require.NoError(g.t, err)
	g.URL, g.AdminURL, g.PolicyDir = g.Server.URL(), g.Server.AdminURL(), g.config.PolicyDir
}

// Stop shuts the gateway down before the test ends.
func (g *Gateway) Stop() {
	// A spare connection that the pool dialled and never used would be waited for.
	transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	require.NoError(g.t, g.Shutdown(ctx))
}

// Restart replaces the gateway with a new one on the same store, at new addresses.
func (g *Gateway) Restart() {
	g.Stop()
	g.start()
}

// OutboxDepth returns how many penalties wait for Redis.
func (g *Gateway) OutboxDepth() int {
	var depth int
	_, sample, _ := strings.Cut(g.Admin("/metrics"), "\nbackstop_outbox_depth ")
	_, err := fmt.Sscan(sample, &depth)
	require.NoError(g.t, err)
	return depth
}

func (g *Gateway) serveModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut request is recorded as it came
	r.Body = io.NopCloser(bytes.NewReader(body))
	g.mu.Lock()
	model := g.learner
	if !bytes.Contains(body, []byte(learn.Opening)) {
		model, g.received = g.model, append(g.received, Request{r.URL, r.Header, string(body)})
	}
	g.mu.Unlock()
	model.ServeHTTP(w, r)
}

// noProfiles turns down the questions about profiles, in a way that no client retries.
var noProfiles = Raw(http.StatusForbidden, "application/json", `{"error":{"message":"this scripted stand-in writes no profiles"}}`)

// SetLearner has a scripted stand-in answer the questions about profiles. They never reach the model, or Received.
func (g *Gateway) SetLearner(learner http.Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.learner = learner
}

// Judge serves a scripted stand-in for the operator's own judge until the test ends, and returns its URL. It writes no profiles.
func Judge(t testing.TB, judge http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc((&Gateway{model: judge, learner: noProfiles}).serveModel))
	t.Cleanup(server.Close)
	return server.URL
}

// SetModel changes how the model answers, and forgets what it has received.
func (g *Gateway) SetModel(model http.Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.model, g.received = model, nil
}

// Received returns the requests that reached the model.
func (g *Gateway) Received() []Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.received)
}

type logWriter struct{ g *Gateway }

func (w logWriter) Write(p []byte) (int, error) {
	w.g.mu.Lock()
	defer w.g.mu.Unlock()
	return w.g.log.Write(p)
}

// Log returns what the gateway has logged.
func (g *Gateway) Log() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}

// Response is a whole response.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Decision returns X-Backstop-Decision.
func (r Response) Decision() string { return r.Header.Get("X-Backstop-Decision") }

// Rules returns X-Backstop-Rules.
func (r Response) Rules() string { return r.Header.Get("X-Backstop-Rules") }

// transport is apart from the default one, whose connections every httptest.Server closes as it ends.
var transport = &http.Transport{}

// Do sends a request to a whole URL. headers are pairs of name and value.
func Do(t testing.TB, method, target, body string, headers ...string) Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return Response{response.StatusCode, response.Header, string(content)}
}

// Chat posts a Chat Completions request.
func (g *Gateway) Chat(body string, headers ...string) Response {
	g.t.Helper()
	return Do(g.t, http.MethodPost, g.URL+"/v1/chat/completions", body, headers...)
}

// Admin gets a page of the admin port.
func (g *Gateway) Admin(path string) string {
	g.t.Helper()
	response := Do(g.t, http.MethodGet, g.AdminURL+path, "")
	require.Equal(g.t, http.StatusOK, response.Status, response.Body)
	return response.Body
}

// Penalties reads the first page of records from the admin port.
func (g *Gateway) Penalties() []feedback.Penalty {
	g.t.Helper()
	var page struct{ Data []feedback.Penalty }
	require.NoError(g.t, json.Unmarshal([]byte(g.Admin("/v1/penalties")), &page))
	return page.Data
}

// Corpus returns a path among the recorded data, or skips the test.
func Corpus(t testing.TB, path string) string {
	t.Helper()
	root := os.Getenv("BACKSTOP_CORPUS")
	if root == "" {
		t.Skip("BACKSTOP_CORPUS is not set, so there are no recordings to test against")
	}
	return filepath.Join(root, path)
}

// AskedKinds returns the questions in a request to the judge, and none for any other request.
func AskedKinds(body []byte) (kinds []string) {
	for _, kind := range gjson.GetBytes(body, "response_format.json_schema.schema.properties.findings.items.properties.kind.enum").Array() {
		kinds = append(kinds, kind.Str)
	}
	return kinds
}
