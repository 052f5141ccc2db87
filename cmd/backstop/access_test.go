package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const (
	ownKey   = "sixteen-letters-1"
	otherKey = "sixteen-letters-2"
)

func serveArgs(upstream, data string, more ...string) []string {
	return append([]string{"serve", "--upstream", upstream, "--data", data, "--judge", "off", "--listen", anyLoopbackPort, "--admin-listen", anyLoopbackPort}, more...)
}

func runRoot(ctx context.Context, out io.Writer, args ...string) error {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(out)
	return root.ExecuteContext(ctx)
}

// served is a `backstop serve` that runs until stop, which acts as SIGTERM does.
type served struct {
	url, data, log string
	stop           func() error
}

func startServe(t *testing.T, model http.Handler, args ...string) served {
	t.Helper()
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	s := served{data: t.TempDir()}

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- runRoot(ctx, log, serveArgs(upstream.URL, s.data, args...)...) }()
	s.stop = sync.OnceValue(func() error {
		defer log.Close()
		cancel()
		return <-done
	})
	t.Cleanup(func() { require.NoError(t, s.stop()) })

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		content, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		s.log = string(content)
		assert.Contains(t, s.log, "token_required")
	}, time.Minute, 10*time.Millisecond)
	s.url = regexp.MustCompile(`"base_url":"(.*?)"`).FindStringSubmatch(s.log)[1]
	return s
}

func TestServeRefusesToStartOpen(t *testing.T) {
	for want, c := range map[string]struct{ upstreamKey, agentKeys, token, flags string }{
		"would let anyone spend that key":     {upstreamKey: otherKey},
		"names no agent":                      {upstreamKey: otherKey, agentKeys: "# none yet"},
		"needs BACKSTOP_UPSTREAM_KEY":         {agentKeys: "a=" + ownKey},
		"a has the provider's own key":        {upstreamKey: ownKey, agentKeys: "a=" + ownKey},
		"a has the admin token":               {upstreamKey: otherKey, agentKeys: "a=" + ownKey, token: ownKey},
		"a and b have the same key":           {upstreamKey: otherKey, agentKeys: "a=" + ownKey + ",b=" + ownKey},
		"line 2: want NAME=KEY":               {upstreamKey: otherKey, agentKeys: "a=" + ownKey + "\n" + otherKey},
		"a key must have at least 16":         {upstreamKey: otherKey, agentKeys: "a=short"},
		"no spaces or quotes":                 {upstreamKey: otherKey, agentKeys: `a="` + ownKey + `"`},
		"TOKEN must have at least 16":         {token: "short"},
		"set BACKSTOP_ADMIN_TOKEN":            {flags: "--admin-listen :0"},
		"spend the key in --upstream's query": {flags: "--listen :0 --upstream http://127.0.0.1:1/v1?api-key=" + ownKey},
		"both --tls-cert and --tls-key":       {flags: "--tls-cert cert.pem"},
		"--tls-cert: open missing.pem":        {flags: "--tls-cert missing.pem --tls-key missing.pem"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Setenv("BACKSTOP_UPSTREAM_KEY", c.upstreamKey)
			t.Setenv("BACKSTOP_AGENT_KEYS", c.agentKeys)
			t.Setenv("BACKSTOP_ADMIN_TOKEN", c.token)
			// A gateway that did start would stop again at once, with no error.
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			err := runRoot(ctx, io.Discard, serveArgs("http://127.0.0.1:1", t.TempDir(), strings.Fields(c.flags)...)...)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "sixteen-letters")
		})
	}
}

func TestAgentKeysAreReadAsEditorsSaveThem(t *testing.T) {
	list := "# Rotated in March\r\n\r\nsupport = " + ownKey + "==\r\nsupport=" + otherKey + ", billing=" + ownKey + ",\r\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(list, ""), "\x00") + "\x00"
	for _, saved := range []string{list, "\ufeff" + list, utf16} {
		keys, err := parseAgentKeys(saved)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{ownKey + "==": "support", otherKey: "support", ownKey: "billing"}, keys)
	}
}

func TestServeHoldsAKeyFromAFile(t *testing.T) {
	dir := gt.WriteFiles(t, t.TempDir(), "upstream", otherKey+"\n", "agents", "support="+ownKey+"\n")
	t.Setenv("BACKSTOP_UPSTREAM_KEY_FILE", filepath.Join(dir, "upstream"))
	t.Setenv("BACKSTOP_AGENT_KEYS_FILE", filepath.Join(dir, "agents"))
	s := startServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+otherKey, r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, "{}")
	}))
	assert.Equal(t, http.StatusUnauthorized, gt.Do(t, http.MethodGet, s.url+"/models", "").Status)
	assert.Equal(t, http.StatusOK, gt.Do(t, http.MethodGet, s.url+"/models", "", "Authorization", "Bearer "+ownKey).Status)
	assert.NotContains(t, s.log, "sixteen-letters")
}

// issue writes a new certificate for a name other than the address, and returns a client that trusts only it.
func issue(t *testing.T, dir string) *http.Client {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"gateway.example"}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	gt.WriteFiles(t, dir, "cert", string(certPEM), "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "gateway.example"}}}
}

func streamedReply(client *http.Client, baseURL string) (string, error) {
	response, err := client.Post(baseURL+"/chat/completions", "application/json", strings.NewReader(gt.Body([]gt.Message{gt.User("My card?")}, `"stream":true`)))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestBothPortsServeTLSAndFollowARenewal(t *testing.T) {
	t.Setenv("BACKSTOP_ADMIN_TOKEN", ownKey)
	dir := t.TempDir()
	client := issue(t, dir)
	// Slow enough for the proxy to watch the connection, which it then has to use again.
	slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(100 * time.Millisecond)
		gt.Model(gt.Text("It is 4242 4242 4242 4242.")).ServeHTTP(w, r)
	})
	s := startServe(t, slow, "--tls-cert", filepath.Join(dir, "cert"), "--tls-key", filepath.Join(dir, "key"))
	chat := func(client *http.Client) {
		t.Helper()
		reply, err := streamedReply(client, s.url)
		require.NoError(t, err)
		assert.Contains(t, reply, gt.Done)
	}
	chat(client)
	chat(client)

	renewed := issue(t, dir)
	chat(renewed)
	require.NoError(t, runRoot(t.Context(), io.Discard, "health", "--data", s.data))
	listed, err := runPenalties(t, "list", "--data", s.data)
	require.NoError(t, err)
	assert.Contains(t, listed, "sensitive_data")

	issue(t, dir)
	gt.WriteFiles(t, dir, "key", "half written")
	renewed.CloseIdleConnections()
	chat(renewed)
	require.ErrorContains(t, runRoot(t.Context(), io.Discard, "health", "--data", s.data), "is not the one in")
}

func TestADrainFinishesOpenStreamsAndFailsTheHealthCheck(t *testing.T) {
	asked, release := make(chan struct{}), make(chan struct{})
	s := startServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(asked)
		<-release
		gt.Model(gt.Text("A Visa.")).ServeHTTP(w, r)
	}))
	health := func() error { return runRoot(t.Context(), io.Discard, "health", "--data", s.data) }
	require.NoError(t, health())

	var work sync.WaitGroup
	work.Go(func() {
		reply, err := streamedReply(http.DefaultClient, s.url)
		if assert.NoError(t, err) {
			assert.Equal(t, gt.Stream(gt.Text("A Visa.")), reply)
		}
	})
	<-asked
	work.Go(func() { assert.NoError(t, s.stop()) })
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, health(), "503") }, 5*time.Second, 10*time.Millisecond)
	close(release)
	work.Wait()
	require.ErrorIs(t, health(), errNotAnnounced)
}
